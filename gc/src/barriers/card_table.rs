//! The card table, which remembers where mature objects may refer to young ones (Wilson and Moher, 1989).
//!
//! The barrier reads the slot's card and goes on if it is dirty. So threads that store near each other share the card's
//! cache line without writing to it, and stores into young objects, whose cards are always dirty, cost no more than
//! that. A clean card is dirtied only for a young value. A second table has a byte for each group of cards, so that
//! finding the dirty ones takes no time in proportion to an idle mature space.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use heapsmith_heap_layout::Address;

use super::{Barrier, Write};
use crate::Mutator;
use crate::machine::{Machine, Odds};
use crate::memory::{HUGE_PAGE, Region};
use crate::snippet::{Arithmetic, Relation, Test, Width};

const CARD: usize = 256;
const GROUP: usize = 64 * CARD;
/// Zero, so that the untouched table is right for everything above the boundary.
const DIRTY: u8 = 0;
const CLEAN: u8 = 1;
const GROUP_CLEAN: u8 = 0;
const GROUP_DIRTY: u8 = 1;

/// One byte for every `SPAN` bytes of the heap.
#[derive(Clone, Copy)]
struct ByteMap<const SPAN: usize> {
    /// Where the byte for address zero would be.
    origin: usize,
}

impl<const SPAN: usize> ByteMap<SPAN> {
    fn new(memory: &mut Region, heap: Region) -> Self {
        let table = memory.take((heap.size() / SPAN + 1).next_multiple_of(64));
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

    /// Sets the byte of each span that the region touches.
    fn fill(self, region: Region, value: u8) {
        let end = self.entry(Address(region.end.0.next_multiple_of(SPAN)));
        // SAFETY: the map covers the heap. Mutators that race here all write the same value.
        unsafe { Region { start: self.entry(region.start), end }.fill(value) }
    }

    /// Presents each span of an aligned region whose byte is not `clean`, having made it so.
    #[inline(always)]
    fn drain(self, region: Region, clean: u8, mut visit: impl FnMut(Region)) {
        let all_clean = u64::from_ne_bytes([clean; 8]);
        for first in (region.start.0..region.end.0).step_by(8 * SPAN) {
            let entries = self.entry(Address(first)).as_ptr::<u64>();
            // SAFETY: the map covers the heap, with room to spare, and the world is stopped.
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
    fn locate<M: Machine>(self, machine: &mut M, address: M::Value) -> (M::Value, i32) {
        let index = machine.compute(address, Arithmetic::ShiftRight, machine.constant(SPAN.ilog2() as usize));
        match i32::try_from(self.origin as isize) {
            Ok(origin) => (index, origin),
            Err(_) => (machine.compute(index, Arithmetic::Add, machine.constant(self.origin)), 0),
        }
    }
}

/// Every address given to it is in the heap that it covers.
pub struct CardTable {
    cards: ByteMap<CARD>,
    groups: ByteMap<GROUP>,
    /// Objects from here upwards are young. It is aligned to a group, and changes only in pauses.
    boundary: AtomicUsize,
}

impl CardTable {
    /// The memory that the tables for a heap of this size take.
    pub fn size_for(heap: usize) -> usize {
        (heap / CARD + heap / GROUP + 256).next_multiple_of(HUGE_PAGE)
    }

    /// `memory` is zeroed and outlives the table. At first the whole heap is young.
    pub fn new(mut memory: Region, heap: Region) -> CardTable {
        let (groups, cards) = (ByteMap::new(&mut memory, heap), ByteMap::new(&mut memory, heap));
        CardTable { cards, groups, boundary: heap.start.0.into() }
    }

    #[inline(always)]
    pub fn boundary(&self) -> Address {
        Address(self.boundary.load(Ordering::Relaxed))
    }

    /// No object lies between the old boundary and the new.
    pub fn move_boundary(&self, new: Address) {
        let old = Address(self.boundary.swap(new.0, Ordering::Relaxed));
        self.cards.fill(Region { start: old.min(new), end: old.max(new) }, if new > old { CLEAN } else { DIRTY });
    }

    #[inline(always)]
    pub fn dirty(&self, slot: Address) {
        self.cards.byte(slot).store(DIRTY, Ordering::Relaxed);
        self.groups.byte(slot).store(GROUP_DIRTY, Ordering::Relaxed);
    }

    /// The region is mature and not empty.
    pub fn dirty_all(&self, region: Region) {
        // Writing only what changes keeps the cache lines shared.
        if region.size() > CARD || !self.is_dirty(region.start) || !self.is_dirty(Address(region.end.0 - 1)) {
            self.cards.fill(region, DIRTY);
            self.groups.fill(region, GROUP_DIRTY);
        }
    }

    pub fn is_dirty(&self, slot: Address) -> bool {
        self.cards.byte(slot).load(Ordering::Relaxed) == DIRTY
            && self.groups.byte(slot).load(Ordering::Relaxed) == GROUP_DIRTY
    }

    /// Cleans the dirty cards from `start` to the boundary, and returns the regions that they cover, in order.
    pub fn take_dirty(&self, start: Address) -> Vec<Region> {
        let mut cards = Vec::new();
        self.groups.drain(Region { start, end: self.boundary() }, GROUP_CLEAN, |group| {
            self.cards.drain(group, CLEAN, |card| cards.push(card));
        });
        cards
    }
}

impl Barrier for Arc<CardTable> {
    #[inline(always)]
    fn after_write<M: Machine>(&self, machine: &mut M, write: Write<M::Value>) {
        let (card, card_offset) = self.cards.locate(machine, write.slot);
        let state = machine.load(Width::U8, card, card_offset);
        machine.when(Test(state, Relation::NotEqual, machine.constant(DIRTY.into())), Odds::Rare, |machine| {
            let boundary = machine.load(Width::U64, machine.constant(self.boundary.as_ptr() as usize), 0);
            machine.when(Test(write.value, Relation::AboveOrEqual, boundary), Odds::Common, |machine| {
                machine.store(Width::U8, card, card_offset, machine.constant(DIRTY.into()));
                let (group, group_offset) = self.groups.locate(machine, write.slot);
                machine.store(Width::U8, group, group_offset, machine.constant(GROUP_DIRTY.into()));
            });
        });
    }

    fn write_range(&self, _: &Mutator, slots: Region, write: &mut dyn FnMut()) {
        write();
        if slots.start < self.boundary() && !slots.is_empty() {
            self.dirty_all(slots);
        }
    }
}
