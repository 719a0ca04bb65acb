//! The slow path: allocate, collect, and try again with more effort.
//!
//! The heap's lock is never held across a safepoint, so the thread that has stopped the world can always take it.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use heapsmith_heap_layout::Address;

use super::reserve::Reserve;
use super::{Heap, OutOfMemory};
use crate::collector::Collector;
use crate::spaces::Request;
use crate::verify::verify;
use crate::{Cause, Effort, Host, Mutator, Pause, PauseReport, SpaceUsage, Usage, Work, World};

/// Under `gc.stress`, one collection in this many is full.
const STRESS_FULL_EVERY: u64 = 8;

pub type Subscriber = Box<dyn FnMut(&PauseReport) + Send>;

/// What the heap's lock guards.
pub struct Guarded {
    pub collector: Box<dyn Collector>,
    pub subscribers: Vec<Subscriber>,
    pub reserve: Reserve,
    /// What the threads that have ended allocated.
    pub allocated_by_detached: u64,
    handed_out_since_pause: usize,
    /// Whether the last full collection left the heap so full that soft references should go in the next.
    memory_is_short: bool,
}

impl Guarded {
    pub fn new(collector: Box<dyn Collector>) -> Guarded {
        let (subscribers, reserve) = Default::default();
        Guarded {
            collector,
            subscribers,
            reserve,
            allocated_by_detached: 0,
            handed_out_since_pause: 0,
            memory_is_short: false,
        }
    }

    pub fn spaces(&self) -> Vec<SpaceUsage> {
        let mut spaces = self.collector.spaces();
        spaces.iter_mut().for_each(|space| space.used -= self.reserve.bytes_in(space.extent));
        spaces
    }

    pub fn usage(&self, max: usize) -> Usage {
        let used = self.spaces().iter().map(|space| space.used).sum();
        Usage { used, committed: self.collector.capacity(), max }
    }
}

/// An allocation that waits for a collection.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub mutator: &'a Mutator,
    pub size: usize,
    pub is_leaf: bool,
}

impl Heap {
    /// `size` bytes that are not zeroed.
    #[inline(never)]
    pub(super) fn allocate_slowly(&self, host: &dyn Host, demand: Demand) -> Result<Address, OutOfMemory> {
        let Demand { mutator, size, .. } = demand;
        loop {
            while self.allocator.is_worth_retrying(size) {
                if let Some(start) = self.allocate_quickly(mutator, size) {
                    return Ok(start);
                }
            }
            let mut guarded = self.guarded.lock();
            let stressed = self.collects && (1..=guarded.handed_out_since_pause).contains(&self.settings.gc.stress.0);
            if !stressed && let Some(start) = self.satisfy(&mut guarded, demand) {
                return Ok(start);
            }
            drop(guarded);
            if !self.collects {
                return Err(OutOfMemory);
            }

            // Of the threads that get here together, the first collects and the others only try again.
            let (seen, start) = (self.collections(), Instant::now());
            let cause = if stressed { Cause::Stress } else { Cause::AllocationFailure };
            let effort = if stressed && (seen + 1) % STRESS_FULL_EVERY == 0 { Effort::Full } else { Effort::Young };
            let mut outcome = None;
            host.stop_the_world_if(&|| self.collections() == seen, &mut |world| {
                outcome = Some(self.run_pause(world, start, cause, effort, Some(demand)));
            });
            if let Some(outcome) = outcome {
                return outcome.ok_or(OutOfMemory);
            }
        }
    }

    fn satisfy(&self, guarded: &mut Guarded, demand: Demand) -> Option<Address> {
        self.allocator.slow_path(demand.mutator, demand.size, |request| {
            let request = Request { is_leaf: demand.is_leaf, ..request };
            guarded.collector.allocate(request).inspect(|region| guarded.handed_out_since_pause += region.size())
        })
    }

    /// Makes every space walkable, until the collector is told to resume.
    pub(super) fn settle(&self, world: &mut dyn World, collector: &dyn Collector) {
        collector.stop();
        world.visit_mutators(&mut |mutator| self.allocator.retire(mutator));
        self.allocator.retire_shared();
    }

    /// Collects with ever more effort until the demand is met. That happens in the pause, so that no other thread can
    /// take the memory first, and `None` means that the heap really is full.
    pub(super) fn run_pause(
        &self,
        world: &mut dyn World,
        start: Instant,
        cause: Cause,
        effort: Effort,
        demand: Option<Demand>,
    ) -> Option<Address> {
        let (time_to_safepoint, cpu_start) = (start.elapsed(), ThreadTime::now());
        let guarded = &mut *self.guarded.lock();
        self.settle(world, &*guarded.collector);
        let (before, spaces_before) = (guarded.usage(self.max), guarded.spaces());
        let mut pause = Pause {
            layout: self.layout,
            cause,
            effort,
            wanted: demand.map(|demand| demand.size).filter(|&size| size <= self.max).unwrap_or(0)
                + guarded.reserve.size,
            work: Work::default(),
            marked_objects: 0,
            ages: None,
            world,
            barrier: &*self.barrier,
            workers: &self.workers,
            poisons: self.settings.gc.poison.unwrap_or(self.settings.gc.verify),
            memory_is_short: guarded.memory_is_short,
            phases: Vec::with_capacity(8),
            concurrent_phases: Vec::new(),
            concurrent_cpu_time: Duration::ZERO,
            reference_fields: None,
        };
        self.verify(&mut pause, guarded, "before");
        let (after, spaces_after, memory) = loop {
            Pause::noting_phase("between phases", || guarded.collector.collect(&mut pause));
            self.verify(&mut pause, guarded, "after");
            guarded.handed_out_since_pause = 0;
            guarded.reserve.forget();
            let (after, spaces) = (guarded.usage(self.max), guarded.spaces());
            guarded.reserve.renew(&mut *guarded.collector);
            let memory = demand.and_then(|demand| self.satisfy(guarded, demand));
            pause.effort = match pause.effort {
                _ if demand.is_none() || memory.is_some() => break (after, spaces, memory),
                Effort::Young => Effort::Full,
                Effort::Full => Effort::Exhaustive,
                Effort::Exhaustive => break (after, spaces, None),
            };
        };
        let Pause { cause, effort, phases, concurrent_phases, concurrent_cpu_time, work, ages, .. } = pause;
        if effort > Effort::Young {
            world.note_full_trace();
            guarded.memory_is_short = after.used > self.max / 8 * 7;
        }
        self.allocator.fit_to(&self.settings, after.committed);
        guarded.collector.resume();
        self.collections.fetch_add(1, Ordering::Relaxed);
        let report = PauseReport {
            cause,
            effort,
            start,
            time_to_safepoint,
            duration: start.elapsed(),
            phases,
            concurrent_phases,
            cpu_time: cpu_start.elapsed() + self.workers.take_cpu_time(),
            concurrent_cpu_time,
            work,
            side_table_bytes: guarded.collector.side_table_bytes(),
            ages: ages.filter(|_| effort == Effort::Young),
            before,
            after,
            spaces_before,
            spaces_after,
        };
        guarded.subscribers.iter_mut().for_each(|subscriber| subscriber(&report));
        memory
    }

    fn verify(&self, pause: &mut Pause, guarded: &Guarded, moment: &str) {
        if self.settings.gc.verify {
            let (heap, collector) = (self.addresses.region(), &*guarded.collector);
            if let Err(fault) = pause.phase("verify", |pause| verify(pause.world, self.layout, heap, collector)) {
                panic!("gc.verify, {moment} collection {} ({:?}): {fault}", self.collections() + 1, pause.effort);
            }
        }
    }
}
