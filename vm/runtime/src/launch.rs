//! Running a program from start to end.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use heapsmith_classfile::{ClassFile, Image, access};
use heapsmith_gc::Heap;

use crate::blueprint::Blueprint;
use crate::options::{Main, Options};
use crate::release::Release;
use crate::state::error::{HEAP_IS_FULL, NO_SUCH_METHOD};
use crate::state::{NewThread, Result, Thread, Thrown, Upcalls, Vm};
use crate::{boot, compiled, crash, interpreter, monitoring, natives};

/// Why the VM could not start.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("cannot read the JDK's classes in {}: {cause}; point --jdk or JAVA_HOME at a complete JDK", path.display())]
    Image { path: PathBuf, cause: String },
    #[error("cannot load the JDK's native library: {0}; point --jdk or JAVA_HOME at a JDK for this system")]
    Library(String),
    #[error("cannot start the compiler: {0}; run with -Xint to do without it")]
    Compiler(std::io::Error),
    #[error("cannot handle the signals of faults: {0}")]
    Signals(std::io::Error),
    #[error("cannot start the main thread: {0}; try a smaller -Xss")]
    Thread(#[from] std::io::Error),
}

/// Runs the program, and ends the process with its exit code. One process runs one VM.
pub fn run(mut options: Options, heap: Heap) -> std::result::Result<Infallible, LaunchError> {
    let path = options.jdk.join("lib/modules");
    let (image, release) = open_image(&path).map_err(|cause| LaunchError::Image { path, cause: cause.to_string() })?;
    options.stack_size = options.stack_size.max(Options::MIN_STACK_SIZE);
    add_launcher_properties(&mut options);
    let upcalls = Upcalls {
        invoke: interpreter::invoke,
        bind_native: natives::bind,
        on_out_of_memory: monitoring::on_out_of_memory,
        before_exit: monitoring::withdraw,
        bci_of: interpreter::bci_of,
        visit_interpreted: interpreter::visit_roots,
    };
    let tier = compiled::new_tier(&options, &heap).map_err(LaunchError::Compiler)?;
    let vm: &'static Vm = Box::leak(Box::new(Vm::new(options, heap, image, release, upcalls, tier)));
    crash::report_crashes(vm).map_err(LaunchError::Signals)?;
    vm.heap.keep_reserve();
    monitoring::start_recording(vm);
    crate::jni::start(&vm.library_folder()).map_err(LaunchError::Library)?;
    let main = NewThread::first(vm, vm.options.stack_size)?.spawn("main".into(), |thread| main_thread(thread))?;
    std::panic::resume_unwind(main.join().expect_err("the main thread ends the process"))
}

fn open_image(path: &Path) -> std::result::Result<(Image<'static>, &'static Release), Box<dyn std::error::Error>> {
    // SAFETY: an installed JDK's image does not change.
    let mapped = unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?) }?;
    let image = Image::parse(Box::leak(Box::new(mapped)))?;
    let object =
        ClassFile::parse(image.resource("java.base", "java/lang/Object.class")?.ok_or("java.base is missing")?)?;
    let release = Release::with_class_version(object.major_version)
        .map_err(|feature| format!("they are those of JDK {feature}"))?;
    Ok((image, release))
}

fn add_launcher_properties(options: &mut Options) {
    let (Main::Class(what) | Main::Jar(what) | Main::Module(what)) = &options.main else { return };
    let command = std::iter::once(what).chain(&options.arguments).cloned().collect::<Vec<_>>().join(" ");
    options.properties.push(("sun.java.command".into(), command));
    options.properties.push(("sun.java.launcher".into(), "SUN_STANDARD".into()));
    options.properties.extend(match &options.main {
        Main::Class(_) | Main::Describe(..) | Main::Version => None,
        Main::Jar(jar) => Some(("java.class.path".into(), jar.clone())),
        Main::Module(module) => module.split('/').next().map(|name| ("jdk.module.main".into(), name.into())),
    });
}

