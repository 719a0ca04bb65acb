//! Marking: sets the bit of every word of every live object in a side bitmap, and writes to no object.
//!
//! The first bit is set when an object is found, and the others when it is scanned. In between it passes through a
//! short queue while its header is fetched (Cher, Hosking and Vijaykumar, 2004), so that cache misses overlap. The queue
//! is refilled a batch at a time: objects that were found together tend to lie together, and so stay in order.

use heapsmith_heap_layout::{Address, ObjectRef};

use super::references::{self, Tracer};
use super::worklist::Worklist;
use super::{Format, with_format};
use crate::memory::{Bitmap, Region, prefetch, with_bit_instructions};
use crate::{Pause, RootScope};

const BATCH: usize = 64;
/// How many objects ahead of the one in hand are fetched.
const DISTANCE: usize = 32;
/// For roots: marking cannot tell which objects are young, so it says that any may be.
const ALL_YOUNG: Address = Address(0);

/// The mark bitmap, which is clear between collections.
pub struct Marks(Bitmap);

impl Marks {
    pub fn covering(heap: Region) -> Marks {
        Marks(Bitmap::covering(heap))
    }

    pub fn live(&self) -> &Bitmap {
        &self.0
    }

    /// Marks all that the roots reach, settles references, and clears the weak roots of the dead.
    pub fn mark(&mut self, pause: &mut Pause) {
        pause.make_full();
        with_format!(pause.layout, |format| {
            let mut marker = Marker { format, live: &mut self.0, worklist: Worklist::default(), bytes: 0 };
            let discovered = pause.phase("mark", |pause| {
                pause.update_roots(RootScope::All, ALL_YOUNG, |object| marker.keep(object));
                marker.finish()
            });
            pause.phase("references", |pause| {
                references::process(&mut marker, pause, discovered);
                pause.update_weak_roots(RootScope::All, ALL_YOUNG, |object| marker.survivor(object));
            });
            pause.work.marked += marker.bytes;
        });
    }

    /// Ends a collection. The regions are all those in which objects were.
    pub fn clear(&mut self, regions: &[Region]) {
        regions.iter().for_each(|&region| self.0.clear_blocks(region));
    }
}

/// Fetches an object's class pointer and first fields, which may be in two cache lines.
#[inline(always)]
fn fetch(object: Address) {
    prefetch(object + 8);
    prefetch(object + 32);
}

struct Marker<'a, F> {
    format: F,
    live: &'a mut Bitmap,
    worklist: Worklist<ObjectRef>,
    bytes: usize,
}

impl<F: Format> Marker<'_, F> {
    #[inline(always)]
    fn drain(&mut self) {
        let mut queue = [Address(0); 2 * BATCH];
        let (mut head, mut tail) = (0, 0);
        loop {
            if tail - head <= BATCH {
                let end = tail + BATCH;
                while tail < end
                    && let Some(object) = self.worklist.stack.pop()
                {
                    if tail - head < DISTANCE {
                        fetch(object.address());
                    }
                    queue[tail % queue.len()] = object.address();
                    tail += 1;
                }
            }
            if head == tail {
                let Some(slots) = self.worklist.next_slice() else { return };
                self.scan_slots(slots);
            }
            let stop = if tail - head > BATCH { tail - BATCH } else { tail };
            while head < stop {
                if head + DISTANCE < tail {
                    fetch(queue[(head + DISTANCE) % queue.len()]);
                }
                // SAFETY: only objects are queued.
                self.scan(unsafe { ObjectRef::at(queue[head % queue.len()]).unwrap_unchecked() });
                head += 1;
            }
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: ObjectRef) {
        // SAFETY: whatever a root or a live object refers to is an object.
        unsafe {
            let (shape, region) = self.format.inspect(object);
            self.live.set_all(region);
            self.bytes += region.size();
            self.worklist.discover_if_weak(object, shape);
            if let Some(held) = shape.held() {
                self.keep(held);
            }
            self.format.scan(
                object,
                shape,
                #[inline(always)]
                |slots| {
                    let slots = self.worklist.first_slice(slots);
                    self.scan_slots(slots);
                },
            );
        }
    }

    #[inline(always)]
    fn scan_slots(&mut self, slots: Region) {
        // SAFETY: slots of a live object.
        unsafe { self.format.each_target(slots, |_, target| _ = self.keep(target)) }
    }
}

impl<F: Format> Tracer for Marker<'_, F> {
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        self.live.is_set(object.address()).then_some(object)
    }

    #[inline(always)]
    fn keep(&mut self, object: ObjectRef) -> ObjectRef {
        // No branch waits for the bitmap, which is often not in the cache either.
        let length = self.worklist.stack.len() + usize::from(self.live.set(object.address()));
        self.worklist.stack.push(object);
        // SAFETY: the length is that before the push, or after it.
        unsafe { self.worklist.stack.set_len(length) };
        object
    }

    fn finish(&mut self) -> Vec<ObjectRef> {
        with_bit_instructions(
            #[inline(always)]
            || self.drain(),
        );
        std::mem::take(&mut self.worklist.discovered)
    }
}
