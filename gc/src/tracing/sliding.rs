//! Sliding compaction in one pass over the heap (Kermany and Petrank, "The Compressor", 2006).
//!
//! No header is needed to find where an object is going, so each object has its slots updated and is moved in the same visit.
//!
//! Several threads take stretches of the heap in ascending order. A stretch waits only for those that still lie where
//! its objects are going.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam_utils::Backoff;
use heapsmith_heap_layout::{Address, ObjectRef, ShapeKind};

use super::forwarding::{Delayed, Forwarding};
use super::marking::SEAM_SPACING;
use super::{Format, Marks, Young, with_format};
use crate::memory::{Bitmap, BitmapWriter, CACHE_LINE, Mapping, Region, prefetch_to_write, with_bit_instructions};
use crate::{Pause, RootScope};

/// Neighbouring objects are moved together, up to this many bytes, while they are still in the cache.
const BATCH: usize = Delayed::MOST_BYTES;
/// From this size, the tables outgrow the cache.
const LARGE_HEAP: usize = 512 << 20;
const PREFETCH_DISTANCE: usize = 4 << 10;
/// Up to this size, two prefetches for each object reach every cache line.
const SMALL_OBJECT: usize = 128;
/// For roots: no object is young after a compaction.
const NONE_YOUNG: Address = Address(usize::MAX);

pub struct Slider {
    heap: Region,
    /// For a [`Forwarding`].
    destinations: Mapping,
}

impl Slider {
    /// The memory that the table for so many bytes of heap takes.
    pub fn size_for(heap: usize) -> usize {
        Forwarding::table_size(heap)
    }

    pub fn covering(heap: Region) -> Slider {
        Slider { heap, destinations: Mapping::anywhere(Self::size_for(heap.size())) }
    }

    /// Packs the live objects of the mature space and the nursery from the start of `mature`, and returns where they
    /// end. Clears the marks.
    ///
    /// # Safety
    /// Those spaces hold every object, and `marks` is their finished marking.
    pub unsafe fn compact(
        &mut self,
        pause: &mut Pause,
        marks: &mut Marks,
        mature: Region,
        nursery: Option<&mut Young>,
    ) -> Address {
        let mut regions = vec![mature];
        let starts = nursery.map(|young| {
            regions.append(&mut young.regions);
            young.starts.clear_blocks(mature);
            young.starts
        });
        let forwarding = Forwarding::new(&marks.live, self.destinations.region().start, self.heap, mature);
        let is_large = regions.iter().map(|region| region.size()).sum::<usize>() >= LARGE_HEAP;
        let end = pause.phase("plan", |pause| {
            let end = with_bit_instructions(
                #[inline(always)]
                || forwarding.plan(&regions),
            );
            pause.update_roots(RootScope::All, NONE_YOUNG, |object| forwarding.of(object));
            pause.update_weak_roots(RootScope::All, NONE_YOUNG, |object| Some(forwarding.of(object)));
            end
        });
        pause.phase("compact", |pause| {
            let (layout, threads) = (pause.layout, pause.workers.count());
            let referent = pause.reference_fields.map_or(0, |fields| fields.referent as usize);
            let schedule =
                Schedule::new(if threads == 1 { regions.clone() } else { divide(&regions, marks) }, forwarding);
            pause.workers.each(&mut vec![(); threads], |()| {
                schedule.take_turns(end, |source, target| {
                    // SAFETY: the caller's promise, and the schedule has seen to it that the target is vacant.
                    with_format!(layout, |format| unsafe {
                        let slide = if is_large { slide_quickly::<_, true> } else { slide_quickly::<_, false> };
                        slide(format, forwarding, source, target, referent, starts);
                    });
                });
            });
            pause.work.copied += end - forwarding.first_moved;
            for region in &regions {
                // SAFETY: every object is below `end` now.
                unsafe { pause.poison(region.overlap(Region { start: end, end: self.heap.end })) };
            }
        });
        marks.clear(&regions);
        end
    }
}

/// Cuts the regions where no live object is cut.
fn divide(regions: &[Region], marks: &Marks) -> Vec<Region> {
    let mut stretches = Vec::new();
    for &region in regions {
        let marks_of_distance = (region.start.0..region.end.0).step_by(SEAM_SPACING).map(Address);
        let in_garbage = marks_of_distance.filter(|&address| !marks.live.is_set(address));
        let seams = marks.seams.iter().copied().filter(|&seam| region.contains(seam));
        let mut cuts = Vec::from_iter(in_garbage.chain(seams).chain([region.start, region.end]));
        cuts.sort_unstable();
        stretches.extend(cuts.windows(2).map(|pair| Region { start: pair[0], end: pair[1] }));
    }
    stretches
}

