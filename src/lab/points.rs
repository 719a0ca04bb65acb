//! The runs of a sweep with their repeats taken together, and its summary.

use heapsmith_gc::ByteSize;
use indexmap::IndexMap;

use super::statistics::{Estimate, mean};
use super::trial::{Measurement, Outcome, Trial};
use super::units::{milliseconds, number};

/// The repeats of one trial.
pub struct Point<'a> {
    pub trial: &'a Trial,
    pub runs: Vec<&'a Measurement>,
}

impl Point<'_> {
    pub fn all(measurements: &[Measurement]) -> Vec<Point<'_>> {
        let mut points = IndexMap::new();
        for run in measurements {
            points
                .entry(run.trial.point())
                .or_insert_with(|| Point { trial: &run.trial, runs: Vec::new() })
                .runs
                .push(run);
        }
        points.into_values().collect()
    }

    /// Of the first run that did not end well.
    pub fn trouble(&self) -> Option<Outcome> {
        self.runs.iter().map(|run| run.outcome).find(|&outcome| outcome != Outcome::Ok)
    }

    /// `None` unless every run ended well, since the survivors alone would flatter it.
    pub fn mean(&self, of: impl Fn(&Measurement) -> Option<f64>) -> Option<Estimate> {
        mean(&self.runs.iter().map(|run| of(run).filter(|_| self.trouble().is_none())).collect::<Option<Vec<_>>>()?)
    }
}

pub const SUMMARY_HEADER: [&str; 9] =
    ["program", "configuration", "heap", "runs", "time", "95% interval", "paused", "collections", "note"];

/// A row for each point.
pub fn summary(measurements: &[Measurement]) -> Vec<[String; 9]> {
    let row = |point: Point| {
        let (trial, time) = (point.trial, point.mean(|run| Some(run.time())));
        let usual = measurements.iter().find(|run| run.trial.program == trial.program && run.outcome == Outcome::Ok);
        let differs = point.runs.iter().any(|run| usual.is_some_and(|usual| usual.output_digest != run.output_digest));
        [
            trial.program.clone(),
            trial.variant(),
            trial.heap.map(|bytes| ByteSize(bytes).to_string()).unwrap_or_default(),
            point.runs.len().to_string(),
            time.map(|time| milliseconds(time.value)).unwrap_or_default(),
            time.and_then(|time| time.interval)
                .map(|(low, high)| format!("{} to {}", number(low * 1000.0), number(high * 1000.0)))
                .unwrap_or_default(),
            point
                .mean(|run| Some(run.pauses?.total / run.wall))
                .map(|share| format!("{:.1}%", 100.0 * share.value))
                .unwrap_or_default(),
            point
                .mean(|run| Some(run.pauses?.collections as f64))
                .map(|count| format!("{:.0}", count.value))
                .unwrap_or_default(),
            point.trouble().map_or(if differs { "output differs" } else { "" }.into(), |outcome| outcome.to_string()),
        ]
    };
    Point::all(measurements).into_iter().map(row).collect()
}
