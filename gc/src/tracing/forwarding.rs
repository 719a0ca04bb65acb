//! Where sliding takes each object: after all the live words below it, which a table and the mark bitmap count.
//!
//! The table has a word for each group of the bitmap's blocks. Its low three bytes count the live words in the group
//! before each block but the first, and the rest of it those in all earlier groups.

use heapsmith_heap_layout::{Address, ObjectRef};

use super::Format;
use crate::memory::{Bitmap, Region, prefetch};

/// The blocks of the bitmap that share an entry of the table, and their bytes of heap.
const GROUP: usize = 4;
const GROUP_SPAN: usize = GROUP * Bitmap::BLOCK;
const WORD: usize = size_of::<u64>();

#[derive(Clone, Copy)]
pub struct Forwarding<'a> {
    pub live: &'a Bitmap,
    /// Where the table's entry for address zero would be.
    origin: usize,
    /// Where the first live word goes.
    bottom: Address,
    /// Below this, every word is live and stays where it is.
    pub first_moved: Address,
}

impl<'a> Forwarding<'a> {
    pub fn table_size(heap: usize) -> usize {
        (heap / GROUP_SPAN + 1) * WORD
    }

    /// For a compaction to the start of `mature`. `table` has room for `heap`, and is this value's from now on.
    pub fn new(live: &'a Bitmap, table: Address, heap: Region, mature: Region) -> Forwarding<'a> {
        let origin = table.0.wrapping_sub(heap.start.0 / GROUP_SPAN * WORD);
        Forwarding { live, origin, bottom: mature.start, first_moved: live.next_clear(mature) }
    }

    #[inline(always)]
    fn entry(self, address: Address) -> Address {
        Address(self.origin.wrapping_add(address.0 / GROUP_SPAN * WORD))
    }

    /// The regions are in ascending order, and share no group.
    #[inline(always)]
    pub fn plan(self, regions: &[Region]) -> Address {
        let mut earlier = 0;
        for region in regions {
            for group in (region.start.0 / GROUP_SPAN * GROUP_SPAN..region.end.0).step_by(GROUP_SPAN) {
                let (mut entry, mut words) = (earlier << (8 * (GROUP - 1)), 0);
                for index in 0..GROUP {
                    entry |= words << (8 * index) >> 8;
                    words += self.live.block(Address(group + index * Bitmap::BLOCK)).count_ones() as usize;
                }
                // SAFETY: the table covers the heap.
                unsafe { self.entry(Address(group)).write(entry) };
                earlier += words;
            }
        }
        self.bottom + earlier * WORD
    }

    /// Where the first live word from `address` on is going. The plan covers the address.
    #[inline(always)]
    pub fn place(self, address: Address) -> Address {
        // SAFETY: the table covers the heap.
        let entry = unsafe { self.entry(address).read::<usize>() };
        let in_group = (entry << 8 >> (8 * (address.0 / Bitmap::BLOCK % GROUP))) & 0xff;
        self.bottom + ((entry >> (8 * (GROUP - 1))) + in_group) * WORD + self.live.bytes_set_in_block_below(address)
    }

    #[inline(always)]
    pub fn of(self, object: ObjectRef) -> ObjectRef {
        // SAFETY: no space starts at zero.
        unsafe { ObjectRef::at(self.place(object.address())).unwrap_unchecked() }
    }

    /// # Safety
    /// The slots belong to a live object that has not been visited yet.
    #[inline(always)]
    pub unsafe fn update(self, format: impl Format, slots: Region) {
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

/// Updates fields late, so that the tables can be fetched meanwhile for targets that lie all over a large heap.
pub struct Delayed {
    /// Where each field is going, and what it holds.
    fields: [(Address, Address); Self::CAPACITY],
    head: usize,
    tail: usize,
    last_target: Address,
}

impl Default for Delayed {
    fn default() -> Delayed {
        Delayed { fields: [(Address(0), Address(0)); _], head: 0, tail: 0, last_target: Address(0) }
    }
}

impl Delayed {
    /// Between two calls of `catch_up`, the objects start within so many bytes, and each has a slot map.
    pub const MOST_BYTES: usize = 2 << 10;
    const CAPACITY: usize = Self::MOST_BYTES / 2;
    /// How many fields are left waiting.
    const DELAY: usize = 16;
    /// The tables for a target so near the last one are likely to be in the cache.
    const NEAR: usize = 64 << 10;

    /// # Safety
    /// `slot` is a field of a live object that has not been visited yet, and is going to `destination`.
    #[inline(always)]
    pub unsafe fn update(&mut self, format: impl Format, forwarding: Forwarding, slot: Address, destination: Address) {
        // SAFETY: the caller's promise.
        let target = unsafe { format.layout().load_reference(slot) };
        let Some(target) = target.filter(|target| target.address() >= forwarding.first_moved) else { return };
        if std::mem::replace(&mut self.last_target, target.address()).0.abs_diff(target.address().0) < Self::NEAR {
            // SAFETY: the caller's promise.
            return unsafe { format.layout().store_reference(slot, Some(forwarding.of(target))) };
        }
        forwarding.live.prefetch(target.address());
        prefetch(forwarding.entry(target.address()));
        self.fields[self.tail % Self::CAPACITY] = (destination, target.address());
        self.tail += 1;
    }

    /// # Safety
    /// The objects of the fields so far have been moved.
    #[inline(always)]
    pub unsafe fn catch_up(&mut self, format: impl Format, forwarding: Forwarding) {
        // SAFETY: the caller's promise.
        unsafe { self.update_all_but(Self::DELAY, format, forwarding) }
    }

    /// # Safety
    /// As for [`Delayed::catch_up`].
    #[inline(always)]
    pub unsafe fn finish(mut self, format: impl Format, forwarding: Forwarding) {
        // SAFETY: the caller's promise.
        unsafe { self.update_all_but(0, format, forwarding) }
    }

    #[inline(always)]
    unsafe fn update_all_but(&mut self, left: usize, format: impl Format, forwarding: Forwarding) {
        while self.tail - self.head > left {
            let (slot, target) = self.fields[self.head % Self::CAPACITY];
            // SAFETY: the field has arrived there.
            unsafe { format.layout().store_reference(slot, ObjectRef::at(forwarding.place(target))) };
            self.head += 1;
        }
    }
}
