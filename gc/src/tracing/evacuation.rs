//! Evacuation: copies the live objects out of condemned spaces, and leaves each one's new address in its mark word.
//!
//! The work list is a stack of slots, so copies are laid out depth first, near the objects that refer to them.

use heapsmith_heap_layout::{Address, LockState, MarkWord, ObjectRef};

use super::Format;
use super::references::{self, Tracer};
use super::worklist::Worklist;
use crate::memory::{Region, prefetch};
use crate::{Pause, RootScope};

/// What a copying collector decides: which objects move, and where to.
pub trait Itinerary {
    /// `Young` if the objects that are not condemned count as live without being traced.
    const SCOPE: RootScope;

    fn condemns(&self, object: ObjectRef) -> bool;

    /// Room for a copy, and the mark word that the copy gets. This cannot fail.
    fn place(&mut self, size: usize, mark: MarkWord) -> (Address, MarkWord);

    /// Told of each slot in the heap that has been brought up to date.
    fn updated(&mut self, _slot: Address, _target: ObjectRef) {}

    /// The address from which objects are young.
    fn young(&self) -> Address {
        Address(0)
    }
}

pub struct Evacuator<F, I> {
    pub format: F,
    pub itinerary: I,
    worklist: Worklist<Address>,
    /// What the shapes of copied objects hold.
    held: Vec<ObjectRef>,
    bytes: usize,
}

/// Evacuates all that the roots reach, and all that `more_roots` presents. Then settles references and weak roots.
pub fn evacuate<F: Format, I: Itinerary>(
    pause: &mut Pause,
    format: F,
    itinerary: I,
    more_roots: impl FnOnce(&mut Evacuator<F, I>, &mut Pause),
) -> I {
    let young = itinerary.young();
    let mut evacuator = Evacuator { format, itinerary, worklist: Worklist::default(), held: Vec::new(), bytes: 0 };
    more_roots(&mut evacuator, pause);
    let discovered = pause.phase("evacuate", |pause| {
        pause.update_roots(I::SCOPE, young, |object| evacuator.keep(object));
        evacuator.finish()
    });
    pause.phase("references", |pause| {
        references::process(&mut evacuator, pause, discovered);
        pause.update_weak_roots(I::SCOPE, young, |object| evacuator.survivor(object));
    });
    pause.work.copied += evacuator.bytes;
    evacuator.itinerary
}

impl<F: Format, I: Itinerary> Evacuator<F, I> {
    /// Enough slots for their targets' cache misses to overlap, and few enough to stay in the cache themselves.
    const BACKLOG: usize = 64;

    /// Treats as roots the slots of `object` that lie in `window`. A slot may be presented more than once.
    ///
    /// # Safety
    /// The object is not condemned.
    #[inline(always)]
    pub unsafe fn scan_part(&mut self, object: ObjectRef, window: Region) {
        // SAFETY: the caller's promise.
        unsafe {
            let shape = self.format.layout().shape_of(object);
            self.worklist.discover_if_weak(object, shape);
            self.format.scan(
                object,
                shape,
                #[inline(always)]
                |slots| {
                    self.format.each_target(slots.overlap(window), |slot, target| {
                        if self.itinerary.condemns(target) {
                            self.enqueue(slot, target);
                        } else {
                            self.itinerary.updated(slot, target);
                        }
                    });
                },
            );
        }
        if self.worklist.stack.len() >= Self::BACKLOG {
            self.drain();
        }
    }

    #[inline(never)]
    fn drain(&mut self) {
        let layout = self.format.layout();
        loop {
            while let Some(slot) = self.worklist.stack.pop() {
                // SAFETY: only reference slots are on the stack.
                unsafe {
                    if let Some(target) = layout.load_reference(slot) {
                        let target = self.keep(target);
                        layout.store_reference(slot, Some(target));
                        self.itinerary.updated(slot, target);
                    }
                }
            }
            let Some(slots) = self.worklist.next_slice() else { return };
            self.scan_slots(slots);
        }
    }

    #[inline(always)]
    fn copy(&mut self, object: ObjectRef) -> ObjectRef {
        // SAFETY: the object is condemned and not forwarded, and the itinerary gives room outside any condemned space.
        unsafe {
            let (shape, region) = self.format.inspect(object);
            let (place, mark) = self.itinerary.place(region.size(), region.start.read());
            region.copy_to(place);
            place.write(mark);
            region.start.write(MarkWord(place.0 as u64).with_lock_state(LockState::Forwarded));
            self.bytes += region.size();

            let copy = ObjectRef::at(place).unwrap_unchecked();
            self.worklist.discover_if_weak(copy, shape);
            if I::SCOPE == RootScope::All {
                self.held.extend(shape.held().filter(|&held| self.held.last() != Some(&held)));
            }
            self.format.scan(
                copy,
                shape,
                #[inline(always)]
                |slots| {
                    let slots = self.worklist.first_slice(slots);
                    self.scan_slots(slots);
                },
            );
            copy
        }
    }

    #[inline(always)]
    fn scan_slots(&mut self, slots: Region) {
        // SAFETY: slots of a copy.
        unsafe {
            self.format.each_target(slots, |slot, target| {
                if self.itinerary.condemns(target) {
                    self.enqueue(slot, target);
                }
            });
        }
    }

    #[inline(always)]
    fn enqueue(&mut self, slot: Address, target: ObjectRef) {
        prefetch(target.address());
        self.worklist.stack.push(slot);
    }
}

impl<F: Format, I: Itinerary> Tracer for Evacuator<F, I> {
    #[inline(always)]
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        if !self.itinerary.condemns(object) {
            return Some(object);
        }
        // SAFETY: every object starts with a mark word.
        let mark = unsafe { object.address().read::<MarkWord>() };
        let forwarded = mark.lock_state() == LockState::Forwarded;
        ObjectRef::at(Address((mark.0 & !MarkWord::LOCK_MASK) as usize)).filter(|_| forwarded)
    }

    #[inline(always)]
    fn keep(&mut self, object: ObjectRef) -> ObjectRef {
        match self.survivor(object) {
            Some(survivor) => survivor,
            None => self.copy(object),
        }
    }

    fn finish(&mut self) -> Vec<ObjectRef> {
        self.drain();
        while let Some(held) = self.held.pop() {
            self.keep(held);
            self.drain();
        }
        std::mem::take(&mut self.worklist.discovered)
    }
}
