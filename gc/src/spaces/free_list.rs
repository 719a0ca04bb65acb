//! A space of objects that never move, with its free chunks in segregated lists.
//!
//! A request gets a chunk from a size class that is sure to fit it (Masmano and others, "TLSF", 2004), or
//! else the untouched end of the space. A chunk is a gap whose second word links to the next of its class. A sweep
//! builds the lists afresh from the mark bitmap, so neighbouring chunks coalesce and dead objects are never read.

use heapsmith_heap_layout::Address;

use super::{BumpSpace, Request};
use crate::Fit;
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
    /// The last chunk of each list that is not empty.
    tails: [Address; CLASSES],
    /// A bit for each class whose list is not empty.
    stocked: [u64; CLASSES / 64],
    /// In the lists, or waiting for a sweep.
    free_bytes: usize,
    fit: Fit,
}

/// A sweep that may be done a little at a time, with allocation in between.
pub struct Sweep {
    rest: Region,
}

impl Sweep {
    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }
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
    pub fn new(start: Address, fit: Fit) -> FreeListSpace {
        let (extent, none) = (BumpSpace::at(start), [END; CLASSES]);
        FreeListSpace { extent, heads: none, tails: none, stocked: [0; _], free_bytes: 0, fit }
    }

    /// Makes everything below `top` allocated, and nothing above.
    pub fn reset(&mut self, top: Address) {
        *self = FreeListSpace::new(self.extent().start, self.fit);
        self.extent.set_top(top);
    }

    pub fn extent(&self) -> Region {
        self.extent.occupied()
    }

    pub fn used(&self) -> usize {
        self.extent().size() - self.free_bytes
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

    /// The chunk is the first of its class to be used again.
    ///
    /// # Safety
    /// It is empty, or an allocated part of this space in which nothing lives.
    #[inline]
    pub unsafe fn free(&mut self, chunk: Region) {
        // SAFETY: the caller's promise, and a chunk that is listed has room for its link.
        unsafe {
            if let Some(class) = self.admit(chunk) {
                (chunk.start + WORD).write(std::mem::replace(&mut self.heads[class], chunk.start));
            }
        }
    }

    /// The chunk is the last of its class to be used again.
    ///
    /// # Safety
    /// As for [`FreeListSpace::free`].
    #[inline]
    pub unsafe fn append(&mut self, chunk: Region) {
        // SAFETY: as in `free`, and a tail is a listed chunk.
        unsafe {
            if let Some(class) = self.admit(chunk) {
                let tail = std::mem::replace(&mut self.tails[class], chunk.start);
                let link = if self.heads[class] == END { &raw mut self.heads[class] } else { (tail + WORD).as_ptr() };
                link.write(chunk.start);
                (chunk.start + WORD).write(END);
            }
        }
    }

    /// Does all but link the chunk, and returns its class if it is to be linked.
    ///
    /// # Safety
    /// As for [`FreeListSpace::free`].
    #[inline(always)]
    unsafe fn admit(&mut self, chunk: Region) -> Option<usize> {
        let is_listed = chunk.size() >= 2 * WORD && chunk.end != self.extent().end;
        // SAFETY: the caller's promise.
        unsafe { self.extent.give_back(chunk) };
        let class = is_listed.then(|| class_of(chunk.size()))?;
        if self.heads[class] == END {
            self.stocked[class / 64] |= 1 << (class % 64);
            self.tails[class] = chunk.start;
        }
        self.free_bytes += chunk.size();
        Some(class)
    }

    /// Forgets the free chunks, which the sweep will find again. From now on all that is not `live` counts as free.
    pub fn start_sweep(&mut self, live: &Bitmap) -> Sweep {
        let rest = self.extent();
        self.reset(rest.end);
        self.free_bytes = rest.size() - live.count(rest);
        Sweep { rest }
    }

    /// Frees up to `chunks` more runs of words whose bits are clear, after showing each to `freed`. The lists are in
    /// address order, so that allocation moves up through memory and leaves the end free.
    ///
    /// # Safety
    /// `live` has the bits of all words of all live objects in what is left to sweep.
    pub unsafe fn sweep(&mut self, sweep: &mut Sweep, live: &Bitmap, chunks: usize, mut freed: impl FnMut(Region)) {
        for chunk in live.clear_runs(&mut sweep.rest).take(chunks) {
            freed(chunk);
            self.free_bytes -= chunk.size();
            // SAFETY: the caller's promise.
            unsafe { self.append(chunk) };
        }
    }

    fn take_sure_fit(&mut self, size: usize) -> Option<Region> {
        let least = class_of(size - WORD) + 1;
        let mut classes = (least / 64..CLASSES / 64).flat_map(|group| {
            let bits = self.stocked[group] & !0 << least.saturating_sub(group * 64);
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            rests.take_while(|&bits| bits != 0).map(move |bits| group * 64 + bits.trailing_zeros() as usize)
        });
        let class = match self.fit {
            Fit::Best => classes.next(),
            Fit::First => classes.min_by_key(|&class| self.heads[class]),
            Fit::Worst => classes.last(),
        };
        self.take_from(class?, size)
    }

    /// Searches the one class whose chunks may or may not be large enough.
    fn take_first_fit(&mut self, size: usize) -> Option<Region> {
        self.take_from(class_of(size), size)
    }

    fn take_from(&mut self, class: usize, size: usize) -> Option<Region> {
        let mut previous = END;
        let mut link: *mut Address = &raw mut self.heads[class];
        // SAFETY: a link is a list's head or the second word of a listed chunk.
        let chunk = unsafe {
            loop {
                let chunk = Region::gap_at(Some(*link).filter(|&next| next != END)?)?;
                if chunk.size() >= size {
                    *link = (chunk.start + WORD).read();
                    break chunk;
                }
                (previous, link) = (chunk.start, (chunk.start + WORD).as_ptr());
            }
        };
        if self.tails[class] == chunk.start {
            self.tails[class] = previous;
        }
        if self.heads[class] == END {
            self.stocked[class / 64] &= !(1 << (class % 64));
        }
        self.free_bytes -= chunk.size();
        Some(chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Mapping;

    /// Holes of 2000, 48 and 4000 bytes, in that order.
    fn swept(range: Region, fit: Fit) -> (FreeListSpace, [Address; 3]) {
        let (mut space, live) = (FreeListSpace::new(range.start, fit), Bitmap::covering(range));
        let objects = [24, 1000, 1000, 24, 48, 24, 4000, 24, 800]
            .map(|size| space.allocate(Request::exactly(size), range.end).expect("the space is nearly empty"));
        [0, 3, 5, 7].into_iter().for_each(|index| live.set_all(objects[index]));
        let mut sweep = space.start_sweep(&live);
        // SAFETY: the space holds no real objects.
        unsafe { space.sweep(&mut sweep, &live, usize::MAX, |_| ()) };
        assert_eq!((space.used(), space.extent().end), (96, objects[7].end));
        (space, [1, 4, 6].map(|index| objects[index].start))
    }

    fn take(space: &mut FreeListSpace, size: usize) -> Option<Address> {
        space.allocate(Request::exactly(size), space.extent().end).map(|region| region.start)
    }

    #[test]
    fn a_sweep_joins_neighbours_and_every_hole_can_be_filled_exactly() {
        let memory = Mapping::anywhere(1 << 20);
        let (mut space, holes) = swept(memory.region(), Fit::Best);
        let taken = [4008, 4000, 2000, 48, 16].map(|size| take(&mut space, size));
        assert_eq!(taken, [None, Some(holes[2]), Some(holes[0]), Some(holes[1]), None]);
    }

    #[test]
    fn the_fit_decides_which_hole_is_taken() {
        let memory = Mapping::anywhere(1 << 20);
        for (fit, hole) in [(Fit::First, 0), (Fit::Best, 1), (Fit::Worst, 2)] {
            let (mut space, holes) = swept(memory.region(), fit);
            assert_eq!(take(&mut space, 32), Some(holes[hole]));
        }
    }
}
