//! The copying nursery, which goes in front of any mature space (Ungar, 1984; Appel, 1989).
//!
//! ```text
//! | cards | mature ->      free      | eden ->      | unused | survivor | survivor |
//!         ^ start                    ^ boundary     ^ start + capacity
//! ```
//!
//! Eden ends where the heap's capacity does and is placed afresh whenever it is empty, so it can have most of a heap
//! that is nearly empty and none of one that is nearly full. With no eden, objects are born mature.
//! The mature extent, eden and the survivors never add up to more than the capacity, so a full collection can always
//! move every young object into the mature space. What a nursery collection cannot promote stays a survivor: the
//! survivor spaces have the addresses for a whole eden, and the memory for it only until the full collection that follows.

mod policy;
mod scavenge;

use std::sync::Arc;

use heapsmith_heap_layout::{Address, ObjectRef};

use self::policy::Policy;
use self::scavenge::{COPY_BUFFER, WASTE_FRACTION};
use crate::allocator::MAX_INLINE_SIZE;
use crate::barriers::{AnyBarrier, CardTable};
use crate::collector::{BuildMature, Collector, MatureSpace, Survivors};
use crate::memory::{Bitmap, HUGE_PAGE, Region, release, release_beyond, use_small_pages};
use crate::sizing::Sizing;
use crate::spaces::{BumpSpace, Request};
use crate::tracing::Young;
use crate::{Cause, Effort, Pause, Settings, SpaceUsage};

/// Before a concurrent space, a pause comes when this part of the heap has been allocated mature.
const BORN_MATURE_PER_PAUSE: usize = 16;

pub struct Generational {
    mature: Box<dyn MatureSpace>,
    /// The first word of each mature object, by which a card's objects are found.
    starts: Arc<Bitmap>,
    /// What was allocated mature since the last pause. Its objects are not in `starts` yet.
    unindexed: Vec<Region>,
    /// Its bytes.
    born_mature: usize,
    cards: Arc<CardTable>,
    eden: BumpSpace,
    survivors: BumpSpace,
    /// The other survivor space, which is empty between collections.
    reserve: BumpSpace,
    /// The addresses that each of them has.
    survivor_span: usize,
    start: Address,
    sizing: Sizing,
    policy: Policy,
}

impl Generational {
    /// The sizes of the card table, of the range that the mature space shares with eden, and of a survivor space.
    fn parts(settings: &Settings) -> [usize; 3] {
        let shared = settings.heap.max_bytes().next_multiple_of(HUGE_PAGE);
        let survivor = Policy::new(settings).most_young_bytes();
        let survivor = (survivor + survivor / (WASTE_FRACTION - 2) + 2 * settings.gc.threads * COPY_BUFFER)
            .next_multiple_of(HUGE_PAGE);
        [CardTable::size_for(shared + 2 * survivor).next_multiple_of(HUGE_PAGE), shared, survivor]
    }

    pub fn addresses_needed(settings: &Settings) -> usize {
        let [cards, shared, survivor] = Self::parts(settings);
        cards + shared + 2 * survivor
    }

    pub fn new(settings: &Settings, mut heap: Region, mature: BuildMature) -> Generational {
        let [cards, shared, survivor] = Self::parts(settings);
        let cards = heap.take(cards);
        use_small_pages(Region::new(cards.start, HUGE_PAGE));
        let mut collector = Generational {
            mature: mature(settings, heap),
            starts: Arc::new(Bitmap::covering(heap)),
            unindexed: Vec::new(),
            born_mature: 0,
            cards: Arc::new(CardTable::new(cards, heap)),
            eden: BumpSpace::at(heap.start),
            survivors: BumpSpace::at(heap.start + shared),
            reserve: BumpSpace::at(heap.start + shared + survivor),
            survivor_span: survivor,
            start: heap.start,
            sizing: Sizing::new(&settings.heap),
            policy: Policy::new(settings),
        };
        if collector.mature.concurrent().is_some() {
            collector.policy.avoid_long_pauses();
        }
        collector.sizing.grow_to(collector.policy.least_capacity());
        collector.policy.note_full(collector.free(), 0);
        collector.place_eden(0);
        collector
    }

