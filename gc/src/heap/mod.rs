//! The heap, as a VM uses it.

mod collection;
mod reserve;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use heapsmith_heap_layout::{Address, Layout, ObjectRef, Shape, ShapeKind};
use parking_lot::Mutex;

use self::collection::{Demand, Guarded};
use crate::allocator::{Allocator, MAX_INLINE_SIZE};
use crate::barriers::AnyBarrier;
use crate::collectors::Entry;
use crate::machine::{Executor, Recorder};
use crate::memory::{Mapping, Region};
use crate::sizing::Sizing;
use crate::snippet::FastPaths;
use crate::workers::Workers;
use crate::{
    Cause, Effort, Host, Mutator, PauseReport, Settings, SettingsError, SlowPaths, SpaceUsage, Usage, Zeroing,
    placement,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

pub struct Heap {
    layout: Layout,
    allocator: Allocator,
    barrier: Box<dyn AnyBarrier>,
    fast_paths: FastPaths,
    settings: Settings,
    workers: Workers,
    max: usize,
    collects: bool,
    collections: AtomicU64,
    guarded: Mutex<Guarded>,
    addresses: Mapping,
}

#[inline(always)]
fn address_of(value: Option<ObjectRef>) -> Address {
    value.map_or(Address(0), ObjectRef::address)
}

impl Heap {
    pub fn new(settings: &Settings) -> Result<Heap, SettingsError> {
        Heap::with_collector(settings, Entry::named(&settings.gc.collector)?)
    }

    /// A heap whose collector need not be in the registry.
    pub fn with_collector(settings: &Settings, entry: Entry) -> Result<Heap, SettingsError> {
        let settings = entry.resolve(settings)?;
        let (addresses, layout) = placement::reserve(&settings.layout, Entry::addresses_needed(&settings))?;
        let collector = entry.build(&settings, addresses.region());
        let allocator = Allocator::new(&settings, collector.capacity());
        let allocate = Recorder::record(|machine, [size]| allocator.fast_path(machine, size));
        let cleared = Recorder::record(|machine, [size]| allocator.cleared_array_path(machine, size));
        let [allocate, allocate_cleared_array] = [allocate, cleared].map(|path| path.result.is_some().then_some(path));
        let barrier = collector.barrier();
        Ok(Heap {
            layout,
            allocator,
            fast_paths: FastPaths {
                allocate,
                allocate_cleared_array,
                max_inline_size: MAX_INLINE_SIZE,
                allocates_zeroed: settings.allocation.zeroing == Zeroing::Bulk,
                ..barrier.record()
            },
            barrier,
            workers: Workers::new(settings.gc.threads)?,
            max: Sizing::new(&settings.heap).max(),
            settings,
            collects: collector.collects(),
            collections: AtomicU64::new(0),
            guarded: Mutex::new(Guarded::new(collector)),
            addresses,
        })
    }

    /// With nothing left to the machine or the collector to choose.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether the address lies in the range that is reserved for the heap.
    pub fn contains(&self, address: Address) -> bool {
        self.addresses.region().contains(address)
    }

    pub fn fast_paths(&self) -> &FastPaths {
        &self.fast_paths
    }

    /// The subscriber is called at the end of each pause, under the heap's lock, so it must not call the heap.
    pub fn subscribe(&self, subscriber: impl FnMut(&PauseReport) + Send + 'static) {
        self.guarded.lock().subscribers.push(Box::new(subscriber));
    }

    /// Prepares a thread to allocate. No pause is in progress, and none starts before the host lists the mutator.
    pub fn attach(&self, mutator: &Mutator) {
        self.allocator.attach(mutator);
        self.guarded.lock().reserve.mutators += 1;
    }

    /// Takes back what an ending thread holds. No pause is in progress.
    pub fn detach(&self, mutator: &Mutator) {
        self.allocator.retire(mutator);
        let mut guarded = self.guarded.lock();
        guarded.allocated_by_detached += mutator.allocated_bytes();
        guarded.reserve.mutators -= 1;
    }

    /// The fast path alone: a zeroed object with its header, or `None`. Never collects.
    #[inline]
    pub fn try_allocate(&self, mutator: &Mutator, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
        let size = self.layout.size_for(shape, length);
        let is_zeroed = self.allocator.prepare(mutator, shape.is_array());
        let start = self.allocate_quickly(mutator, size)?;
        // SAFETY: the bytes were just allocated.
        Some(unsafe { self.initialise(start, shape, length, is_zeroed) })
    }

    /// A zeroed object with its header. Collects if it must.
    #[inline]
    pub fn allocate(
        &self,
        mutator: &Mutator,
        host: &dyn Host,
        shape: &'static Shape,
        length: usize,
    ) -> Result<ObjectRef, OutOfMemory> {
        if let Some(object) = self.try_allocate(mutator, shape, length) {
            return Ok(object);
        }
        let (size, is_leaf) = (self.layout.size_for(shape, length), shape.kind == ShapeKind::PrimitiveArray);
        let start = self.allocate_slowly(host, Demand { mutator, size, is_leaf })?;
        // A new buffer is cleared here, where no lock is held.
        self.allocator.prepare(mutator, shape.is_array());
        // SAFETY: the bytes were just allocated.
        Ok(unsafe { self.initialise(start, shape, length, false) })
    }

    #[inline(always)]
    fn allocate_quickly(&self, mutator: &Mutator, size: usize) -> Option<Address> {
        // SAFETY: this is the heap's own fast path.
        let mut machine = unsafe { Executor::new(mutator) };
        self.allocator.fast_path(&mut machine, size as u64).map(|start| Address(start as usize))
    }

    /// # Safety
    /// The caller owns the bytes of such an object at `start`.
    #[inline(always)]
    unsafe fn initialise(&self, start: Address, shape: &Shape, length: usize, is_zeroed: bool) -> ObjectRef {
        // SAFETY: the caller's promise, and no space starts at zero.
        unsafe {
            let object = ObjectRef::at(start).unwrap_unchecked();
            if !is_zeroed {
                Region::new(start, self.layout.size_for(shape, length)).fill(0);
            }
            self.layout.write_header(object, shape, length);
            object
        }
    }

    /// Collects the whole heap.
    pub fn collect(&self, host: &dyn Host, cause: Cause) {
        if self.collects {
            let start = Instant::now();
            host.stop_the_world(&mut |world| _ = self.run_pause(world, start, cause, Effort::Full, None));
        }
    }

    /// Stops the world and presents every object that has not been reclaimed yet, dead or alive.
    /// `visit` runs under the heap's lock, and does not follow the references of an object that may be dead.
    pub fn walk(&self, host: &dyn Host, visit: &mut dyn FnMut(ObjectRef)) {
        host.stop_the_world(&mut |world| {
            let guarded = self.guarded.lock();
            self.settle(world, &*guarded.collector);
            for space in guarded.collector.spaces() {
                // SAFETY: the buffers are retired.
                unsafe { space.extent.walk(&self.layout, &mut *visit) };
            }
            guarded.collector.resume();
        });
    }

    /// Stops the world and adds up the bytes of all objects that any thread has allocated, exactly.
    pub fn allocated_bytes(&self, host: &dyn Host) -> u64 {
        let mut total = 0;
        host.stop_the_world(&mut |world| {
            total = self.guarded.lock().allocated_by_detached;
            world.visit_mutators(&mut |mutator| total += mutator.allocated_bytes());
        });
        total
    }

    pub fn usage(&self) -> Usage {
        self.guarded.lock().usage(self.max)
    }

    pub fn slow_paths(&self) -> SlowPaths {
        self.allocator.slow_paths()
    }

    pub fn spaces(&self) -> Vec<SpaceUsage> {
        self.guarded.lock().spaces()
    }

    /// How many pauses have collected.
    pub fn collections(&self) -> u64 {
        self.collections.load(Ordering::Relaxed)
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
