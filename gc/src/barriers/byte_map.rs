//! A side table with a byte, zero or one, for each span of the heap.

use std::sync::atomic::{AtomicU8, Ordering};

use heapsmith_heap_layout::Address;

use crate::machine::Machine;
use crate::memory::Region;
use crate::snippet::Arithmetic;

/// One byte for every `SPAN` bytes of the heap.
#[derive(Clone, Copy)]
pub struct ByteMap<const SPAN: usize> {
    /// Where the byte for address zero would be.
    origin: usize,
}

impl<const SPAN: usize> ByteMap<SPAN> {
    /// The memory that the map for a heap of this size takes.
    pub fn size_for(heap: usize) -> usize {
        (heap / SPAN + 8).next_multiple_of(64)
    }

    /// Takes its zeroed bytes from `memory`, which outlives it.
    pub fn new(memory: &mut Region, heap: Region) -> Self {
        let table = memory.take(Self::size_for(heap.size()));
        ByteMap { origin: table.start.0.wrapping_sub(heap.start.0 / SPAN) }
    }

    #[inline(always)]
    fn entry(self, address: Address) -> Address {
        Address(self.origin.wrapping_add(address.0 / SPAN))
    }

    #[inline(always)]
    pub fn byte(&self, address: Address) -> &AtomicU8 {
        // SAFETY: the map covers the heap.
        unsafe { AtomicU8::from_ptr(self.entry(address).as_ptr()) }
    }

    /// Sets the byte of each span that the region touches.
    pub fn fill(self, region: Region, value: u8) {
        let end = self.entry(Address(region.end.0.next_multiple_of(SPAN)));
        // SAFETY: the map covers the heap. Mutators that race here all write the same value.
        unsafe { Region { start: self.entry(region.start), end }.fill(value) }
    }

    /// Presents each span of an aligned region whose byte is not `clean`, having made it so.
    #[inline(always)]
    pub fn drain(self, region: Region, clean: u8, mut visit: impl FnMut(Region)) {
        let all_clean = u64::from_ne_bytes([clean; 8]);
        for first in (region.start.0..region.end.0).step_by(8 * SPAN) {
            let entries = self.entry(Address(first)).as_ptr::<u64>();
            // SAFETY: the map covers the heap, with room to spare.
            let mut dirty = unsafe { entries.read_unaligned() }.to_le() ^ all_clean;
            while dirty != 0 {
                let span = Region::new(Address(first) + dirty.trailing_zeros() as usize / 8 * SPAN, SPAN);
                dirty &= dirty - 1;
                if span.start < region.end {
                    self.byte(span.start).store(clean, Ordering::Relaxed);
                    visit(span);
                }
            }
        }
    }

    /// The base and offset of the byte for `address`. Low tables need no instruction for their origin.
    #[inline(always)]
    pub fn locate<M: Machine>(self, machine: &mut M, address: M::Value) -> (M::Value, i32) {
        let index = machine.compute(address, Arithmetic::ShiftRight, machine.constant(SPAN.ilog2() as usize));
        match i32::try_from(self.origin as isize) {
            Ok(origin) => (index, origin),
            Err(_) => (machine.compute(index, Arithmetic::Add, machine.constant(self.origin)), 0),
        }
    }
}