    fn end(&self) -> Address {
        self.start + self.sizing.capacity()
    }

    fn eden_size(&self) -> usize {
        self.end() - self.eden.occupied().start
    }

    /// What is free when eden is empty.
    fn free(&self) -> usize {
        self.sizing.capacity().saturating_sub(self.mature.used() + self.survivors.occupied().size())
    }

    /// Sizes the empty eden, so that an object of `wanted` bytes fits in it or below it.
    fn place_eden(&mut self, wanted: usize) {
        let above_mature = (self.end() - self.mature.extent().end).saturating_sub(self.survivors.occupied().size());
        let mut size = self.policy.eden_size(self.capacity(), self.free(), above_mature);
        if self.policy.is_large(Request::exactly(wanted), size) {
            size = self.policy.eden_size(
                self.capacity(),
                self.free().saturating_sub(wanted),
                above_mature.saturating_sub(wanted),
            );
        }
        self.set_eden_size(size);
    }

    fn set_eden_size(&mut self, size: usize) {
        self.eden = BumpSpace::at(Address(self.end().0 - size));
        self.cards.move_boundary(self.eden.occupied().start);
    }

    fn allocate_mature(&mut self, request: Request) -> Option<Region> {
        let limit = Address(self.cards.boundary().0.saturating_sub(self.survivors.occupied().size()));
        let region = self.mature.allocate(request, limit)?;
        region.append_to(&mut self.unindexed);
        self.born_mature += region.size();
        // Compiled code fills in a small new object without the barrier.
        if region.size() > request.size || request.size <= MAX_INLINE_SIZE {
            self.cards.dirty_all(region);
        }
        Some(region)
    }

    fn index(&mut self, pause: &Pause) {
        self.born_mature = 0;
        for region in self.unindexed.drain(..) {
            // SAFETY: buffers are retired in a pause.
            unsafe { region.walk(&pause.layout, |object| _ = self.starts.set(object.address())) };
        }
    }

    fn collect_all(&mut self, pause: &mut Pause) {
        let regions = vec![self.eden.occupied(), self.survivors.occupied()];
        let mut young = Young { regions, starts: &self.starts, arrivals: Vec::new() };
        self.mature.collect(pause, Some(&mut young));
        let took_nursery_in = young.regions.is_empty();
        if took_nursery_in {
            self.eden.clear();
            self.survivors.clear();
            self.cards.take_dirty(Region { start: self.start, end: self.cards.boundary() });
        } else {
            young.arrivals.iter().for_each(|&region| self.cards.dirty_all(region));
            self.unindexed = young.arrivals;
            self.index(pause);
            // The mature space can grow into eden's place only when that is empty.
            self.scavenge(pause, 0);
            self.set_eden_size(0);
            if !self.survivors.occupied().is_empty() {
                self.scavenge(pause, 0);
            }
        }
        self.release_survivor_spaces();
        self.resize(pause.wanted);
        self.policy.note_full(self.free(), pause.work.marked);
        // A collection that the program asked for says nothing of its usual live data.
        let is_typical = took_nursery_in && matches!(pause.cause, Cause::AllocationFailure | Cause::PromotionFailure);
        self.policy.weigh_compaction(self.capacity(), is_typical.then_some((pause.work.marked, pause.marked_objects)));
    }

    /// Eden is empty, and all that the mature space uses is live.
    fn resize(&mut self, wanted: usize) {
        let (live, old_end) = (self.mature.used(), self.end());
        let for_nursery = self.policy.least_capacity().max(live / 4) + self.survivors.occupied().size();
        self.sizing.resize(live, self.mature.extent_needed(wanted) + for_nursery);
        // SAFETY: the heap no longer reaches there.
        unsafe { release_beyond(self.end(), old_end) };
    }

