//! A nursery in front of two semispaces, with a barrier that remembers each mature slot that is given a young value
//! (Lieberman and Hewitt, 1983). `docs/writing-a-collector.md` goes through it.
//!
//! ```text
//! | nursery | mature half | mature half |
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use heapsmith_heap_layout::{Address, MarkWord, ObjectRef};
use parking_lot::Mutex;

use crate::barriers::{AnyBarrier, Barrier, Write};
use crate::collector::Collector;
use crate::machine::{Machine, Odds};
use crate::memory::{Region, release_beyond};
use crate::sizing::Sizing;
use crate::spaces::{BumpSpace, Request};
use crate::tracing::{Evacuation, Itinerary, with_format};
use crate::{Effort, Mutator, Pause, RootScope, SpaceUsage};

/// The nursery is this part of the heap.
const NURSERY_FRACTION: usize = 8;

/// Runs of slots that may hold young objects: where each starts, and where it ends.
#[derive(Default)]
struct RememberedSet(Mutex<BTreeMap<Address, Address>>);

impl RememberedSet {
    fn add(&self, slots: Region) {
        let mut runs = self.0.lock();
        let end = runs.entry(slots.start).or_insert(slots.end);
        *end = slots.end.max(*end);
    }

    fn take(&self) -> Vec<Region> {
        std::mem::take(&mut *self.0.lock()).into_iter().map(|(start, end)| Region { start, end }).collect()
    }
}

#[derive(Clone)]
struct Remembering {
    /// All the addresses that each can ever have.
    nursery: Region,
    mature: Region,
    set: Arc<RememberedSet>,
}

unsafe extern "C" fn remember(_: &Mutator, set: u64, slot: u64) {
    // SAFETY: the barrier passes its own set.
    unsafe { &*(set as *const RememberedSet) }.add(Region::new(Address(slot as usize), 1));
}

impl Barrier for Remembering {
    /// An object that is too large for the nursery is born mature.
    const FRESH_OBJECTS_SKIP: bool = false;

    fn after_write<M: Machine>(&self, machine: &mut M, write: Write<M::Value>) {
        machine.when_inside(write.slot, self.mature, Odds::Common, |machine| {
            machine.when_inside(write.value, self.nursery, Odds::Rare, |machine| {
                machine.call(remember, machine.constant(Arc::as_ptr(&self.set) as usize), write.slot);
            });
        });
    }

    fn write_range(&self, _: &Mutator, slots: Region, write: &mut dyn FnMut()) {
        write();
        if self.mature.contains(slots.start) {
            self.set.add(slots);
        }
    }
}

struct Generational {
    barrier: Remembering,
    nursery: BumpSpace,
    mature: BumpSpace,
    /// Empty between collections.
    reserve: BumpSpace,
    sizing: Sizing,
}

pub fn build(mut heap: Region, sizing: Sizing) -> Box<dyn Collector> {
    let barrier = Remembering { nursery: heap.take(heap.size() / NURSERY_FRACTION), mature: heap, set: Arc::default() };
    let [nursery, mature, reserve] =
        [barrier.nursery.start, heap.start, heap.start + heap.size() / 2].map(BumpSpace::at);
    Box::new(Generational { barrier, nursery, mature, reserve, sizing })
}

impl Generational {
    fn nursery_size(&self) -> usize {
        self.capacity() / NURSERY_FRACTION
    }

    fn half_size(&self) -> usize {
        (self.capacity() - self.nursery_size()) / 2
    }

    /// All that is allocated must fit in one half, should all of it survive.
    fn room(&self) -> usize {
        self.half_size() - self.mature.occupied().size() - self.nursery.occupied().size()
    }

