//! The nursery's decisions: how large eden is, when objects are promoted, and when a full collection is due.
//!
//! An eden that fits the processor's cache is the quickest to allocate in, and a large one is the cheapest to collect.
//! So eden is as small as it can be while its collections cost less than cache misses would. Cost is estimated from
//! counts and never from the clock, so that a program collects at the same points on every run.

use heapsmith_heap_layout::MarkWord;

use crate::sizing::GRAIN;
use crate::spaces::Request;
use crate::{Ages, Settings};

/// Until the first collection says how much survives.
const FIRST_EDEN: usize = 64 << 20;
const SMALLEST_CHOSEN_EDEN: usize = 4 << 20;
const SMALLEST_EDEN_FOR_GOAL: usize = 1 << 20;
const LARGEST_CHOSEN_EDEN: usize = 1 << 30;
/// In a small heap, the bytes that a collection must copy before eden takes more than a modest part of it.
const MUCH_COPYING: usize = 8 << 20;
/// Eden is this many times the part of a survivor space that is used.
const SURVIVOR_RATIO: usize = 8;
/// From this size, an array of primitives is born mature if full collections are cheap.
const LARGE_OBJECT: usize = 256 << 10;
const LONGEST_FULL_STREAK: usize = 16;

/// What a collection spends on each thing, in rough nanoseconds.
const COST_OF_OBJECT: usize = 5;
const COST_OF_CARD: usize = 20;
const COST_OF_THREAD: usize = 4000;
const COST_OF_WAKING: usize = 100_000;
const CONCURRENT_COST_GOAL: usize = 1_000_000;
/// A pause goal allows for survivors that are not in the cache.
const COST_OF_CACHE_MISS: usize = 100;
const BYTES_COPIED_PER_COST: usize = 16;
/// Allocating this many bytes outside the cache, rather than in it, costs one.
const EDEN_BYTES_PER_COST: usize = 128;

/// What one nursery collection met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survival {
    /// The bytes that were in eden.
    pub allocated: usize,
    pub threads: usize,
    pub cards: usize,
    /// The slots under them that held young objects.
    pub remembered: usize,
    pub objects: usize,
    /// Of the objects that stay young, by their new age.
    pub bytes_by_age: [usize; MarkWord::MAX_AGE as usize + 1],
    pub promoted: usize,
    pub promotion_failed: bool,
}

impl Survival {
    /// Adds what one thread copied.
    pub fn add(&mut self, part: &Survival) {
        self.objects += part.objects;
        self.remembered += part.remembered;
        self.promoted += part.promoted;
        self.promotion_failed |= part.promotion_failed;
        self.bytes_by_age.iter_mut().zip(part.bytes_by_age).for_each(|(sum, bytes)| *sum += bytes);
    }
}

pub struct Policy {
    fixed_eden: Option<usize>,
    survivor_ratio: usize,
    pretenure_size: Option<usize>,
    max_heap: usize,
    max_tenuring: u8,
    desired_eden: usize,
    tenuring_age: u8,
    survival_is_low: bool,
    last_cost: usize,
    /// The most bytes that a collection has copied, fading by a quarter with each.
    recently_copied: usize,
    free_after_full: usize,
    full_is_cheap: bool,
    avoids_full: bool,
    /// The cost of nursery collections and the bytes that they emptied, fading by a quarter with each.
    young_record: (usize, usize),
    /// How many collections in a row have been made full because that was the cheaper, the next included.
    full_streak: usize,
    /// The most that a nursery collection should cost.
    cost_goal: Option<usize>,
}

impl Policy {
    pub fn new(settings: &Settings) -> Policy {
        let survivor_ratio = settings.gc.survivor_ratio.unwrap_or(SURVIVOR_RATIO);
        let eden_of = |nursery: usize| (nursery * survivor_ratio / (survivor_ratio + 2)).max(GRAIN);
        let fixed_eden = settings.heap.nursery_bytes().map(eden_of);
        let max_tenuring = settings.gc.max_tenuring.unwrap_or(MarkWord::MAX_AGE);
        Policy {
            fixed_eden,
            survivor_ratio,
            pretenure_size: settings.gc.pretenure_size.map(|size| size.0),
            max_heap: settings.heap.max_bytes(),
            max_tenuring,
            desired_eden: fixed_eden.unwrap_or(FIRST_EDEN),
            tenuring_age: max_tenuring,
            survival_is_low: false,
            last_cost: usize::MAX,
            recently_copied: 0,
            free_after_full: 0,
            full_is_cheap: true,
            avoids_full: false,
            young_record: (0, 0),
            full_streak: 0,
            cost_goal: settings.gc.pause_goal_us.map(|microseconds| microseconds as usize * 1000),
        }
    }

    /// For a mature space that is collected concurrently.
    pub fn avoid_long_pauses(&mut self) {
        self.avoids_full = true;
        self.cost_goal.get_or_insert(CONCURRENT_COST_GOAL);
    }

    /// A bound on eden and the survivors together.
    pub fn most_young_bytes(&self) -> usize {
        let eden = self.fixed_eden.unwrap_or(LARGEST_CHOSEN_EDEN);
        (eden + self.survivor_capacity(eden)).min(self.max_heap + GRAIN)
    }

    /// The free memory that a fixed eden needs for itself and its survivors.
    pub fn least_capacity(&self) -> usize {
        self.fixed_eden.map_or(0, |eden| 2 * eden)
    }