    fn advance_concurrent_cycle(&mut self, pause: &mut Pause) {
        let Some(concurrent) = self.mature.concurrent() else { return };
        let (survivors, eden) =
            (Survivors { region: self.survivors.occupied(), starts: &self.starts }, self.eden_size());
        if concurrent.after_scavenge(pause, survivors, self.capacity() - eden) {
            pause.world.note_full_trace();
            self.resize(0);
        }
        // A heap that can grow does so rather than lose the race with its collector.
        let extent = self.mature.extent().size();
        self.sizing.grow_to(extent + extent / 4 + 4 * pause.work.promoted + pause.wanted);
    }

    /// Gives back the memory that they do not use. A full collection is when the rest of the heap takes the most.
    fn release_survivor_spaces(&self) {
        for space in [self.survivors, self.reserve] {
            // SAFETY: nothing lives above a space's top.
            unsafe {
                release(Region { start: space.occupied().end, end: space.occupied().start + self.survivor_span })
            };
        }
    }
}

impl Collector for Generational {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        if let Some(concurrent) = self.mature.concurrent() {
            concurrent.note_allocation(request.up_to);
            // Its cycle moves on only in nursery pauses, which large objects alone would never bring about.
            if self.born_mature > self.capacity() / BORN_MATURE_PER_PAUSE && self.eden_size() > 0 {
                return None;
            }
        }
        if self.eden_size() == 0 {
            self.allocate_mature(request)
        } else if self.policy.is_large(request, self.eden_size()) {
            self.allocate_mature(Request::exactly(request.size)).or_else(|| self.eden.allocate(request, self.end()))
        } else {
            self.eden.allocate(request, self.end())
        }
    }

    fn collect(&mut self, pause: &mut Pause) {
        self.index(pause);
        if pause.effort > Effort::Young || self.eden_size() == 0 || self.policy.is_full_due(self.free()) {
            self.collect_all(pause);
        } else if self.scavenge(pause, self.policy.tenuring_age()).promotion_failed {
            pause.cause = Cause::PromotionFailure;
            self.collect_all(pause);
        } else {
            self.advance_concurrent_cycle(pause);
        }
        self.place_eden(pause.wanted);
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        let (eden, survivors, used) = (self.eden_size(), self.survivors.occupied(), self.mature.used());
        let rest = self.capacity() - eden;
        let survivor = self.policy.survivor_capacity(eden).min(rest - used).max(survivors.size());
        vec![
            SpaceUsage { name: "mature", extent: self.mature.extent(), used, committed: rest - survivor },
            SpaceUsage::dense("eden", self.eden.occupied(), eden),
            SpaceUsage::dense("survivor", survivors, survivor),
        ]
    }

    fn capacity(&self) -> usize {
        self.sizing.capacity()
    }

    fn side_table_bytes(&self) -> usize {
        let capacity = self.capacity();
        self.mature.side_table_bytes(capacity) + Bitmap::size_for(capacity) + CardTable::size_for(capacity)
    }

    fn barrier(&self) -> Box<dyn AnyBarrier> {
        let cards = self.cards.clone();
        match self.mature.concurrent() {
            Some(concurrent) => concurrent.barrier(cards),
            None => Box::new(cards),
        }
    }

    fn stop(&self) {
        self.mature.concurrent().inspect(|concurrent| concurrent.stop());
    }

    fn resume(&self) {
        self.mature.concurrent().inspect(|concurrent| concurrent.resume(self.cards.boundary()));
    }

    fn remembers(&self, slot: Address, target: ObjectRef) -> bool {
        let boundary = self.cards.boundary();
        slot >= boundary || target.address() < boundary || self.cards.is_dirty(slot)
    }
}
