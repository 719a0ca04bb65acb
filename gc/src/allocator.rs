//! How threads share the space in which they allocate: the fast path and the refill of each [`Strategy`].
//!
//! A buffer's unused end becomes a gap when the buffer is retired, and every buffer is retired when a pause begins.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use heapsmith_heap_layout::Address;

use crate::machine::Machine;
use crate::memory::Region;
use crate::snippet::{Arithmetic, Relation, Test, Width};
use crate::spaces::Request;
use crate::{Mutator, Settings, SlowPaths, Strategy, Zeroing};

/// The largest object that compiled code allocates inline.
pub const MAX_INLINE_SIZE: usize = 16 << 10;
/// A thread's buffers start small, for the many threads that allocate little, and double up to the largest.
const SMALLEST_BUFFER: usize = 2 << 10;
const LARGEST_BUFFER: usize = 256 << 10;
/// How far ahead of a thread's new object the memory is fetched, unless zeroing the buffer has done that.
const PREFETCH_DISTANCE: i32 = 512;
/// No buffer is more than this part of the heap or of a fixed nursery, so that many threads can each have one.
const BUFFERS_PER_HEAP: usize = 128;
const DEFAULT_WASTE_FRACTION: usize = 64;

/// The buffer that all threads bump under `Strategy::Cas`.
///
/// Its last bytes are never allocated, so a value of `top` belongs to one buffer only. A swap of `top` that succeeds
/// has therefore been checked against the right `limit`.
#[repr(C, align(128))]
struct SharedBuffer {
    top: AtomicUsize,
    limit: AtomicUsize,
}

/// A `top` above every limit.
const CLOSED: usize = 1 << 62;

/// As in [`SlowPaths`].
#[derive(Default)]
struct Counts {
    refills: AtomicU64,
    direct: AtomicU64,
    retries: AtomicU64,
    waste: AtomicU64,
}

pub struct Allocator {
    strategy: Strategy,
    zeroing: Zeroing,
    alignment: usize,
    waste_fraction: usize,
    smallest_buffer: usize,
    largest_buffer: AtomicUsize,
    shared: Box<SharedBuffer>,
    counts: CachePadded<Counts>,
}

/// The smallest and the largest, in a heap of this size.
fn buffer_sizes(settings: &Settings, capacity: usize) -> [usize; 2] {
    let (alignment, stress) = (settings.layout.alignment, Some(settings.gc.stress.0).filter(|&bytes| bytes != 0));
    // An object that is to be born mature has to miss its buffer, and stress is counted in buffers.
    let bounds = [settings.gc.pretenure_size.map(|size| size.0), stress.map(|bytes| bytes / 4)];
    let bounded = |size: usize| (bounds.into_iter().flatten().fold(size, usize::min) / alignment).max(1) * alignment;
    let share = settings.heap.nursery_bytes().unwrap_or(capacity) / BUFFERS_PER_HEAP;
    match settings.allocation.tlab_size {
        Some(size) => [size.0; 2],
        None => [SMALLEST_BUFFER.min(share), LARGEST_BUFFER.min(share)],
    }
    .map(bounded)
}

/// Takes `size` bytes from the thread's buffer, up to the limit at that offset in its [`Mutator`].
#[inline(always)]
fn bump<M: Machine>(machine: &mut M, size: M::Value, limit: i32) -> Option<M::Value> {
    let mutator = machine.mutator();
    let top = machine.load(Width::U64, mutator, Mutator::TOP);
    let end = machine.compute(top, Arithmetic::Add, size);
    let limit = machine.load(Width::U64, mutator, limit);
    machine.give_up_if(Test(end, Relation::Above, limit))?;
    machine.store(Width::U64, mutator, Mutator::TOP, end);
    Some(top)
}

impl Allocator {
    /// `capacity` is the heap's size at the start.
    pub fn new(settings: &Settings, capacity: usize) -> Allocator {
        let [smallest_buffer, largest_buffer] = buffer_sizes(settings, capacity);
        let shared = Box::new(SharedBuffer { top: CLOSED.into(), limit: 0.into() });
        Allocator {
            zeroing: settings.allocation.zeroing,
            strategy: settings.allocation.strategy,
            alignment: settings.layout.alignment,
            waste_fraction: settings.allocation.tlab_waste_fraction.unwrap_or(DEFAULT_WASTE_FRACTION),
            smallest_buffer,
            largest_buffer: largest_buffer.into(),
            shared,
            counts: CachePadded::default(),
        }
    }

    /// Lets buffers grow and shrink with the heap, which is never smaller than at the start.
    pub fn fit_to(&self, settings: &Settings, capacity: usize) {
        self.largest_buffer.store(buffer_sizes(settings, capacity)[1], Ordering::Relaxed);
    }

    pub fn attach(&self, mutator: &Mutator) {
        mutator.reset(self.smallest_buffer);
    }

