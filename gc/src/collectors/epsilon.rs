//! Allocates until the heap is full, and never collects. It is the baseline against which a collector's cost is taken.

use crate::collector::Collector;
use crate::memory::Region;
use crate::sizing::Sizing;
use crate::spaces::{BumpSpace, Request};
use crate::{Pause, SpaceUsage};

struct Epsilon {
    space: BumpSpace,
    sizing: Sizing,
}

pub fn build(heap: Region, sizing: Sizing) -> Box<dyn Collector> {
    Box::new(Epsilon { space: BumpSpace::at(heap.start), sizing })
}

impl Collector for Epsilon {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        let region = self.space.allocate(request, self.space.occupied().start + self.sizing.max());
        self.sizing.grow_to(self.space.occupied().size());
        region
    }

    fn collect(&mut self, _: &mut Pause) {}

    fn collects(&self) -> bool {
        false
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        vec![SpaceUsage::dense("heap", self.space.occupied(), self.capacity())]
    }

    fn capacity(&self) -> usize {
        self.sizing.capacity()
    }
}
