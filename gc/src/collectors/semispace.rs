//! Semispace copying (Fenichel and Yochelson, 1969): fills one half of the heap, and copies what lives to the other.

use heapsmith_heap_layout::{Address, MarkWord, ObjectRef};

use crate::collector::Collector;
use crate::memory::{Region, release_beyond};
use crate::sizing::Sizing;
use crate::spaces::{BumpSpace, Request};
use crate::tracing::{Evacuation, Itinerary, with_format};
use crate::{Pause, RootScope, SpaceUsage};

struct Semispace {
    active: BumpSpace,
    /// Empty between collections.
    reserve: BumpSpace,
    sizing: Sizing,
}

pub fn build(heap: Region, sizing: Sizing) -> Box<dyn Collector> {
    let (active, reserve) = (BumpSpace::at(heap.start), BumpSpace::at(heap.start + heap.size() / 2));
    Box::new(Semispace { active, reserve, sizing })
}

impl Semispace {
    fn end_of(&self, space: BumpSpace) -> Address {
        space.occupied().start + self.sizing.capacity() / 2
    }
}

impl Collector for Semispace {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        self.active.allocate(request, self.end_of(self.active))
    }

    fn collect(&mut self, pause: &mut Pause) {
        pause.make_full();
        let flip = Flip { from: self.active.clear(), next: self.reserve.occupied().start };
        let flip = with_format!(pause.layout, |format| Evacuation::new(format, [flip]).run(pause).next());
        let flip = flip.expect("the itinerary comes back");
        self.reserve.set_top(flip.next);
        std::mem::swap(&mut self.active, &mut self.reserve);

        let old_ends = [self.active, self.reserve].map(|space| (space, self.end_of(space)));
        let live = self.active.occupied().size();
        self.sizing.resize(2 * live, 2 * (live + pause.wanted));
        // SAFETY: all that lives is in the active half, within its new size.
        unsafe {
            pause.poison(flip.from);
            old_ends.into_iter().for_each(|(space, end)| release_beyond(self.end_of(space), end));
        }
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        vec![SpaceUsage::dense("heap", self.active.occupied(), self.capacity())]
    }

    fn capacity(&self) -> usize {
        self.sizing.capacity()
    }
}

struct Flip {
    from: Region,
    next: Address,
}

impl Itinerary for Flip {
    const SCOPE: RootScope = RootScope::All;

    fn condemns(&self, object: ObjectRef) -> bool {
        self.from.contains(object.address())
    }

    fn place(&mut self, size: usize, mark: MarkWord) -> (Address, MarkWord) {
        let place = self.next;
        self.next = place + size;
        (place, mark)
    }
}