    /// The address of `size` bytes.
    #[inline(always)]
    pub fn fast_path<M: Machine>(&self, machine: &mut M, size: M::Value) -> Option<M::Value> {
        let mutator = machine.mutator();
        match self.strategy {
            Strategy::Tlab => bump(machine, size, Mutator::LIMIT).inspect(|&top| {
                if self.zeroing != Zeroing::Bulk {
                    machine.prefetch(top, PREFETCH_DISTANCE);
                }
            }),
            Strategy::Cas => {
                let shared = machine.constant(self.shared.top.as_ptr() as usize);
                let top = machine.load(Width::U64, shared, 0);
                let end = machine.compute(top, Arithmetic::Add, size);
                let limit = machine.load(Width::U64, shared, memoffset::offset_of!(SharedBuffer, limit) as i32);
                machine.give_up_if(Test(end, Relation::Above, limit))?;
                let seen = machine.compare_and_swap(shared, top, end);
                machine.give_up_if(Test(seen, Relation::NotEqual, top))?;
                let before = machine.load(Width::U64, mutator, Mutator::ALLOCATED);
                let after = machine.compute(before, Arithmetic::Add, size);
                machine.store(Width::U64, mutator, Mutator::ALLOCATED, after);
                Some(top)
            }
            Strategy::Lock => None,
        }
    }

    /// The same for bytes that are zero, if arrays have a path of their own.
    pub fn cleared_array_path<M: Machine>(&self, machine: &mut M, size: M::Value) -> Option<M::Value> {
        let has_one = (self.strategy, self.zeroing) == (Strategy::Tlab, Zeroing::Mixed);
        has_one.then(|| bump(machine, size, Mutator::CLEARED_LIMIT))?
    }

    /// Clears the thread's buffer if that is due, and returns whether what the fast path gives is zero.
    #[inline(always)]
    pub fn prepare(&self, mutator: &Mutator, is_array: bool) -> bool {
        let clears = self.zeroing == Zeroing::Bulk || is_array && self.zeroing == Zeroing::Mixed;
        if clears {
            mutator.clear_buffer();
        }
        clears && (self.strategy == Strategy::Tlab || self.zeroing == Zeroing::Bulk)
    }

    /// Whether the fast path can have failed only by losing a race.
    pub fn is_worth_retrying(&self, size: usize) -> bool {
        let lost_race = self.strategy == Strategy::Cas && self.shared_rest() >= size;
        if lost_race {
            self.counts.retries.fetch_add(1, Ordering::Relaxed);
        }
        lost_race
    }

    pub fn slow_paths(&self) -> SlowPaths {
        let Counts { refills, direct, retries, waste } = &*self.counts;
        let [refills, direct, retries, waste] =
            [refills, direct, retries, waste].map(|count| count.load(Ordering::Relaxed));
        SlowPaths { refills, direct, retries, waste }
    }

    /// # Safety
    /// Nothing has been allocated in the region, and nothing can be.
    unsafe fn waste(&self, rest: Region) {
        self.counts.waste.fetch_add(rest.size() as u64, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { rest.make_gap() };
    }

    /// Takes `size` bytes from `space`, alone or at the start of a new buffer. The caller holds the heap's lock.
    pub fn slow_path(
        &self,
        mutator: &Mutator,
        size: usize,
        space: impl FnOnce(Request) -> Option<Region>,
    ) -> Option<Address> {
        let (rest, buffer_size, reserve) = match self.strategy {
            Strategy::Tlab => (mutator.buffer().size(), mutator.buffer_size.get(), 0),
            Strategy::Cas => (self.shared_rest(), self.largest_buffer.load(Ordering::Relaxed), self.alignment),
            Strategy::Lock => (0, 0, 0),
        };
        let alone = size + reserve > buffer_size / 2 || rest > buffer_size / self.waste_fraction;
        let mut region = space(if alone { Request::exactly(size) } else { Request::buffer(size, buffer_size) })?;
        let object = region.take(size);
        mutator.count(size);
        (if region.is_empty() { &self.counts.direct } else { &self.counts.refills }).fetch_add(1, Ordering::Relaxed);
        mutator.buffer_size.set((mutator.buffer_size.get() * 2).min(self.largest_buffer.load(Ordering::Relaxed)));
        match self.strategy {
            _ if region.is_empty() => {}
            Strategy::Cas => {
                if self.zeroing == Zeroing::Bulk {
                    // SAFETY: no other thread knows of the buffer yet.
                    unsafe { region.fill(0) };
                }
                self.retire_shared();
                self.shared.limit.store(region.end.0 - reserve, Ordering::SeqCst);
                self.shared.top.store(region.start.0, Ordering::SeqCst);
            }
            // SAFETY: nothing was allocated in the rest of the old buffer, and now nothing can be.
            _ => unsafe { self.waste(mutator.replace_buffer(region)) },
        }
        Some(object.start)
    }

    /// Takes a thread's buffer away. A thread that left much of it unused gets a smaller one next.
    pub fn retire(&self, mutator: &Mutator) {
        let rest = mutator.replace_buffer(Region::default());
        // SAFETY: as in `slow_path`.
        unsafe { self.waste(rest) };
        mutator
            .buffer_size
            .set((mutator.buffer_size.get() / 4).next_multiple_of(self.alignment).max(self.smallest_buffer));
    }

    /// The caller holds the heap's lock.
    pub fn retire_shared(&self) {
        let top = self.shared.top.swap(CLOSED, Ordering::SeqCst);
        if top != CLOSED {
            let end = self.shared.limit.load(Ordering::SeqCst) + self.alignment;
            // SAFETY: the swap took the rest of the buffer from every other thread.
            unsafe { self.waste(Region { start: Address(top), end: Address(end) }) };
        }
    }

    fn shared_rest(&self) -> usize {
        let top = self.shared.top.load(Ordering::Acquire);
        self.shared.limit.load(Ordering::Acquire).saturating_sub(top)
    }
}
