//! Making real the objects and the locks that compiled code did without.

use heapsmith_gc::OutOfMemory;
use heapsmith_jit::ir::{Counter, FieldSlot};

use super::capture::{Captured, Slot};
use crate::state::census::Counters;
use crate::state::{Local, Result, Thread};

/// The virtual objects that the frames can reach, by index.
pub struct Objects(Vec<Option<Local>>);

impl Objects {
    /// Allocates them all before it fills any, since they may refer to each other in a cycle. A full heap gives them
    /// from its reserve, since the program has no allocation here that could fail.
    pub fn rebuild(thread: &mut Thread, state: &Captured) -> Result<Objects> {
        let mut objects = Objects(vec![None; state.objects.len()]);
        let slots = state.frames.iter().flat_map(|frame| frame.locals.iter().chain(&frame.stack).chain([&frame.lock]));
        let mut reached: Vec<Slot> = slots.copied().collect();
        let mut is_full = false;
        while let Some(slot) = reached.pop() {
            if let Slot::Virtual(index) = slot
                && objects.0[index].is_none()
            {
                let object = &state.objects[index];
                let usual = (!is_full).then(|| thread.allocate(object.shape, object.length as i32).ok()).flatten();
                is_full = usual.is_none();
                let heap = &thread.vm.heap;
                let spare = || heap.allocate_from_reserve(&thread.state.mutator, object.shape, object.length as usize);
                objects.0[index] = Some(thread.keep(usual.or_else(spare).ok_or(OutOfMemory)?));
                reached.extend(object.fields.iter().map(|&(_, _, value)| value));
            }
        }
        for (object, real) in state.objects.iter().zip(&objects.0).filter_map(|(object, real)| Some((object, (*real)?)))
        {
            for &(offset, size, value) in &object.fields {
                // SAFETY: the compiler names fields and elements of the object's shape.
                let place = unsafe { real.get(thread).offset(offset as usize) };
                match (value, size) {
                    // SAFETY: that is what the compiler keeps in place of the header.
                    (Slot::Bits(counters), _) if offset == FieldSlot::CENSUS.offset => unsafe {
                        Counters::at(counters as usize)
                            .into_iter()
                            .for_each(|counters| counters.add(Counter::Rebuilt, 1));
                    },
                    (Slot::Bits(bits), 1) => place.set(bits as u8),
                    (Slot::Bits(bits), 2) => place.set(bits as u16),
                    (Slot::Bits(bits), 4) => place.set(bits as i32),
                    (Slot::Bits(bits), _) => place.set(bits as i64),
                    _ => place.set_local(objects.object(value)),
                }
            }
        }
        Ok(objects)
    }

    fn object(&self, slot: Slot) -> Option<Local> {
        match slot {
            Slot::Bits(_) => None,
            Slot::Object(object) => Some(object),
            Slot::Virtual(index) => self.0[index],
        }
    }

    /// What an interpreter's slot holds, until the next safepoint.
    pub fn bits(&self, thread: &Thread, slot: Slot) -> u64 {
        match slot {
            Slot::Bits(bits) => bits,
            _ => self.object(slot).map_or(0, |object| object.get(thread).to_slot()),
        }
    }

    /// Never waits: a lock is elided only if no other thread can hold it.
    pub fn restore_locks(&self, thread: &mut Thread, state: &Captured) {
        state.elided_locks.iter().filter_map(|&slot| self.object(slot)).for_each(|object| thread.lock(object));
        for object in state.abandoned_locks.iter().filter_map(|&slot| self.object(slot)) {
            // A handler that seems to release a lock which is not held has nothing to release.
            drop(thread.unlock(object.get(thread)));
        }
    }
}
