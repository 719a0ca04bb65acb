//! The collector of `docs/writing-a-collector.md`: a nursery in front of two semispaces, with a barrier that remembers
//! each mature slot that is given a young value. It uses only what the crate exports.
//!
//! ```text
//! | nursery | mature half | mature half |
//! ```

use std::sync::Arc;

use heapsmith_gc::barriers::{AnyBarrier, Barrier, Write};
use heapsmith_gc::collector::Collector;
use heapsmith_gc::collectors::{Entry, Recipe};
use heapsmith_gc::machine::{Machine, Odds};
use heapsmith_gc::memory::Region;
use heapsmith_gc::sizing::Sizing;
use heapsmith_gc::snippet::{Relation, Test};
use heapsmith_gc::spaces::{BumpSpace, Request};
use heapsmith_gc::tracing::{Evacuation, Itinerary, with_format};
use heapsmith_gc::{Effort, Mutator, Pause, RootScope, SpaceUsage};
use heapsmith_heap_layout::{Address, MarkWord, ObjectRef};
use parking_lot::Mutex;

pub const ENTRY: Entry = Entry::new("remembering", Recipe::Complete(build), &[]);

/// Runs of slots that may hold young objects.
type RememberedSet = Mutex<Vec<Region>>;

#[derive(Clone)]
struct Remembering {
    nursery: Region,
    set: Arc<RememberedSet>,
}

unsafe extern "C" fn remember(_: &Mutator, set: u64, slot: u64) {
    // SAFETY: the barrier passes its own set.
    unsafe { &*(set as *const RememberedSet) }.lock().push(Region::new(Address(slot as usize), 1));
}

impl Barrier for Remembering {
    /// An object that is too large for the nursery is born mature.
    const FRESH_OBJECTS_SKIP: bool = false;

    fn after_write<M: Machine>(&self, machine: &mut M, write: Write<M::Value>) {
        let [null, end, set] =
            [0, self.nursery.end.0, Arc::as_ptr(&self.set) as usize].map(|value| machine.constant(value));
        machine.when(Test(write.slot, Relation::AboveOrEqual, end), Odds::Common, |machine| {
            machine.when(Test(write.value, Relation::Below, end), Odds::Rare, |machine| {
                machine.when(Test(write.value, Relation::NotEqual, null), Odds::Common, |machine| {
                    machine.call(remember, set, write.slot);
                });
            });
        });
    }

    fn write_range(&self, _: &Mutator, slots: Region, write: &mut dyn FnMut()) {
        write();
        if slots.start >= self.nursery.end {
            self.set.lock().push(slots);
        }
    }
}

struct Generational {
    barrier: Remembering,
    nursery: BumpSpace,
    mature: BumpSpace,
    reserve: BumpSpace,
    half: usize,
}

fn build(mut heap: Region, sizing: Sizing) -> Box<dyn Collector> {
    let (nursery, half) = (heap.take(sizing.max() / 8), sizing.max() / 16 * 7);
    let [mature, reserve] = [(); 2].map(|()| BumpSpace::at(heap.take(half).start));
    let barrier = Remembering { nursery, set: Arc::default() };
    Box::new(Generational { barrier, nursery: BumpSpace::at(nursery.start), mature, reserve, half })
}

impl Generational {
    /// All that is allocated must fit in one half, should all of it survive.
    fn room(&self) -> usize {
        self.half - self.mature.occupied().size() - self.nursery.occupied().size()
    }

    fn collect_nursery(&mut self, pause: &mut Pause, remembered: &[Region]) {
        let promotion = Copy::<false> { from: [self.nursery.clear(); 2], to: &mut self.mature };
        with_format!(pause.layout, |format| {
            let mut evacuation = Evacuation::new(format, [promotion]);
            evacuation.find_roots(pause, |evacuator| {
                // SAFETY: the barrier remembers only reference slots of mature objects.
                remembered.iter().for_each(|&slots| unsafe { evacuator.scan_roots(slots) })
            });
            evacuation.run(pause).for_each(drop);
        });
    }

    fn collect_all(&mut self, pause: &mut Pause) {
        pause.make_full();
        let flip = Copy::<true> { from: [self.nursery.clear(), self.mature.clear()], to: &mut self.reserve };
        with_format!(pause.layout, |format| Evacuation::new(format, [flip]).run(pause).for_each(drop));
        std::mem::swap(&mut self.mature, &mut self.reserve);
    }
}

impl Collector for Generational {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        let (nursery, room) = (self.barrier.nursery, self.room());
        if request.size > nursery.size() / 2 {
            self.mature.allocate(request, self.mature.occupied().end + room)
        } else {
            self.nursery.allocate(request, nursery.end.min(self.nursery.occupied().end + room))
        }
    }

    fn collect(&mut self, pause: &mut Pause) {
        let remembered = std::mem::take(&mut *self.barrier.set.lock());
        if pause.effort == Effort::Young && self.room() > self.barrier.nursery.size() {
            self.collect_nursery(pause, &remembered);
        } else {
            self.collect_all(pause);
        }
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        let eden = SpaceUsage::dense("eden", self.nursery.occupied(), self.barrier.nursery.size());
        vec![SpaceUsage::dense("mature", self.mature.occupied(), 2 * self.half), eden]
    }

    fn capacity(&self) -> usize {
        self.barrier.nursery.size() + 2 * self.half
    }

    fn barrier(&self) -> Box<dyn AnyBarrier> {
        Box::new(self.barrier.clone())
    }

    fn remembers(&self, slot: Address, target: ObjectRef) -> bool {
        let Remembering { nursery, set } = &self.barrier;
        nursery.contains(slot)
            || !nursery.contains(target.address())
            || set.lock().iter().any(|slots| slots.contains(slot))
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
}
