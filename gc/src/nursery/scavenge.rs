//! A collection of the nursery alone. Its roots are the host's, and the mature slots under dirty cards.

use heapsmith_heap_layout::{Address, MarkWord, ObjectRef};

use super::Generational;
use super::policy::Survival;
use crate::barriers::CardTable;
use crate::collector::MatureSpace;
use crate::memory::{Bitmap, Region, prefetch};
use crate::spaces::Request;
use crate::tracing::{Evacuator, Format, Itinerary, evacuate, with_format};
use crate::{Effort, Pause, RootScope};

const PROMOTION_BUFFER: usize = 256 << 10;
/// How many cards ahead of the one in hand are fetched.
const LOOKAHEAD: usize = 4;

impl Generational {
    /// Empties eden. An object is promoted if it has survived `tenuring_age` collections, or the survivor space is full.
    pub(super) fn scavenge(&mut self, pause: &mut Pause, tenuring_age: u8) -> Survival {
        let mut survival = Survival { allocated: self.eden.occupied().size(), ..Survival::default() };
        pause.world.visit_mutators(&mut |_| survival.threads += 1);
        let (target, capacity) = (self.reserve.occupied().start, self.policy.survivor_capacity(self.eden_size()));
        let tenuring = Tenuring {
            boundary: self.cards.boundary(),
            copies: Region::new(target, 0),
            copies_limit: target + capacity,
            tenuring_age,
            buffer: Region::default(),
            mature: &mut *self.mature,
            starts: &mut self.starts,
            cards: &self.cards,
            survival,
        };
        let dirty = self.cards.take_dirty(self.start);
        let Tenuring { copies, buffer, mut survival, .. } = with_format!(pause.layout, |format| {
            evacuate(pause, format, tenuring, |evacuator, pause| {
                pause.phase("cards", |_| scan_cards(evacuator, self.start, &dirty));
            })
        });
        self.mature.give_back(buffer);
        survival.cards = dirty.len();
        pause.work.promoted += survival.promoted;

        self.reserve.set_top(copies.end);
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
}

fn scan_cards<F: Format>(evacuator: &mut Evacuator<F, Tenuring>, mut floor: Address, cards: &[Region]) {
    let mut searched = floor;
    for (index, &card) in cards.iter().enumerate() {
        if let Some(ahead) = cards.get(index + LOOKAHEAD) {
            (ahead.start.0 - 64..ahead.end.0).step_by(64).for_each(|line| prefetch(Address(line)));
        }
        // The object that reaches into the card starts at `floor`, unless one starts in the part not searched yet.
        let starts = &*evacuator.itinerary.starts;
        let mut next = starts.last_set(searched, card.start).unwrap_or(floor);
        if !starts.is_set(next) {
            next = starts.next_set(card);
        }
        while let Some(object) = ObjectRef::at(next).filter(|_| next < card.end) {
            floor = next;
            // SAFETY: a start bit marks a mature object.
            unsafe { evacuator.scan_part(object, card) };
            next = evacuator.itinerary.starts.next_set(Region { start: card.start.max(next + 8), end: card.end });
        }
        searched = card.start;
    }
}

struct Tenuring<'a> {
    boundary: Address,
    /// What has been copied into the empty survivor space.
    copies: Region,
    copies_limit: Address,
    tenuring_age: u8,
    /// Mature memory, for promotion.
    buffer: Region,
    mature: &'a mut dyn MatureSpace,
    starts: &'a mut Bitmap,
    cards: &'a CardTable,
    survival: Survival,
}

impl Tenuring<'_> {
    #[inline(always)]
    fn promote(&mut self, size: usize) -> Option<Address> {
        if self.buffer.size() < size {
            self.refill(size)?;
        }
        let place = self.buffer.take(size).start;
        self.starts.set(place);
        self.survival.promoted += size;
        Some(place)
    }

    #[cold]
    fn refill(&mut self, size: usize) -> Option<()> {
        if !self.survival.promotion_failed {
            self.mature.give_back(std::mem::take(&mut self.buffer));
            let request = Request { size, up_to: size.max(PROMOTION_BUFFER) };
            self.buffer = self.mature.allocate(request, self.boundary).unwrap_or_default();
            self.survival.promotion_failed = self.buffer.is_empty();
        }
        (!self.survival.promotion_failed).then_some(())
    }
}

impl Itinerary for Tenuring<'_> {
    const SCOPE: RootScope = RootScope::Young;

    #[inline(always)]
    fn condemns(&self, object: ObjectRef) -> bool {
        object.address() >= self.boundary && !self.copies.contains(object.address())
    }

    #[inline(always)]
    fn place(&mut self, size: usize, mark: MarkWord) -> (Address, MarkWord) {
        self.survival.objects += 1;
        let place = self.copies.end;
        if (mark.age() >= self.tenuring_age || place + size > self.copies_limit)
            && let Some(promoted) = self.promote(size)
        {
            return (promoted, mark);
        }
        let age = (mark.age() + 1).min(MarkWord::MAX_AGE);
        self.copies.end = place + size;
        self.survival.bytes_by_age[usize::from(age)] += size;
        (place, mark.with_age(age))
    }

    #[inline(always)]
    fn updated(&mut self, slot: Address, target: ObjectRef) {
        if target.address() >= self.boundary && slot < self.boundary {
            self.cards.dirty(slot);
        }
    }

    fn young(&self) -> Address {
        self.boundary
    }
}
