//! Executable memory, and the way from a return address to the code around it.
//!
//! Code starts on a granule, and a table has the owner of every granule, so a stack walk takes no lock.

use std::collections::BTreeMap;
use std::io;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::side_tables::{SideTables, Site};
use crate::x86_64::{CallPatches, DirectCall, MachineCode};

const GRANULE: usize = 64;
/// A 32-bit displacement reaches all of it.
pub const CAPACITIES: std::ops::RangeInclusive<usize> = GRANULE..=i32::MAX as usize;
const HUGE_PAGE: usize = 2 << 20;
/// The first code lies in small pages, so that a short program pays for no huge one.
const SMALL_PAGES: usize = 256 << 10;

/// Installed code, with what the VM wants to keep beside it.
pub struct Code<T> {
    start: usize,
    length: usize,
    frame_size: usize,
    tables: SideTables,
    patches: CallPatches,
    direct_calls: Vec<DirectCall>,
    pub owner: T,
}

impl<T> Code<T> {
    pub fn entry(&self) -> usize {
        self.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the cache keeps these bytes for as long as `self` lives, and they change only in a pause.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.length) }
    }

    /// The bytes between a callee's return address and the frame's own.
    pub fn frame_size(&self) -> usize {
        self.frame_size
    }

    #[inline]
    pub fn site_at(&self, return_address: usize) -> Option<Site<'_>> {
        let offset = return_address - self.start;
        self.tables.site_at(offset).or_else(|| self.tables.site_at(self.patches.call_before(offset)?))
    }

    pub fn direct_calls(&self) -> &[DirectCall] {
        &self.direct_calls
    }

    /// Sends a call to `entry`, or with `None` through its callee's entry word. A thread that is running the code
    /// takes either the old way or the new.
    ///
    /// # Safety
    /// The call is one of this code's, `entry` is that of the callee's code in the same cache, and no other thread is
    /// changing this code.
    pub unsafe fn bind(&self, call: &DirectCall, entry: Option<usize>) {
        let end = self.start + call.end as usize;
        let distance = entry.unwrap_or(self.start + call.stub as usize).wrapping_sub(end) as u32;
        let (word, shift) = ((end - 4) & !7, (end - 4) % 8 * 8);
        // SAFETY: the word is aligned, and lies in the code's granules.
        let word = unsafe { AtomicU64::from_ptr(word as *mut u64) };
        let rest = word.load(Ordering::Relaxed) & !(u64::from(u32::MAX) << shift);
        word.store(rest | u64::from(distance) << shift, Ordering::Release);
    }

    /// Makes every frame of this code take the slow path when the call returns that it is waiting for.
    ///
    /// # Safety
    /// No thread is executing this code, and none will again without a serialising event.
    pub unsafe fn trap_returns(&self) {
        // SAFETY: the bytes are writable, and by the caller's promise nobody else reads them.
        self.patches.apply(unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.length) });
    }
}

pub struct CodeCache<T: 'static> {
    start: usize,
    owners: &'static [AtomicPtr<Code<T>>],
    /// The first granule and the length of each free run. No two are adjacent.
    free: Mutex<BTreeMap<usize, usize>>,
}

impl<T> CodeCache<T> {
    /// Reserves `capacity` bytes of addresses, for the life of the process.
    pub fn new(capacity: usize) -> io::Result<CodeCache<T>> {
        assert!(CAPACITIES.contains(&capacity));
        let granules = capacity / GRANULE;
        let writable = libc::PROT_READ | libc::PROT_WRITE;
        let mapping = reserve(capacity + SMALL_PAGES + HUGE_PAGE, writable | libc::PROT_EXEC)?;
        let huge = (mapping + SMALL_PAGES).next_multiple_of(HUGE_PAGE);
        // SAFETY: advice changes no content. Code runs without it too.
        unsafe { libc::madvise(huge as *mut _, capacity.saturating_sub(SMALL_PAGES), libc::MADV_HUGEPAGE) };
        let start = huge - SMALL_PAGES;
        let table = reserve(granules * size_of::<usize>(), writable)?;
        // SAFETY: the mapping has that many words, which are null, and it is never unmapped.
        let owners = unsafe { std::slice::from_raw_parts(table as *const _, granules) };
        Ok(CodeCache { start, owners, free: Mutex::new(BTreeMap::from([(0, granules)])) })
    }

    /// `None` if the cache is full.
    pub fn install(&self, machine_code: MachineCode, owner: T) -> Option<&Code<T>> {
        let MachineCode { bytes, frame_size, tables, patches, direct_calls } = machine_code;
        let granules = bytes.len().div_ceil(GRANULE);
        let first = self.take_run(granules)?;
        let start = self.start + first * GRANULE;
        // SAFETY: the run was free, and is long enough.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start as *mut u8, bytes.len()) };
        let code =
            Box::leak(Box::new(Code { start, length: bytes.len(), frame_size, tables, patches, direct_calls, owner }));
        for entry in &self.owners[first..first + granules] {
            entry.store(code, Ordering::Release);
        }
        Some(code)
    }

    /// The code that contains `address`.
    #[inline]
    pub fn find(&self, address: usize) -> Option<&Code<T>> {
        let entry = self.owners.get(address.wrapping_sub(self.start) / GRANULE)?;
        // SAFETY: an entry is null or points to installed code, and `remove` is promised that nobody still uses that.
        unsafe { entry.load(Ordering::Acquire).as_ref() }
    }

    /// # Safety
    /// The code is installed here, no frame runs it, and nothing refers to it any more.
    pub unsafe fn remove(&self, code: NonNull<Code<T>>) {
        // SAFETY: `install` leaked this box, and by the caller's promise this is its last use.
        let code = unsafe { Box::from_raw(code.as_ptr()) };
        let (mut first, mut granules) = ((code.start - self.start) / GRANULE, code.length.div_ceil(GRANULE));
        for entry in &self.owners[first..first + granules] {
            entry.store(null_mut(), Ordering::Release);
        }
        let mut free = self.free.lock();
        granules += free.remove(&(first + granules)).unwrap_or(0);
        if let Some((&before, &length)) = free.range(..first).next_back().filter(|&(at, length)| at + length == first) {
            (first, granules) = (before, granules + length);
        }
        free.insert(first, granules);
    }

    fn take_run(&self, granules: usize) -> Option<usize> {
        let mut free = self.free.lock();
        let (&first, &length) = free.iter().find(|&(_, &length)| length >= granules)?;
        free.remove(&first);
        if length > granules {
            free.insert(first + granules, length - granules);
        }
        Some(first)
    }
}

fn reserve(bytes: usize, protection: i32) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing.
    match unsafe { libc::mmap(null_mut(), bytes, protection, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start as usize),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filler(granules: usize) -> MachineCode {
        MachineCode { bytes: vec![0xcc; granules * GRANULE], ..MachineCode::default() }
    }

    #[test]
    fn a_full_cache_refuses_code_until_neighbouring_runs_are_free() {
        let cache = CodeCache::new(64 * GRANULE).unwrap();
        let installed: Vec<_> = (0..4).map(|owner| NonNull::from(cache.install(filler(16), owner).unwrap())).collect();
        assert_eq!(cache.find(cache.start + 47 * GRANULE).unwrap().owner, 2);
        for index in [0, 2, 1] {
            assert!(cache.install(filler(48), 4).is_none());
            // SAFETY: the code never ran.
            unsafe { cache.remove(installed[index]) };
        }
        assert!(cache.find(cache.start).is_none());
        assert_eq!(cache.install(filler(48), 4).unwrap().entry(), cache.start);
    }
}
