//! A space of objects that never move, with its free chunks in segregated lists.
//!
//! A request gets a chunk from the smallest size class that is sure to fit it (Masmano and others, "TLSF", 2004), or
//! else the untouched end of the space. A chunk is a gap whose second word links to the next of its class. A sweep
//! builds the lists afresh from the mark bitmap, so neighbouring chunks coalesce and dead objects are never read.

use heapsmith_heap_layout::Address;

use super::{BumpSpace, Request};
use crate::memory::{Bitmap, Region};

const WORD: usize = 8;
/// Below this many words, each size has its own class.
const EXACT_CLASSES: usize = 64;
/// Above, each power of two is divided by this many bits.
const DIVISION_BITS: u32 = 2;
const CLASSES: usize = 256;
/// A smaller buffer would be used up as quickly as it is fetched, so it is taken only when nothing else is left.
const USEFUL_BUFFER: usize = 256;
const END: Address = Address(0);

pub struct FreeListSpace {
    extent: BumpSpace,
    heads: [Address; CLASSES],
    /// A bit for each class whose list is not empty.
    stocked: [u64; CLASSES / 64],
    listed_bytes: usize,
}

fn class_of(size: usize) -> usize {
    let words = size / WORD;
    if words < EXACT_CLASSES {
        return words;
    }
    let division = words >> (words.ilog2() - DIVISION_BITS) & ((1 << DIVISION_BITS) - 1);
    EXACT_CLASSES + (((words.ilog2() - EXACT_CLASSES.ilog2()) as usize) << DIVISION_BITS) + division
}

impl FreeListSpace {
    pub fn at(start: Address) -> FreeListSpace {
        FreeListSpace { extent: BumpSpace::at(start), heads: [END; CLASSES], stocked: [0; _], listed_bytes: 0 }
    }

    pub fn extent(&self) -> Region {
        self.extent.occupied()
    }

    pub fn used(&self) -> usize {
        self.extent().size() - self.listed_bytes
    }

    /// Fails rather than extend beyond `limit`.
    pub fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        let mut chunk = self
            .take_sure_fit(request.size.max(request.up_to.min(USEFUL_BUFFER)))
            .or_else(|| self.extent.allocate(request, limit))
            .or_else(|| self.take_sure_fit(request.size))
            .or_else(|| self.take_first_fit(request.size))?;
        let region = chunk.take(request.up_to.min(chunk.size()));
        // SAFETY: the rest of a free chunk.
        unsafe { self.free(chunk) };
        Some(region)
    }

    /// # Safety
    /// The chunk is an allocated part of this space in which nothing lives.
    #[inline]
    pub unsafe fn free(&mut self, chunk: Region) {
        if chunk.end == self.extent().end {
            return self.extent.set_top(chunk.start);
        }
        // SAFETY: the caller's promise, and the link is written only where there is room for it.
        unsafe {
            chunk.make_gap();
            if chunk.size() >= 2 * WORD {
                let class = class_of(chunk.size());
                (chunk.start + WORD).write(std::mem::replace(&mut self.heads[class], chunk.start));
                self.stocked[class / 64] |= 1 << (class % 64);
                self.listed_bytes += chunk.size();
            }
        }
    }

    /// Frees every word whose bit is clear, after showing it to `freed`.
    ///
    /// # Safety
    /// `live` has the bits of all words of all live objects.
    pub unsafe fn sweep(&mut self, live: &Bitmap, mut freed: impl FnMut(Region)) {
        let mut rest = self.extent();
        *self = FreeListSpace { extent: self.extent, ..FreeListSpace::at(rest.start) };
        // Each list is put in address order, so that allocation moves up through memory and leaves the end free.
        let mut tails = [END; CLASSES];
        while !rest.is_empty() {
            rest.start = live.next_clear(rest);
            let chunk = rest.take(live.next_set(rest) - rest.start);
            freed(chunk);
            let class = class_of(chunk.size());
            let head = std::mem::replace(&mut self.heads[class], END);
            // SAFETY: the caller's promise, and a tail is a listed chunk.
            unsafe {
                self.free(chunk);
                if self.heads[class] != END {
                    let tail = std::mem::replace(&mut tails[class], chunk.start);
                    if tail != END {
                        (tail + WORD).write(chunk.start);
                    }
                }
            }
            if head != END {
                self.heads[class] = head;
            }
        }
    }

    fn take_sure_fit(&mut self, size: usize) -> Option<Region> {
        let least = class_of(size - WORD) + 1;
        let class = (least / 64..CLASSES / 64).find_map(|group| {
            let bits = self.stocked[group] & !0 << least.saturating_sub(group * 64);
            (bits != 0).then(|| group * 64 + bits.trailing_zeros() as usize)
        })?;
        self.take_from(class, size)
    }

    /// Searches the one class whose chunks may or may not be large enough.
    fn take_first_fit(&mut self, size: usize) -> Option<Region> {
        self.take_from(class_of(size), size)
    }

    fn take_from(&mut self, class: usize, size: usize) -> Option<Region> {
        let mut link: *mut Address = &raw mut self.heads[class];
        // SAFETY: a link is a list's head or the second word of a listed chunk.
        let chunk = unsafe {
            loop {
                let chunk = Region::gap_at(Some(*link).filter(|&next| next != END)?)?;
                if chunk.size() >= size {
                    *link = (chunk.start + WORD).read();
                    break chunk;
                }
                link = (chunk.start + WORD).as_ptr();
            }
        };
        if self.heads[class] == END {
            self.stocked[class / 64] &= !(1 << (class % 64));
        }
        self.listed_bytes -= chunk.size();
        Some(chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Mapping;

    #[test]
    fn a_sweep_joins_neighbours_and_each_request_gets_the_tightest_chunk() {
        let memory = Mapping::anywhere(1 << 20);
        let range = memory.region();
        let (mut space, mut live) = (FreeListSpace::at(range.start), Bitmap::covering(range));
        let objects = [24, 1000, 1000, 24, 48, 24, 500 * WORD]
            .map(|size| space.allocate(Request::exactly(size), range.end).expect("the space is nearly empty"));
        [0, 3, 5].into_iter().for_each(|index| live.set_all(objects[index]));
        // SAFETY: the space holds no real objects.
        unsafe { space.sweep(&live, |_| ()) };
        assert_eq!((space.used(), space.extent().end), (72, objects[5].end));

        let mut allocate = |size| space.allocate(Request::exactly(size), objects[5].end).map(|region| region.start);
        assert_eq!(allocate(48), Some(objects[4].start));
        assert_eq!(allocate(2008), None);
        assert_eq!(allocate(2000), Some(objects[1].start));
        assert_eq!(allocate(16), None);
    }
}
