//! What a collector may ask of its VM.

use heapsmith_heap_layout::{Address, Layout, ObjectRef};

use crate::Mutator;

/// The VM, as seen from the thread that wants a collection.
pub trait Host {
    /// Waits for this thread's turn to pause, and gives it up if the pauses that came first mean that it is not needed.
    /// Otherwise stops every other mutator, runs `work` on this thread, and lets them go again.
    ///
    /// Other pauses may happen before `work` runs, so the caller holds no lock and no object address. None happens
    /// between `work` and the return.
    fn stop_the_world_if(&self, is_needed: &dyn Fn() -> bool, work: &mut dyn FnMut(&mut dyn World));

    fn stop_the_world(&self, work: &mut dyn FnMut(&mut dyn World)) {
        self.stop_the_world_if(&|| true, work);
    }
}

/// The VM while it is stopped.
pub trait World {
    fn visit_mutators(&mut self, visit: &mut dyn FnMut(&Mutator));

    /// Presents each strong root exactly once. May be called several times in a pause.
    fn visit_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor);

    /// Presents each weak root exactly once. The visitor writes null to those whose object is dead.
    fn visit_weak_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor);

    /// The objects of the weak roots that the program may have read with no barrier, if those objects live of which
    /// `is_live` says so. A trace that has run beside the program keeps them, and asks again until it gets no new one.
    fn weak_roots_in_use(&mut self, _is_live: &dyn Fn(ObjectRef) -> bool) -> Vec<ObjectRef> {
        Vec::new()
    }

    /// Says that a trace of the whole heap has ended and cleared its weak roots. What the one before it found dead has
    /// been reclaimed.
    fn note_full_trace(&mut self) {}

    /// Where objects of a weak shape keep their fields. Asked only once such an object has been seen.
    fn reference_fields(&self) -> ReferenceFields;

    /// The wide slot that heads the list of cleared references, which are chained through `discovered`.
    /// It is one of the strong roots in every scope. The VM wakes whoever waits for it after the pause.
    fn pending_references(&mut self) -> Address;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootScope {
    /// The VM may leave out a root that has not changed since a visitor said that its object is not young.
    Young,
    All,
}

/// A place outside the heap that holds a reference or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootSlot {
    /// Eight bytes with a plain address.
    Wide(Address),
    /// Four bytes with a compressed reference.
    Narrow(Address),
}

impl RootSlot {
    /// # Safety
    /// As for [`RootVisitor::visit`].
    #[inline(always)]
    pub unsafe fn load(self, layout: &Layout) -> Option<ObjectRef> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                RootSlot::Wide(slot) => slot.read(),
                RootSlot::Narrow(slot) => layout.load_reference(slot),
            }
        }
    }

    /// # Safety
    /// As for [`RootVisitor::visit`].
    #[inline(always)]
    pub unsafe fn store(self, layout: &Layout, value: Option<ObjectRef>) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                RootSlot::Wide(slot) => slot.write(value),
                RootSlot::Narrow(slot) => layout.store_reference(slot, value),
            }
        }
    }
}

pub trait RootVisitor {
    /// # Safety
    /// The slot is writable, and holds null or a reference to an object of this heap.
    unsafe fn visit(&mut self, slot: RootSlot);

    /// Whether a root that holds `object`, as read from a slot just visited, must be in the next young scope.
    /// `true` is always a correct answer.
    fn is_young(&self, object: ObjectRef) -> bool;
}

/// Offsets in an object of a weak shape.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceFields {
    pub referent: u32,
    /// Null while a final reference is active. The collector points it at the reference itself on finding it.
    pub next: u32,
    pub discovered: u32,
}
