//! How large the heap is, between `heap.initial` and `heap.max`.
//!
//! The size follows the live bytes and never the clock, so that a program collects at the same points on every run.

use crate::HeapSettings;

/// Every size is a multiple of this.
pub const GRAIN: usize = 64 << 10;
/// With this much heap for each live byte, a full collection marks one byte for every two that it frees.
const HEAP_PER_LIVE_BYTE: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Sizing {
    initial: usize,
    max: usize,
    capacity: usize,
}

impl Sizing {
    pub fn new(settings: &HeapSettings) -> Sizing {
        let initial = settings.initial_bytes().max(1).next_multiple_of(GRAIN);
        Sizing { initial, max: settings.max_bytes().next_multiple_of(GRAIN), capacity: initial }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn max(&self) -> usize {
        self.max
    }

    pub fn grow_to(&mut self, needed: usize) {
        self.capacity = needed.clamp(self.capacity, self.max).next_multiple_of(GRAIN);
    }

    /// After a full collection. The heap grows at once, to at least `needed`, and shrinks a quarter of the way.
    pub fn resize(&mut self, live: usize, needed: usize) {
        let target = (live * HEAP_PER_LIVE_BYTE).max(needed).clamp(self.initial, self.max);
        self.capacity = target.max(self.capacity - self.capacity.saturating_sub(target) / 4).next_multiple_of(GRAIN);
    }
}
