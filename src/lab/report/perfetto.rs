//! A record in the JSON form of the Trace Event Format, which Perfetto opens.

use serde_json::{Value, json};

use crate::record::{Line, Record};

const TRACKS: [&str; 3] = ["collector", "compiler", "classes"];

/// Tracks count from 1. The phase is `X` for a span, `i` for an instant and `C` for a counter.
fn event(phase: &str, track: u32, name: &str, at: f64, seconds: f64, args: Value) -> Value {
    json!({"ph": phase, "pid": 1, "tid": track, "name": name, "ts": at * 1e6, "dur": seconds * 1e6, "args": args})
}

pub fn convert(record: &Record) -> Value {
    let name =
        |kind, track, name: &str| json!({"ph": "M", "pid": 1, "tid": track, "name": kind, "args": {"name": name}});
    let mut events = Vec::from_iter(TRACKS.iter().zip(1..).map(|(label, track)| name("thread_name", track, label)));
    events.push(name("process_name", 0, &record.start.program.join(" ")));
    for line in &record.lines {
        match line {
            Line::Pause(pause) => {
                let work = json!({"cause": pause.cause, "marked": pause.marked, "copied": pause.copied, "promoted": pause.promoted});
                events.push(event("X", 1, &pause.kind, pause.at, pause.seconds, work));
                let mut at = pause.at;
                for (phase, seconds) in &pause.phases {
                    events.push(event("X", 1, phase, at, *seconds, json!({})));
                    at += seconds;
                }
                for (at, used) in [(pause.at, pause.used_before), (pause.at + pause.seconds, pause.used)] {
                    events.push(event("C", 1, "heap", at, 0.0, json!({"used": used})));
                }
            }
            Line::Compiled { at, seconds, method, bytes } => {
                events.push(event("X", 2, method, (at - seconds).max(0.0), *seconds, json!({"bytes": bytes})))
            }
            Line::Deoptimized { at, method, reason } => {
                events.push(event("i", 2, "deoptimized", *at, 0.0, json!({"method": method, "reason": reason})))
            }
            Line::Class { at, step, name, loader } => {
                events.push(event("i", 3, name, *at, 0.0, json!({"step": step, "loader": loader})))
            }
            Line::Start(_) | Line::Sample(_) | Line::End(_) | Line::Unknown => {}
        }
    }
    json!({"traceEvents": events, "displayTimeUnit": "ms"})
}
