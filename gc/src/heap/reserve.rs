//! A little memory that is held back for objects which a VM cannot do without, such as those that deoptimization rebuilds.
//!
//! To a collector the reserve is a few buffers that no thread has. They are gaps at all times, so a collection frees them,
//! and they are taken again before anything else can be. They hold no object, and so count in no histogram, as no
//! allocation and as no used memory.

use heapsmith_heap_layout::{ObjectRef, Shape};

use super::Heap;
use crate::Mutator;
use crate::collector::Collector;
use crate::memory::Region;
use crate::spaces::Request;

/// Each thread may need some at the same moment.
const SIZE_FOR_A_THREAD: usize = 2 << 10;
const SMALLEST: usize = 16 << 10;
/// Beyond the smallest size, it takes no more than one part in so many of the heap, and of eden, in which it then lies.
const PARTS_OF_HEAP: usize = 64;
const PARTS_OF_EDEN: usize = 4;
/// In a fragmented heap it is made up of pieces, for which these sizes will do in turn.
const LEAST_SIZES: [usize; 3] = [4 << 10, 1 << 10, 256];

/// Nothing is held back until a VM asks for that.
#[derive(Default)]
pub struct Reserve {
    /// What it asked for last, which is the room that a collection has to leave for it.
    pub size: usize,
    pub mutators: usize,
    pieces: Vec<Region>,
}

impl Reserve {
    /// The bytes that it holds back in this part of the heap.
    pub fn bytes_in(&self, extent: Region) -> usize {
        self.pieces.iter().filter(|piece| extent.contains(piece.start)).map(|piece| piece.size()).sum()
    }

    /// A collection has freed it.
    pub fn forget(&mut self) {
        self.pieces.clear();
    }

    pub fn renew(&mut self, collector: &mut dyn Collector) {
        if self.size == 0 {
            return;
        }
        let eden = collector.spaces().into_iter().find(|space| space.name == "eden" && space.committed > 0);
        let most =
            (collector.capacity() / PARTS_OF_HEAP).min(eden.map_or(usize::MAX, |eden| eden.committed / PARTS_OF_EDEN));
        self.size = (self.mutators * SIZE_FOR_A_THREAD).min(most).max(SMALLEST).next_multiple_of(SIZE_FOR_A_THREAD);
        let mut missing = self.size;
        for least in LEAST_SIZES {
            while missing >= least
                && let Some(piece) = collector.allocate(Request::buffer(least, missing))
            {
                // SAFETY: the region was just allocated.
                unsafe { piece.make_gap() };
                missing = missing.saturating_sub(piece.size());
                self.pieces.push(piece);
            }
        }
    }
}

impl Heap {
    /// Holds memory back after each collection from now on, or at once if the collector never collects.
    pub fn keep_reserve(&self) {
        let guarded = &mut *self.guarded.lock();
        guarded.reserve.size = SMALLEST;
        if !self.collects {
            guarded.reserve.renew(&mut *guarded.collector);
        }
    }

    /// Whether half of it is gone.
    pub fn is_short_of_reserve(&self) -> bool {
        let reserve = &self.guarded.lock().reserve;
        reserve.bytes_in(self.addresses.region()) < reserve.size / 2
    }

    /// A zeroed object with its header, for after [`Heap::allocate`] has failed. Never collects.
    pub fn allocate_from_reserve(&self, mutator: &Mutator, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
        let (size, mut guarded) = (self.layout.size_for(shape, length), self.guarded.lock());
        let rest = guarded.reserve.pieces.iter_mut().rfind(|piece| piece.size() >= size)?;
        let start = rest.take(size).start;
        mutator.count(size);
        // SAFETY: both parts were the reserve, in which nothing lived.
        unsafe {
            rest.make_gap();
            Some(self.initialise(start, shape, length, false))
        }
    }
}
