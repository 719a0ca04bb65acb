//! Mark-compact: allocates by bumping a pointer, and slides the live objects down, in order and with no gaps.

use heapsmith_heap_layout::Address;

use crate::Pause;
use crate::collector::{MatureSpace, Young};
use crate::memory::Region;
use crate::spaces::{BumpSpace, Request};
use crate::tracing::{Marks, Slider};

struct MarkCompact {
    space: BumpSpace,
    marks: Marks,
    slider: Slider,
}

pub fn build(heap: Region) -> Box<dyn MatureSpace> {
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
        if rest.end == self.space.occupied().end {
            self.space.set_top(rest.start);
        } else {
            // SAFETY: nothing was allocated in it.
            unsafe { rest.make_gap() };
        }
    }

    fn extent(&self) -> Region {
        self.space.occupied()
    }

    fn used(&self) -> usize {
        self.space.occupied().size()
    }

    fn collect(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) {
        let mut regions = vec![self.space.occupied()];
        let starts = nursery.map(|young| {
            regions.append(&mut young.regions);
            &mut *young.starts
        });
        self.marks.mark(pause);
        // SAFETY: these are all the heap's regions, and they have just been marked.
        let top = unsafe { self.slider.compact(pause, self.marks.live(), &regions, starts) };
        self.space.set_top(top);
        self.marks.clear(&regions);
    }
}
