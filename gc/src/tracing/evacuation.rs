//! Evacuation: copies the live objects out of condemned spaces, and leaves each one's new address in its mark word.
//!
//! The work list is a stack of slots, so copies are laid out depth first, near the objects that refer to them. When
//! threads evacuate together, one claims an object by forwarding it to null, and the others wait for its address.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use crossbeam_utils::{Backoff, CachePadded};
use heapsmith_heap_layout::{Address, LockState, MarkWord, ObjectRef, ShapeKind};

use super::Format;
use super::references::{self, Tracer};
use super::stealing::{Sharer, drain_together};
use super::worklist::Worklist;
use crate::memory::{Region, prefetch};
use crate::{Pause, RootScope};

/// Enough slots for their targets' cache misses to overlap, and few enough to stay in the cache themselves.
const BACKLOG: usize = 64;
/// From this size, an array of primitives waits for so many others before its elements are copied.
const LONG_ARRAY: usize = 256;
const DELAY: usize = 4;
const LONGEST_HEADER: usize = 24;

/// What a copying collector decides: which objects move, and where to. Each thread has one.
pub trait Itinerary: Send {
    /// `Young` if the objects that are not condemned count as live without being traced.
    const SCOPE: RootScope;
    /// Whether other threads evacuate at the same time.
    const SHARED: bool = false;

    fn condemns(&self, object: ObjectRef) -> bool;

    /// Room for a copy, and the mark word that the copy gets. This cannot fail.
    fn place(&mut self, size: usize, mark: MarkWord) -> (Address, MarkWord);

    /// Told of each slot in the heap that has been brought up to date.
    fn updated(&mut self, _slot: Address, _target: ObjectRef) {}

    /// Told of each slot in the heap that is found to be a root.
    fn found_root(&mut self) {}

    /// The address from which objects are young.
    fn young(&self) -> Address {
        Address(0)
    }
}

/// The threads of one evacuation.
pub struct Evacuation<F, I>(Vec<CachePadded<Evacuator<F, I>>>);

impl<F: Format, I: Itinerary> Evacuation<F, I> {
    pub fn new(format: F, itineraries: impl IntoIterator<Item = I>) -> Self {
        let new = |itinerary| Evacuator {
            format,
            itinerary,
            worklist: Worklist::default(),
            held: Vec::new(),
            delayed: VecDeque::new(),
            bytes: 0,
        };
        Evacuation(itineraries.into_iter().map(new).map(CachePadded::new).collect())
    }

    /// Lets every thread find roots that the host does not know of.
    pub fn find_roots(&mut self, pause: &Pause, find: impl Fn(&mut Evacuator<F, I>) + Sync) {
        pause.workers.each(&mut self.0, |evacuator| find(evacuator));
    }

    /// Evacuates all that the roots reach, and settles references and weak roots.
    pub fn run(mut self, pause: &mut Pause) -> impl Iterator<Item = I> + use<F, I> {
        let young = self.0[0].itinerary.young();
        pause.phase("evacuate", |pause| {
            pause.update_roots(I::SCOPE, young, |object| self.0[0].keep(object));
            if I::SHARED { drain_together(pause.workers, &mut self.0) } else { self.0[0].drain_alone() }
        });
        let (first, helpers) = self.0.split_first_mut().expect("there is an itinerary");
        for helper in helpers {
            first.worklist.discovered.append(&mut helper.worklist.discovered);
            first.held.append(&mut helper.held);
            first.bytes += helper.bytes;
            pause.work.by_helpers += helper.bytes;
        }
        pause.phase("references", |pause| {
            references::process(&mut **first, pause);
            pause.update_weak_roots(I::SCOPE, young, |object| first.survivor(object));
        });
        pause.work.copied += first.bytes;
        // SAFETY: the condemned spaces are still there.
        self.0.iter_mut().for_each(|evacuator| unsafe { evacuator.copy_delayed(0) });
        self.0.into_iter().map(|evacuator| evacuator.into_inner().itinerary)
    }
}

pub struct Evacuator<F, I> {
    format: F,
    itinerary: I,
    worklist: Worklist<Address>,
    /// What the shapes of copied objects hold.
    held: Vec<ObjectRef>,
    /// Elements that have yet to be copied, and where to.
    delayed: VecDeque<(Region, Address)>,
    bytes: usize,
}

