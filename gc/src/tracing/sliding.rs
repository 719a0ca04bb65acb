//! Sliding compaction in one pass over the heap (Kermany and Petrank, "The Compressor", 2006).
//!
//! A table gives the new address of each block's first live word, and the mark bits below an object give the rest of
//! its new address. No header is needed for that, so each object has its slots updated and is moved in the same visit.
//!
//! Several threads take stretches of the heap in ascending order. A stretch waits only for those that still lie where
//! its objects are going.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam_utils::Backoff;
use heapsmith_heap_layout::{Address, ObjectRef, ShapeKind};

use super::marking::SEAM_SPACING;
use super::{Format, Marks, Young, with_format};
use crate::memory::{Bitmap, BitmapWriter, Mapping, Region, prefetch, with_bit_instructions};
use crate::{Pause, RootScope};

/// Neighbouring objects are moved together, up to this many bytes, while they are still in the cache.
const BATCH: usize = 8 << 10;
const PREFETCH_DISTANCE: usize = 4 << 10;
/// Up to this size, one prefetch for each object reaches nearly every cache line.
const SMALL_OBJECT: usize = 128;
/// For roots: no object is young after a compaction.
const NONE_YOUNG: Address = Address(usize::MAX);

pub struct Slider {
    heap: Region,
    /// An address for each block of the mark bitmap.
    destinations: Mapping,
}

impl Slider {
    pub fn covering(heap: Region) -> Slider {
        Slider { heap, destinations: Mapping::anywhere((heap.size() / Bitmap::BLOCK + 1) * size_of::<Address>()) }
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
        let origin = self.destinations.region().start.0.wrapping_sub(self.heap.start.0 / Bitmap::BLOCK * 8);
        let forwarding = Forwarding { live: &marks.live, origin, first_moved: marks.live.next_clear(mature) };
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
                    with_format!(layout, |format| with_bit_instructions(
                        #[inline(always)]
                        // SAFETY: the caller's promise, and the schedule has seen to it that the target is vacant.
                        || unsafe { slide(format, forwarding, source, target, referent, starts) }
                    ));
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
    fn take_turns(&self, end: Address, mut slide: impl FnMut(Region, Address)) {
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
            slide(stretch.source, stretch.target);
            stretch.is_done.store(true, Ordering::Release);
        }
    }
}

#[derive(Clone, Copy)]
struct Forwarding<'a> {
    live: &'a Bitmap,
    /// Where the table's entry for address zero would be.
    origin: usize,
    /// Below this, every word is live and stays where it is.
    first_moved: Address,
}

impl Forwarding<'_> {
    #[inline(always)]
    fn entry(self, address: Address) -> Address {
        Address(self.origin.wrapping_add(address.0 / Bitmap::BLOCK * size_of::<Address>()))
    }

    /// The regions are in ascending order, and share no block.
    #[inline(always)]
    fn plan(self, regions: &[Region]) -> Address {
        let mut next = regions[0].start;
        for &region in regions {
            for block in Bitmap::blocks(region) {
                // SAFETY: the table covers the heap.
                unsafe { self.entry(block).write(next) };
                next = next + self.live.block(block).count_ones() as usize * size_of::<u64>();
            }
        }
        next
    }

    /// Where the first live word from `address` on is going. The plan covers the address.
    #[inline(always)]
    fn place(self, address: Address) -> Address {
        // SAFETY: the table covers the heap.
        (unsafe { self.entry(address).read::<Address>() }) + self.live.bytes_set_in_block_below(address)
    }

    #[inline(always)]
    fn of(self, object: ObjectRef) -> ObjectRef {
        // SAFETY: no space starts at zero.
        unsafe { ObjectRef::at(self.place(object.address())).unwrap_unchecked() }
    }

    /// # Safety
    /// The slots belong to a live object that has not been visited yet.
    #[inline(always)]
    unsafe fn update(self, format: impl Format, slots: Region) {
        // SAFETY: the caller's promise.
        unsafe {
            format.each_target(
                slots,
                #[inline(always)]
                |slot, target| {
                    if target.address() >= self.first_moved {
                        format.layout().store_reference(slot, Some(self.of(target)));
                    }
                },
            );
        }
    }
}

/// # Safety
/// `rest` cuts no live object, and its planned place from `target` on is vacant but for itself. `referent` is the
/// offset of that field, if any live object has it.
#[inline(always)]
unsafe fn slide(
    format: impl Format,
    forwarding: Forwarding,
    mut rest: Region,
    mut target: Address,
    referent: usize,
    starts: Option<&Bitmap>,
) {
    let mut starts = starts.map(BitmapWriter::new);
    loop {
        rest.start = forwarding.live.next_set(rest);
        if rest.is_empty() {
            break;
        }
        let stop = forwarding.live.next_clear(Region::new(rest.start, rest.size().min(BATCH)));
        let mut batch = Region::new(rest.start, 0);
        // SAFETY: a run of live words is a sequence of objects, and what lies between it and `target` is done with.
        unsafe {
            while batch.end < stop {
                let object = ObjectRef::at(batch.end).unwrap_unchecked();
                let (shape, region) = format.inspect(object);
                prefetch(region.start + PREFETCH_DISTANCE);
                if region.size() > SMALL_OBJECT {
                    Region::new(region.start + PREFETCH_DISTANCE, region.size()).prefetch();
                }
                format.scan(
                    object,
                    shape,
                    #[inline(always)]
                    |slots| forwarding.update(format, slots),
                );
                if let ShapeKind::Weak(_) = shape.kind {
                    forwarding.update(format, Region::new(batch.end + referent, format.layout().reference_size()));
                }
                if let Some(starts) = &mut starts {
                    starts.set(target + batch.size());
                }
                batch.end = region.end;
            }
            if target != batch.start {
                batch.copy_to(target);
            }
        }
        target = target + batch.size();
        rest.start = batch.end;
    }
}
