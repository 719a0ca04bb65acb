//! What an experiment's runs gave, and what it makes of them.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::lab::measure::Run;
use crate::lab::statistics::{mean, ratio};
use crate::lab::units::number;
use crate::record::Record;

/// By repeat, and then in the order of the study.
pub struct Runs(pub Vec<Run>);

#[derive(Serialize)]
pub struct Answer {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    /// How to read the table.
    reading: String,
}

impl Answer {
    pub fn new<R: IntoIterator<Item: ToString>>(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item = R>,
        reading: String,
    ) -> Answer {
        let rows = rows.into_iter().map(|row| row.into_iter().map(|cell| cell.to_string()).collect());
        Answer { header: header.into_iter().map(|cell| cell.to_string()).collect(), rows: rows.collect(), reading }
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        const WIDTH: usize = 110;
        let table = crate::views::table(self.header.clone(), self.rows.clone());
        writeln!(formatter, "{table}\n{}", textwrap::fill(&self.reading, WIDTH))
    }
}

impl Run {
    pub fn name(&self) -> &str {
        &self.measurement.trial.configuration.name
    }

    pub fn program(&self) -> &str {
        &self.measurement.trial.program
    }

    /// The number after `NAME=` in the program's output.
    pub fn figure(&self, name: &str) -> Result<f64> {
        let value =
            self.stdout.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
        value.with_context(|| format!("the run printed no {name}"))
    }

    /// The lines of its output that have tabs, split at those.
    pub fn rows(&self) -> Vec<Vec<&str>> {
        self.stdout.lines().filter(|line| line.contains('\t')).map(|line| line.split('\t').collect()).collect()
    }

    pub fn events(&self) -> Result<&Record> {
        self.record.as_ref().context("the run left no record")
    }
}

impl Runs {
    /// One run of each trial.
    pub fn firsts(&self) -> impl Iterator<Item = &Run> {
        self.0.iter().filter(|run| run.measurement.trial.repeat == 1)
    }

    /// The first run of the configuration or the program with this name.
    pub fn named(&self, name: &str) -> Result<&Run> {
        self.firsts()
            .find(|run| run.name() == name || run.program() == name)
            .with_context(|| format!("the study has no {name}"))
    }

    fn times(&self, like: &Run) -> Vec<f64> {
        let repeats = self.0.iter().filter(|run| run.measurement.trial.point() == like.measurement.trial.point());
        repeats.map(|run| run.measurement.time() * 1000.0).collect()
    }

    /// The mean over the repeats of this run.
    pub fn milliseconds(&self, like: &Run) -> f64 {
        mean(&self.times(like)).map_or(0.0, |mean| mean.value)
    }

    /// Completes "The first takes ...".
    pub fn compared(&self, first: &str, second: &str) -> Result<String> {
        let ratio =
            ratio(&self.times(self.named(first)?), &self.times(self.named(second)?)).context("a run took no time")?;
        let noise = if ratio.is_within_noise() == Some(true) { " (within noise)" } else { "" };
        Ok(format!("{} times as long{noise}", number(ratio.value)))
    }
}
