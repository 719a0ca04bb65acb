//! Looking at every object on the heap, in a pause.

use std::cell::RefCell;

use heapsmith_gc::{Host, RootScope, RootSlot, RootVisitor, World};
use heapsmith_heap_layout::ObjectRef;
use rustc_hash::FxHashMap;

use super::Object;
use super::roots::ThreadAsHost;
use crate::histogram::HistogramRow;
use crate::model::Class;
use crate::state::{Thread, ThreadData};

/// The stopped VM.
pub struct Inspection<'a> {
    pub thread: &'a Thread,
    pub threads: &'a [&'static ThreadData],
}

/// Changes no root.
struct RootList<'t>(&'t Thread, Vec<Object<'t>>);

impl RootVisitor for RootList<'_> {
    unsafe fn visit(&mut self, slot: RootSlot) {
        // SAFETY: the caller's promise.
        self.1.extend(unsafe { slot.load(&self.0.layout).map(|raw| self.0.object_at(raw)) });
    }

    fn is_young(&self, _: ObjectRef) -> bool {
        true
    }
}

impl<'a> Inspection<'a> {
    pub fn global_roots(&self) -> Vec<Object<'a>> {
        let mut roots = RootList(self.thread, Vec::new());
        self.thread.vm.globals.visit(RootScope::All, &mut roots);
        roots.1
    }

    pub fn roots_of(&self, thread: &ThreadData) -> Vec<Object<'a>> {
        let mut roots = RootList(self.thread, Vec::new());
        // SAFETY: the world is stopped.
        unsafe { thread.visit_roots(&mut roots) };
        roots.1
    }
}

/// Notes which threads it has stopped.
struct Inspector<'t>(ThreadAsHost<'t>, RefCell<Vec<&'static ThreadData>>);

impl Host for Inspector<'_> {
    fn stop_the_world_if(&self, is_needed: &dyn Fn() -> bool, work: &mut dyn FnMut(&mut dyn World)) {
        self.0.pause(is_needed, &mut |world| {
            self.1.replace(world.threads.to_vec());
            work(world);
        });
    }
}

impl Thread {
    /// Presents every object that has not been reclaimed, dead or alive. A dead one's references may lead nowhere.
    pub fn inspect_heap(&mut self, visit: &mut dyn FnMut(&Inspection, Object)) {
        let (vm, data) = (self.vm, self.data());
        let inspector = Inspector(self.as_host(), RefCell::default());
        vm.heap.walk(&inspector, &mut |raw| {
            // SAFETY: this thread runs the walk, in which nothing moves, and the walk presents whole objects.
            unsafe {
                let thread = Thread::from_data(data);
                let object = thread.object_at(raw);
                visit(&Inspection { thread: &thread, threads: &inspector.1.borrow() }, object);
            }
        });
    }

    /// What is on the heap, dead or alive, with the most bytes first.
    pub fn histogram(&mut self) -> Vec<HistogramRow> {
        let mut rows = FxHashMap::<usize, HistogramRow>::default();
        self.inspect_heap(&mut |pause, object| {
            // A class's static fields count as part of its mirror, which is where HotSpot keeps them.
            let holds_statics = object.holds_statics();
            let class = if holds_statics { pause.thread.vm.core.class } else { object.class() };
            let row = rows.entry(class.address()).or_insert_with(|| empty_row(class));
            row.instances += u64::from(!holds_statics);
            // SAFETY: it is a whole object.
            row.bytes += unsafe { pause.thread.layout.size_of(object.raw()) } as u64;
        });
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.class.cmp(&b.class)));
        rows
    }
}

fn empty_row(class: &Class) -> HistogramRow {
    let version = class.module.version.if_set().map(|version| format!("@{version}")).unwrap_or_default();
    let module = class.module.name.as_ref().map(|name| format!("{name}{version}"));
    HistogramRow { class: class.to_string(), module, instances: 0, bytes: 0 }
}
