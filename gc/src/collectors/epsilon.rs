//! Allocates until the heap is full, and never collects.

use crate::collector::{Collector, Request};
use crate::memory::Region;
use crate::spaces::BumpSpace;

pub struct Epsilon(pub BumpSpace);

impl Collector for Epsilon {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        self.0.allocate(request, usize::MAX)
    }

    fn occupied(&self) -> Region {
        self.0.occupied()
    }
}
