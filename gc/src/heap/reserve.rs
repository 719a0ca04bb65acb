//! A little memory that is held back for objects which a VM cannot do without, such as those that deoptimization rebuilds.
//!
//! To a collector the reserve is a buffer that no thread has. It is a gap at all times, so a collection frees it, and it is
//! taken again before anything else can be. It holds no object, and so counts in no histogram and as no allocation.

use heapsmith_heap_layout::{ObjectRef, Shape};

use super::Heap;
use crate::Mutator;
use crate::collector::Collector;
use crate::memory::Region;
use crate::spaces::Request;

const SIZE: usize = 16 << 10;
/// What will do in a fragmented heap, in turn.
const LEAST_SIZES: [usize; 2] = [4 << 10, 1 << 10];

/// Nothing is held back until a VM asks for that.
#[derive(Default)]
pub struct Reserve(Option<Region>);

impl Reserve {
    /// The room that a collection has to leave for it.
    pub fn size(&self) -> usize {
        self.0.map_or(0, |_| SIZE)
    }

    /// After a collection, which has freed the old one.
    pub fn renew(&mut self, collector: &mut dyn Collector) {
        let Some(region) = &mut self.0 else { return };
        let requests = LEAST_SIZES.map(|least| Request::buffer(least, SIZE));
        *region = requests.into_iter().find_map(|request| collector.allocate(request)).unwrap_or_default();
        // SAFETY: the region was just allocated.
        unsafe { region.make_gap() };
    }
}

impl Heap {
    /// Holds memory back after each collection from now on, or at once if the collector never collects.
    pub fn keep_reserve(&self) {
        let guarded = &mut *self.guarded.lock();
        guarded.reserve = Reserve(Some(Region::default()));
        if !self.collects {
            guarded.reserve.renew(&mut *guarded.collector);
        }
    }

    /// A zeroed object with its header, for after [`Heap::allocate`] has failed. Never collects.
    pub fn allocate_from_reserve(&self, mutator: &Mutator, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
        let (size, mut guarded) = (self.layout.size_for(shape, length), self.guarded.lock());
        let rest = guarded.reserve.0.as_mut().filter(|rest| rest.size() >= size)?;
        let start = rest.take(size).start;
        mutator.count(size);
        // SAFETY: both parts were the reserve, in which nothing lived.
        unsafe {
            rest.make_gap();
            Some(self.initialise(start, shape, length, false))
        }
    }
}
