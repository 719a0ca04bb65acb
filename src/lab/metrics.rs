//! The figures that the lab shows of a run.

use super::trial::Measurement;
use super::units::{mebibytes, milliseconds, number};

pub struct Metric {
    pub name: &'static str,
    pub of: fn(&Measurement) -> Option<f64>,
    pub show: fn(f64) -> String,
}

/// In seconds and bytes.
pub const METRICS: [Metric; 10] = [
    Metric { name: "warm time", of: |run| run.warm, show: milliseconds },
    Metric { name: "wall time", of: |run| Some(run.wall), show: milliseconds },
    Metric { name: "CPU time", of: |run| Some(run.cpu), show: milliseconds },
    Metric {
        name: "allocation rate",
        of: |run| Some(run.allocated? as f64 / run.wall),
        show: |rate| mebibytes(rate) + "/s",
    },
    Metric { name: "collections", of: |run| Some(run.pauses?.collections as f64), show: number },
    Metric { name: "time paused", of: |run| Some(run.pauses?.total), show: milliseconds },
    Metric { name: "median pause", of: |run| Some(run.pauses?.median), show: milliseconds },
    Metric { name: "p99 pause", of: |run| Some(run.pauses?.p99), show: milliseconds },
    Metric { name: "longest pause", of: |run| Some(run.pauses?.longest), show: milliseconds },
    Metric { name: "peak memory", of: |run| Some(run.peak_memory as f64), show: mebibytes },
];
