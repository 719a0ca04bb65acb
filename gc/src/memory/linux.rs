//! Anonymous memory from Linux. A page is zero and costs nothing until it is first written.

use std::io;

use heapsmith_heap_layout::Address;

use super::Region;

pub const HUGE_PAGE: usize = 2 << 20;

const SMALLEST_HUGE_TABLE: usize = 4 * HUGE_PAGE;
/// A container sees its own control group as the root.
const CONTAINER_LIMIT: &str = "/sys/fs/cgroup/memory.max";

/// The machine's memory, or the limit of the container that this process is in.
pub fn available_memory() -> usize {
    // SAFETY: `sysconf` only reads.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize };
    within_limit(physical, &std::fs::read_to_string(CONTAINER_LIMIT).unwrap_or_default())
}

/// `limit` is a line with a number of bytes, or with `max`.
fn within_limit(physical: usize, limit: &str) -> usize {
    limit.trim().parse().map_or(physical, |limit| physical.min(limit))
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

/// Gives back what lies between the new end of a space and its old one, if it has shrunk.
///
/// # Safety
/// As for [`release`].
pub unsafe fn release_beyond(end: Address, old_end: Address) {
    // SAFETY: the caller's promise.
    unsafe { release(Region { start: end.min(old_end), end: old_end }) }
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_container_has_the_lesser_of_its_limit_and_the_machines_memory() {
        let limits = ["1048576\n", "8589934592\n", "max\n", ""];
        assert_eq!(limits.map(|limit| super::within_limit(4 << 30, limit)), [1 << 20, 4 << 30, 4 << 30, 4 << 30]);
    }
}
