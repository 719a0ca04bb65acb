//! The state that the heap keeps in each thread.

use std::cell::Cell;

use heapsmith_heap_layout::Address;
use memoffset::offset_of;

use crate::memory::Region;

/// One thread's allocation buffer. Only that thread touches it, or a collector in a pause.
/// It must not move between `Heap::attach` and `Heap::detach`.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Mutator {
    top: Cell<usize>,
    limit: Cell<usize>,
    /// `limit` if the rest of the buffer is zero, and otherwise zero.
    cleared_limit: Cell<usize>,
    /// The bytes allocated so far, less `top`, so that bumping `top` counts them for free. It wraps.
    allocated: Cell<u64>,
    /// The size of the buffer to ask for next.
    pub(crate) buffer_size: Cell<usize>,
}

impl Mutator {
    pub(crate) const TOP: i32 = offset_of!(Mutator, top) as i32;
    pub(crate) const LIMIT: i32 = offset_of!(Mutator, limit) as i32;
    pub(crate) const CLEARED_LIMIT: i32 = offset_of!(Mutator, cleared_limit) as i32;
    pub(crate) const ALLOCATED: i32 = offset_of!(Mutator, allocated) as i32;

    /// The bytes of all objects that this thread has allocated, exactly.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocated.get().wrapping_add(self.top.get() as u64)
    }

    /// For a new thread. There is no buffer.
    pub(crate) fn reset(&self, buffer_size: usize) {
        self.allocated.set(0);
        self.buffer_size.set(buffer_size);
    }

    /// Counts an object that did not come from this thread's buffer.
    pub(crate) fn count(&self, size: usize) {
        self.allocated.set(self.allocated.get().wrapping_add(size as u64));
    }

    /// What is left of the buffer.
    pub(crate) fn buffer(&self) -> Region {
        Region { start: Address(self.top.get()), end: Address(self.limit.get()) }
    }

    /// Zeroes the rest of the buffer, unless that has been done.
    #[inline]
    pub(crate) fn clear_buffer(&self) {
        if self.cleared_limit.replace(self.limit.get()) != self.limit.get() {
            // SAFETY: the buffer is this thread's.
            unsafe { self.buffer().fill(0) };
        }
    }

    /// Returns what was left of the old buffer.
    pub(crate) fn replace_buffer(&self, buffer: Region) -> Region {
        let rest = self.buffer();
        self.allocated.set(self.allocated_bytes().wrapping_sub(buffer.start.0 as u64));
        self.top.set(buffer.start.0);
        self.limit.set(buffer.end.0);
        self.cleared_limit.set(0);
        rest
    }
}
