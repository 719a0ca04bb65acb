//! Writing a record. An event is only queued where it happens, and a thread of its own writes the queue out.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use heapsmith_gc::{Heap, PauseReport};
use heapsmith_runtime::{Ending, Event, Observer};
use parking_lot::Mutex;

use super::{End, Line, Pause, Sample, Space, Start};

/// A kill loses at most this much of the run.
const INTERVAL: Duration = Duration::from_millis(100);

enum Queued {
    Pause(Box<PauseReport>),
    Runtime(Instant, Event),
}

pub struct Recorder {
    began: Instant,
    path: PathBuf,
    queue: Mutex<Vec<Queued>>,
    /// `None` once the record has ended, or writing has failed.
    file: Mutex<Option<BufWriter<File>>>,
}

impl Recorder {
    pub fn start(path: &Path, start: Start, heap: &Heap) -> Result<Arc<Recorder>> {
        let file = File::create(path).with_context(|| format!("cannot write the record {}", path.display()))?;
        let file = Mutex::new(Some(BufWriter::new(file)));
        let recorder = Arc::new(Recorder { began: Instant::now(), path: path.into(), queue: Mutex::default(), file });
        recorder.write(Some(Line::Start(start.into())));
        let (listener, writer) = (recorder.clone(), recorder.clone());
        heap.subscribe(move |report| listener.queue.lock().push(Queued::Pause(Box::new(report.clone()))));
        std::thread::Builder::new().name("recorder".into()).spawn(move || {
            loop {
                std::thread::sleep(INTERVAL);
                writer.write(None);
            }
        })?;
        Ok(recorder)
    }

    pub fn observer(self: Arc<Self>) -> Observer {
        Box::new(move |event| self.queue.lock().push(Queued::Runtime(Instant::now(), event)))
    }

    pub fn finish(&self, ending: &mut dyn Ending) {
        let (at, allocated, heap) = (self.began.elapsed().as_secs_f64(), ending.allocated_bytes(), ending.heap());
        self.write(Some(Line::End(End { at, allocated, collections: heap.collections(), used: heap.usage().used })));
    }

    /// Writes what is queued, and then `last`.
    fn write(&self, last: Option<Line>) {
        let mut file = self.file.lock();
        let queued = std::mem::take(&mut *self.queue.lock());
        let Some(out) = file.as_mut() else { return };
        let is_end = matches!(last, Some(Line::End(_)));
        let mut lines = queued.into_iter().map(|queued| self.line(queued)).chain(last);
        let written = lines.try_for_each(|line| {
            serde_json::to_writer(&mut *out, &line).map_err(Into::into).and_then(|()| writeln!(out))
        });
        if let Err(error) = written.and_then(|()| out.flush()) {
            heapsmith_runtime::notice!("heapsmith: the record {} ends here: {error}", self.path.display());
        } else if !is_end {
            return;
        }
        // What is still buffered could not be written.
        _ = file.take().map(BufWriter::into_parts);
    }

    fn line(&self, queued: Queued) -> Line {
        let since = |moment: Instant| moment.saturating_duration_since(self.began).as_secs_f64();
        let (at, event) = match queued {
            Queued::Pause(report) => return Line::Pause(pause(since(report.start), &report)),
            Queued::Runtime(moment, event) => (since(moment), event),
        };
        match event {
            Event::Compiled { method, bytes, duration } => {
                Line::Compiled { at, seconds: duration.as_secs_f64(), method, bytes }
            }
            Event::Deoptimized { method, reason } => {
                Line::Deoptimized { at, method, reason: reason.map(|reason| words(&reason)) }
            }
            Event::Class { step, name, loader } => Line::Class { at, step: words(&format!("{step:?}")), name, loader },
            Event::AllocationSample { site, class, size, weight } => {
                Line::Sample(Sample { at, site, class, size, weight })
            }
        }
    }
}

fn words(name: &str) -> String {
    heck::AsKebabCase(name).to_string()
}

fn pause(at: f64, report: &PauseReport) -> Pause {
    let phases = [("safepoint", report.time_to_safepoint)].into_iter().chain(report.phases.iter().copied());
    let timed = |(name, time): (&str, Duration)| (name.into(), time.as_secs_f64());
    let spaces = report.spaces_before.iter().zip(&report.spaces_after).map(|(before, after)| Space {
        name: after.name.into(),
        start: [before, after].map(|space| space.extent.start.0),
        extent: [before, after].map(|space| space.extent.size()),
        used: [before, after].map(|space| space.used),
    });
    let ages = report
        .ages
        .map(|ages| ages.bytes[1..=ages.bytes.iter().rposition(|&bytes| bytes != 0).unwrap_or(0).max(1)].to_vec());
    Pause {
        at,
        seconds: report.duration.as_secs_f64(),
        kind: crate::views::pause_kind(report).into(),
        cause: words(&format!("{:?}", report.cause)),
        phases: phases.map(timed).collect(),
        concurrent_phases: report.concurrent_phases.iter().copied().map(timed).collect(),
        cpu: Some(report.cpu_time.as_secs_f64()),
        concurrent_cpu: Some(report.concurrent_cpu_time.as_secs_f64()),
        side_tables: Some(report.side_table_bytes),
        marked: report.work.marked,
        copied: report.work.copied,
        promoted: report.work.promoted,
        used_before: report.before.used,
        used: report.after.used,
        committed: report.after.committed,
        spaces: spaces.collect(),
        ages: ages.unwrap_or_default(),
        tenuring_age: report.ages.map(|ages| ages.tenuring_age),
    }
}
