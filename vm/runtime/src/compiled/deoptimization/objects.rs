//! Making real the objects and the locks that compiled code did without.

use heapsmith_gc::OutOfMemory;
use heapsmith_jit::Counting;
use heapsmith_jit::ir::{Counter, FieldSlot};

use super::capture::{Captured, Ending, Slot};
use crate::state::census::{Counters, Maker};
use crate::state::{Local, Result, Thread};

/// The virtual objects that the frames can reach, by index.
pub struct Objects(Vec<Option<Local>>);

impl Objects {
    /// Allocates them all before it fills any, since they may refer to each other in a cycle. A full heap gives them
    /// from its reserve, since the program has no allocation here that could fail. So that a program which keeps
    /// them does not use that up, the thread then interprets until the heap has room again.
    pub fn rebuild(thread: &mut Thread, state: &Captured) -> Result<Objects> {
        let mut objects = Objects(vec![None; state.objects.len()]);
        let slots = state.frames.iter().flat_map(|frame| frame.locals.iter().chain(&frame.stack).chain([&frame.lock]));
        let mut reached: Vec<Slot> = slots.copied().collect();
        let mut is_full = false;
        if let Ending::Returned(result) = state.ending {
            reached.push(result);
        }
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
        if is_full && thread.vm.heap.is_short_of_reserve() {
            thread.set_short_of_heap(true);
        }
        let rebuilt = || state.objects.iter().zip(&objects.0).filter_map(|(object, real)| Some((object, (*real)?)));
        let is_census = |field: &&(u32, u8, Slot)| field.0 == FieldSlot::CENSUS.offset;
        for (object, real) in rebuilt() {
            let counters = match object.fields.iter().find(is_census) {
                // SAFETY: that is what the compiler keeps in place of the header.
                Some(&(_, _, Slot::Bits(address))) => unsafe { Counters::at(address as usize) },
                _ => None,
            };
            let raw = real.get(thread).raw();
            if let Some(counters) = counters {
                counters.add(Counter::Rebuilt, 1);
                counters.add(Counter::HeapBytes, thread.layout.size_for(object.shape, object.length as usize) as u64);
                thread.vm.oracle.iter().for_each(|oracle| oracle.watch(thread, raw, Some(counters)));
            } else if thread.vm.options.counting != Counting::Off {
                // It is the copy of an object in the frame.
                thread.count(raw, Maker::Vm);
            }
        }
        for (object, real) in rebuilt() {
            for &(offset, size, value) in object.fields.iter().filter(|field| !is_census(field)) {
                // SAFETY: the compiler names fields and elements of the object's shape.
                let place = unsafe { real.get(thread).offset(offset as usize) };
                match (value, size) {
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