struct Stretch {
    source: Region,
    target: Address,
    is_done: AtomicBool,
}

struct Schedule {
    stretches: Vec<Stretch>,
    next: AtomicUsize,
}

impl Schedule {
    fn new(sources: Vec<Region>, forwarding: Forwarding) -> Schedule {
        let stretch =
            |source: Region| Stretch { source, target: forwarding.place(source.start), is_done: false.into() };
        Schedule {
            stretches: sources.into_iter().filter(|source| !source.is_empty()).map(stretch).collect(),
            next: 0.into(),
        }
    }

    /// `end` is where the last stretch's objects will end.
    fn take_turns(&self, end: Address, mut slide: impl FnMut(Region, Region)) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(stretch) = self.stretches.get(index) else { return };
            let target_end = self.stretches.get(index + 1).map_or(end, |next| next.target);
            let earlier = &self.stretches[..index];
            let earlier = &earlier[earlier.partition_point(|other| other.source.end <= stretch.target)..];
            for other in earlier.iter().take_while(|other| other.source.start < target_end) {
                let backoff = Backoff::new();
                while !other.is_done.load(Ordering::Acquire) {
                    backoff.snooze();
                }
            }
            slide(stretch.source, Region { start: stretch.target, end: target_end });
            stretch.is_done.store(true, Ordering::Release);
        }
    }
}

/// # Safety
/// As for [`slide`].
unsafe fn slide_quickly<F: Format, const DELAYS: bool>(
    format: F,
    forwarding: Forwarding,
    source: Region,
    place: Region,
    referent: usize,
    starts: Option<&Bitmap>,
) {
    with_bit_instructions(
        #[inline(always)]
        // SAFETY: the caller's promise.
        || unsafe { slide::<DELAYS>(format, forwarding, source, place, referent, starts) },
    );
}

/// # Safety
/// `rest` cuts no live object, and its planned `place` is vacant but for itself. `referent` is the
/// offset of that field, if any live object has it.
#[inline(always)]
unsafe fn slide<const DELAYS: bool>(
    format: impl Format,
    forwarding: Forwarding,
    mut rest: Region,
    place: Region,
    referent: usize,
    starts: Option<&Bitmap>,
) {
    let (mut target, mut starts) = (place.start, starts.map(BitmapWriter::new));
    starts.iter_mut().for_each(|starts| starts.own(place));
    let mut delayed = Delayed::default();
    let (mut runs, mut run) = (forwarding.live.set_runs(&mut rest), Region::default());
    loop {
        if run.is_empty() {
            let Some(next) = runs.next() else { break };
            run = next;
        }
        let (mut batch, stop) = (Region::new(run.start, 0), run.end.min(run.start + BATCH));
        // SAFETY: a run of live words is a sequence of objects, and what lies between it and `target` is done with.
        unsafe {
            loop {
                let object = ObjectRef::at(batch.end).unwrap_unchecked();
                let (shape, region) = format.inspect(object);
                for ahead in [region.start, target + batch.size()].map(|now| now + PREFETCH_DISTANCE) {
                    prefetch_to_write(ahead);
                    prefetch_to_write(ahead + CACHE_LINE);
                }
                if region.size() > SMALL_OBJECT {
                    Region::new(region.start + PREFETCH_DISTANCE, region.size()).prefetch();
                }
                if DELAYS && !shape.slot_map.is_empty() {
                    for offset in shape.slot_map {
                        delayed.update(format, forwarding, region.start + offset, target + batch.size() + offset);
                    }
                } else {
                    format.scan(
                        object,
                        shape,
                        #[inline(always)]
                        |slots| forwarding.update(format, slots),
                    );
                }
                if let ShapeKind::Weak(_) = shape.kind {
                    forwarding.update(format, Region::new(batch.end + referent, format.layout().reference_size()));
                }
                if let Some(starts) = &mut starts {
                    starts.set(target + batch.size());
                }
                batch.end = region.end;
                if batch.end >= stop {
                    break;
                }
            }
            if target != batch.start {
                batch.copy_to(target);
            }
            if DELAYS {
                delayed.catch_up(format, forwarding);
            }
        }
        target = target + batch.size();
        run.start = batch.end;
    }
    // SAFETY: every batch has been moved.
    unsafe { delayed.finish(format, forwarding) };
}
