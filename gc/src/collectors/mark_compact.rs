//! Mark-compact: allocates by bumping a pointer, and slides the live objects down, in order and with no gaps.

use heapsmith_heap_layout::Address;

use crate::collector::MatureSpace;
use crate::memory::{Bitmap, Region};
use crate::spaces::{BumpSpace, Request};
use crate::tracing::{Marks, Slider, Young};
use crate::{Pause, Settings};

struct MarkCompact {
    space: BumpSpace,
    marks: Marks,
    slider: Slider,
}

pub fn build(_: &Settings, heap: Region) -> Box<dyn MatureSpace> {
    Box::new(MarkCompact {
        space: BumpSpace::at(heap.start),
        marks: Marks::covering(heap),
        slider: Slider::covering(heap),
    })
}

impl MatureSpace for MarkCompact {
    fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        self.space.allocate(request, limit)
    }

    fn give_back(&mut self, rest: Region) {
        // SAFETY: nothing was allocated in it.
        unsafe { self.space.give_back(rest) }
    }

    fn extent(&self) -> Region {
        self.space.occupied()
    }

    fn used(&self) -> usize {
        self.space.occupied().size()
    }

    fn side_table_bytes(&self, capacity: usize) -> usize {
        Bitmap::size_for(capacity) + Slider::size_for(capacity)
    }

    fn collect(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) {
        self.marks.mark(pause);
        // SAFETY: the heap has just been marked.
        let top = unsafe { self.slider.compact(pause, &mut self.marks, self.space.occupied(), nursery) };
        self.space.set_top(top);
    }
}
