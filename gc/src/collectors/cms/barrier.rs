//! What keeps concurrent marking from losing an object that the program moves behind its back.
//!
//! Snapshot at the beginning (Yuasa, 1990) logs each reference that is overwritten or read from a weak reference, so
//! all that was reachable when marking began is marked. Incremental update (Boehm, Demers and Shenker, 1991) dirties a
//! card for each store, and those cards and the roots are scanned again.

use std::sync::atomic::{AtomicUsize, Ordering, fence};
use std::sync::{Arc, OnceLock};

use heapsmith_heap_layout::{Address, Layout, ObjectRef};
use parking_lot::Mutex;

use crate::barriers::{Barrier, ByteMap, CardTable, Write};
use crate::machine::{Machine, Odds};
use crate::memory::{Bitmap, Mapping, Region};
use crate::snippet::{Relation, SlowPath, Test, Width};
use crate::tracing::Format;
use crate::{MarkingBarrier, Mutator};

const CARD: usize = 256;

pub struct MutationLog {
    pub kind: MarkingBarrier,
    /// Only addresses below this are of interest. It is zero unless marking is going on, and changes only in pauses.
    watched: AtomicUsize,
    pub layout: OnceLock<Layout>,
    live: Arc<Bitmap>,
    /// Unmarked objects that belong to the snapshot.
    found: Mutex<Vec<ObjectRef>>,
    cards: ByteMap<CARD>,
    _card_memory: Mapping,
}

impl MutationLog {
    pub fn new(kind: MarkingBarrier, heap: Region, live: Arc<Bitmap>) -> MutationLog {
        let memory = Mapping::anywhere(ByteMap::<CARD>::size_for(heap.size()));
        let cards = ByteMap::new(&mut memory.region(), heap);
        let (layout, found) = Default::default();
        MutationLog { kind, watched: 0.into(), layout, live, found, cards, _card_memory: memory }
    }

    /// The memory of its cards for so many bytes of heap.
    pub fn size_for(&self, heap: usize) -> usize {
        if self.kind == MarkingBarrier::IncrementalUpdate { ByteMap::<CARD>::size_for(heap) } else { 0 }
    }

    pub fn watch_below(&self, end: Address) {
        self.watched.store(end.0, Ordering::Relaxed);
    }

    fn is_watched(&self, address: Address) -> bool {
        address.0 < self.watched.load(Ordering::Relaxed)
    }

    pub fn take_found(&self) -> Vec<ObjectRef> {
        std::mem::take(&mut self.found.lock())
    }

    pub fn dirty(&self, region: Region) {
        self.cards.dirty_all(region);
    }

    /// Cleans the cards of a region that starts with a card, and returns those that were dirty. Mutators may be running.
    pub fn take_dirty(&self, region: Region) -> Vec<Region> {
        let mut cards = Vec::new();
        self.cards.drain(region, |card| cards.push(card));
        // A store that the scan of a card misses must dirty it after it was cleaned.
        fence(Ordering::SeqCst);
        cards
    }

    fn note(&self, object: ObjectRef) {
        if self.is_watched(object.address()) && !self.live.is_set(object.address()) {
            self.found.lock().push(object);
        }
    }

    /// # Safety
    /// The region is a run of reference slots, and marking is going on.
    unsafe fn note_targets(&self, slots: impl FnOnce(&Layout) -> Region) {
        let layout = self.layout.get().expect("marking has begun");
        // SAFETY: the caller's promise.
        unsafe { layout.each_target(slots(layout), |_, target| self.note(target)) }
    }

    /// Runs `body` if the address is watched.
    #[inline(always)]
    fn when_watched<M: Machine>(&self, machine: &mut M, address: M::Value, body: impl FnOnce(&mut M)) {
        let watched = machine.load(Width::U64, machine.constant(self.watched.as_ptr() as usize), 0);
        machine.when(Test(address, Relation::Below, watched), Odds::Rare, body);
    }

    #[inline(always)]
    fn call_if_snapshot<M: Machine>(&self, machine: &mut M, function: SlowPath, address: M::Value) {
        if self.kind == MarkingBarrier::Snapshot {
            let log = machine.constant(std::ptr::from_ref(self) as usize);
            self.when_watched(machine, address, |machine| machine.call(function, log, address));
        }
    }
}

unsafe extern "C" fn note_overwritten(_: &Mutator, log: u64, slot: u64) {
    let slot = |layout: &Layout| Region::new(Address(slot as usize), layout.reference_size());
    // SAFETY: the barrier passes its log, and a slot that is watched.
    unsafe { (*(log as *const MutationLog)).note_targets(slot) }
}

unsafe extern "C" fn note_referent(_: &Mutator, log: u64, referent: u64) {
    if let Some(referent) = ObjectRef::at(Address(referent as usize)) {
        // SAFETY: the barrier passes its log.
        unsafe { &*(log as *const MutationLog) }.note(referent);
    }
}

/// The nursery's barrier and the marker's.
pub struct CmsBarrier {
    pub cards: Arc<CardTable>,
    pub log: Arc<MutationLog>,
}

impl Barrier for CmsBarrier {
    #[inline(always)]
    fn before_write<M: Machine>(&self, machine: &mut M, write: Write<M::Value>) {
        self.log.call_if_snapshot(machine, note_overwritten, write.slot);
    }

    #[inline(always)]
    fn after_write<M: Machine>(&self, machine: &mut M, write: Write<M::Value>) {
        self.cards.after_write(machine, write);
        if self.log.kind == MarkingBarrier::IncrementalUpdate {
            self.log.when_watched(machine, write.slot, |machine| self.log.cards.mark(machine, write.slot));
        }
    }

    #[inline(always)]
    fn weak_read<M: Machine>(&self, machine: &mut M, referent: M::Value) {
        self.log.call_if_snapshot(machine, note_referent, referent);
    }

    fn write_range(&self, mutator: &Mutator, slots: Region, write: &mut dyn FnMut()) {
        let kind = Some(self.log.kind).filter(|_| self.log.is_watched(slots.start));
        if kind == Some(MarkingBarrier::Snapshot) {
            // SAFETY: they are reference slots, and watched.
            unsafe { self.log.note_targets(|_| slots) };
        }
        self.cards.write_range(mutator, slots, write);
        if kind == Some(MarkingBarrier::IncrementalUpdate) {
            fence(Ordering::Release);
            self.log.dirty(slots);
        }
    }
}
