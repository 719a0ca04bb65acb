//! A side table that says of each span of the heap whether it is clean or dirty. A byte each lets threads write freely.

use std::sync::atomic::{AtomicU8, Ordering};

use heapsmith_heap_layout::Address;

use crate::machine::{Machine, Odds};
use crate::memory::Region;
use crate::snippet::{Arithmetic, Relation, Test, Width};

/// Clean entries are passed over this many at a time.
const LINE: usize = 64;
const CLEAN: u8 = 0;
const DIRTY: u8 = 1;

/// Every address given to it is in the heap that it covers.
#[derive(Clone, Copy)]
pub struct ByteMap<const SPAN: usize> {
    /// Where the byte for address zero would be.
    origin: usize,
}

impl<const SPAN: usize> ByteMap<SPAN> {
    /// The memory that the map for a heap of this size takes.
    pub fn size_for(heap: usize) -> usize {
        (heap / SPAN + LINE).next_multiple_of(LINE)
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
    fn byte(&self, address: Address) -> &AtomicU8 {
        // SAFETY: the map covers the heap.
        unsafe { AtomicU8::from_ptr(self.entry(address).as_ptr()) }
    }

    pub fn is_dirty(self, address: Address) -> bool {
        self.byte(address).load(Ordering::Relaxed) == DIRTY
    }

    #[inline(always)]
    pub fn dirty(self, address: Address) {
        self.byte(address).store(DIRTY, Ordering::Relaxed);
    }

    /// Each span that the region touches.
    pub fn dirty_all(self, region: Region) {
        let end = self.entry(Address(region.end.0.next_multiple_of(SPAN)));
        // SAFETY: the map covers the heap. Mutators that race here all write the same value.
        unsafe { Region { start: self.entry(region.start), end }.fill(DIRTY) }
    }

    /// Presents each dirty span of a region that starts with one, having cleaned it.
    #[inline(always)]
    pub fn drain(self, region: Region, mut visit: impl FnMut(Region)) {
        // SAFETY: the map covers the heap, with room to spare.
        let read =
            |first: usize| (first, unsafe { self.entry(Address(first)).as_ptr::<[u64; LINE / 8]>().read_unaligned() });
        let lines = (region.start.0..region.end.0).step_by(LINE * SPAN).map(read);
        let dirty_lines = lines.filter(|(_, words)| words.iter().fold(0, |any, word| any | word) != 0);
        for (first, word) in dirty_lines.flat_map(|(first, words)| (first..).step_by(8 * SPAN).zip(words)) {
            let mut dirty = word.to_le();
            while dirty != 0 {
                let span = Region::new(Address(first) + dirty.trailing_zeros() as usize / 8 * SPAN, SPAN);
                dirty &= dirty - 1;
                if span.start < region.end {
                    self.byte(span.start).store(CLEAN, Ordering::Relaxed);
                    visit(span);
                }
            }
        }
    }

    /// [`ByteMap::dirty`], in a barrier.
    #[inline(always)]
    pub fn mark<M: Machine>(self, machine: &mut M, address: M::Value) {
        let (base, offset) = self.locate(machine, address);
        machine.store(Width::U8, base, offset, machine.constant(DIRTY.into()));
    }

    #[inline(always)]
    pub fn when_clean<M: Machine>(self, machine: &mut M, address: M::Value, body: impl FnOnce(&mut M)) {
        let (base, offset) = self.locate(machine, address);
        let state = machine.load(Width::U8, base, offset);
        machine.when(Test(state, Relation::Equal, machine.constant(CLEAN.into())), Odds::Rare, body);
    }

    /// The base and offset of the byte for `address`. Low tables need no instruction for their origin.
    #[inline(always)]
    fn locate<M: Machine>(self, machine: &mut M, address: M::Value) -> (M::Value, i32) {
        let index = machine.compute(address, Arithmetic::ShiftRight, machine.constant(SPAN.ilog2() as usize));
        match i32::try_from(self.origin as isize) {
            Ok(origin) => (index, origin),
            Err(_) => (machine.compute(index, Arithmetic::Add, machine.constant(self.origin)), 0),
        }
    }
}