    /// Zero if an eden would be too small to be worth collecting. `contiguous` is the part of `free` that it can have.
    pub fn eden_size(&self, capacity: usize, free: usize, contiguous: usize) -> usize {
        if self.full_streak > 0 {
            return contiguous.min(LARGEST_CHOSEN_EDEN) / GRAIN * GRAIN;
        }
        let share = match self.fixed_eden {
            Some(_) => free,
            None if self.survival_is_low => free / 4 * 3,
            None => free / 2,
        };
        // More than a modest part of the heap is worth its memory only while a smaller eden would mean much copying.
        let modest = (capacity / 3).min(self.max_heap / 4);
        let share = if self.fixed_eden.is_none() && !self.copies_much(capacity) { share.min(modest) } else { share };
        let size = self.desired_eden.min(share).min(contiguous) / GRAIN * GRAIN;
        if size < (free / 64).min(self.desired_eden / GRAIN * GRAIN) { 0 } else { size }
    }

    fn copies_much(&self, capacity: usize) -> bool {
        self.recently_copied >= (capacity / 32).max(MUCH_COPYING)
    }

    pub fn survivor_capacity(&self, eden: usize) -> usize {
        eden / self.survivor_ratio
    }

    pub fn tenuring_age(&self) -> u8 {
        self.tenuring_age
    }

    /// Whether the next collection is likely to take long enough to pay for waking other threads.
    pub fn is_worth_sharing(&self) -> bool {
        self.last_cost > COST_OF_WAKING
    }

    /// Whether an object is born mature. One that holds references is better kept young: once mature, it would keep all
    /// that it refers to alive through every nursery collection, even after its own death.
    pub fn is_large(&self, Request { size, is_leaf, .. }: Request, eden: usize) -> bool {
        match (self.pretenure_size, self.fixed_eden) {
            (Some(limit), _) => size > eden.min(limit),
            (None, Some(_)) => size > eden,
            (None, None) => {
                size > eden / 2 || is_leaf && self.full_is_cheap && !self.avoids_full && size >= LARGE_OBJECT
            }
        }
    }

    /// It is when promotion has taken most of what the last one freed, and eden feels that.
    pub fn is_full_due(&self, free: usize) -> bool {
        self.full_streak > 0 || !self.avoids_full && free < (self.free_after_full / 3).min(2 * self.desired_eden)
    }

    pub fn note_full(&mut self, free: usize, marked: usize) {
        self.free_after_full = free;
        self.full_is_cheap = marked < free / 4;
    }

    /// When objects outlive any eden but die soon after, compacting all of the heap frees a byte more cheaply than the
    /// nursery does. It is then done every time, but for a nursery collection now and then to see if that still holds.
    /// `marked` is the bytes and the objects of a compaction that is typical.
    pub fn weigh_compaction(&mut self, capacity: usize, marked: Option<(usize, usize)>) {
        let Some((marked, objects)) = marked else { return self.full_streak = 0 };
        let (full_cost, (young_cost, emptied)) =
            (objects * COST_OF_OBJECT + marked / BYTES_COPIED_PER_COST, self.young_record);
        let is_cheaper = 1.25 * full_cost as f64 * (emptied as f64) < young_cost as f64 * self.free_after_full as f64;
        let is_free_to_choose = self.fixed_eden.is_none() && self.cost_goal.is_none();
        let goes_on =
            is_free_to_choose && is_cheaper && self.copies_much(capacity) && self.full_streak < LONGEST_FULL_STREAK;
        self.full_streak = if goes_on { self.full_streak + 1 } else { 0 };
    }

    pub fn note_young(&mut self, survival: &Survival, survivor_capacity: usize) -> Ages {
        let mut sums = survival.bytes_by_age.iter().scan(0, |sum, bytes| {
            *sum += bytes;
            Some(*sum)
        });
        let target = survivor_capacity / 2;
        let crowded_from = sums.position(|sum| sum > target);
        self.tenuring_age = crowded_from.map_or(self.max_tenuring, |age| self.max_tenuring.min(age as u8));

        let copied = survival.promoted + survival.bytes_by_age.iter().sum::<usize>();
        self.survival_is_low = copied < survival.allocated / 5;
        let cost = survival.objects * COST_OF_OBJECT
            + survival.cards * COST_OF_CARD
            + survival.threads * COST_OF_THREAD
            + copied / BYTES_COPIED_PER_COST;
        self.last_cost = cost;
        let (earlier_cost, emptied) = self.young_record;
        self.young_record = (earlier_cost / 4 * 3 + cost, emptied / 4 * 3 + survival.allocated);
        self.recently_copied = copied.max(self.recently_copied / 4 * 3);
        // It grows at once and shrinks by steps, since a phase with much survival tends to come again.
        let balanced = (cost * EDEN_BYTES_PER_COST).max(self.desired_eden / 4 * 3);
        let mut chosen = balanced.clamp(SMALLEST_CHOSEN_EDEN, LARGEST_CHOSEN_EDEN);
        if let Some(goal) = self.cost_goal {
            let cold_cost = 2 * cost + survival.remembered * COST_OF_CACHE_MISS;
            let affordable = (survival.allocated as f64 * goal as f64 / cold_cost.max(1) as f64) as usize;
            chosen = chosen.min(affordable.min(2 * self.desired_eden).max(SMALLEST_EDEN_FOR_GOAL));
        }
        self.desired_eden = self.fixed_eden.unwrap_or(chosen);
        Ages {
            bytes: survival.bytes_by_age,
            target,
            tenuring_age: self.tenuring_age,
            max_tenuring_age: self.max_tenuring,
        }
    }
}
