//! A space that is filled from the bottom up.

use heapsmith_heap_layout::Address;

use crate::collector::Request;
use crate::memory::Region;

pub struct BumpSpace {
    range: Region,
    top: Address,
}

impl BumpSpace {
    pub fn new(range: Region) -> BumpSpace {
        BumpSpace { range, top: range.start }
    }

    pub fn occupied(&self) -> Region {
        Region { start: self.range.start, end: self.top }
    }

    /// Fails rather than let the space hold more than `limit` bytes.
    pub fn allocate(&mut self, request: Request, limit: usize) -> Option<Region> {
        let room = limit.min(self.range.size()).saturating_sub(self.occupied().size());
        let region = Region::new(self.top, request.up_to.min(room));
        (region.size() >= request.size).then(|| {
            self.top = region.end;
            region
        })
    }
}
