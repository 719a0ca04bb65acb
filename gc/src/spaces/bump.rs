//! A space that is filled from the bottom up.

use heapsmith_heap_layout::Address;

use super::Request;
use crate::memory::Region;

#[derive(Clone, Copy, Debug)]
pub struct BumpSpace {
    occupied: Region,
}

impl BumpSpace {
    pub fn at(start: Address) -> BumpSpace {
        BumpSpace { occupied: Region::new(start, 0) }
    }

    #[inline(always)]
    pub fn occupied(&self) -> Region {
        self.occupied
    }

    /// Fails rather than extend beyond `limit`.
    #[inline(always)]
    pub fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        let room = limit.0.saturating_sub(self.occupied.end.0);
        (room >= request.size).then(|| {
            let region = Region::new(self.occupied.end, request.up_to.min(room));
            self.occupied.end = region.end;
            region
        })
    }

    /// # Safety
    /// `rest` is empty, or an allocated part of this space in which nothing lives.
    pub unsafe fn give_back(&mut self, rest: Region) {
        // SAFETY: the caller's promise.
        if rest.end == self.occupied.end { self.set_top(rest.start) } else { unsafe { rest.make_gap() } }
    }

    /// Makes `top` the end of what is occupied.
    pub fn set_top(&mut self, top: Address) {
        self.occupied.end = top;
    }

    /// Frees everything, and returns where it was.
    pub fn clear(&mut self) -> Region {
        std::mem::replace(self, BumpSpace::at(self.occupied.start)).occupied
    }
}
