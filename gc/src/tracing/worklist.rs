//! What a trace has still to do.

use heapsmith_heap_layout::{ObjectRef, Shape, ShapeKind};

use crate::memory::Region;

/// The most bytes of slots that are scanned at a time.
const SLICE: usize = 1024;
const SMALLEST_PACKET: usize = 3;

pub struct Worklist<T> {
    pub stack: Vec<T>,
    /// The unscanned ends of long arrays.
    slices: Vec<Region>,
    /// Objects of a weak shape whose referents have not been looked at.
    pub discovered: Vec<ObjectRef>,
}

impl<T> Default for Worklist<T> {
    fn default() -> Worklist<T> {
        Worklist { stack: Vec::with_capacity(256), slices: Vec::new(), discovered: Vec::new() }
    }
}

/// Work that one thread gives up for another.
pub enum Packet<T> {
    Entries(Vec<T>),
    Slots(Region),
}

impl<T> Worklist<T> {
    pub fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.slices.is_empty()
    }

    /// About half of the work, if there is enough to be worth handing over.
    pub fn split_off(&mut self) -> Option<Packet<T>> {
        if let Some(slots) = self.slices.first_mut().filter(|slots| slots.size() >= 2 * SLICE) {
            let kept = slots.take(slots.size() / (2 * SLICE) * SLICE);
            return Some(Packet::Slots(std::mem::replace(slots, kept)));
        }
        let half = self.stack.len() / 2;
        (half >= SMALLEST_PACKET).then(|| Packet::Entries(self.stack.drain(..half).collect()))
    }

    pub fn take_on(&mut self, packet: Packet<T>) {
        match packet {
            Packet::Entries(mut entries) => self.stack.append(&mut entries),
            Packet::Slots(slots) => self.slices.push(slots),
        }
    }

    /// The slots to scan now. The rest wait for [`Worklist::next_slice`].
    #[inline(always)]
    pub fn first_slice(&mut self, mut slots: Region) -> Region {
        if slots.size() <= SLICE {
            return slots;
        }
        let first = slots.take(SLICE);
        self.slices.push(slots);
        first
    }

    #[inline(always)]
    pub fn next_slice(&mut self) -> Option<Region> {
        self.slices.pop().map(|slots| self.first_slice(slots))
    }

    #[inline(always)]
    pub fn discover_if_weak(&mut self, object: ObjectRef, shape: &Shape) {
        if let ShapeKind::Weak(_) = shape.kind {
            self.discovered.push(object);
        }
    }
}
