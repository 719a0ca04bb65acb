//! The card table, which remembers where mature objects may refer to young ones (Wilson and Moher, 1989).
//!
//! The barrier looks at a card only for a young value in a mature slot, and writes it only if it is clean. So threads
//! that store near each other share the card's cache line without fighting over it. A second table has a byte for each
//! group of cards, so that finding the dirty ones takes no time in proportion to an idle mature space.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use heapsmith_heap_layout::Address;

use super::{Barrier, ByteMap, Write};
use crate::Mutator;
use crate::machine::{Machine, Odds};
use crate::memory::Region;
use crate::snippet::{Relation, Test, Width};

const CARD: usize = 256;
const GROUP: usize = 64 * CARD;
/// The boundary has a cache line to itself.
const BOUNDARY_SIZE: usize = 64;

/// Every address given to it is in the heap that it covers.
pub struct CardTable {
    cards: ByteMap<CARD>,
    groups: ByteMap<GROUP>,
    /// A word that lies with the tables, where a short address reaches it.
    boundary: Address,
}

impl CardTable {
    /// The memory that the tables for a heap of this size take.
    pub fn size_for(heap: usize) -> usize {
        BOUNDARY_SIZE + ByteMap::<CARD>::size_for(heap) + ByteMap::<GROUP>::size_for(heap)
    }

    /// `memory` is zeroed and outlives the table. At first the whole heap is young.
    pub fn new(mut memory: Region, heap: Region) -> CardTable {
        let boundary = memory.take(BOUNDARY_SIZE).start;
        let (groups, cards) = (ByteMap::new(&mut memory, heap), ByteMap::new(&mut memory, heap));
        CardTable { cards, groups, boundary }
    }

    #[inline(always)]
    fn boundary_word(&self) -> &AtomicUsize {
        // SAFETY: the word is this table's.
        unsafe { AtomicUsize::from_ptr(self.boundary.as_ptr()) }
    }

    /// Objects from here upwards are young.
    #[inline(always)]
    pub fn boundary(&self) -> Address {
        Address(self.boundary_word().load(Ordering::Relaxed))
    }

    /// The world is stopped, and no object lies between the old boundary and the new.
    pub fn move_boundary(&self, new: Address) {
        self.boundary_word().store(new.0, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn dirty(&self, slot: Address) {
        self.cards.dirty(slot);
        self.groups.dirty(slot);
    }

    /// The region is mature and not empty.
    pub fn dirty_all(&self, region: Region) {
        // Writing only what changes keeps the cache lines shared.
        if region.size() > CARD || !self.is_dirty(region.start) || !self.is_dirty(Address(region.end.0 - 1)) {
            self.cards.dirty_all(region);
            self.groups.dirty_all(region);
        }
    }

    pub fn is_dirty(&self, slot: Address) -> bool {
        self.cards.is_dirty(slot) && self.groups.is_dirty(slot)
    }

    /// Cleans the cards of each group that the region touches, and returns those that were dirty, in order.
    pub fn take_dirty(&self, region: Region) -> Vec<Region> {
        let mut cards = Vec::new();
        self.groups.drain(region, |group| self.cards.drain(group, |card| cards.push(card)));
        cards
    }
}

impl Barrier for Arc<CardTable> {
    #[inline(always)]
    fn after_write<M: Machine>(&self, machine: &mut M, write: Write<M::Value>) {
        let boundary = machine.load(Width::U64, machine.constant(self.boundary.0), 0);
        machine.when(Test(write.slot, Relation::Below, boundary), Odds::Common, |machine| {
            machine.when(Test(write.value, Relation::AboveOrEqual, boundary), Odds::Common, |machine| {
                self.cards.when_clean(machine, write.slot, |machine| {
                    self.cards.mark(machine, write.slot);
                    self.groups.mark(machine, write.slot);
                });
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
