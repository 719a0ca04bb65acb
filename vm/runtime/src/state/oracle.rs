//! The oracle of `explain`: which objects really outlive the frame that made them.
//!
//! An object outlives its frame if, when that returns or throws, it can be reached from the result or from an object
//! that is older than the frame, or if another thread has met it. So the end of each frame is a small generational
//! collection that frees nothing: the frame's objects are the young generation, and the slots that were given one of
//! them are the remembered set. The survivors pass to the caller's frame, where they may yet die.
//!
//! A compiled frame counts as one, whatever is inlined into it.

use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, Layout, ObjectRef};
use heapsmith_jit::ir::Counter;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ThreadData;
use super::census::Counters;
use super::stack_objects::reference_slots;

/// An object that has outlived so many frames is no longer followed, and counts as older than all frames.
const MOST_FRAMES: u8 = 32;

/// The address of a thread, and how many frames lie below one of its own.
type FrameId = (usize, usize);
/// An object, and the offset of a reference in it.
type Slot = (ObjectRef, usize);

struct Watched {
    counters: Option<&'static Counters>,
    frame: FrameId,
    frames_outlived: u8,
    /// Whether another thread or the VM may hold it.
    is_held: bool,
}

#[derive(Default)]
struct Scope {
    objects: Vec<ObjectRef>,
    remembered: FxHashSet<Slot>,
}

#[derive(Default)]
struct Books {
    objects: FxHashMap<ObjectRef, Watched>,
    /// By the address of a thread, one for each of its frames.
    scopes: FxHashMap<usize, Vec<Scope>>,
}

/// Only running threads use it, and they reach no safepoint while they do.
#[derive(Default)]
pub struct Oracle(Mutex<Books>);

impl Books {
    /// Remembers the slot for the frame of the object that it holds, unless the holder is as young.
    ///
    /// # Safety
    /// It is a reference slot.
    unsafe fn remember(&mut self, layout: &Layout, slot @ (holder, offset): Slot) -> Option<&mut Watched> {
        // SAFETY: the caller's promise.
        let target = unsafe { layout.load_reference(holder.address() + offset) }?;
        let (thread, depth) = self.objects.get(&target)?.frame;
        if !self.objects.get(&holder).is_some_and(|holder| holder.frame.0 == thread && holder.frame.1 >= depth) {
            self.scopes.get_mut(&thread)?.get_mut(depth)?.remembered.insert(slot);
        }
        self.objects.get_mut(&target)
    }

    /// The objects of the frame that `roots` lead to, by way of no older object.
    ///
    /// # Safety
    /// The roots are objects.
    unsafe fn trace(&self, layout: &Layout, frame: FrameId, mut roots: Vec<ObjectRef>) -> FxHashSet<ObjectRef> {
        let mut reached = FxHashSet::default();
        while let Some(object) = roots.pop() {
            if self.objects.get(&object).is_some_and(|watched| watched.frame == frame) && reached.insert(object) {
                // SAFETY: the caller's promise, and objects refer to objects.
                roots.extend(unsafe { targets(layout, object) });
            }
        }
        reached
    }
}

/// # Safety
/// The object is whole.
unsafe fn targets(layout: &Layout, object: ObjectRef) -> impl Iterator<Item = ObjectRef> {
    // SAFETY: the caller's promise.
    unsafe { reference_slots(layout, object).filter_map(|slot| layout.load_reference(slot)) }
}

impl Oracle {
    pub fn enter(&self, thread: &ThreadData) {
        self.0.lock().scopes.entry(thread.address()).or_default().push(Scope::default());
    }

    /// The thread's newest frame has made the object.
    pub fn watch(&self, thread: &ThreadData, object: ObjectRef, counters: Option<&'static Counters>) {
        let Books { objects, scopes } = &mut *self.0.lock();
        if let Some((newest, older)) = scopes.get_mut(&thread.address()).and_then(|scopes| scopes.split_last_mut()) {
            newest.objects.push(object);
            let frame = (thread.address(), older.len());
            objects.insert(object, Watched { counters, frame, frames_outlived: 0, is_held: false });
        }
    }

