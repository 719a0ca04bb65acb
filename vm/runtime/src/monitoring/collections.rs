//! The heap as `java.lang.management` divides it: memory pools, and collectors with their history.

use std::time::Duration;

use heapsmith_gc::{Cause, Effort, PauseReport, SpaceUsage};
use parking_lot::{Condvar, Mutex};

use crate::model::Arena;
use crate::state::Vm;

/// A `MemoryUsage`, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub initial: Option<usize>,
    pub used: usize,
    pub committed: usize,
    pub max: Option<usize>,
}

impl Usage {
    /// Java insists that the last three do not fall.
    fn new(initial: Option<usize>, used: usize, committed: usize, max: Option<usize>) -> Usage {
        let committed = committed.max(used);
        Usage { initial, used, committed, max: max.map(|max| max.max(committed)) }
    }
}

pub struct Pool {
    pub name: &'static str,
    pub is_heap: bool,
    pub usage: Usage,
    pub peak: Usage,
    pub after_collection: Option<Usage>,
}

#[derive(Clone)]
pub struct Collection {
    pub is_full: bool,
    /// Among those of its collector, from 1.
    pub number: i64,
    pub cause: Cause,
    /// Since the VM started.
    pub start: Duration,
    pub end: Duration,
    /// For each pool.
    pub before: Vec<Usage>,
    pub after: Vec<Usage>,
}

#[derive(Clone)]
pub struct Collector {
    pub name: String,
    pub is_full: bool,
    pub time: Duration,
    pub last: Option<Collection>,
}

impl Collector {
    pub fn count(&self) -> i64 {
        self.last.as_ref().map_or(0, |last| last.number)
    }
}

struct History {
    /// For nursery collections, and for full ones.
    totals: [(Duration, Option<Collection>); 2],
    peaks: Vec<Usage>,
    /// `None` until somebody listens.
    unannounced: Option<Vec<Collection>>,
}

static HISTORY: Mutex<History> = Mutex::new(History {
    totals: [(Duration::ZERO, None), (Duration::ZERO, None)],
    peaks: Vec::new(),
    unannounced: None,
});
static COLLECTED: Condvar = Condvar::new();

impl History {
    fn raise_peaks(&mut self, usages: &[Usage]) {
        self.peaks.resize(usages.len(), Usage::default());
        for (peak, usage) in self.peaks.iter_mut().zip(usages) {
            *peak =
                Usage::new(usage.initial, peak.used.max(usage.used), peak.committed.max(usage.committed), usage.max);
        }
    }

    fn add(&mut self, vm: &Vm, report: &PauseReport) {
        let (is_full, start) = (report.effort != Effort::Young, report.start.saturating_duration_since(vm.started.0));
        let (before, after) = (usages(vm, &report.spaces_before), usages(vm, &report.spaces_after));
        self.raise_peaks(&before);
        let (time, last) = &mut self.totals[usize::from(is_full)];
        let number = last.as_ref().map_or(1, |last| last.number + 1);
        let collection =
            Collection { is_full, number, cause: report.cause, start, end: start + report.duration, before, after };
        self.unannounced.iter_mut().for_each(|queue| queue.push(collection.clone()));
        (*time, *last) = (*time + report.duration, Some(collection));
    }
}

pub(super) fn subscribe(vm: &'static Vm) {
    vm.heap.subscribe(move |report| {
        HISTORY.lock().add(vm, report);
        COLLECTED.notify_all();
    });
}

/// Blocks until there are collections that no earlier call has given. Those before the first call do not count.
pub fn take_unannounced(wait: bool) -> Vec<Collection> {
    let mut history = HISTORY.lock();
    COLLECTED.wait_while(&mut history, |history| history.unannounced.get_or_insert_default().is_empty() && wait);
    history.unannounced.replace(Vec::new()).unwrap_or_default()
}

pub fn heap_usage(vm: &Vm) -> Usage {
    let usage = vm.heap.usage();
    Usage::new(Some(vm.heap.settings().heap.initial_bytes()), usage.used, usage.committed, Some(usage.max))
}

pub fn non_heap_usage(vm: &Vm) -> Usage {
    Usage::new(Some(0), Arena::total(), 0, vm.options.runtime.max_metaspace.map(|limit| limit.0))
}

/// The heap's spaces, and then the metaspace. The first space can grow to the whole heap.
fn usages(vm: &Vm, spaces: &[SpaceUsage]) -> Vec<Usage> {
    let max = |index| (index == 0).then(|| vm.heap.settings().heap.max_bytes());
    let heap =
        spaces.iter().enumerate().map(|(index, space)| Usage::new(None, space.used, space.committed, max(index)));
    heap.chain([non_heap_usage(vm)]).collect()
}

pub fn pools(vm: &Vm) -> Vec<Pool> {
    let spaces = vm.heap.spaces();
    let (usages, mut history) = (usages(vm, &spaces), HISTORY.lock());
    history.raise_peaks(&usages);
    let [young, full] = history.totals.each_ref().map(|(_, last)| last.as_ref());
    let pool = |(index, usage): (usize, Usage)| {
        let name = match spaces.get(index).map(|space| space.name) {
            None => "Metaspace",
            Some("mature") => "Tenured Gen",
            Some("eden") => "Eden Space",
            Some("survivor") => "Survivor Space",
            Some(_) => "Heap",
        };
        let (is_heap, last) =
            (index < spaces.len(), young.filter(|_| index > 0).into_iter().chain(full).max_by_key(|last| last.end));
        let after_collection = is_heap.then(|| last.map(|last| last.after[index]).unwrap_or_default());
        Pool { name, is_heap, usage, peak: history.peaks[index], after_collection }
    };
    usages.into_iter().enumerate().map(pool).collect()
}

pub fn reset_peak(pool: usize) {
    if let Some(peak) = HISTORY.lock().peaks.get_mut(pool) {
        *peak = Usage::default();
    }
}

/// The nursery's, if there is one, and the whole heap's.
pub fn collectors(vm: &Vm) -> Vec<Collector> {
    let has_nursery = vm.heap.spaces().len() > 1;
    let collector = |is_full: bool| {
        let (time, last) = HISTORY.lock().totals[usize::from(is_full)].clone();
        Collector {
            name: if is_full { vm.heap.settings().gc.collector.clone() } else { "nursery".into() },
            is_full,
            time,
            last,
        }
    };
    [false, true].into_iter().filter(|&is_full| is_full || has_nursery).map(collector).collect()
}