impl<F: Format, I: Itinerary> Evacuator<F, I> {
    /// Treats as roots the slots of `object` that lie in `window`. A slot may be presented more than once.
    /// Threads that work together copy nothing yet, so none of them can meet half an object.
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
                |slots| self.scan_roots(slots.overlap(window)),
            );
        }
        if !I::SHARED && self.worklist.stack.len() >= BACKLOG {
            self.drain_alone();
        }
    }

    /// Treats as roots the slots that start in the region, which starts with one.
    ///
    /// # Safety
    /// They are reference slots of an object that is not condemned.
    #[inline(always)]
    pub unsafe fn scan_roots(&mut self, slots: Region) {
        let slots = Region::new(slots.start, slots.size().next_multiple_of(self.format.layout().reference_size()));
        // SAFETY: the caller's promise.
        unsafe {
            self.format.each_target(slots, |slot, target| {
                if self.itinerary.condemns(target) {
                    self.itinerary.found_root();
                    self.enqueue(slot, target);
                } else {
                    self.itinerary.updated(slot, target);
                }
            });
        }
    }

    #[inline(never)]
    fn drain_alone(&mut self) {
        self.drain(|_| ());
    }

    #[inline(always)]
    fn drain(&mut self, mut offer: impl FnMut(&mut Worklist<Address>)) {
        let layout = self.format.layout();
        for step in 0usize.. {
            if step % BACKLOG == 0 {
                offer(&mut self.worklist);
            }
            let Some(slot) = self.worklist.stack.pop() else {
                let Some(slots) = self.worklist.next_slice() else { return };
                self.scan_slots(slots);
                continue;
            };
            // SAFETY: only reference slots are on the stack.
            unsafe {
                if let Some(target) = layout.load_reference(slot) {
                    let target = self.keep(target);
                    layout.store_reference(slot, Some(target));
                    self.itinerary.updated(slot, target);
                }
            }
        }
    }

    /// # Safety
    /// The object is condemned, `mark` is what its mark word was, and no other thread copies it.
    #[inline(always)]
    unsafe fn copy(&mut self, object: ObjectRef, mark: MarkWord) -> ObjectRef {
        // SAFETY: the caller's promise, and the itinerary gives room outside any condemned space.
        unsafe {
            let layout = self.format.layout();
            let shape = layout.shape_given(object, mark);
            let region = Region::new(object.address(), layout.size_given(object, shape));
            let (place, mark) = self.itinerary.place(region.size(), mark);
            if region.size() >= LONG_ARRAY && shape.kind == ShapeKind::PrimitiveArray {
                self.copy_later(region, place);
            } else {
                region.copy_to(place);
            }
            place.write(mark);
            object.mark_word().store(MarkWord::forwarding_to(place).0, Ordering::Release);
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

    /// Copies the header now, and the elements once they have had time to reach the cache. The trace never reads them.
    ///
    /// # Safety
    /// As for [`Region::copy_to`], until the evacuation ends.
    #[inline(never)]
    unsafe fn copy_later(&mut self, mut array: Region, place: Address) {
        // SAFETY: the caller's promise.
        unsafe {
            array.take(LONGEST_HEADER).copy_to(place);
            array.prefetch();
            self.delayed.push_back((array, place + LONGEST_HEADER));
            self.copy_delayed(DELAY);
        }
    }

    /// # Safety
    /// The evacuation has not ended.
    unsafe fn copy_delayed(&mut self, leave: usize) {
        for (elements, place) in self.delayed.drain(..self.delayed.len().saturating_sub(leave)) {
            // SAFETY: the promise made to `copy_later`.
            unsafe { elements.copy_to(place) };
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

/// # Safety
/// The object is in a condemned space.
#[inline(always)]
unsafe fn mark_of(object: ObjectRef) -> MarkWord {
    // SAFETY: the space stays until the evacuation ends.
    MarkWord(unsafe { object.mark_word() }.load(Ordering::Acquire))
}

/// # Safety
/// Another thread has claimed the object.
#[cold]
unsafe fn await_copy(object: ObjectRef) -> ObjectRef {
    let backoff = Backoff::new();
    loop {
        // SAFETY: the caller's promise.
        match unsafe { mark_of(object) }.forwardee() {
            Some(copy) => return copy,
            None => backoff.snooze(),
        }
    }
}

impl<F: Format, I: Itinerary> Tracer for Evacuator<F, I> {
    #[inline(always)]
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        // SAFETY: it is condemned.
        if self.itinerary.condemns(object) { unsafe { mark_of(object) }.forwardee() } else { Some(object) }
    }

    #[inline(always)]
    fn keep(&mut self, object: ObjectRef) -> ObjectRef {
        if !self.itinerary.condemns(object) {
            return object;
        }
        // SAFETY: it is condemned, and it is copied only by the thread that claims it.
        unsafe {
            let mark = mark_of(object);
            if let Some(copy) = mark.forwardee() {
                return copy;
            }
            let (word, claimed) = (object.mark_word(), MarkWord::forwarding_to(Address(0)).0);
            let claim = || word.compare_exchange(mark.0, claimed, Ordering::Acquire, Ordering::Relaxed).is_ok();
            if I::SHARED && (mark.lock_state() == LockState::Forwarded || !claim()) {
                return await_copy(object);
            }
            self.copy(object, mark)
        }
    }

    fn finish(&mut self) -> Vec<ObjectRef> {
        self.drain_alone();
        while let Some(held) = self.held.pop() {
            self.keep(held);
            self.drain_alone();
        }
        std::mem::take(&mut self.worklist.discovered)
    }
}

impl<F: Format, I: Itinerary> Sharer for CachePadded<Evacuator<F, I>> {
    type Entry = Address;

    fn worklist(&mut self) -> &mut Worklist<Address> {
        &mut self.worklist
    }

    fn drain_and_offer(&mut self, offer: impl FnMut(&mut Worklist<Address>)) {
        self.drain(offer);
    }
}
