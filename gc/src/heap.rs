//! The heap, as a VM uses it.

use heapsmith_heap_layout::{Address, Layout, ObjectRef, Shape};

use parking_lot::Mutex;

use crate::allocator::{Allocator, MAX_INLINE_SIZE};
use crate::barriers::{AnyBarrier, NoBarrier};
use crate::collector::Collector;
use crate::collectors::epsilon::Epsilon;
use crate::machine::{Executor, Recorder};
use crate::memory::{HUGE_PAGE, Mapping, Region};
use crate::snippet::FastPaths;
use crate::spaces::BumpSpace;
use crate::{Host, Mutator, Settings, SettingsError, placement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// Why a collection happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    AllocationFailure,
    /// The program asked.
    Explicit,
}

/// Bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

pub struct Heap {
    layout: Layout,
    allocator: Allocator,
    barrier: Box<dyn AnyBarrier>,
    fast_paths: FastPaths,
    collector: Mutex<Box<dyn Collector>>,
    addresses: Mapping,
}

#[inline(always)]
fn address_of(value: Option<ObjectRef>) -> Address {
    value.map_or(Address(0), ObjectRef::address)
}

impl Heap {
    pub fn new(settings: &Settings) -> Result<Heap, SettingsError> {
        settings.check()?;
        let max = settings.heap.max_bytes().next_multiple_of(HUGE_PAGE);
        let (addresses, layout) = placement::reserve(&settings.layout, max)?;
        let allocator = Allocator::new(settings.allocation.strategy, layout.alignment, max / 64);
        let barrier: Box<dyn AnyBarrier> = Box::new(NoBarrier);
        let allocate = Recorder::record(|machine, [size]| allocator.fast_path(machine, size));
        let allocate = allocate.result.is_some().then_some(allocate);
        let fast_paths = FastPaths { allocate, max_inline_size: MAX_INLINE_SIZE, ..barrier.record() };
        let collector = Mutex::new(Box::new(Epsilon(BumpSpace::new(addresses.region()))) as _);
        Ok(Heap { layout, allocator, barrier, fast_paths, collector, addresses })
    }

    /// # Safety
    /// The caller owns `size` bytes at `start`, which is the size of such an object.
    #[inline(always)]
    unsafe fn initialise(&self, start: Address, size: usize, shape: &Shape, length: usize) -> ObjectRef {
        // SAFETY: the caller's promise, and no space starts at zero.
        unsafe {
            let object = ObjectRef::at(start).unwrap_unchecked();
            start.as_ptr::<u8>().write_bytes(0, size);
            self.layout.write_header(object, shape, length);
            object
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn fast_paths(&self) -> &FastPaths {
        &self.fast_paths
    }

    /// Prepares a thread to allocate. No pause is in progress, and none starts before the host lists the mutator.
    pub fn attach(&self, mutator: &Mutator) {
        self.allocator.attach(mutator);
    }

    /// Takes back what an ending thread holds. No pause is in progress.
    pub fn detach(&self, mutator: &Mutator) {
        self.allocator.retire(mutator);
    }

    /// The fast path alone: a zeroed object with its header, or `None`. Never collects.
    #[inline]
    pub fn try_allocate(&self, mutator: &Mutator, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
        let size = self.layout.size_for(shape, length);
        // SAFETY: this is the heap's own fast path, and the bytes that it gives belong to this thread.
        unsafe {
            let start = self.allocator.fast_path(&mut Executor::new(mutator), size as u64)?;
            Some(self.initialise(Address(start as usize), size, shape, length))
        }
    }

    /// A zeroed object with its header. Collects if it must.
    pub fn allocate(
        &self,
        mutator: &Mutator,
        host: &dyn Host,
        shape: &'static Shape,
        length: usize,
    ) -> Result<ObjectRef, OutOfMemory> {
        let size = self.layout.size_for(shape, length);
        loop {
            match self.try_allocate(mutator, shape, length) {
                Some(object) => return Ok(object),
                None if self.allocator.is_worth_retrying(size) => {}
                None => break,
            }
        }
        let mut collector = self.collector.lock();
        let start = self.allocator.slow_path(mutator, size, |request| collector.allocate(request));
        drop(collector);
        let start = start.ok_or(OutOfMemory).inspect_err(|_| self.collect(host, Cause::AllocationFailure))?;
        // SAFETY: the bytes were just allocated.
        Ok(unsafe { self.initialise(start, size, shape, length) })
    }

    /// Collects the whole heap.
    pub fn collect(&self, host: &dyn Host, cause: Cause) {
        let _ = (host, cause);
    }

    /// Stops the world and presents every object that has not been reclaimed yet, dead or alive.
    pub fn walk(&self, host: &dyn Host, visit: &mut dyn FnMut(ObjectRef)) {
        host.stop_the_world(&mut |world| {
            let collector = self.collector.lock();
            world.visit_mutators(&mut |mutator| self.allocator.retire(mutator));
            self.allocator.retire_shared();
            // SAFETY: the buffers are retired.
            unsafe { collector.occupied().walk(&self.layout, &mut *visit) };
        });
    }

    pub fn usage(&self) -> Usage {
        let max = self.addresses.region().size();
        Usage { used: self.collector.lock().occupied().size(), committed: max, max }
    }

    /// How many collections there have been.
    pub fn collections(&self) -> u64 {
        0
    }

    /// # Safety
    /// `slot` is a reference slot of `object`, into which the caller is about to store `value`.
    #[inline]
    pub unsafe fn before_write(&self, mutator: &Mutator, object: ObjectRef, slot: Address, value: Option<ObjectRef>) {
        // SAFETY: the caller's promise.
        let machine = unsafe { Executor::new(mutator) };
        self.barrier.run_before_write(machine, object.address(), slot, address_of(value));
    }

    /// # Safety
    /// `slot` is a reference slot of `object`, into which the caller has just stored `value`.
    #[inline]
    pub unsafe fn after_write(&self, mutator: &Mutator, object: ObjectRef, slot: Address, value: Option<ObjectRef>) {
        // SAFETY: the caller's promise.
        let machine = unsafe { Executor::new(mutator) };
        self.barrier.run_after_write(machine, object.address(), slot, address_of(value));
    }

    /// Runs `write`, which overwrites `count` slots from `first`, between the barrier's range hooks.
    ///
    /// # Safety
    /// Those are reference slots of `object`, and `write` reaches no safepoint.
    pub unsafe fn write_range(
        &self,
        mutator: &Mutator,
        object: ObjectRef,
        first: Address,
        count: usize,
        write: impl FnOnce(),
    ) {
        let slots = Region::new(first, count * self.layout.reference_size());
        debug_assert!(object.address() < first);
        let mut write = Some(write);
        self.barrier.run_write_range(mutator, slots, &mut || write.take().map_or((), |write| write()));
    }

    /// # Safety
    /// `referent` was just read from a weak reference or a weak root.
    #[inline]
    pub unsafe fn weak_read(&self, mutator: &Mutator, referent: Option<ObjectRef>) {
        // SAFETY: the caller's promise.
        self.barrier.run_weak_read(unsafe { Executor::new(mutator) }, address_of(referent));
    }
}
