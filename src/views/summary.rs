//! `--summary`: allocation and pauses, gathered from the heap's events.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use heapsmith_gc::{Heap, PauseReport, SlowPaths};
use heapsmith_runtime::Ending;
use parking_lot::Mutex;

use super::table;

const SIGNIFICANT_DIGITS: u8 = 3;

pub struct Summary {
    start: Instant,
    kinds: Arc<Mutex<BTreeMap<&'static str, Pauses>>>,
    costs: Arc<Mutex<Costs>>,
}

/// What the collector takes besides its pauses.
#[derive(Default)]
struct Costs {
    concurrent_phases: Phases,
    cpu_time: Duration,
    concurrent_cpu_time: Duration,
    most_side_table_bytes: usize,
}

impl Costs {
    fn add(&mut self, report: &PauseReport) {
        self.concurrent_phases.add(&report.concurrent_phases);
        self.cpu_time += report.cpu_time;
        self.concurrent_cpu_time += report.concurrent_cpu_time;
        self.most_side_table_bytes = self.most_side_table_bytes.max(report.side_table_bytes);
    }

    fn lines(&self) -> String {
        let [paused, concurrent] = [self.cpu_time, self.concurrent_cpu_time].map(milliseconds);
        let tables = mebibytes(self.most_side_table_bytes);
        self.concurrent_phases.line("Concurrent phases")
            + &format!("Collector's processor time, ms: {paused} in pauses, {concurrent} beside the program\n")
            + &format!("Side tables: at most {tables}\n")
    }
}

/// The time spent in each phase, in the order in which they first ran.
#[derive(Default)]
struct Phases(Vec<(&'static str, Duration)>);

impl Phases {
    fn add(&mut self, phases: &[(&'static str, Duration)]) {
        for &(name, time) in phases {
            match self.0.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += time,
                None => self.0.push((name, time)),
            }
        }
    }

    /// Nothing, if none has run.
    fn line(&self, title: &str) -> String {
        let phases = Vec::from_iter(self.0.iter().map(|&(name, time)| format!("{name} {}", milliseconds(time))));
        if phases.is_empty() { String::new() } else { format!("{title}, ms: {}\n", phases.join(", ")) }
    }
}

/// The pauses of one kind.
struct Pauses {
    nanoseconds: Histogram<u64>,
    total: Duration,
    phases: Phases,
    copied: usize,
    promoted: usize,
}

impl Pauses {
    fn new() -> Pauses {
        let nanoseconds = Histogram::new(SIGNIFICANT_DIGITS).expect("the precision is in range");
        Pauses { nanoseconds, total: Duration::ZERO, phases: Phases::default(), copied: 0, promoted: 0 }
    }

    fn add(&mut self, report: &PauseReport) {
        self.nanoseconds.record(report.duration.as_nanos() as u64).expect("the histogram grows as needed");
        self.total += report.duration;
        self.copied += report.work.copied;
        self.promoted += report.work.promoted;
        self.phases.add(&[("safepoint", report.time_to_safepoint)]);
        self.phases.add(&report.phases);
    }

    fn row(&self, kind: &str) -> [String; 9] {
        let quantile = |quantile| milliseconds(Duration::from_nanos(self.nanoseconds.value_at_quantile(quantile)));
        let [median, high, highest, max] = [0.5, 0.99, 0.999, 1.0].map(quantile);
        let (count, total) = (self.nanoseconds.len().to_string(), milliseconds(self.total));
        [kind.to_owned(), count, total, median, high, highest, max, mebibytes(self.copied), mebibytes(self.promoted)]
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64() * 1000.0)
}

fn mebibytes(bytes: usize) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

impl Summary {
    pub fn subscribe(heap: &Heap) -> Summary {
        let summary = Summary { start: Instant::now(), kinds: Arc::default(), costs: Arc::default() };
        let (kinds, costs) = (summary.kinds.clone(), summary.costs.clone());
        heap.subscribe(move |report| {
            let kind = super::pause_kind(report);
            kinds.lock().entry(kind).or_insert_with(Pauses::new).add(report);
            costs.lock().add(report);
        });
        summary
    }

    pub fn render(&self, ending: &mut dyn Ending) -> String {
        let (allocated, elapsed) = (ending.allocated_bytes(), self.start.elapsed());
        let (usage, gc) = (ending.heap().usage(), &ending.heap().settings().gc);
        let SlowPaths { refills, direct, retries, waste } = ending.heap().slow_paths();
        let nursery = if gc.generational == Some(true) { ", behind a nursery" } else { "" };
        let threads = if gc.threads > 1 { format!(", on {} threads", gc.threads) } else { String::new() };
        let rate = mebibytes((allocated as f64 / elapsed.as_secs_f64()) as usize);
        let [used, committed, max] = [usage.used, usage.committed, usage.max].map(mebibytes);
        let kinds = self.kinds.lock();
        let paused: Duration = kinds.values().map(|pauses| pauses.total).sum();
        let mut text = format!(
            "Collector: {}{nursery}{threads}\n\
             Allocated: {allocated} bytes, {rate}/s\n\
             Slow path: {refills} buffers with {waste} bytes wasted, {direct} objects alone, {retries} retries\n\
             Heap:      {used} used of {committed}, at most {max}\n\
             Paused:    {} ms of {} ms, {:.1}%\n",
            gc.collector,
            milliseconds(paused),
            milliseconds(elapsed),
            100.0 * paused.div_duration_f64(elapsed),
        );
        if !kinds.is_empty() {
            let header = ["pauses, ms", "count", "total", "p50", "p99", "p99.9", "max", "copied", "promoted"];
            text += &table(header, kinds.iter().rev().map(|(kind, pauses)| pauses.row(kind)));
        }
        for (kind, pauses) in kinds.iter().rev() {
            text += &pauses.phases.line(&format!("Phases of {kind} pauses"));
        }
        if kinds.is_empty() { text } else { text + &self.costs.lock().lines() }
    }
}
