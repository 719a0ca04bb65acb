//! A collection of the nursery alone. Its roots are the host's, and the mature slots under dirty cards.

use heapsmith_heap_layout::{Address, MarkWord, ObjectRef};
use parking_lot::Mutex;

use super::Generational;
use super::policy::Survival;
use crate::barriers::CardTable;
use crate::collector::MatureSpace;
use crate::memory::{BitmapWriter, Region};
use crate::spaces::{BumpSpace, Request};
use crate::tracing::{Evacuation, Itinerary, each_object_in, with_format};
use crate::{Effort, Pause, RootScope};

/// Each thread copies into buffers of its own.
pub const COPY_BUFFER: usize = 64 << 10;
/// An object that would waste more than this part of a buffer gets its own place.
pub const WASTE_FRACTION: usize = 16;
/// How many cards a thread takes at a time.
const CARDS_PER_TURN: usize = 1024;

impl Generational {
    /// Empties eden. An object is promoted if it has survived `tenuring_age` collections, or the survivor space is full.
    pub(super) fn scavenge(&mut self, pause: &mut Pause, tenuring_age: u8) -> Survival {
        let capacity = self.policy.survivor_capacity(self.eden_size());
        let mut survival = match pause.workers.count() {
            threads @ 2.. if self.policy.is_worth_sharing() => {
                self.evacuate::<true>(pause, threads, tenuring_age, capacity)
            }
            _ => self.evacuate::<false>(pause, 1, tenuring_age, capacity),
        };
        survival.allocated = self.eden.occupied().size();
        pause.world.visit_mutators(&mut |_| survival.threads += 1);
        pause.work.promoted += survival.promoted;

        std::mem::swap(&mut self.survivors, &mut self.reserve);
        for emptied in [self.eden.clear(), self.reserve.clear()] {
            // SAFETY: its live objects have been copied.
            unsafe { pause.poison(emptied) };
        }
        if pause.effort == Effort::Young {
            pause.ages = Some(self.policy.note_young(&survival, capacity));
        }
        survival
    }

    fn evacuate<const SHARED: bool>(
        &mut self,
        pause: &mut Pause,
        threads: usize,
        tenuring_age: u8,
        capacity: usize,
    ) -> Survival {
        let (cards, starts, bottom) = (&*self.cards, &*self.starts, self.start);
        let extent = self.mature.extent();
        let copies = Region::new(self.reserve.occupied().start, self.survivor_span);
        let destinations = Mutex::new(Destinations {
            mature: &mut *self.mature,
            boundary: cards.boundary(),
            survivors: &mut self.reserve,
            survivors_limit: copies.start + capacity,
        });
        let tenurings = (0..threads).map(|_| Tenuring::<SHARED> {
            boundary: cards.boundary(),
            copies,
            tenuring_age,
            young: Region::default(),
            old: Region::default(),
            destinations: &destinations,
            starts: BitmapWriter::new(starts),
            cards,
            survival: Survival::default(),
        });
        let dirty = cards.take_dirty(extent);
        let turns = Mutex::new(dirty.chunks(if SHARED { CARDS_PER_TURN } else { usize::MAX }));
        let mut survival = Survival { cards: dirty.len(), ..Survival::default() };
        with_format!(pause.layout, |format| {
            let mut evacuation = Evacuation::new(format, tenurings);
            pause.phase("cards", |pause| {
                evacuation.find_roots(pause, |evacuator| {
                    for cards in std::iter::from_fn(|| turns.lock().next()) {
                        // SAFETY: a start bit marks a mature object.
                        each_object_in(cards, starts, bottom, |object, card| unsafe {
                            evacuator.scan_part(object, card)
                        });
                    }
                });
            });
            for tenuring in evacuation.run(pause) {
                let mut destinations = destinations.lock();
                destinations.mature.give_back(tenuring.old);
                // SAFETY: nothing was copied there.
                unsafe { destinations.survivors.give_back(tenuring.young) };
                survival.add(&tenuring.survival);
            }
        });
        survival
    }
}

struct Destinations<'a> {
    mature: &'a mut dyn MatureSpace,
    boundary: Address,
    survivors: &'a mut BumpSpace,
    survivors_limit: Address,
}

