//! Mark-sweep (McCarthy, 1960): allocates from free lists, and never moves an object.

use heapsmith_heap_layout::Address;

use crate::Pause;
use crate::collector::{MatureSpace, Young};
use crate::memory::Region;
use crate::spaces::{FreeListSpace, Request};
use crate::tracing::Marks;

struct MarkSweep {
    space: FreeListSpace,
    marks: Marks,
}

pub fn build(heap: Region) -> Box<dyn MatureSpace> {
    Box::new(MarkSweep { space: FreeListSpace::at(heap.start), marks: Marks::covering(heap) })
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

    fn collect(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) {
        let extent = self.space.extent();
        self.marks.mark(pause);
        // SAFETY: the heap has just been marked.
        pause.phase("sweep", |pause| unsafe { self.space.sweep(self.marks.live(), |freed| pause.poison(freed)) });
        if let Some(young) = nursery {
            young.starts.intersect(self.marks.live(), extent);
            self.marks.clear(&young.regions);
        }
        self.marks.clear(&[extent]);
    }
}
