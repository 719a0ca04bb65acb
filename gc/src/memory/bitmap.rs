//! A side table with one bit for each word of the heap.

use std::sync::atomic::{AtomicU64, Ordering};

use heapsmith_heap_layout::Address;

use super::{Mapping, Region, prefetch, prefetch_to_write, with_bit_instructions};

const WORD: usize = 8;
const BITS: usize = u64::BITS as usize;

/// Every address given to it lies in the range that it covers, or at its end. Debug builds check that.
/// One thread at a time writes to it, except by [`Bitmap::claim`] and [`BitmapWriter`].
pub struct Bitmap {
    /// Where the bits for address zero would be.
    origin: usize,
    memory: Mapping,
}

impl Bitmap {
    /// The bytes of heap that one `u64` of the table describes. Such blocks are aligned.
    pub const BLOCK: usize = WORD * BITS;

    /// The memory that the bits for so many bytes of heap take.
    pub fn size_for(heap: usize) -> usize {
        heap / BITS + 2 * WORD
    }

    pub fn covering(range: Region) -> Bitmap {
        let memory = Mapping::anywhere(Self::size_for(range.size()));
        Bitmap { origin: memory.region().start.0.wrapping_sub(range.start.0 / Self::BLOCK * WORD), memory }
    }

    /// The bits of the block that `address` is in.
    #[inline(always)]
    pub fn block(&self, address: Address) -> u64 {
        self.word(address).load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(&self, address: Address) {
        prefetch(self.entry(address));
    }

    #[inline(always)]
    pub fn prefetch_to_write(&self, address: Address) {
        prefetch_to_write(self.entry(address));
    }

    #[inline(always)]
    pub fn is_set(&self, address: Address) -> bool {
        self.block(address) & 1 << Self::bit(address) != 0
    }

    /// Returns whether the bit was clear.
    #[inline(always)]
    pub fn set(&self, address: Address) -> bool {
        let (block, bit) = (self.block(address), 1 << Self::bit(address));
        self.put(address, block | bit);
        block & bit == 0
    }

    /// The region is not empty.
    #[inline(always)]
    pub fn set_all(&self, region: Region) {
        self.change_all(region, !0, |edge, mask| {
            self.put(edge, self.block(edge) | mask);
            true
        });
    }

    /// The region is not empty.
    pub fn clear_all(&self, region: Region) {
        self.change_all(region, 0, |edge, mask| {
            self.put(edge, self.block(edge) & !mask);
            true
        });
    }

    /// Sets the bits of an object, unless another thread has. Returns whether this one did.
    #[inline(always)]
    pub fn claim(&self, region: Region) -> bool {
        self.change_all(region, !0, |edge, mask| self.word(edge).fetch_or(mask, Ordering::Relaxed) & mask == 0)
    }

    /// `change` gets the first block and the last, with the region's bits in each, and may call it off at the first.
    /// The blocks between are filled.
    #[inline(always)]
    fn change_all(&self, region: Region, fill: u8, change: impl Fn(Address, u64) -> bool) -> bool {
        let last = Address(region.end.0 - WORD);
        let (head, tail) = (!0 << Self::bit(region.start), !0 >> (BITS - 1 - Self::bit(last)));
        if self.entry(region.start) == self.entry(last) {
            return change(last, head & tail);
        }
        if !change(region.start, head) {
            return false;
        }
        change(last, tail);
        let between = Region { start: self.entry(region.start) + WORD, end: self.entry(last) };
        if !between.is_empty() {
            // SAFETY: entries of this table.
            unsafe { between.fill(fill) };
        }
        true
    }

    /// How many bytes have their bits set, in every block that the region touches.
    pub fn count(&self, region: Region) -> usize {
        with_bit_instructions(
            #[inline(always)]
            || Self::blocks(region).map(|block| self.block(block).count_ones() as usize * WORD).sum(),
        )
    }

    /// Where the bits are for every block that the region touches.
    pub fn memory_for(&self, region: Region) -> Region {
        Region { start: self.entry(region.start), end: self.entry(Address(region.end.0.next_multiple_of(Self::BLOCK))) }
    }

    /// Clears those blocks.
    pub fn clear_blocks(&self, region: Region) {
        // SAFETY: entries of this table.
        unsafe { self.memory_for(region).fill(0) };
    }

    /// Clears the bits that `other` lacks, in every block that the region touches.
    pub fn intersect(&self, other: &Bitmap, region: Region) {
        for block in Self::blocks(region) {
            self.put(block, self.block(block) & other.block(block));
        }
    }

    /// The start of each block that the region touches.
    pub fn blocks(region: Region) -> impl Iterator<Item = Address> {
        (region.start.0 / Self::BLOCK..region.end.0.div_ceil(Self::BLOCK)).map(|index| Address(index * Self::BLOCK))
    }

    /// How many bytes of the block below `address` have their bits set.
    #[inline(always)]
    pub fn bytes_set_in_block_below(&self, address: Address) -> usize {
        (self.block(address) & !(!0 << Self::bit(address))).count_ones() as usize * WORD
    }

    /// The first address in the region whose bit is set, or else the region's end.
    #[inline(always)]
    pub fn next_set(&self, region: Region) -> Address {
        self.next(region, 0)
    }

    /// The first address in the region whose bit is clear, or else the region's end.
    #[inline(always)]
    pub fn next_clear(&self, region: Region) -> Address {
        self.next(region, !0)
    }

    /// Takes the runs of set bits from the start of `rest`, which is empty after the last.
    #[inline(always)]
    pub fn set_runs(&self, rest: &mut Region) -> impl Iterator<Item = Region> {
        self.runs(rest, 0)
    }

    /// The same for clear bits.
    #[inline(always)]
    pub fn clear_runs(&self, rest: &mut Region) -> impl Iterator<Item = Region> {
        self.runs(rest, !0)
    }

    /// Works from the bits that differ from the one below, so that one run's search does not wait for the last's.
    #[inline(always)]
    fn runs(&self, rest: &mut Region, flip: u64) -> impl Iterator<Item = Region> {
        let (mut block, end) = (Address(rest.start.0 & !(Self::BLOCK - 1)), rest.end);
        let mut bits = (self.block(block) ^ flip) & !0 << Self::bit(rest.start);
        let mut edges = bits ^ bits << 1;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let mut run = [end; 2];
                'run: for edge in &mut run {
                    while edges == 0 {
                        block = block + Self::BLOCK;
                        if block >= end {
                            break 'run;
                        }
                        let below = std::mem::replace(&mut bits, self.block(block) ^ flip) >> (BITS - 1);
                        edges = bits ^ (bits << 1 | below);
                    }
                    *edge = end.min(block + edges.trailing_zeros() as usize * WORD);
                    edges &= edges - 1;
                }
                rest.start = run[1];
                (run[0] < end).then_some(Region { start: run[0], end: run[1] })
            },
        )
    }

    /// The last address from `floor` up to and including `address` whose bit is set.
    #[inline(always)]
    pub fn last_set(&self, floor: Address, address: Address) -> Option<Address> {
        let mut block = Address(address.0 & !(Self::BLOCK - 1));
        let mut bits = self.block(block) & !0 >> (BITS - 1 - Self::bit(address));
        while bits == 0 && block > floor {
            block = Address(block.0 - Self::BLOCK);
            bits = self.block(block);
        }
        bits.checked_ilog2().map(|bit| block + bit as usize * WORD).filter(|&found| found >= floor)
    }

    #[inline(always)]
    fn next(&self, region: Region, flip: u64) -> Address {
        let mut block = Address(region.start.0 & !(Self::BLOCK - 1));
        let mut bits = (self.block(block) ^ flip) & !0 << Self::bit(region.start);
        while bits == 0 {
            block = block + Self::BLOCK;
            if block >= region.end {
                return region.end;
            }
            bits = self.block(block) ^ flip;
        }
        region.end.min(block + bits.trailing_zeros() as usize * WORD)
    }

    #[inline(always)]
    fn put(&self, address: Address, bits: u64) {
        self.word(address).store(bits, Ordering::Relaxed);
    }

    #[inline(always)]
    fn word(&self, address: Address) -> &AtomicU64 {
        // SAFETY: the table covers the address.
        unsafe { AtomicU64::from_ptr(self.entry(address).as_ptr()) }
    }

    #[inline(always)]
    fn entry(&self, address: Address) -> Address {
        let entry = Address(self.origin.wrapping_add(address.0 / Self::BLOCK * WORD));
        debug_assert!(self.memory.region().contains(entry), "{address:x?} is outside the heap");
        entry
    }

    #[inline(always)]
    fn bit(address: Address) -> usize {
        address.0 / WORD % BITS
    }
}