    /// The VM keeps a reference to the object outside the heap.
    pub fn hold(&self, object: ObjectRef) {
        self.0.lock().objects.entry(object).and_modify(|watched| watched.is_held = true);
    }

    /// Called before and after the thread writes these slots of `holder`.
    ///
    /// # Safety
    /// They are reference slots.
    pub unsafe fn look_at(&self, thread: &ThreadData, holder: ObjectRef, first: Address, count: usize) {
        let (books, layout) = (&mut *self.0.lock(), &thread.layout);
        for offset in (first - holder.address()..).step_by(layout.reference_size()).take(count) {
            // SAFETY: the caller's promise.
            if let Some(target) = unsafe { books.remember(layout, (holder, offset)) } {
                target.is_held |= target.frame.0 != thread.address();
            }
        }
    }

    /// The thread's newest frame returns or throws `result`.
    ///
    /// # Safety
    /// The result is an object, in the heap or outside it.
    pub unsafe fn leave(&self, thread: &ThreadData, result: Option<ObjectRef>) {
        let (books, layout) = (&mut *self.0.lock(), &thread.layout);
        let scopes = books.scopes.entry(thread.address()).or_default();
        let Some(Scope { objects, mut remembered }) = scopes.pop().filter(|scope| !scope.objects.is_empty()) else {
            return;
        };
        let frame @ (_, depth) = (thread.address(), scopes.len());
        // SAFETY: the caller's promise, and collections keep the books up to date.
        let survivors = unsafe {
            let mut roots = Vec::from_iter(objects.iter().copied().filter(|object| books.objects[object].is_held));
            roots.extend(remembered.iter().filter_map(|slot| layout.load_reference(slot.0.address() + slot.1)));
            match result {
                Some(parcel) if !thread.vm.heap.contains(parcel.address()) => roots.extend(targets(layout, parcel)),
                _ => roots.extend(result),
            }
            books.trace(layout, frame, roots)
        };
        for object in objects {
            let mut watched = books.objects.remove(&object).expect("a frame's objects are watched");
            if !survivors.contains(&object) {
                continue;
            }
            watched.counters.take().inspect(|counters| counters.add(Counter::Outlived, 1));
            watched.frames_outlived += 1;
            if let Some(caller) = depth.checked_sub(1).filter(|_| watched.frames_outlived < MOST_FRAMES) {
                books.scopes.entry(frame.0).or_default()[caller].objects.push(object);
                books.objects.insert(object, Watched { frame: (frame.0, caller), ..watched });
            } else {
                // SAFETY: as above.
                let slots = unsafe { reference_slots(layout, object) };
                remembered.extend(slots.map(|slot| (object, slot - object.address())));
            }
        }
        // SAFETY: as above.
        remembered.into_iter().for_each(|slot| _ = unsafe { books.remember(layout, slot) });
    }

    /// Presents all that the books name as weak roots. An object that dies here has died within its frame.
    ///
    /// # Safety
    /// The world is stopped.
    pub unsafe fn visit(&self, visitor: &mut dyn RootVisitor) {
        let Books { objects, scopes } = &mut *self.0.lock();
        let mut moved = |object: ObjectRef| {
            let mut word = object.address().0;
            // SAFETY: the word holds a reference.
            unsafe { visitor.visit(RootSlot::Wide(Address(&raw mut word as usize))) };
            ObjectRef::at(Address(word))
        };
        let mut before = std::mem::take(objects);
        for scope in scopes.values_mut().flatten() {
            scope.objects.retain_mut(|object| {
                let Some((new, watched)) = moved(*object).zip(before.remove(object)) else { return false };
                *object = new;
                objects.insert(new, watched);
                true
            });
            scope.remembered = scope.remembered.iter().filter_map(|slot| Some((moved(slot.0)?, slot.1))).collect();
        }
    }
}
