//! Anonymous memory from Linux. A page is zero and costs nothing until it is first written.

use std::io;

use heapsmith_heap_layout::Address;

use super::Region;

pub const HUGE_PAGE: usize = 2 << 20;

const SMALLEST_HUGE_TABLE: usize = 4 * HUGE_PAGE;

pub fn physical_memory() -> usize {
    // SAFETY: `sysconf` only reads.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Gives back the whole huge pages inside `region`.
///
/// # Safety
/// The region is part of a [`Mapping`], and nothing in it is needed.
pub unsafe fn release(region: Region) {
    let pages = region.whole(HUGE_PAGE);
    if !pages.is_empty() {
        // SAFETY: the caller's promise.
        unsafe { libc::madvise(pages.start.as_ptr(), pages.size(), libc::MADV_DONTNEED) };
    }
}

/// Has the system put memory behind a part of a [`Mapping`] now. Others may be using it.
pub fn touch(region: Region) {
    const PAGE: usize = 4 << 10;
    let start = Address(region.start.0 / PAGE * PAGE);
    // SAFETY: the advice changes no contents. A system before Linux 5.14 refuses it, and does the same on first use.
    unsafe { libc::madvise(start.as_ptr(), region.end - start, libc::MADV_POPULATE_WRITE) };
}

/// For a part of a [`Mapping`] that is too small, or too sparsely used, to fill huge pages.
pub fn use_small_pages(region: Region) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(region.start.as_ptr(), region.size(), libc::MADV_NOHUGEPAGE) };
}

/// Readable and writable memory, on huge pages where the system grants them.
#[derive(Debug)]
pub struct Mapping(Region);

impl Mapping {
    /// For a side table. The heap's own range, which is far larger, has been granted already.
    pub fn anywhere(size: usize) -> Mapping {
        let mapping = Mapping::map(Address(0), size, 0);
        let mapping = mapping.expect("the system refuses addresses for a side table of the heap");
        if size < SMALLEST_HUGE_TABLE {
            use_small_pages(mapping.0);
        }
        mapping
    }

    /// Fails if any of the range is taken.
    pub fn at(start: Address, size: usize) -> io::Result<Mapping> {
        Mapping::map(start, size, libc::MAP_FIXED_NOREPLACE)
    }

    pub fn region(&self) -> Region {
        self.0
    }

    fn map(start: Address, size: usize, placement: i32) -> io::Result<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
        // SAFETY: neither placement disturbs an existing mapping.
        let start = unsafe { libc::mmap(start.as_ptr(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice changes no contents. A system without huge pages refuses it, which does no harm.
        unsafe { libc::madvise(start, size, libc::MADV_HUGEPAGE) };
        Ok(Mapping(Region::new(Address(start as usize), size)))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the range.
        unsafe { libc::munmap(self.0.start.as_ptr(), self.0.size()) };
    }
}
