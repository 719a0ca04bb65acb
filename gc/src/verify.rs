//! `gc.verify`: checks that every space can be walked, and that all that the roots reach is an object that the barrier
//! has recorded. It shares no state with the collectors, and reports the bad slot with a path to it from a root.

use std::fmt::Write;

use heapsmith_heap_layout::{Address, Layout, ObjectRef, Shape, ShapeKind};

use crate::collector::Collector;
use crate::memory::{Bitmap, Region};
use crate::tracing::Format;
use crate::{RootScope, RootSlot, RootVisitor, World};

const LONGEST_PATH_SHOWN: usize = 12;

/// The world is stopped and its buffers are retired. The error describes the first fault.
pub fn verify(world: &mut dyn World, layout: Layout, heap: Region, collector: &dyn Collector) -> Result<(), String> {
    let (objects, seen) = (Bitmap::covering(heap), Bitmap::covering(heap));
    let mut verifier = Verifier { layout, heap, objects, seen, reached: Vec::new(), roots: Ok(()) };
    collector.spaces().iter().try_for_each(|space| verifier.index(space.name, space.extent))?;
    world.visit_roots(RootScope::All, &mut verifier);
    world.visit_weak_roots(RootScope::All, &mut verifier);
    verifier.roots.clone()?;
    let mut next = 0;
    while next < verifier.reached.len() {
        verifier.scan(next, world, collector).map_err(|fault| fault + &verifier.path_to(next))?;
        next += 1;
    }
    Ok(())
}

struct Verifier {
    layout: Layout,
    heap: Region,
    /// The first word of each object.
    objects: Bitmap,
    seen: Bitmap,
    /// Breadth first, each with the index of the object through which it was found.
    reached: Vec<(ObjectRef, Option<usize>)>,
    roots: Result<(), String>,
}

impl Verifier {
    fn index(&mut self, name: &str, space: Region) -> Result<(), String> {
        let (mut next, mut previous) = (space.start, space.start);
        while let Some(object) = ObjectRef::at(next).filter(|_| next < space.end) {
            // SAFETY: the words are in the heap, and the shape is read only if it is in the table.
            let end = unsafe {
                match Region::gap_at(next) {
                    Some(gap) => Some(gap.end),
                    None if Shape::is_entry(self.layout.shape_address(object)) => {
                        self.objects.set(next);
                        Some(next + self.layout.size_of(object))
                    }
                    None => None,
                }
            };
            let end = end.filter(|&end| next < end && end <= space.end).ok_or_else(|| {
                format!("{name} has no valid header at {:#x}, after the one at {:#x}", next.0, previous.0)
            })?;
            (previous, next) = (next, end);
        }
        Ok(())
    }

    fn reach(&mut self, slot: Address, target: ObjectRef, holder: Option<usize>) -> Result<(), String> {
        let address = target.address();
        if !(self.heap.contains(address) && address.0.is_multiple_of(8) && self.objects.is_set(address)) {
            let kind = if holder.is_some() { "slot" } else { "root" };
            return Err(format!("the {kind} at {:#x} holds {:#x}, which is no object", slot.0, address.0));
        }
        if self.seen.set(address) {
            self.reached.push((target, holder));
        }
        Ok(())
    }

    fn scan(&mut self, index: usize, world: &dyn World, collector: &dyn Collector) -> Result<(), String> {
        let (layout, (object, _)) = (self.layout, self.reached[index]);
        let mut result = Ok(());
        let mut check = |slot: Address, target: ObjectRef| {
            if result.is_ok() {
                result = self.reach(slot, target, Some(index));
            }
            if result.is_ok() && !collector.remembers(slot, target) {
                result =
                    Err(format!("the barrier missed the slot at {:#x}, which holds {:#x}", slot.0, target.address().0));
            }
        };
        // SAFETY: only objects with a valid header are reached.
        unsafe {
            let shape = layout.shape_of(object);
            layout.scan(object, shape, |slots| layout.each_target(slots, &mut check));
            if let ShapeKind::Weak(_) = shape.kind {
                let referent = object.address() + world.reference_fields().referent as usize;
                layout.each_target(Region::new(referent, layout.reference_size()), &mut check);
            }
        }
        result
    }

    fn path_to(&self, index: usize) -> String {
        let mut path = std::iter::successors(Some(index), |&index| self.reached[index].1);
        let mut text = String::new();
        for (step, index) in path.by_ref().take(LONGEST_PATH_SHOWN).enumerate() {
            // SAFETY: as in `scan`.
            let (shape, region) = unsafe { self.layout.inspect(self.reached[index].0) };
            let relation = if step == 0 { "in" } else { "held by" };
            let (kind, size, start, shape) = (shape.kind, region.size(), region.start.0, shape.address().0);
            _ = write!(text, "\n  {relation} {start:#x} ({kind:?} of {size} bytes, shape {shape:#x})");
        }
        match path.count() {
            0 => text + "\n  held by a root",
            more => text + &format!("\n  held through {more} more objects by a root"),
        }
    }
}

impl RootVisitor for Verifier {
    unsafe fn visit(&mut self, slot: RootSlot) {
        let (RootSlot::Wide(address) | RootSlot::Narrow(address)) = slot;
        // SAFETY: the caller's promise.
        if let (Ok(()), Some(target)) = (&self.roots, unsafe { slot.load(&self.layout) }) {
            self.roots = self.reach(address, target, None);
        }
    }

    fn is_young(&self, _: ObjectRef) -> bool {
        true
    }
}