fn main_thread(thread: &mut Thread) -> ! {
    match thread.scope(boot::boot) {
        Ok(true) => {}
        Ok(false) => thread.halt(1),
        Err(thrown) => abandon(thread, "the JDK could not be started", thrown),
    }
    monitoring::advertise(thread.vm);
    let uncaught = thread.scope(call_main).err();
    let status = i32::from(uncaught.is_some());
    thread.end_java_thread(uncaught);
    thread.await_other_threads();
    if let Err(thrown) = shut_down(thread) {
        complain(thread, "the shutdown hooks could not be run", thrown);
    }
    thread.halt(status)
}

fn abandon(thread: &mut Thread, what: &str, thrown: Thrown) -> ! {
    complain(thread, what, thrown);
    thread.halt(1)
}

fn complain(thread: &mut Thread, what: &str, thrown: Thrown) {
    let exception = thread.catch(thrown);
    let cause = thread.describe(exception);
    let advice = if cause.contains(HEAP_IS_FULL) { "; raise -Xmx" } else { "" };
    crate::notice!("heapsmith: {what}: {cause}{advice}");
}

/// If the class is missing or has no `main`, the JDK's launcher says so and exits.
fn call_main(thread: &mut Thread) -> Result<()> {
    let options = &thread.vm.options;
    if options.show_version || matches!(options.main, Main::Version) {
        thread.call_static("java/lang/VersionProps", "print", "(Z)V", &[true.into()])?;
    }
    let (mode, what): (i32, _) = match &options.main {
        Main::Version => return Ok(()),
        Main::Describe(name, report) => {
            const MISSING: &str =
                "no such class; name it in full, as in java.util.Map$Entry, after -cp or its App.java";
            report(&describe(thread, name).unwrap_or_else(|thrown| abandon(thread, MISSING, thrown)));
            return Ok(());
        }
        Main::Class(name) => (1, name),
        Main::Jar(path) => (2, path),
        Main::Module(name) => (3, name),
    };
    let arguments = [true.into(), mode.into(), thread.new_string(what)?.into()];
    let mirror = thread.call_static(
        "sun/launcher/LauncherHelper",
        "checkAndLoadMain",
        "(ZILjava/lang/String;)Ljava/lang/Class;",
        &arguments,
    )?;
    let class = mirror.object()?.get(thread).mirrored();
    let forms =
        ["([Ljava/lang/String;)V", "()V"].into_iter().filter_map(|descriptor| class.find_method("main", descriptor));
    let main = { forms }.find(|main| !main.has(access::PRIVATE)).ok_or_else(|| Thrown::new(NO_SUCH_METHOD, "main"))?;
    thread.initialise(class)?;
    let mut arguments = Vec::new();
    if !main.is_static() {
        let instance = thread.instantiate(class)?;
        thread.send(instance, "<init>", "()V", &[])?;
        arguments.push(instance.into());
    }
    if main.signature().parameter_slots != 0 {
        arguments.push(thread.string_array(&options.arguments)?.into());
    }
    thread.call(main, &arguments).map(drop)
}

/// Loads a class as the application would, and does not initialise it.
fn describe(thread: &mut Thread, name: &str) -> Result<Blueprint> {
    let arguments = [thread.new_string(name)?.into(), false.into(), thread.system_loader()?.into()];
    let descriptor = "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;";
    let mirror = thread.call_static("java/lang/Class", "forName", descriptor, &arguments)?.object()?;
    Ok(Blueprint::of(mirror.get(thread).mirrored(), thread.layout))
}

fn shut_down(thread: &mut Thread) -> Result<()> {
    thread.become_java_thread(thread.vm.main_group.get(thread).keep(), "DestroyJavaVM", false)?;
    thread.call_static("java/lang/Shutdown", "shutdown", "()V", &[]).map(drop)
}
