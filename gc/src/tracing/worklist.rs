//! What a trace has still to do.

use heapsmith_heap_layout::{ObjectRef, Shape, ShapeKind};

use crate::memory::Region;

/// The most bytes of slots that are scanned at a time.
const SLICE: usize = 1024;

pub struct Worklist<T> {
    pub stack: Vec<T>,
    /// The unscanned ends of long arrays.
    slices: Vec<Region>,
    /// Objects of a weak shape whose referents have not been looked at.
    pub discovered: Vec<ObjectRef>,
}

impl<T> Default for Worklist<T> {
    fn default() -> Worklist<T> {
        Worklist { stack: Vec::with_capacity(256), slices: Vec::new(), discovered: Vec::new() }
    }
}

impl<T> Worklist<T> {
    /// The slots to scan now. The rest wait for [`Worklist::next_slice`].
    #[inline(always)]
    pub fn first_slice(&mut self, mut slots: Region) -> Region {
        if slots.size() <= SLICE {
            return slots;
        }
        let first = slots.take(SLICE);
        self.slices.push(slots);
        first
    }

    #[inline(always)]
    pub fn next_slice(&mut self) -> Option<Region> {
        self.slices.pop().map(|slots| self.first_slice(slots))
    }

    #[inline(always)]
    pub fn discover_if_weak(&mut self, object: ObjectRef, shape: &Shape) {
        if let ShapeKind::Weak(_) = shape.kind {
            self.discovered.push(object);
        }
    }
}
