//! The card table, which remembers where mature objects may refer to young ones (Wilson and Moher, 1989).
//!
//! The barrier reads the slot's card and goes on if it is dirty. So threads that store near each other share the card's
//! cache line without writing to it, and stores into young objects, whose cards are always dirty, cost no more than
//! that. A clean card is dirtied only for a young value. A second table has a byte for each group of cards, so that
//! finding the dirty ones takes no time in proportion to an idle mature space.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use heapsmith_heap_layout::Address;

use super::{Barrier, ByteMap, Write};
use crate::Mutator;
use crate::machine::{Machine, Odds};
use crate::memory::{HUGE_PAGE, Region};
use crate::snippet::{Relation, Test, Width};

const CARD: usize = 256;
const GROUP: usize = 64 * CARD;
/// Zero, so that the untouched table is right for everything above the boundary.
const DIRTY: u8 = 0;
const CLEAN: u8 = 1;
const GROUP_CLEAN: u8 = 0;
const GROUP_DIRTY: u8 = 1;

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
        (ByteMap::<CARD>::size_for(heap) + ByteMap::<GROUP>::size_for(heap)).next_multiple_of(HUGE_PAGE)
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
