//! Objects that compiled code keeps in its frames.
//!
//! Only its own thread's roots refer to such an object, and it refers only to the heap. So a collector never meets one:
//! it is shown the object's fields in place of the root.

use heapsmith_gc::{Heap, RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, Encoding, Layout, ObjectRef, ShapeKind};
use rustc_hash::FxHashSet;

/// The addresses of an object's reference fields or elements.
///
/// # Safety
/// The object has its header.
pub unsafe fn reference_slots(layout: &Layout, object: ObjectRef) -> impl Iterator<Item = Address> {
    // SAFETY: the caller's promise.
    let shape = unsafe { layout.shape_of(object) };
    // SAFETY: it is an array.
    let elements =
        (shape.kind == ShapeKind::ReferenceArray).then(|| (shape.base_size, unsafe { layout.length_of(object) }));
    let runs = shape.references.iter().map(|run| (run.offset, run.count as usize)).chain(elements);
    let size = layout.reference_size();
    runs.flat_map(move |(offset, count)| (0..count).map(move |index| object.address() + offset as usize + index * size))
}

/// Passes one thread's roots on to a collector.
pub struct HeapRoots<'v> {
    heap: &'v Heap,
    visitor: &'v mut dyn RootVisitor,
    /// A slot may be presented only once.
    seen: FxHashSet<usize>,
}

impl<'v> HeapRoots<'v> {
    pub fn new(heap: &'v Heap, visitor: &'v mut dyn RootVisitor) -> HeapRoots<'v> {
        HeapRoots { heap, visitor, seen: FxHashSet::default() }
    }
}

impl RootVisitor for HeapRoots<'_> {
    unsafe fn visit(&mut self, slot: RootSlot) {
        let layout = self.heap.layout();
        let root = if layout.encoding == Encoding::Raw { RootSlot::Wide } else { RootSlot::Narrow };
        // SAFETY: the slot holds a reference, and one that is not into the heap is to a whole object in a live frame.
        unsafe {
            match slot.load(layout).filter(|object| !self.heap.contains(object.address())) {
                None => self.visitor.visit(slot),
                Some(object) if self.seen.insert(object.address().0) => {
                    reference_slots(layout, object).for_each(|field| self.visitor.visit(root(field)));
                }
                Some(_) => {}
            }
        }
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        self.visitor.is_young(object)
    }
}
