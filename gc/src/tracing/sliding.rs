//! Sliding compaction in one pass over the heap (Kermany and Petrank, "The Compressor", 2006).
//!
//! A table gives the new address of each block's first live word, and the mark bits below an object give the rest of
//! its new address. No header is needed for that, so each object has its slots updated and is moved in the same visit.

use heapsmith_heap_layout::{Address, ObjectRef, ShapeKind};

use super::{Format, with_format};
use crate::memory::{Bitmap, Mapping, Region, prefetch, with_bit_instructions};
use crate::{Pause, RootScope};

/// Neighbouring objects are moved together, up to this many bytes, while they are still in the cache.
const BATCH: usize = 8 << 10;
const PREFETCH_DISTANCE: usize = 2 << 10;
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

    /// Packs the live objects of `regions` from the start of the first, and returns where they end.
    /// If `starts` is given, it ends up with a bit for each of them.
    ///
    /// # Safety
    /// The regions are in ascending order, share no block, and hold every object, and `live` is their finished marking.
    pub unsafe fn compact(
        &mut self,
        pause: &mut Pause,
        live: &Bitmap,
        regions: &[Region],
        mut starts: Option<&mut Bitmap>,
    ) -> Address {
        let origin = self.destinations.region().start.0.wrapping_sub(self.heap.start.0 / Bitmap::BLOCK * 8);
        let forwarding = Forwarding { live, origin, first_moved: live.next_clear(regions[0]) };
        let end = pause.phase("plan", |pause| {
            let end = with_bit_instructions(
                #[inline(always)]
                || forwarding.plan(regions),
            );
            pause.update_roots(RootScope::All, NONE_YOUNG, |object| forwarding.of(object));
            pause.update_weak_roots(RootScope::All, NONE_YOUNG, |object| Some(forwarding.of(object)));
            end
        });
        pause.phase("compact", |pause| {
            if let Some(starts) = &mut starts {
                starts.clear_blocks(regions[0]);
            }
            let referent = pause.reference_fields.map_or(0, |fields| fields.referent as usize);
            with_format!(pause.layout, |format| with_bit_instructions(
                #[inline(always)]
                // SAFETY: the caller's promise.
                || unsafe { slide(format, forwarding, regions, referent, starts) }
            ));
            pause.work.copied += end - forwarding.first_moved;
            for region in regions {
                // SAFETY: every object is below `end` now.
                unsafe { pause.poison(region.overlap(Region { start: end, end: self.heap.end })) };
            }
        });
        end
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

    #[inline(always)]
    fn of(self, object: ObjectRef) -> ObjectRef {
        // SAFETY: the plan covers every live object, and no space starts at zero.
        unsafe {
            let block = self.entry(object.address()).read::<Address>();
            ObjectRef::at(block + self.live.bytes_set_in_block_below(object.address())).unwrap_unchecked()
        }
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
/// As for [`Slider::compact`], with the plan made. `referent` is the offset of that field, if any live object has it.
#[inline(always)]
unsafe fn slide(
    format: impl Format,
    forwarding: Forwarding,
    regions: &[Region],
    referent: usize,
    mut starts: Option<&mut Bitmap>,
) {
    let mut target = regions[0].start;
    for &(mut rest) in regions {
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
                    prefetch(batch.end + PREFETCH_DISTANCE);
                    let object = ObjectRef::at(batch.end).unwrap_unchecked();
                    let (shape, region) = format.inspect(object);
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
}
