//! The heap, as a VM uses it.
#![allow(unused_variables)]

use heapsmith_heap_layout::{Address, Layout, ObjectRef, Shape};

use crate::snippet::FastPaths;
use crate::{Host, Mutator};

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

pub struct Heap {}

impl Heap {
    pub fn layout(&self) -> &Layout {
        todo!()
    }

    pub fn fast_paths(&self) -> &FastPaths {
        todo!()
    }

    /// Prepares a thread to allocate. No pause is in progress, and none starts before the host lists the mutator.
    pub fn attach(&self, mutator: &Mutator) {
        todo!()
    }

    /// Takes back what an ending thread holds. No pause is in progress.
    pub fn detach(&self, mutator: &Mutator) {
        todo!()
    }

    /// The fast path alone: a zeroed object with its header, or `None`. Never collects.
    #[inline]
    pub fn try_allocate(&self, mutator: &Mutator, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
        todo!()
    }

    /// A zeroed object with its header. Collects if it must.
    pub fn allocate(
        &self,
        mutator: &Mutator,
        host: &dyn Host,
        shape: &'static Shape,
        length: usize,
    ) -> Result<ObjectRef, OutOfMemory> {
        todo!()
    }

    /// Collects the whole heap.
    pub fn collect(&self, host: &dyn Host, cause: Cause) {
        todo!()
    }

    /// Stops the world and presents every object that has not been reclaimed yet, dead or alive.
    pub fn walk(&self, host: &dyn Host, visit: &mut dyn FnMut(ObjectRef)) {
        todo!()
    }

    pub fn usage(&self) -> Usage {
        todo!()
    }

    /// How many collections there have been.
    pub fn collections(&self) -> u64 {
        todo!()
    }

    /// # Safety
    /// `slot` is a reference slot of `object`, into which the caller is about to store `value`.
    #[inline]
    pub unsafe fn before_write(&self, mutator: &Mutator, object: ObjectRef, slot: Address, value: Option<ObjectRef>) {
        todo!()
    }

    /// # Safety
    /// `slot` is a reference slot of `object`, into which the caller has just stored `value`.
    #[inline]
    pub unsafe fn after_write(&self, mutator: &Mutator, object: ObjectRef, slot: Address, value: Option<ObjectRef>) {
        todo!()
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
        todo!()
    }

    /// # Safety
    /// `referent` was just read from a weak reference or a weak root.
    #[inline]
    pub unsafe fn weak_read(&self, mutator: &Mutator, referent: Option<ObjectRef>) {
        todo!()
    }
}