    fn collect_nursery(&mut self, pause: &mut Pause, remembered: &[Region]) {
        let (from, before) = (self.nursery.clear(), self.mature.occupied().size());
        let promotion = Copy::<false> { from: [from; 2], to: &mut self.mature };
        with_format!(pause.layout, |format| {
            let mut evacuation = Evacuation::new(format, [promotion]);
            evacuation.find_roots(pause, |evacuator| {
                // SAFETY: the barrier remembers only reference slots of mature objects.
                remembered.iter().for_each(|&slots| unsafe { evacuator.scan_roots(slots) })
            });
            evacuation.run(pause).for_each(drop);
        });
        pause.work.promoted += self.mature.occupied().size() - before;
        // SAFETY: its live objects have been copied.
        unsafe { pause.poison(from) };
    }

    fn collect_all(&mut self, pause: &mut Pause) {
        pause.make_full();
        let from = [self.nursery.clear(), self.mature.clear()];
        let flip = Copy::<true> { from, to: &mut self.reserve };
        with_format!(pause.layout, |format| Evacuation::new(format, [flip]).run(pause).for_each(drop));
        std::mem::swap(&mut self.mature, &mut self.reserve);

        let (old_sizes, live) = (self.sizes(), self.mature.occupied().size());
        let heap_for = |half: usize| (2 * half * NURSERY_FRACTION).div_ceil(NURSERY_FRACTION - 1);
        self.sizing.resize(heap_for(live), heap_for(live + pause.wanted));
        // SAFETY: all that lives is in the mature half, within its new size.
        unsafe {
            from.into_iter().for_each(|emptied| pause.poison(emptied));
            for (new, old) in self.sizes().into_iter().zip(old_sizes) {
                release_beyond(new.end, old.end);
            }
        }
    }

    /// How far each space may fill.
    fn sizes(&self) -> [Region; 3] {
        let spaces =
            [(self.nursery, self.nursery_size()), (self.mature, self.half_size()), (self.reserve, self.half_size())];
        spaces.map(|(space, size)| Region::new(space.occupied().start, size))
    }
}

impl Collector for Generational {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        let ([nursery, ..], room) = (self.sizes(), self.room());
        if request.size > nursery.size() / 2 {
            self.mature.allocate(request, self.mature.occupied().end + room)
        } else {
            self.nursery.allocate(request, nursery.end.min(self.nursery.occupied().end + room))
        }
    }

    fn collect(&mut self, pause: &mut Pause) {
        let remembered = self.barrier.set.take();
        if pause.effort == Effort::Young && self.room() > self.nursery_size() {
            self.collect_nursery(pause, &remembered);
        } else {
            self.collect_all(pause);
        }
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        let eden = SpaceUsage::dense("eden", self.nursery.occupied(), self.nursery_size());
        vec![SpaceUsage::dense("mature", self.mature.occupied(), 2 * self.half_size()), eden]
    }

    fn capacity(&self) -> usize {
        self.sizing.capacity()
    }

    fn side_table_bytes(&self) -> usize {
        self.barrier.set.0.lock().len() * size_of::<Region>()
    }

    fn barrier(&self) -> Box<dyn AnyBarrier> {
        Box::new(self.barrier.clone())
    }

    fn remembers(&self, slot: Address, target: ObjectRef) -> bool {
        let Remembering { nursery, set, .. } = &self.barrier;
        nursery.contains(slot)
            || !nursery.contains(target.address())
            || set.0.lock().range(..=slot).rev().any(|(_, &end)| slot < end)
    }
}

struct Copy<'a, const FULL: bool> {
    from: [Region; 2],
    to: &'a mut BumpSpace,
}

impl<const FULL: bool> Itinerary for Copy<'_, FULL> {
    const SCOPE: RootScope = if FULL { RootScope::All } else { RootScope::Young };

    fn condemns(&self, object: ObjectRef) -> bool {
        self.from.iter().any(|space| space.contains(object.address()))
    }

    fn place(&mut self, size: usize, mark: MarkWord) -> (Address, MarkWord) {
        let place = self.to.occupied().end;
        self.to.set_top(place + size);
        (place, mark)
    }

    /// Every survivor is promoted.
    fn young(&self) -> Address {
        Address(usize::MAX)
    }
}
