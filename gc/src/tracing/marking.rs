//! Marking: sets the bit of every word of every live object in a side bitmap.
//!
//! An object is marked when it is scanned, not when it is found, so that every read of the bitmap can be prefetched. In
//! between it passes through a short queue while it is fetched itself (Cher, Hosking and Vijaykumar, 2004). The queue is
//! refilled a batch at a time, in the order in which its objects were found: those tend to lie in that order too.

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use heapsmith_heap_layout::{Address, Layout, ObjectRef};

use super::references::{self, Tracer};
use super::stealing::{Sharer, drain_together};
use super::worklist::Worklist;
use super::{Format, with_format};
use crate::memory::{Bitmap, CACHE_LINE, Region, prefetch, with_bit_instructions};
use crate::{Pause, RootScope};

const BATCH: usize = 128;
/// How many objects ahead of the one in hand are fetched.
const DISTANCE: usize = 32;
/// Threads that mark together note a seam about once in this many bytes.
pub const SEAM_SPACING: usize = 256 << 10;
/// For roots: marking cannot tell which objects are young, so it says that any may be.
pub const ALL_YOUNG: Address = Address(0);

/// How a marking departs from the plain one.
pub trait Style {
    /// Whether other threads mark at the same time.
    const SHARED: bool = false;

    /// Objects that it does not cover count as live, and are not scanned.
    #[inline(always)]
    fn covers(&self, _object: ObjectRef) -> bool {
        true
    }

    /// Where the object has been moved to, if it has.
    #[inline(always)]
    fn moved(&self, _object: ObjectRef) -> Option<ObjectRef> {
        None
    }

    /// May move an object that has just been found, if it is not marked. Having declined once, it must do so again.
    #[inline(always)]
    fn try_to_move(&mut self, _format: impl Format, _live: &Bitmap, _object: ObjectRef) -> Option<ObjectRef> {
        None
    }
}

struct Plain;

impl Style for Plain {}

#[derive(Clone)]
struct Shared;

impl Style for Shared {
    const SHARED: bool = true;
}

/// The mark bitmap, which is clear between collections.
pub struct Marks {
    pub live: Arc<Bitmap>,
    /// Addresses at which a live object ends.
    pub seams: Vec<Address>,
}

impl Marks {
    pub fn covering(heap: Region) -> Marks {
        Marks { live: Arc::new(Bitmap::covering(heap)), seams: Vec::new() }
    }

    /// Marks all that the roots reach, settles references, and clears the weak roots of the dead. Returns the live bytes.
    pub fn mark(&mut self, pause: &mut Pause) -> usize {
        if pause.workers.count() == 1 {
            return self.mark_alone(pause, &mut Plain);
        }
        pause.make_full();
        with_format!(pause.layout, |format| {
            let (mut styles, mut plain) = (vec![Shared; pause.workers.count()], Plain);
            let new = |style| CachePadded::new(Marker::new(format, &self.live, style, Worklist::default()));
            let mut markers = Vec::from_iter(styles.iter_mut().map(new));
            pause.phase("mark", |pause| {
                pause.update_roots(RootScope::All, ALL_YOUNG, |object| markers[0].keep(object));
                drain_together(pause.workers, &mut markers);
            });
            let mut last = Marker::new(format, &self.live, &mut plain, Worklist::default());
            for marker in &mut markers {
                last.worklist.discovered.append(&mut marker.worklist.discovered);
                self.seams.append(&mut marker.seams);
                last.bytes += marker.bytes;
                last.objects += marker.objects;
            }
            pause.work.by_helpers += last.bytes - markers[0].bytes;
            last.conclude(pause)
        })
    }

    /// The same, on this thread alone.
    pub fn mark_alone<S: Style>(&mut self, pause: &mut Pause, style: &mut S) -> usize {
        pause.make_full();
        with_format!(pause.layout, |format| {
            let mut marker = Marker::new(format, &self.live, style, Worklist::default());
            pause.phase("mark", |pause| {
                pause.update_roots(RootScope::All, ALL_YOUNG, |object| marker.keep(object));
                marker.drain_while(|_| true);
            });
            marker.conclude(pause)
        })
    }

    /// Ends a collection. The regions are all those in which objects were.
    pub fn clear(&mut self, regions: &[Region]) {
        regions.iter().for_each(|&region| self.live.clear_blocks(region));
        self.seams.clear();
    }
}

pub struct Marker<'a, F, S> {
    pub format: F,
    live: &'a Bitmap,
    style: &'a mut S,
    pub worklist: Worklist<ObjectRef>,
    seams: Vec<Address>,
    pub bytes: usize,
    objects: usize,
}

impl<'a, F: Format, S: Style> Marker<'a, F, S> {
    pub fn new(format: F, live: &'a Bitmap, style: &'a mut S, worklist: Worklist<ObjectRef>) -> Self {
        Marker { format, live, style, worklist, seams: Vec::new(), bytes: 0, objects: 0 }
    }

