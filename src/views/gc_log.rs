//! The log of collections, in the lines of HotSpot's unified logging, so that existing log viewers read it.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use heapsmith_gc::{Ages, Cause, Effort, Event, GcSettings, Heap, PauseReport, SpaceUsage};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct LogSettings {
    /// A line for each collection.
    pub gc: bool,
    /// A line for each collection, and lines for its phases and spaces.
    pub details: bool,
    /// A line for each collection, and the survivors of the nursery by age.
    pub tenuring: bool,
    /// `stderr`, `stdout`, or a file, in whose name `%p` is the process id.
    pub output: String,
}

impl Default for LogSettings {
    fn default() -> LogSettings {
        LogSettings { gc: false, details: false, tenuring: false, output: "stderr".to_owned() }
    }
}

struct Log {
    settings: LogSettings,
    output: Box<dyn Write + Send>,
    start: Instant,
    /// Of the next collection.
    number: u64,
    text: String,
}

/// Whether this value of `log.output` is no file.
pub fn names_a_stream(output: &str) -> bool {
    matches!(output.to_lowercase().as_str(), "stderr" | "stdout")
}

pub fn subscribe(heap: &Heap, settings: LogSettings) -> Result<()> {
    if !(settings.gc || settings.details || settings.tenuring) {
        return Ok(());
    }
    let file = settings.output.replace("%p", &std::process::id().to_string());
    let output: Box<dyn Write + Send> = match file.to_lowercase().as_str() {
        "stderr" => Box::new(std::io::stderr()),
        "stdout" => Box::new(std::io::stdout()),
        _ => Box::new(File::create(&file).with_context(|| format!("log.output: cannot write {file}"))?),
    };
    let mut log = Log { settings, output, start: Instant::now(), number: 0, text: String::new() };
    log.line(log.start, "info", "gc", &format!("Using {}", collector_name(&heap.settings().gc)));
    log.flush();
    heap.subscribe(move |event| {
        match event {
            Event::Pause(report) => log.pause(report),
        }
        log.flush();
    });
    Ok(())
}

/// HotSpot's name for the collector, if it has one like it.
fn collector_name(gc: &GcSettings) -> &str {
    match (gc.collector.as_str(), gc.generational) {
        ("mark-compact", Some(true)) if gc.threads > 1 => "Parallel",
        ("mark-compact", Some(true)) => "Serial",
        ("cms", _) => "Concurrent Mark Sweep",
        ("epsilon", _) => "Epsilon",
        (name, _) => name,
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3}ms", time.as_secs_f64() * 1000.0)
}

impl Log {
    fn line(&mut self, time: Instant, level: &str, tags: &str, message: &str) {
        let uptime = time.duration_since(self.start).as_secs_f64();
        self.text += &format!("[{uptime:.3}s][{level}][{tags}] {message}\n");
    }

    /// A full disk or a closed pipe loses lines, and does not stop the program.
    fn flush(&mut self) {
        _ = self.output.write_all(std::mem::take(&mut self.text).as_bytes());
    }

    fn pause(&mut self, report: &PauseReport) {
        let kind = if report.effort == Effort::Young { "Young" } else { "Full" };
        let cause = match report.cause {
            Cause::AllocationFailure => "Allocation Failure",
            Cause::PromotionFailure => "Promotion Failed",
            Cause::Metadata => "Metadata GC Threshold",
            Cause::ConcurrentModeFailure => "Concurrent Mode Failure",
            Cause::Explicit => "System.gc()",
            Cause::Stress => "Stress",
        };
        let (title, end) = (format!("Pause {kind} ({cause})"), report.start + report.duration);
        let concurrent = report.concurrent_phases.iter().map(|&(name, time)| {
            format!("Concurrent {}{} {}", name[..1].to_uppercase(), &name[1..], milliseconds(time))
        });
        let mut lines = Vec::from_iter(concurrent.map(|text| (report.start, "info", "gc", text)));
        if self.settings.details {
            lines.push((report.start, "info", "gc,start", title.clone()));
            let phases = (1..)
                .zip(&report.phases)
                .map(|(step, &(name, time))| format!("Phase {step}: {name} {}", milliseconds(time)));
            lines.extend(phases.map(|text| (end, "info", "gc,phases", text)));
        }
        if let Some(ages) = report.ages.filter(|_| self.settings.tenuring) {
            lines.extend(age_table(&ages).map(|(level, text)| (end, level, "gc,age", text)));
        }
        if self.settings.details {
            let spaces = space_changes(&report.spaces_before, &report.spaces_after);
            lines.extend(spaces.into_iter().map(|text| (end, "info", "gc,heap", text)));
        }
        let [before, after, committed] =
            [report.before.used, report.after.used, report.after.committed].map(|bytes| bytes >> 20);
        lines.push((
            end,
            "info",
            "gc",
            format!("{title} {before}M->{after}M({committed}M) {}", milliseconds(report.duration)),
        ));
        for (time, level, tags, text) in lines {
            self.line(time, level, tags, &format!("GC({}) {text}", self.number));
        }
        self.number += 1;
    }
}

fn age_table(ages: &Ages) -> impl Iterator<Item = (&'static str, String)> {
    let threshold = format!("threshold {} (max threshold {})", ages.tenuring_age, ages.max_tenuring_age);
    let heading = [
        ("debug", format!("Desired survivor size {} bytes, new {threshold}", ages.target)),
        ("trace", format!("Age table with {threshold}")),
    ];
    let rows = ages.bytes.into_iter().enumerate().filter(|&(_, bytes)| bytes > 0).scan(0, |total, (age, bytes)| {
        *total += bytes;
        Some(("trace", format!("- age {age:>3}: {bytes:>10} bytes, {total:>10} total")))
    });
    heading.into_iter().chain(rows)
}

fn space_changes(before: &[SpaceUsage], after: &[SpaceUsage]) -> Vec<String> {
    let change = |title: &str, names: &[&str]| {
        let [before, after] = [before, after].map(|spaces| {
            let chosen = spaces.iter().filter(|space| names.contains(&space.name));
            let (used, committed) = chosen.fold((0, 0), |sum, space| (sum.0 + space.used, sum.1 + space.committed));
            format!("{}K({}K)", used >> 10, committed >> 10)
        });
        format!("{title}: {before}->{after}")
    };
    let tenured = change("Tenured", &["mature", "heap"]);
    if !before.iter().any(|space| space.name == "eden") {
        return vec![tenured];
    }
    let young = [change("DefNew", &["eden", "survivor"]), change("Eden", &["eden"]), change("From", &["survivor"])];
    vec![young.join(" "), tenured]
}
