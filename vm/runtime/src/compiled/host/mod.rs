//! The VM, as the compiler sees it.
//!
//! A compiling thread does not count as running, so that no pause waits for it. It does for the moments in which it
//! looks at the heap.

mod call_sites;
mod constants;
mod foresight;
mod hierarchy;
mod leaves;
mod records;
mod routines;
mod substitutes;
mod verdicts;

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use bumpalo::Bump;
use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::{Layout, Shape, Storage};
use heapsmith_jit::host::{
    self, ClassInfo, FieldInfo, Host, Leaf, Literal, MethodInfo, Offset, Routine, Site, TypeProfile,
};
use heapsmith_jit::ir::{Callee, Contents, MethodId, ObjectHandle, Reason, ShapeId};
use heapsmith_jit::{Bailout, Counting, Optimised, Tier};
use rustc_hash::FxHashMap;

pub use self::call_sites::Binding;
use self::constants::Constants;
pub use self::hierarchy::Dependency;
use self::records::{class_of, method_of};
use super::history;
use crate::model::{Body, Class, Global, Link, Method};
use crate::state::Thread;
use crate::state::census::Maker;

pub struct Assumptions {
    pub dependencies: Vec<Dependency>,
    pub bindings: Vec<Binding>,
    /// Made for the code, and to be removed with it: its constants, the objects of its bindings, and the anchors of the
    /// classes that it knows of. The code is dropped when one of them dies.
    pub handles: Vec<Global>,
}

struct VmHost<'t> {
    thread: &'t Thread,
    tier: Tier,
    constants: RefCell<Constants>,
    dependencies: RefCell<Vec<Dependency>>,
    /// By the address of their metaspace.
    anchors: RefCell<FxHashMap<usize, Global>>,
}

/// Leaves locals that keep all that the graph refers to alive.
pub fn optimise<'a>(
    thread: &mut Thread,
    arena: &'a Bump,
    method: &'static Method,
    osr_bci: Option<u16>,
    tier: Tier,
) -> Result<(Optimised<'a>, Assumptions), Bailout> {
    let host = VmHost {
        thread,
        tier,
        constants: RefCell::new(Constants::new(tier)),
        dependencies: RefCell::default(),
        anchors: RefCell::default(),
    };
    host.pin(method.class);
    let options = &thread.vm.options;
    thread.stop_running();
    let optimised =
        heapsmith_jit::optimise(arena, &host, &options.jit, &options.escape, MethodId(method.address()), osr_bci, tier);
    let graph = optimised.as_ref().ok().map(|optimised| &optimised.graph);
    graph.iter().flat_map(|graph| &graph.allocation_sites).for_each(verdicts::record);
    thread.start_running();
    let mut constants = host.constants.into_inner();
    let bindings = std::mem::take(&mut constants.bindings);
    let mut handles = constants.retain_used(thread.vm, graph);
    handles.extend(bindings.iter().flat_map(|binding| [binding.site, binding.target]));
    handles.extend(host.anchors.into_inner().into_values());
    let optimised =
        optimised.inspect_err(|_| handles.iter().for_each(|&handle| thread.vm.class_globals.remove(handle)));
    Ok((optimised?, Assumptions { dependencies: host.dependencies.into_inner(), bindings, handles }))
}

impl VmHost<'_> {
    fn with_heap<T>(&self, look: impl FnOnce(&mut Constants, &Thread) -> T) -> T {
        self.thread.start_running();
        let seen = look(&mut self.constants.borrow_mut(), self.thread);
        self.thread.stop_running();
        seen
    }

    /// Keeps a class loaded that the compiler has come upon other than through a class that it knows. The thread is
    /// running.
    fn pin(&self, class: &'static Class) -> ShapeId {
        if let Some(anchor) = class.metaspace.anchor.if_set() {
            let key = std::ptr::from_ref(class.metaspace) as usize;
            self.anchors
                .borrow_mut()
                .entry(key)
                .or_insert_with(|| constants::hold(self.thread, anchor.get(self.thread)));
        }
        ShapeId(class.shape)
    }

    fn handle(&self, global: Global) -> ObjectHandle {
        self.with_heap(|constants, thread| constants.handle(thread, global.get(thread), Some(global)))
    }

    /// What the VM has resolved `name` to for the code of `user`, if that needs no class loader to run.
    fn loaded(&self, user: &Class, name: &str) -> Option<&'static Class> {
        user.loader
            .loaded(name)
            .or_else(|| self.thread.vm.boot_loader.loaded(name).filter(|_| name.starts_with("java/")))
    }

    fn named(&self, user: &Class, descriptor: &str) -> Option<&'static Class> {
        match (descriptor.strip_prefix('['), BasicType::of(descriptor)) {
            (Some(element), _) => self.named(user, element)?.array_class.get().copied(),
            (None, BasicType::Reference) => self.loaded(user, &descriptor[1..descriptor.len() - 1]),
            (None, primitive) => Some(self.thread.vm.core.primitive(primitive)),
        }
    }
}

