//! What a collector has at hand while the world is stopped.

use std::time::{Duration, Instant};

use heapsmith_heap_layout::{Address, Layout, ObjectRef};

use crate::barriers::AnyBarrier;
use crate::machine::Executor;
use crate::memory::Region;
use crate::workers::Workers;
use crate::{Ages, Cause, Effort, Mutator, ReferenceFields, RootScope, RootSlot, RootVisitor, Work, World};

static CURRENT_PHASE: parking_lot::Mutex<Option<&str>> = parking_lot::Mutex::new(None);

/// Its existence shows that no mutator runs, and that every space is a sequence of objects and gaps.
pub struct Pause<'a> {
    pub layout: Layout,
    pub cause: Cause,
    /// The least that the collector has to do. It raises this if it does more.
    pub effort: Effort,
    /// The size of the allocation that waits for this collection.
    pub wanted: usize,
    pub work: Work,
    pub(crate) marked_objects: usize,
    pub(crate) ages: Option<Ages>,
    pub(crate) world: &'a mut dyn World,
    pub(crate) barrier: &'a dyn AnyBarrier,
    pub(crate) workers: &'a Workers,
    pub(crate) poisons: bool,
    pub(crate) memory_is_short: bool,
    pub(crate) phases: Vec<(&'static str, Duration)>,
    pub(crate) concurrent_phases: Vec<(&'static str, Duration)>,
    pub(crate) concurrent_cpu_time: Duration,
    /// Known once a weak object has been seen.
    pub(crate) reference_fields: Option<ReferenceFields>,
}

impl Pause<'_> {
    /// Runs one named and timed part of the collection.
    pub fn phase<R>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = Instant::now();
        let result = Pause::noting_phase(name, || work(self));
        self.phases.push((name, start.elapsed()));
        result
    }

    pub(crate) fn noting_phase<R>(name: &'static str, work: impl FnOnce() -> R) -> R {
        let outer = CURRENT_PHASE.lock().replace(name);
        let result = work();
        *CURRENT_PHASE.lock() = outer;
        result
    }

    /// That of the pause in progress, for the report of a crash in a process that has one heap.
    pub fn current_phase() -> Option<&'static str> {
        *CURRENT_PHASE.lock()
    }

    /// Says that the collection covers the whole heap, whatever was asked.
    pub fn make_full(&mut self) {
        let least = if self.memory_is_short { Effort::Exhaustive } else { Effort::Full };
        self.effort = self.effort.max(least);
    }

    /// Replaces the object in each strong root. Objects from `young` upwards will be young after the pause.
    pub fn update_roots(&mut self, scope: RootScope, young: Address, mut update: impl FnMut(ObjectRef) -> ObjectRef) {
        let mut visitor = RootUpdater { layout: self.layout, young, update: |object| Some(update(object)) };
        self.world.visit_roots(scope, &mut visitor);
    }

    /// The same for weak roots, with `None` for an object that is dead.
    pub fn update_weak_roots(
        &mut self,
        scope: RootScope,
        young: Address,
        update: impl FnMut(ObjectRef) -> Option<ObjectRef>,
    ) {
        self.world.visit_weak_roots(scope, &mut RootUpdater { layout: self.layout, young, update });
    }

    /// Stores a reference as a mutator would, with the barrier that follows a write.
    ///
    /// # Safety
    /// `slot` is a reference slot of `object`.
    pub unsafe fn write(&mut self, object: ObjectRef, slot: Address, value: ObjectRef) {
        let mutator = Mutator::default();
        // SAFETY: the caller's promise.
        unsafe {
            self.layout.store_reference(slot, Some(value));
            self.barrier.run_after_write(Executor::new(&mutator), object.address(), slot, value.address());
        }
    }

    /// Tells the barrier that an object which may have been unreachable is reachable from now on.
    pub fn revive(&mut self, object: ObjectRef) {
        let mutator = Mutator::default();
        // SAFETY: that is what a weak read is to a barrier.
        self.barrier.run_weak_read(unsafe { Executor::new(&mutator) }, object.address());
    }

    /// Overwrites freed memory if `gc.poison` is on, so that a stale reference fails at once.
    ///
    /// # Safety
    /// Nothing lives in the region.
    #[inline]
    pub unsafe fn poison(&self, freed: Region) {
        if self.poisons {
            // SAFETY: the caller's promise.
            unsafe { freed.poison() }
        }
    }
}

/// Presents the object of each root that is not null.
pub(crate) struct RootUpdater<F> {
    pub layout: Layout,
    pub young: Address,
    pub update: F,
}

impl<F: FnMut(ObjectRef) -> Option<ObjectRef>> RootVisitor for RootUpdater<F> {
    unsafe fn visit(&mut self, slot: RootSlot) {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(object) = slot.load(&self.layout) {
                slot.store(&self.layout, (self.update)(object));
            }
        }
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        object.address() >= self.young
    }
}
