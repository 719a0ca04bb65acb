//! What the heap asks of a collector. Every call is made under the heap's lock, and only on slow paths.

use std::sync::Arc;

use heapsmith_heap_layout::{Address, ObjectRef};

use crate::barriers::{AnyBarrier, CardTable, NoBarrier};
use crate::memory::{Bitmap, Region};
use crate::spaces::Request;
use crate::tracing::Young;
use crate::{Pause, Settings, SpaceUsage};

pub trait Collector: Send {
    /// `None` asks for a collection.
    fn allocate(&mut self, request: Request) -> Option<Region>;

    /// Collects with at least `pause.effort`, and leaves room for `pause.wanted` bytes if it can.
    fn collect(&mut self, pause: &mut Pause);

    /// Every space that holds objects.
    fn spaces(&self) -> Vec<SpaceUsage>;

    /// The size to which the heap has grown.
    fn capacity(&self) -> usize;

    /// The memory of the bitmaps, card tables and remembered sets that describe a heap of that size.
    fn side_table_bytes(&self) -> usize {
        0
    }

    /// If not, the world is never stopped for it.
    fn collects(&self) -> bool {
        true
    }

    /// Called when the world has stopped. Until [`Collector::resume`], no thread of the collector's may touch the heap.
    fn stop(&self) {}

    fn resume(&self) {}

    /// Asked once, at the start.
    fn barrier(&self) -> Box<dyn AnyBarrier> {
        Box::new(NoBarrier)
    }

    /// For `gc.verify`: whether the barrier has recorded all it should about `slot`, which holds `target`.
    fn remembers(&self, _slot: Address, _target: ObjectRef) -> bool {
        true
    }
}

/// Makes a mature space that starts where the heap's range of addresses does. The settings are resolved.
pub type BuildMature = fn(&Settings, Region) -> Box<dyn MatureSpace>;

/// A space with its own full collection, which can be the whole heap or stand behind a nursery.
pub trait MatureSpace: Send {
    /// Fails rather than let the space extend beyond `limit`.
    fn allocate(&mut self, request: Request, limit: Address) -> Option<Region>;

    /// Takes back the unused end of an allocated region.
    fn give_back(&mut self, rest: Region);

    /// From its start to the end of its last object.
    fn extent(&self) -> Region;

    /// The bytes of the extent that cannot be allocated.
    fn used(&self) -> usize;

    /// The memory of its tables for a heap of this size.
    fn side_table_bytes(&self, capacity: usize) -> usize;

    /// Traces the whole heap and reclaims this space. It may empty the nursery too, by taking its objects in.
    fn collect(&mut self, pause: &mut Pause, nursery: Option<&mut Young>);

    fn concurrent(&self) -> Option<&dyn Concurrent> {
        None
    }

    /// Whether an object of `size` bytes fits without extending the space.
    fn has_hole(&mut self, size: usize) -> bool {
        self.allocate(Request::exactly(size), self.extent().end).map(|hole| self.give_back(hole)).is_some()
    }

    /// How far the space has to extend to take an object of `size` bytes, and some more like it.
    fn extent_needed(&mut self, size: usize) -> usize {
        self.extent().size() + if size == 0 || self.has_hole(size) { 0 } else { size + self.used() / 2 }
    }
}

/// A mature space that is collected while the program runs, between the nursery's pauses.
pub trait Concurrent {
    /// A barrier that does what `cards` does, and more.
    fn barrier(&self, cards: Arc<CardTable>) -> Box<dyn AnyBarrier>;

    /// Its turn in a nursery pause. `room` is the size that the space can reach as the heap is now.
    /// Returns whether the space has just learnt how much of it is live.
    fn after_scavenge(&self, pause: &mut Pause, survivors: Survivors, room: usize) -> bool;

    /// Told of what the nursery hands out, so that work can keep pace with it.
    fn note_allocation(&self, bytes: usize);

    /// As [`Collector::stop`].
    fn stop(&self);

    /// Objects from `boundary` upwards are young until the next pause.
    fn resume(&self, boundary: Address);
}

/// The nursery when eden is empty.
pub struct Survivors<'a> {
    pub region: Region,
    /// As in [`Young`]. It changes only in pauses.
    pub starts: &'a Arc<Bitmap>,
}
