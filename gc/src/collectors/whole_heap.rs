//! A mature space with no nursery: objects are born in it, every collection is full, and there is no barrier.

use heapsmith_heap_layout::Address;

use crate::collector::{Collector, MatureSpace};
use crate::memory::{Region, release_beyond};
use crate::sizing::Sizing;
use crate::spaces::Request;
use crate::{Pause, SpaceUsage};

pub struct WholeHeap {
    pub space: Box<dyn MatureSpace>,
    pub start: Address,
    pub sizing: Sizing,
}

impl WholeHeap {
    fn end(&self) -> Address {
        self.start + self.sizing.capacity()
    }
}

impl Collector for WholeHeap {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        self.space.allocate(request, self.end())
    }

    fn collect(&mut self, pause: &mut Pause) {
        self.space.collect(pause, None);
        let old_end = self.end();
        self.sizing.resize(self.space.used(), self.space.extent_needed(pause.wanted));
        // SAFETY: the heap no longer reaches there.
        unsafe { release_beyond(self.end(), old_end) };
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        vec![SpaceUsage {
            name: "heap",
            extent: self.space.extent(),
            used: self.space.used(),
            committed: self.capacity(),
        }]
    }

    fn capacity(&self) -> usize {
        self.sizing.capacity()
    }

    fn side_table_bytes(&self) -> usize {
        self.space.side_table_bytes(self.capacity())
    }
}
