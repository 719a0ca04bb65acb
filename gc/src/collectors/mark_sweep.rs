//! Mark-sweep (McCarthy, 1960): allocates from free lists, and leaves objects where they are.
//!
//! Only when the heap would otherwise run out with the memory free, but in pieces too small, is it compacted.

use heapsmith_heap_layout::Address;

use crate::collector::MatureSpace;
use crate::memory::{Bitmap, Region};
use crate::spaces::{FreeListSpace, Request};
use crate::tracing::{Marks, Slider, Young};
use crate::{Pause, Settings};

pub struct MarkSweep {
    pub space: FreeListSpace,
    pub marks: Marks,
    /// `None` if objects must never move.
    slider: Option<Slider>,
    /// Where the largest heap ends.
    limit: Address,
}

pub fn build(settings: &Settings, heap: Region) -> Box<dyn MatureSpace> {
    Box::new(MarkSweep::new(settings, heap))
}

impl MarkSweep {
    pub fn new(settings: &Settings, heap: Region) -> MarkSweep {
        MarkSweep {
            space: FreeListSpace::new(heap.start, settings.gc.fit.unwrap_or_default()),
            marks: Marks::covering(heap),
            slider: settings.gc.compact_fragments.unwrap_or(true).then(|| Slider::covering(heap)),
            limit: heap.start + settings.heap.max_bytes(),
        }
    }

    /// Whether the allocation that waits fits nowhere, though enough is free. `live` is the bytes that were marked.
    pub fn is_too_fragmented(&mut self, wanted: usize, live: usize, nursery: Option<&Young>) -> bool {
        let young: usize =
            nursery.iter().flat_map(|young| &young.regions).map(|&region| self.marks.live.count(region)).sum();
        let fits_at_end = self.space.extent().end + young + wanted <= self.limit;
        wanted > 0 && !fits_at_end && !self.has_hole(wanted) && self.space.extent().start + live + wanted <= self.limit
    }

    /// A full collection that compacts if it may.
    pub fn collect_and_compact(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) {
        if self.slider.is_none() {
            return self.collect(pause, nursery);
        }
        self.marks.mark(pause);
        self.conclude(pause, self.space.extent(), nursery, true);
    }

    /// Ends a collection that has marked `extent` and the nursery, by compacting them if that is asked and allowed.
    /// Returns whether it did.
    pub fn conclude(&mut self, pause: &mut Pause, extent: Region, nursery: Option<&mut Young>, compacts: bool) -> bool {
        if let Some(slider) = self.slider.as_mut().filter(|_| compacts) {
            // SAFETY: the heap has just been marked.
            self.space.reset(unsafe { slider.compact(pause, &mut self.marks, extent, nursery) });
            return true;
        }
        if let Some(young) = nursery {
            young.starts.intersect(&self.marks.live, extent);
            self.marks.clear(&young.regions);
        }
        self.marks.clear(&[extent]);
        false
    }
}

impl MatureSpace for MarkSweep {
    fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        self.space.allocate(request, limit)
    }

    fn give_back(&mut self, rest: Region) {
        // SAFETY: nothing was allocated in it.
        unsafe { self.space.free(rest) }
    }

    fn extent(&self) -> Region {
        self.space.extent()
    }

    fn used(&self) -> usize {
        self.space.used()
    }

    fn side_table_bytes(&self, capacity: usize) -> usize {
        Bitmap::size_for(capacity) + self.slider.as_ref().map_or(0, |_| Slider::size_for(capacity))
    }

    fn collect(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) {
        let extent = self.space.extent();
        let live = self.marks.mark(pause);
        pause.phase("sweep", |pause| {
            let mut sweep = self.space.start_sweep(&self.marks.live);
            // SAFETY: the heap has just been marked.
            unsafe { self.space.sweep(&mut sweep, &self.marks.live, usize::MAX, |freed| pause.poison(freed)) };
        });
        let compacts = self.is_too_fragmented(pause.wanted, live, nursery.as_deref());
        self.conclude(pause, extent, nursery, compacts);
    }
}
