//! The VM as the host of a collector.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use heapsmith_gc::{Cause, Host, Mutator, ReferenceFields, RootScope, RootSlot, RootVisitor, World};
use heapsmith_heap_layout::Address;
use rustc_hash::FxHashMap;

use crate::model::Class;
use crate::options::HistogramRow;
use crate::state::{Thread, ThreadData, Vm};

struct ThreadAsHost<'t>(RefCell<&'t mut Thread>);

impl Host for ThreadAsHost<'_> {
    fn stop_the_world_if(&self, is_needed: &dyn Fn() -> bool, work: &mut dyn FnMut(&mut dyn World)) {
        let mut thread = self.0.borrow_mut();
        let list = thread.thread_list();
        if !is_needed() {
            return;
        }
        thread.stop_listed(&list, |thread, threads| {
            let vm = thread.vm;
            // SAFETY: the world is stopped, and `work` has not begun.
            unsafe { vm.monitors.deflate_idle() };
            work(&mut StoppedWorld { vm, threads });
            if vm.pending_references.load(Relaxed) != 0 {
                vm.references_pending.signal();
            }
        });
    }
}

struct StoppedWorld<'a> {
    vm: &'static Vm,
    threads: &'a [&'static ThreadData],
}

impl World for StoppedWorld<'_> {
    fn visit_mutators(&mut self, visit: &mut dyn FnMut(&Mutator)) {
        self.threads.iter().for_each(|thread| visit(&thread.state.mutator));
    }

    fn visit_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        self.vm.globals.visit(scope, visitor);
        // SAFETY: the world is stopped.
        unsafe {
            self.threads.iter().for_each(|thread| thread.visit_roots(visitor));
            self.vm.monitors.visit(visitor);
            visitor.visit(RootSlot::Wide(self.pending_references()));
        }
    }

    fn visit_weak_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        self.vm.weak_globals.visit(scope, visitor);
    }

    fn reference_fields(&self) -> ReferenceFields {
        *self.vm.reference_fields
    }

    fn pending_references(&mut self) -> Address {
        Address(self.vm.pending_references.as_ptr() as usize)
    }
}

impl Thread {
    pub fn as_host(&mut self) -> impl Host {
        ThreadAsHost(RefCell::new(self))
    }

    /// `System.gc`.
    pub fn collect(&mut self) {
        let vm = self.vm;
        vm.heap.collect(&self.as_host(), Cause::Explicit);
    }

    /// What is on the heap, dead or alive, with the most bytes first.
    pub fn histogram(&mut self) -> Vec<HistogramRow> {
        let (vm, layout) = (self.vm, self.layout);
        let mut totals = FxHashMap::<usize, (&Class, u64, u64)>::default();
        vm.heap.walk(&self.as_host(), &mut |object| {
            // SAFETY: the walk presents whole objects.
            let (shape, bytes) = unsafe { (layout.shape_of(object), layout.size_of(object)) };
            // A class's static fields count as part of its mirror, which is where HotSpot keeps them.
            let holds_statics = !std::ptr::eq(shape, Class::of(shape).shape);
            let class = if holds_statics { vm.core.class } else { Class::of(shape) };
            let total = totals.entry(class.address()).or_insert((class, 0, 0));
            *total = (class, total.1 + u64::from(!holds_statics), total.2 + bytes as u64);
        });
        let row = |(class, instances, bytes): (&Class, u64, u64)| {
            let version = class.module.version.if_set().map(|version| format!("@{version}")).unwrap_or_default();
            let module = class.module.name.as_ref().map(|name| format!("{name}{version}"));
            HistogramRow { class: class.to_string(), module, instances, bytes }
        };
        let mut rows: Vec<_> = totals.into_values().map(row).collect();
        rows.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.class.cmp(&b.class)));
        rows
    }
}
