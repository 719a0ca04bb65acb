//! Concurrent mark-sweep (Printezis and Detlefs, 2000): mark-sweep behind the nursery, done while the program runs.
//!
//! A cycle needs the world stopped twice, and borrows the end of a nursery pause each time: the initial mark takes the
//! roots, and the remark finishes what the barrier has logged. If the space fills up first, the cycle is abandoned for
//! a full collection that compacts.
//!
//! All state is under one lock, which the background thread holds for a short step at a time.

mod barrier;
mod cycle;

use std::sync::Arc;
use std::thread::JoinHandle;

use heapsmith_heap_layout::Address;
use parking_lot::{Condvar, Mutex, MutexGuard};

use self::barrier::{CmsBarrier, MutationLog};
use self::cycle::Cycle;
use super::mark_sweep::MarkSweep;
use crate::barriers::{AnyBarrier, CardTable};
use crate::collector::{Concurrent, MatureSpace, Survivors};
use crate::memory::{Region, touch};
use crate::spaces::Request;
use crate::tracing::Young;
use crate::{Cause, Pacing, Pause, Settings};

const DEFAULT_OCCUPANCY: u8 = 70;
/// The bytes that the background thread marks or sweeps before it lets others have the lock.
const STEP: usize = 128 << 10;
/// Under `Pacing::Allocation`, the bytes marked or swept for each byte allocated.
const WORK_PER_BYTE: usize = 4;

struct Shared {
    cycle: Mutex<Cycle>,
    /// Signalled when there may be work, and when the heap is dropped.
    changed: Condvar,
}

struct Cms {
    shared: Arc<Shared>,
    log: Arc<MutationLog>,
    /// `None` if mutators do the work.
    thread: Option<JoinHandle<()>>,
    occupancy: u8,
}

pub fn build(settings: &Settings, heap: Region) -> Box<dyn MatureSpace> {
    let mature = MarkSweep::new(settings, heap);
    let log = Arc::new(MutationLog::new(settings.gc.barrier.unwrap_or_default(), heap, mature.marks.live.clone()));
    let shared = Arc::new(Shared { cycle: Mutex::new(Cycle::new(mature, log.clone())), changed: Condvar::new() });
    let thread = (settings.gc.pacing.unwrap_or_default() == Pacing::Thread).then(|| {
        let shared = shared.clone();
        let thread = std::thread::Builder::new().name("gc concurrent".into()).spawn(move || shared.work());
        thread.expect("the system refuses the collector's thread")
    });
    Box::new(Cms { shared, log, thread, occupancy: settings.gc.occupancy.unwrap_or(DEFAULT_OCCUPANCY) })
}

impl Shared {
    fn work(&self) {
        let mut cycle = self.cycle.lock();
        while !cycle.is_closed {
            if let Some(regions) = cycle.take_untouched() {
                MutexGuard::unlocked(&mut cycle, || regions.into_iter().for_each(touch));
            } else if cycle.step(STEP) {
                MutexGuard::bump(&mut cycle);
            } else {
                self.changed.wait(&mut cycle);
            }
        }
    }
}

impl Drop for Cms {
    fn drop(&mut self) {
        self.shared.cycle.lock().is_closed = true;
        self.shared.changed.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

impl MatureSpace for Cms {
    fn allocate(&mut self, request: Request, limit: Address) -> Option<Region> {
        self.shared.cycle.lock().allocate(request, limit)
    }

    fn give_back(&mut self, rest: Region) {
        if !rest.is_empty() {
            self.shared.cycle.lock().give_back(rest);
        }
    }

    fn extent(&self) -> Region {
        self.shared.cycle.lock().mature.extent()
    }

    fn used(&self) -> usize {
        self.shared.cycle.lock().mature.used()
    }

    fn side_table_bytes(&self, capacity: usize) -> usize {
        self.shared.cycle.lock().mature.side_table_bytes(capacity) + self.log.size_for(capacity)
    }

    fn collect(&mut self, pause: &mut Pause, nursery: Option<&mut Young>) {
        let mut cycle = self.shared.cycle.lock();
        if cycle.abandon(pause) && pause.cause == Cause::AllocationFailure {
            pause.cause = Cause::ConcurrentModeFailure;
        }
        cycle.mature.collect_and_compact(pause, nursery);
    }

    fn concurrent(&self) -> Option<&dyn Concurrent> {
        Some(self)
    }
}

impl Concurrent for Cms {
    fn barrier(&self, cards: Arc<CardTable>) -> Box<dyn AnyBarrier> {
        Box::new(CmsBarrier { cards, log: self.log.clone() })
    }

    fn after_scavenge(&self, pause: &mut Pause, survivors: Survivors, room: usize) -> bool {
        let mut cycle = self.shared.cycle.lock();
        if cycle.is_idle() && cycle.mature.used() * 100 >= room * usize::from(self.occupancy) {
            pause.phase("initial mark", |pause| cycle.start(pause, &survivors));
            return false;
        }
        cycle.go_on(pause, &survivors)
    }

    fn note_allocation(&self, bytes: usize) {
        if self.thread.is_none() {
            self.shared.cycle.lock().step(bytes * WORK_PER_BYTE);
        }
    }

    fn stop(&self) {
        self.shared.cycle.lock().is_held = true;
    }

    fn resume(&self, boundary: Address) {
        let mut cycle = self.shared.cycle.lock();
        cycle.resume(boundary);
        if cycle.has_work() {
            self.shared.changed.notify_one();
        }
    }
}
