//! The VM as the host of a collector.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use heapsmith_gc::{Cause, Host, Mutator, ReferenceFields, RootScope, RootSlot, RootVisitor, World};
use heapsmith_heap_layout::{Address, ObjectRef};

use crate::model::{Class, Global};
use crate::state::{Thread, ThreadData, Vm};

pub struct ThreadAsHost<'t>(RefCell<&'t mut Thread>);

impl Host for ThreadAsHost<'_> {
    fn stop_the_world_if(&self, is_needed: &dyn Fn() -> bool, work: &mut dyn FnMut(&mut dyn World)) {
        self.pause(is_needed, &mut |world| work(world));
    }
}

impl ThreadAsHost<'_> {
    pub fn pause(&self, is_needed: &dyn Fn() -> bool, work: &mut dyn FnMut(&mut StoppedWorld)) {
        let mut thread = self.0.borrow_mut();
        let list = thread.thread_list();
        if !is_needed() {
            return;
        }
        thread.stop_listed(&list, |thread, threads| {
            let vm = thread.vm;
            // SAFETY: the world is stopped, and `work` has not begun.
            unsafe { vm.monitors.deflate_idle() };
            let mut world = StoppedWorld { vm, threads, has_traced_all: false };
            work(&mut world);
            if world.has_traced_all {
                // SAFETY: the world is still stopped.
                unsafe { super::unloading::unload_dead_classes(vm, threads) };
            }
            if vm.pending_references.load(Relaxed) != 0 && !vm.options.deterministic {
                vm.references_pending.signal();
            }
        });
    }
}

pub struct StoppedWorld<'a> {
    vm: &'static Vm,
    pub threads: &'a [&'static ThreadData],
    has_traced_all: bool,
}

impl World for StoppedWorld<'_> {
    fn visit_mutators(&mut self, visit: &mut dyn FnMut(&Mutator)) {
        self.threads.iter().for_each(|thread| visit(&thread.state.mutator));
    }

    fn visit_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        self.vm.globals.visit(scope, visitor);
        match scope {
            RootScope::Young => self.vm.class_globals.visit(scope, visitor),
            RootScope::All => {
                self.threads.iter().for_each(|thread| super::unloading::visit_running_classes(thread, visitor))
            }
        }
        // SAFETY: the world is stopped.
        unsafe {
            self.threads.iter().for_each(|thread| thread.visit_roots(visitor));
            self.vm.monitors.visit(visitor);
            visitor.visit(RootSlot::Wide(self.pending_references()));
        }
    }

    fn visit_weak_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        self.vm.weak_globals.visit(scope, visitor);
        // SAFETY: the world is stopped.
        self.vm.oracle.iter().for_each(|oracle| unsafe { oracle.visit(visitor) });
        if scope == RootScope::All {
            self.vm.class_globals.visit(scope, visitor);
        }
    }

    fn weak_roots_in_use(&mut self, is_live: &dyn Fn(ObjectRef) -> bool) -> Vec<ObjectRef> {
        let is_loaded =
            |class: &Class| class.metaspace.anchor.if_set().is_none_or(|anchor| anchor.peek().is_some_and(is_live));
        self.vm.tier.constants_of(&is_loaded).into_iter().filter_map(Global::peek).collect()
    }

    fn note_full_trace(&mut self) {
        self.has_traced_all = true;
    }

    fn reference_fields(&self) -> ReferenceFields {
        *self.vm.reference_fields
    }

    fn pending_references(&mut self) -> Address {
        Address(self.vm.pending_references.as_ptr() as usize)
    }
}

impl Thread {
    pub fn as_host(&mut self) -> ThreadAsHost<'_> {
        ThreadAsHost(RefCell::new(self))
    }

    /// `System.gc`.
    pub fn collect(&mut self) {
        let vm = self.vm;
        vm.heap.collect(&self.as_host(), Cause::Explicit);
        self.settle_references();
    }

    /// In a deterministic run, waits until the library has dealt with the references that collections have cleared.
    pub(super) fn settle_references(&mut self) {
        let vm = self.vm;
        if vm.options.deterministic && vm.pending_references.load(Relaxed) != 0 {
            self.blocking(|| vm.turns.hold_round(|| vm.references_pending.signal()));
        }
    }

    /// By all threads, those that have ended too.
    pub fn total_allocated_bytes(&mut self) -> u64 {
        let vm = self.vm;
        vm.heap.allocated_bytes(&self.as_host())
    }
}
