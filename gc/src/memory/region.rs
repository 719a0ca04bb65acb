//! A range of addresses, and the gap word that keeps a range of objects walkable.
//!
//! In a pause, the used part of every space is a sequence of objects and gaps. A gap starts with a word that holds
//! its size under the tag of a forwarded object, which no header has outside an evacuation.

use heapsmith_heap_layout::{Address, Layout, LockState, MarkWord, ObjectRef};

use super::{CACHE_LINE, prefetch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub start: Address,
    pub end: Address,
}

impl Region {
    #[inline(always)]
    pub fn new(start: Address, size: usize) -> Region {
        Region { start, end: start + size }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.end - self.start
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline(always)]
    pub fn contains(self, address: Address) -> bool {
        address.0.wrapping_sub(self.start.0) < self.size()
    }

    /// The part that `other` covers too, which may be empty.
    #[inline(always)]
    pub fn overlap(self, other: Region) -> Region {
        let start = self.start.max(other.start);
        Region { start, end: self.end.min(other.end).max(start) }
    }

    /// The aligned units that lie wholly inside it.
    pub fn whole(self, unit: usize) -> Region {
        self.overlap(Region {
            start: Address(self.start.0.next_multiple_of(unit)),
            end: Address(self.end.0 / unit * unit),
        })
    }

    /// Removes the first `size` bytes and returns them.
    #[inline(always)]
    pub fn take(&mut self, size: usize) -> Region {
        debug_assert!(size <= self.size());
        let taken = Region::new(self.start, size);
        self.start = taken.end;
        taken
    }

    /// # Safety
    /// The caller owns the region.
    #[inline(always)]
    pub unsafe fn fill(self, byte: u8) {
        // SAFETY: the caller's promise.
        unsafe { self.start.as_ptr::<u8>().write_bytes(byte, self.size()) }
    }

    /// Fills the region with a byte that makes a wild address, a wild class and a negative length.
    ///
    /// # Safety
    /// Nothing lives in it.
    pub unsafe fn poison(self) {
        // SAFETY: the caller's promise.
        unsafe { self.fill(0xdb) }
    }

    /// Asks for its cache lines, as far as the processor would not see the pattern by itself.
    #[inline(always)]
    pub fn prefetch(self) {
        const MOST: usize = 2 << 10;
        (0..self.size().min(MOST)).step_by(CACHE_LINE).for_each(|offset| prefetch(self.start + offset));
    }

    /// Joins the last region of the list, if it follows that.
    pub fn append_to(self, list: &mut Vec<Region>) {
        match list.last_mut() {
            Some(last) if last.end == self.start => last.end = self.end,
            _ => list.push(self),
        }
    }

    /// Copies a region of whole words. Most objects are so small that a call would cost more than the copy.
    ///
    /// # Safety
    /// The caller owns both places, and `target` is not inside the region, though it may be its start.
    #[inline(always)]
    pub unsafe fn copy_to(self, target: Address) {
        const INLINE_LIMIT: usize = 128;
        let size = self.size();
        // SAFETY: the caller's promise. An ascending copy never overwrites what it has yet to read, but for the last
        // word, which is read first.
        unsafe {
            if size > INLINE_LIMIT {
                return self.start.as_ptr::<u8>().copy_to(target.as_ptr(), size);
            }
            let last = (self.start + (size - 8)).read::<u64>();
            for offset in (0..INLINE_LIMIT).step_by(16) {
                if offset + 16 > size {
                    break;
                }
                (target + offset).write((self.start + offset).read::<[u64; 2]>());
            }
            (target + (size - 8)).write(last);
        }
    }

    /// # Safety
    /// The region is heap memory in which nothing lives.
    #[inline]
    pub unsafe fn make_gap(self) {
        if !self.is_empty() {
            // SAFETY: a region of the heap is a whole number of words.
            unsafe { self.start.write(MarkWord(self.size() as u64).with_lock_state(LockState::Forwarded)) }
        }
    }

    /// The gap that starts at `start`, if that is no object.
    ///
    /// # Safety
    /// An object or a gap starts there.
    #[inline]
    pub unsafe fn gap_at(start: Address) -> Option<Region> {
        // SAFETY: the caller's promise.
        let word = unsafe { start.read::<MarkWord>() };
        (word.lock_state() == LockState::Forwarded)
            .then(|| Region::new(start, (word.0 & !MarkWord::LOCK_MASK) as usize))
    }

    /// Presents each object, before its size is read.
    ///
    /// # Safety
    /// The region is a sequence of objects and gaps.
    pub unsafe fn walk(self, layout: &Layout, mut visit: impl FnMut(ObjectRef)) {
        let mut next = self.start;
        while let Some(object) = ObjectRef::at(next).filter(|_| next < self.end) {
            // SAFETY: `next` is where the previous object or gap ended.
            next = unsafe {
                Region::gap_at(next).map(|gap| gap.end).unwrap_or_else(|| {
                    visit(object);
                    next + layout.size_of(object)
                })
            };
        }
    }
}
