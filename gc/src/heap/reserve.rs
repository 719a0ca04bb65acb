//! A little memory that is held back for objects which a VM cannot do without, such as those that deoptimization rebuilds.
//!
//! To a collector the reserve is a buffer that no thread has. It is a gap at all times, so a collection frees it, and it is
//! taken again before anything else can be. It holds no object, and so counts in no histogram, as no allocation and as no
//! used memory.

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
/// What will do in a fragmented heap, in turn.
const LEAST_SIZES: [usize; 2] = [4 << 10, 1 << 10];

/// Nothing is held back until a VM asks for that.
#[derive(Default)]
pub struct Reserve {
    /// What it asked for last, which is the room that a collection has to leave for it.
    pub size: usize,
    pub mutators: usize,
    rest: Region,
}

impl Reserve {
    /// The bytes that it holds back in this part of the heap.
    pub fn bytes_in(&self, extent: Region) -> usize {
        if extent.contains(self.rest.start) { self.rest.size() } else { 0 }
    }

    /// A collection has freed it.
    pub fn forget(&mut self) {
        self.rest = Region::default();
    }

    pub fn renew(&mut self, collector: &mut dyn Collector) {
        if self.size == 0 {
            return;
        }
        let eden = collector.spaces().into_iter().find(|space| space.name == "eden" && space.committed > 0);
        let most =
            (collector.capacity() / PARTS_OF_HEAP).min(eden.map_or(usize::MAX, |eden| eden.committed / PARTS_OF_EDEN));
        self.size = (self.mutators * SIZE_FOR_A_THREAD).min(most).max(SMALLEST);
        let requests = LEAST_SIZES.map(|least| Request::buffer(least, self.size));
        self.rest = requests.into_iter().find_map(|request| collector.allocate(request)).unwrap_or_default();
        // SAFETY: the region was just allocated.
        unsafe { self.rest.make_gap() };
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
        reserve.rest.size() < reserve.size / 2
    }

    /// A zeroed object with its header, for after [`Heap::allocate`] has failed. Never collects.
    pub fn allocate_from_reserve(&self, mutator: &Mutator, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
        let (size, mut guarded) = (self.layout.size_for(shape, length), self.guarded.lock());
        let rest = Some(&mut guarded.reserve.rest).filter(|rest| rest.size() >= size)?;
        let start = rest.take(size).start;
        mutator.count(size);
        // SAFETY: both parts were the reserve, in which nothing lived.
        unsafe {
            rest.make_gap();
            Some(self.initialise(start, shape, length, false))
        }
    }
}
