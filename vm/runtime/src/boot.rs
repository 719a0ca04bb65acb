//! Bringing up the JDK's class library, in the order that it expects.

use heapsmith_classfile::BasicType;

use crate::state::{CoreClasses, Result, Thread, Value};

const SYSTEM: &str = "java/lang/System";
const THREAD_GROUP: &str = "java/lang/ThreadGroup";

/// Gives `false` if the module system has reported why it cannot start.
pub fn boot(thread: &mut Thread) -> Result<bool> {
    load_core_classes(thread)?;

    initialise_all(thread, &["java/lang/String", SYSTEM, "java/lang/Class"])?;

    let system_group = thread.construct(THREAD_GROUP, "()V", &[])?;
    let arguments = [system_group.into(), thread.new_string("main")?.into()];
    let main_group = thread.construct(THREAD_GROUP, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &arguments)?;
    thread.vm.main_group.set(main_group.get(thread).keep_globally());
    thread.become_java_thread(main_group, "main", false)?;

    thread.boot_class("java/lang/Module")?;
    describe_machine(thread)?;
    thread.prepare_for_exhaustion()?;
    // `Finalizer` starts its own thread and the reference handler's.
    initialise_all(thread, &["java/lang/reflect/Method", "java/lang/ref/Finalizer"])?;
    thread.vm.tier.start(thread)?;
    thread.call_static(SYSTEM, "initPhase1", "()V", &[])?;

    // From JDK 21 on, reflection refuses to work before this class is initialised.
    thread.boot_class("java/lang/invoke/MethodHandleNatives")?;
    let report = [true.into(), false.into()];
    if thread.call_static(SYSTEM, "initPhase2", "(ZZ)I", &report)?.primitive::<i32>() != 0 {
        return Ok(false);
    }
    thread.call_static(SYSTEM, "initPhase3", "()V", &[])?;
    let vm = thread.vm;
    thread.blocking(|| vm.turns.finish_round());
    Ok(true)
}

fn initialise_all(thread: &mut Thread, classes: &[&str]) -> Result<()> {
    classes.iter().try_for_each(|class| thread.boot_class(class).map(drop))
}

/// A mirror is an instance of `Class`, so the classes up to that one get theirs afterwards.
fn load_core_classes(thread: &mut Thread) -> Result<()> {
    let vm = thread.vm;
    let [object, class, string] =
        ["java/lang/Object", "java/lang/Class", "java/lang/String"].map(|name| thread.load_class(vm.boot_loader, name));
    let primitives = BasicType::PRIMITIVES
        .into_iter()
        .map(|primitive| thread.define_primitive(primitive))
        .collect::<Result<Vec<_>>>()?;
    vm.classes.lock().extend(&primitives);
    vm.core.set(CoreClasses {
        object: object?,
        class: class?,
        string: string?,
        primitives: std::array::from_fn(|index| primitives[index]),
    });
    let early = vm.classes.lock().clone();
    early.into_iter().try_for_each(|class| thread.create_objects(class))?;
    thread.array_of(vm.core.object)?;
    let with_arrays = primitives.into_iter().filter(|primitive| primitive.basic_type() != BasicType::Void);
    with_arrays.map(|primitive| thread.array_of(primitive)).try_for_each(|array| array.map(drop))
}

/// The class's own initialiser leaves these zero, for the VM to overwrite.
fn describe_machine(thread: &mut Thread) -> Result<()> {
    // SAFETY: `sysconf` has no preconditions.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as i32;
    let constants: [(_, _, Value); 3] = [
        ("ADDRESS_SIZE0", "I", (size_of::<usize>() as i32).into()),
        ("PAGE_SIZE", "I", page_size.into()),
        ("UNALIGNED_ACCESS", "Z", true.into()),
    ];
    let class = "jdk/internal/misc/UnsafeConstants";
    constants.into_iter().try_for_each(|(name, descriptor, value)| thread.set_static(class, name, descriptor, value))
}
