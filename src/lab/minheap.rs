//! `heapsmith minheap`: the smallest heap in which a program ends well, by bisection.

use std::time::Duration;

use anyhow::{Result, ensure};
use heapsmith_gc::ByteSize;
use serde::Serialize;

use super::measure::Bench;
use super::subject::Subject;
use super::trial::{Outcome, Trial};
use super::units::MEBIBYTE;
use crate::views::table;

const FIRST_GUESS: usize = 64 * MEBIBYTE;
/// No VM starts in this.
const TOO_SMALL: usize = MEBIBYTE;
pub const DEFAULT_LIMIT: ByteSize = ByteSize(16 << 30);
/// A run that takes this many times as long as the first good one, and a few seconds, does little but collect.
const THRASHING: (f64, f64) = (20.0, 5.0);

#[derive(clap::Args)]
pub struct Arguments {
    /// The largest heap to try
    #[arg(long, value_name = "SIZE", default_value_t = DEFAULT_LIMIT)]
    max: ByteSize,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Serialize)]
pub struct Search {
    configuration: String,
    /// In bytes, to the mebibyte or to 1%. `None` if no size up to the limit will do, or a run broke.
    pub smallest: Option<usize>,
    /// Each size that was tried, in order.
    probes: Vec<(usize, Outcome)>,
    /// What the last run that did not end well said.
    pub message: String,
}

impl Search {
    /// What happened in the largest heap that was too small, or what ended the search.
    pub fn obstacle(&self) -> String {
        let last = self.probes.iter().rev().find(|probe| probe.1 != Outcome::Ok);
        last.map(|&(size, outcome)| format!("{outcome} in {}", ByteSize(size))).unwrap_or_default()
    }
}

/// Out of memory and a time-out mean that the heap is too small. A crash or another failure says nothing about that.
pub fn search(bench: &Bench, trial: &Trial, limit: usize) -> Result<Search> {
    let mut search =
        Search { configuration: trial.variant(), smallest: None, probes: Vec::new(), message: String::new() };
    let mut bench = bench.clone();
    let (mut too_small, mut size) = (TOO_SMALL, FIRST_GUESS.min(limit));
    loop {
        let run = bench.run(&Trial { heap: Some(size), warm: None, ..trial.clone() })?.measurement;
        search.probes.push((size, run.outcome));
        match run.outcome {
            Outcome::Ok => {
                bench.time_limit = bench.time_limit.min(Duration::from_secs_f64(run.wall * THRASHING.0 + THRASHING.1));
                search.smallest = Some(size);
            }
            Outcome::OutOfMemory | Outcome::TimeOut => (too_small, search.message) = (size, run.message),
            Outcome::Crash | Outcome::Failure => return Ok(Search { smallest: None, message: run.message, ..search }),
        }
        size = match search.smallest {
            Some(enough) if enough - too_small.min(enough) > MEBIBYTE.max(enough / 100) => {
                too_small.midpoint(enough) / MEBIBYTE * MEBIBYTE
            }
            None if size < limit => limit.min(2 * size),
            _ => return Ok(search),
        };
        if size <= too_small {
            return Ok(search);
        }
    }
}

pub fn run(Arguments { max, subject }: Arguments) -> Result<()> {
    let study = subject.study(1, None)?;
    let trials = study.trials();
    let bar = super::progress_bar(trials.len());
    let searches = bar.wrap_iter(trials.iter()).map(|trial| {
        bar.set_message(trial.variant());
        search(&study.bench, trial, max.0)
    });
    let searches: Vec<Search> = searches.collect::<Result<_>>()?;
    super::print(subject.json, &searches, || {
        let row = |search: &Search| {
            let smallest = search.smallest.map_or("none".into(), |size| ByteSize(size).to_string());
            [search.configuration.clone(), smallest, search.obstacle(), search.probes.len().to_string()]
        };
        let failures = searches
            .iter()
            .filter(|search| search.smallest.is_none())
            .map(|search| format!("\n{}:\n{}\n", search.configuration, search.message));
        table(["configuration", "smallest heap", "stopped by", "runs"], searches.iter().map(row))
            + &String::from_iter(failures)
    })?;
    ensure!(searches.iter().all(|search| search.smallest.is_some()), "some configurations have no smallest heap");
    Ok(())
}