/// Sets bits that mostly come in ascending order, with one write for each block. The last are set when it drops.
pub struct BitmapWriter<'a> {
    bitmap: &'a Bitmap,
    /// Whole blocks that no other thread writes. The others need an atomic operation, which waits for every store that
    /// has missed the cache.
    owned: Region,
    block: Address,
    bits: u64,
}

impl<'a> BitmapWriter<'a> {
    pub fn new(bitmap: &'a Bitmap) -> BitmapWriter<'a> {
        BitmapWriter { bitmap, owned: Region::default(), block: Address(0), bits: 0 }
    }

    /// No other thread sets a bit in the region until this is called again.
    pub fn own(&mut self, region: Region) {
        self.flush();
        self.owned = region.whole(Bitmap::BLOCK);
    }

    #[inline(always)]
    pub fn set(&mut self, address: Address) {
        if address.0 ^ self.block.0 >= Bitmap::BLOCK {
            self.flush();
            self.block = address;
        }
        self.bits |= 1 << Bitmap::bit(address);
    }

    #[inline(always)]
    fn flush(&mut self) {
        let (bitmap, block, bits) = (self.bitmap, self.block, std::mem::take(&mut self.bits));
        if bits == 0 {
            return;
        }
        if self.owned.contains(block) {
            bitmap.put(block, bitmap.block(block) | bits);
        } else {
            bitmap.word(block).fetch_or(bits, Ordering::Relaxed);
        }
    }
}

impl Drop for BitmapWriter<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.flush();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searches_find_the_edges_of_every_run() {
        let range = Region::new(Address(1 << 30), 4 * Bitmap::BLOCK);
        let bitmap = Bitmap::covering(range);
        for first in (0..130).map(|word| range.start + word * WORD) {
            for words in [1, 2, 63, 64, 65, 126] {
                let run = Region::new(first, words * WORD);
                bitmap.set_all(run);
                assert_eq!(bitmap.next_set(range), run.start);
                assert_eq!(bitmap.next_clear(Region { start: first, ..range }), run.end);
                assert_eq!(bitmap.next_set(Region { start: run.end, ..range }), range.end);
                assert_eq!(bitmap.last_set(range.start, range.end), Some(Address(run.end.0 - WORD)));
                assert_eq!(bitmap.last_set(run.end, range.end), None);
                assert_eq!(Vec::from_iter(bitmap.set_runs(&mut { range })), [run]);
                let inside = Region::new(run.end, 0).overlap(run);
                assert_eq!(bitmap.set_runs(&mut { inside }).next(), None);
                let around = [Region { end: run.start, ..range }, Region { start: run.end, ..range }];
                assert!(bitmap.clear_runs(&mut { range }).eq(around.into_iter().filter(|run| !run.is_empty())));
                bitmap.clear_blocks(run);
            }
        }
    }
}