    /// Marks until the list is empty, or `go_on`, which is asked after each batch, says no.
    pub fn drain_while(&mut self, mut go_on: impl FnMut(&mut Self) -> bool) {
        with_bit_instructions(
            #[inline(always)]
            || self.drain(&mut go_on),
        );
    }

    fn conclude(&mut self, pause: &mut Pause) -> usize {
        pause.phase("references", |pause| {
            references::process(self, pause);
            pause.update_weak_roots(RootScope::All, ALL_YOUNG, |object| self.survivor(object));
        });
        pause.work.marked += self.bytes;
        pause.marked_objects += self.objects;
        self.bytes
    }

    #[inline(always)]
    fn drain(&mut self, go_on: &mut impl FnMut(&mut Self) -> bool) {
        let mut queue = [Address(0); 2 * BATCH];
        let (mut head, mut tail) = (0, 0);
        loop {
            let goes_on = go_on(self);
            if goes_on && head == tail {
                self.follow_chain();
            }
            let stack = &self.worklist.stack;
            let left = if goes_on { stack.len().saturating_sub(BATCH) } else { stack.len() };
            let fetched = tail;
            for object in &stack[left..] {
                queue[tail % queue.len()] = object.address();
                tail += usize::from(!self.live.is_set(object.address()));
            }
            self.worklist.stack.truncate(left);
            (fetched..tail.min(head + DISTANCE)).for_each(|index| self.fetch(queue[index % queue.len()]));
            if head == tail && (left == 0 || !goes_on) {
                let Some(slots) = goes_on.then(|| self.worklist.next_slice()).flatten() else { return };
                self.scan_slots(slots);
            }
            let stop = if tail - head > DISTANCE { tail - DISTANCE } else { tail };
            while head < stop {
                if head + DISTANCE < tail {
                    self.fetch(queue[(head + DISTANCE) % queue.len()]);
                }
                // SAFETY: only objects are queued.
                self.scan(unsafe { ObjectRef::at(queue[head % queue.len()]).unwrap_unchecked() });
                head += 1;
            }
        }
    }

    /// While each object leads only to the next, and perhaps back, the queue has no misses to overlap, and would only delay it.
    #[inline(always)]
    fn follow_chain(&mut self) {
        for _ in 0..BATCH {
            let (&[object] | &[_, object]) = self.worklist.stack.as_slice() else { return };
            self.worklist.stack.pop();
            self.scan(object);
        }
    }

    /// Fetches the cache line of an object's class pointer, and the next, since references are a class's last fields.
    #[inline(always)]
    fn fetch(&self, object: Address) {
        prefetch(object + Layout::CLASS_POINTER_OFFSET);
        prefetch(object + Layout::CLASS_POINTER_OFFSET + CACHE_LINE);
        self.live.prefetch_to_write(object);
    }

    #[inline(always)]
    fn scan(&mut self, object: ObjectRef) {
        // SAFETY: whatever a root or a live object refers to is an object.
        unsafe {
            let (shape, region) = self.format.inspect(object);
            if !S::SHARED {
                if self.live.is_set(region.start) {
                    return;
                }
                self.live.set_all(region);
            } else if !self.live.claim(region) {
                return;
            } else if region.start.0 / SEAM_SPACING != region.end.0 / SEAM_SPACING {
                self.seams.push(region.end);
            }
            self.bytes += region.size();
            self.objects += 1;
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

    /// The region is a run of slots of a live object.
    #[inline(always)]
    pub fn scan_slots(&mut self, slots: Region) {
        // SAFETY: slots of a live object.
        unsafe {
            self.format.each_target(
                slots,
                #[inline(always)]
                |slot, target| {
                    let kept = self.keep(target);
                    if kept != target {
                        self.format.layout().store_reference(slot, Some(kept));
                    }
                },
            );
        }
    }
}

impl<F: Format, S: Style> Tracer for Marker<'_, F, S> {
    fn survivor(&self, object: ObjectRef) -> Option<ObjectRef> {
        let stays = !self.style.covers(object) || self.live.is_set(object.address());
        if stays { Some(object) } else { self.style.moved(object) }
    }

    #[inline(always)]
    fn keep(&mut self, object: ObjectRef) -> ObjectRef {
        if !self.style.covers(object) {
            return object;
        }
        let moved = self.style.moved(object).or_else(|| self.style.try_to_move(self.format, self.live, object));
        let object = moved.unwrap_or(object);
        self.live.prefetch(object.address());
        self.worklist.stack.push(object);
        object
    }

    fn finish(&mut self) -> Vec<ObjectRef> {
        self.drain_while(|_| true);
        std::mem::take(&mut self.worklist.discovered)
    }
}

impl<F: Format> Sharer for CachePadded<Marker<'_, F, Shared>> {
    type Entry = ObjectRef;

    fn worklist(&mut self) -> &mut Worklist<ObjectRef> {
        &mut self.worklist
    }

    fn drain_and_offer(&mut self, mut offer: impl FnMut(&mut Worklist<ObjectRef>)) {
        self.drain_while(|marker| {
            offer(&mut marker.worklist);
            true
        });
    }
}
