//! The log of collections, in the lines of HotSpot's unified logging, so that existing log viewers read it.

use std::time::{Duration, Instant};

use heapsmith_gc::{Ages, Cause, Effort, GcSettings, Heap, PauseReport, SpaceUsage};

use super::log_output::{LogSettings, Output};

struct Log {
    settings: LogSettings,
    output: Output,
    start: Instant,
    /// Of the next collection.
    number: u64,
    text: String,
}

pub fn subscribe(heap: &Heap, settings: LogSettings, output: Output) {
    let mut log = Log { settings, output, start: Instant::now(), number: 0, text: String::new() };
    log.line(log.start, "info", "gc", &format!("Using {}", collector_name(&heap.settings().gc)));
    log.flush();
    heap.subscribe(move |report| {
        log.pause(report);
        log.flush();
    });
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

    fn flush(&mut self) {
        self.output.write(&std::mem::take(&mut self.text));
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
