//! What mutators do around their reads and writes of references, on a collector's behalf.

mod byte_map;
mod card_table;

pub use byte_map::ByteMap;
pub use card_table::CardTable;
use heapsmith_heap_layout::Address;

use crate::Mutator;
use crate::machine::{Executor, Machine, Recorder};
use crate::memory::Region;
use crate::snippet::FastPaths;

/// A store of `value` (a plain address, or zero) into `slot` of `object`. An object on a stack lies above the heap.
#[derive(Clone, Copy)]
pub struct Write<V> {
    pub object: V,
    pub slot: V,
    pub value: V,
}

/// A barrier, written once. Each hook does nothing unless it is overridden, and none reaches a safepoint.
pub trait Barrier: Send + Sync + 'static {
    /// See [`FastPaths::fresh_objects_skip_barriers`].
    const FRESH_OBJECTS_SKIP: bool = true;

    fn before_write<M: Machine>(&self, _machine: &mut M, _write: Write<M::Value>) {}

    fn after_write<M: Machine>(&self, _machine: &mut M, _write: Write<M::Value>) {}

    fn weak_read<M: Machine>(&self, _machine: &mut M, _referent: M::Value) {}

    /// Surrounds `write`, which overwrites all of `slots`.
    fn write_range(&self, _mutator: &Mutator, _slots: Region, write: &mut dyn FnMut()) {
        write();
    }
}

pub struct NoBarrier;

impl Barrier for NoBarrier {}

/// Any [`Barrier`], behind a pointer.
pub trait AnyBarrier: Send + Sync {
    fn run_before_write(&self, machine: Executor, object: Address, slot: Address, value: Address);
    fn run_after_write(&self, machine: Executor, object: Address, slot: Address, value: Address);
    fn run_weak_read(&self, machine: Executor, referent: Address);
    fn run_write_range(&self, mutator: &Mutator, slots: Region, write: &mut dyn FnMut());
    /// The hooks, and no allocation path.
    fn record(&self) -> FastPaths;
}

impl<V> From<[V; 3]> for Write<V> {
    fn from([object, slot, value]: [V; 3]) -> Write<V> {
        Write { object, slot, value }
    }
}

impl<B: Barrier> AnyBarrier for B {
    fn run_before_write(&self, mut machine: Executor, object: Address, slot: Address, value: Address) {
        self.before_write(&mut machine, [object, slot, value].map(|address| address.0 as u64).into());
    }

    fn run_after_write(&self, mut machine: Executor, object: Address, slot: Address, value: Address) {
        self.after_write(&mut machine, [object, slot, value].map(|address| address.0 as u64).into());
    }

    fn run_weak_read(&self, mut machine: Executor, referent: Address) {
        self.weak_read(&mut machine, referent.0 as u64);
    }

    fn run_write_range(&self, mutator: &Mutator, slots: Region, write: &mut dyn FnMut()) {
        self.write_range(mutator, slots, write);
    }

    fn record(&self) -> FastPaths {
        FastPaths {
            before_write: Recorder::record_hook(|machine, arguments| self.before_write(machine, arguments.into())),
            after_write: Recorder::record_hook(|machine, arguments| self.after_write(machine, arguments.into())),
            weak_read: Recorder::record_hook(|machine, [referent]| self.weak_read(machine, referent)),
            fresh_objects_skip_barriers: B::FRESH_OBJECTS_SKIP,
            ..FastPaths::default()
        }
    }
}