fn body_at(site: Site) -> &'static Body {
    method_of(site.method).body.get().expect("a method that is parsed has a body")
}

impl Host for VmHost<'_> {
    fn layout(&self) -> Layout {
        self.thread.layout
    }

    fn biases_locks(&self) -> bool {
        self.thread.vm.options.runtime.biased_locking
    }

    fn offset(&self, offset: Offset) -> i32 {
        records::offset(self.thread.vm, offset)
    }

    fn routine(&self, routine: Routine) -> MethodId {
        MethodId(routines::method(self.thread.vm, routine).address())
    }

    fn leaf(&self, leaf: Leaf) -> usize {
        leaves::address(leaf)
    }

    fn method(&self, method: MethodId) -> MethodInfo {
        let method = method_of(method);
        if !method.class.metaspace.permanent {
            self.with_heap(|_, _| self.pin(method.class));
        }
        records::describe_method(method)
    }

    fn substitute(&self, method: MethodId) -> Option<host::Substitute> {
        substitutes::find(method_of(method))
    }

    fn passes_calls_on(&self, method: MethodId) -> bool {
        method_of(method).passes_calls_on()
    }

    fn compiled_size(&self, method: MethodId) -> Option<usize> {
        history::latest_code(method_of(method)).map(|code| code.bytes)
    }

    fn parcel_of(&self, method: MethodId) -> Option<Contents> {
        history::latest_code(method_of(method))?.parcel?;
        self.with_heap(|_, _| {
            history::latest_code(method_of(method))?.parcel.inspect(|contents| _ = self.pin(class_of(contents.class)))
        })
    }

    fn link(&self, site: Site) -> Option<host::Link> {
        let (body, user) = (body_at(site), method_of(site.method).class);
        let cell = &body.site(site.bci)?.link;
        let link = cell.get().or_else(|| {
            let link = foresight::foresee(self.thread.vm, user, &body.code.instruction_at(site.bci).ok()?.0)?;
            Some(cell.get_or_init(|| user.metaspace.arena.keep(link)))
        });
        Some(match *link? {
            Link::Class(class) => host::Link::Class(ShapeId(class.shape)),
            Link::Field(field) => {
                let statics = field.is_static().then(|| self.constants.borrow_mut().statics(field.class));
                host::Link::Field(FieldInfo { statics, ..records::describe_field(field) })
            }
            Link::Method(method) => host::Link::Method(MethodId(method.address())),
            Link::Adapter { target, appendix } => host::Link::Adapter {
                target: MethodId(target.address()),
                appendix: appendix.map(|global| self.handle(global)),
            },
            Link::Object(object) => {
                host::Link::Literal(object.map_or(Literal::Bits(0), |global| Literal::Object(self.handle(global))))
            }
            Link::Primitive(slot) => host::Link::Literal(Literal::Bits(slot as i64)),
            Link::Failed(_) => return None,
        })
    }

    fn catch_class(&self, method: MethodId, index: u16) -> Option<ShapeId> {
        let user = method_of(method).class;
        let class = match user.link(index)?.get() {
            Some(&Link::Class(class)) => class,
            _ => self.loaded(user, user.file.pool.class_name(index).ok()?)?,
        };
        Some(ShapeId(class.shape))
    }

    fn counts(&self, site: Site) -> Vec<u32> {
        let body = body_at(site);
        match body.switch(site.bci) {
            Some(table) => table.counts.iter().map(|count| count.load(Relaxed)).collect(),
            None => <[u32; 2]>::from(body.site(site.bci).map_or((0, 0), |site| site.branch_counts())).into(),
        }
    }

    fn type_profile(&self, site: Site) -> TypeProfile {
        let Some(site) = body_at(site).site(site.bci) else { return TypeProfile::default() };
        let mut classes = self.with_heap(|_, _| {
            Vec::from_iter(site.types().map(|(shape, count)| {
                self.pin(Class::of(shape));
                (ShapeId(shape), count)
            }))
        });
        classes.sort_by_key(|class| std::cmp::Reverse(class.1));
        TypeProfile { classes, others: site.other_types(), null_seen: site.null_seen() }
    }

    fn counter(&self, site: Site, outcome: usize) -> usize {
        let body = body_at(site);
        match body.switch(site.bci) {
            Some(table) => table.counts[outcome].as_ptr() as usize,
            None => body.site(site.bci).expect("a branch has a site").counter(outcome).as_ptr() as usize,
        }
    }

    fn type_record(&self, site: Site) -> usize {
        std::ptr::from_ref(body_at(site).site(site.bci).expect("an instruction with a type profile has a site"))
            as usize
    }

    fn has_thrown(&self, site: Site) -> bool {
        body_at(site).has_thrown(site.bci)
    }

    fn has_caught(&self, handler: Site) -> bool {
        body_at(handler).has_caught(handler.bci)
    }

    fn has_trapped(&self, site: Site, reason: Reason) -> bool {
        history::has_trapped(method_of(site.method), site.bci, reason)
    }

    fn class(&self, class: ShapeId) -> ClassInfo {
        records::describe_class(class_of(class))
    }

    fn class_at(&self, address: i64) -> ShapeId {
        // SAFETY: the compiler passes only addresses that it has had from shapes.
        ShapeId(unsafe { &*(address as *const Shape) })
    }

    fn class_named(&self, user: ShapeId, descriptor: &str) -> Option<ShapeId> {
        self.named(class_of(user), descriptor).map(|class| ShapeId(class.shape))
    }

    fn is_subtype(&self, class: ShapeId, supertype: ShapeId) -> bool {
        Class::is_subshape(class.0, supertype.0)
    }

    fn instance_fields(&self, class: ShapeId) -> Vec<FieldInfo> {
        class_of(class).instance_fields().map(records::describe_field).collect()
    }

    fn select(&self, receiver: ShapeId, callee: Callee) -> Option<MethodId> {
        hierarchy::select(class_of(receiver), callee).map(|method| MethodId(method.address()))
    }

    fn select_by_hierarchy(&self, receiver: ShapeId, callee: Callee) -> Option<MethodId> {
        let Callee::Virtual { index } = callee else { return None };
        let (class, mut dependencies) = (class_of(receiver), self.dependencies.borrow_mut());
        if !dependencies.iter().any(|known| known.is_about(class, index)) {
            dependencies.push(
                self.with_heap(|_, _| {
                    Dependency::find(class, index).inspect(|found| _ = self.pin(found.target.class))
                })?,
            );
        }
        dependencies.iter().find(|known| known.is_about(class, index)).map(|known| MethodId(known.target.address()))
    }

    fn counting(&self) -> Counting {
        self.thread.vm.options.counting
    }

    fn counters(&self, context: &[Site], class: ShapeId) -> usize {
        let context: Vec<_> = context.iter().map(|site| (method_of(site.method), site.bci)).collect();
        self.thread.vm.census.counters(&context, class_of(class), Maker::Compiled(self.tier)).address()
    }

    fn placeholder(&self, index: usize) -> ObjectHandle {
        // Statics live in an object of their own, which is no value of any program.
        const HOLDERS: [&str; host::PLACEHOLDERS] =
            ["java/lang/String", "java/lang/Class", "java/lang/System", "java/lang/Thread"];
        ObjectHandle(
            self.thread.vm.boot_loader.loaded(HOLDERS[index]).expect("booting has loaded it").statics.address(),
        )
    }

    fn class_of(&self, object: ObjectHandle) -> ShapeId {
        self.with_heap(|_, thread| self.pin(constants::object(thread, object).class()))
    }

    fn mirrored(&self, object: ObjectHandle) -> Option<ShapeId> {
        self.with_heap(|_, thread| {
            constants::mirrored(thread, constants::object(thread, object)).map(|class| self.pin(class))
        })
    }

    fn array_length(&self, object: ObjectHandle) -> Option<i32> {
        self.with_heap(|_, thread| {
            let array = constants::object(thread, object);
            array.shape().is_array().then(|| array.length() as i32)
        })
    }

    fn outcomes(&self, counters: ObjectHandle) -> Option<[i32; 2]> {
        self.with_heap(|_, thread| constants::object(thread, counters).elements().try_into().ok())
    }

    fn read_constant(&self, object: ObjectHandle, offset: i32, storage: Storage) -> Option<Literal> {
        self.with_heap(|constants, thread| constants.read(thread, object, offset.try_into().ok()?, storage))
    }
}