struct Tenuring<'a, 'b, const SHARED: bool> {
    boundary: Address,
    /// All the addresses of the survivor space that is being filled.
    copies: Region,
    tenuring_age: u8,
    /// The buffers in that space and in the mature one.
    young: Region,
    old: Region,
    destinations: &'a Mutex<Destinations<'b>>,
    starts: BitmapWriter<'a>,
    cards: &'a CardTable,
    survival: Survival,
}

/// Takes `size` bytes that `buffer` lacks, and a new buffer if little of the old is left. `space` is given what is
/// retired, which may be empty.
fn refill(buffer: &mut Region, size: usize, space: impl FnOnce(Region, Request) -> Option<Region>) -> Option<Address> {
    if buffer.size() > COPY_BUFFER / WASTE_FRACTION {
        return space(Region::default(), Request::exactly(size)).map(|region| region.start);
    }
    *buffer = space(std::mem::take(buffer), Request::buffer(size, COPY_BUFFER))?;
    Some(buffer.take(size).start)
}

impl<const SHARED: bool> Tenuring<'_, '_, SHARED> {
    #[inline(always)]
    fn promote(&mut self, size: usize) -> Option<Address> {
        let place = if self.old.size() >= size { self.old.take(size).start } else { self.refill_old(size)? };
        self.starts.set(place);
        self.survival.promoted += size;
        Some(place)
    }

    #[cold]
    fn refill_old(&mut self, size: usize) -> Option<Address> {
        if self.survival.promotion_failed {
            return None;
        }
        let place = refill(&mut self.old, size, |retired, request| {
            let Destinations { mature, boundary, .. } = &mut *self.destinations.lock();
            mature.give_back(retired);
            mature.allocate(request, *boundary)
        });
        self.survival.promotion_failed = place.is_none();
        self.starts.own(if SHARED { self.old } else { Region { start: Address(0), end: self.boundary } });
        place
    }

    /// Only if it `overflows` may the survivor space exceed its capacity.
    #[inline(always)]
    fn keep_young(&mut self, size: usize, mark: MarkWord, overflows: bool) -> Option<(Address, MarkWord)> {
        let place =
            if self.young.size() >= size { self.young.take(size).start } else { self.refill_young(size, overflows)? };
        let age = (mark.age() + 1).min(MarkWord::MAX_AGE);
        self.survival.bytes_by_age[usize::from(age)] += size;
        Some((place, mark.with_age(age)))
    }

    #[cold]
    fn refill_young(&mut self, size: usize, overflows: bool) -> Option<Address> {
        let place = refill(&mut self.young, size, |retired, request| {
            let Destinations { survivors, survivors_limit, .. } = &mut *self.destinations.lock();
            // SAFETY: nothing was copied there.
            unsafe { survivors.give_back(retired) };
            survivors.allocate(request, if overflows { self.copies.end } else { *survivors_limit })
        });
        if place.is_none() && size <= COPY_BUFFER / WASTE_FRACTION {
            // The space is full, so there is no point in asking again.
            self.tenuring_age = 0;
        }
        place
    }
}

impl<const SHARED: bool> Itinerary for Tenuring<'_, '_, SHARED> {
    const SCOPE: RootScope = RootScope::Young;
    const SHARED: bool = SHARED;

    #[inline(always)]
    fn condemns(&self, object: ObjectRef) -> bool {
        object.address() >= self.boundary && !self.copies.contains(object.address())
    }

    #[inline(always)]
    fn place(&mut self, size: usize, mark: MarkWord) -> (Address, MarkWord) {
        self.survival.objects += 1;
        if mark.age() < self.tenuring_age
            && let Some(place) = self.keep_young(size, mark, false)
        {
            return place;
        }
        match self.promote(size) {
            Some(place) => (place, mark),
            None => self.keep_young(size, mark, true).expect("a survivor space has addresses for the whole nursery"),
        }
    }

    #[inline(always)]
    fn updated(&mut self, slot: Address, target: ObjectRef) {
        if target.address() >= self.boundary && slot < self.boundary {
            self.cards.dirty(slot);
        }
    }

    #[inline(always)]
    fn found_root(&mut self) {
        self.survival.remembered += 1;
    }

    fn young(&self) -> Address {
        self.boundary
    }
}
