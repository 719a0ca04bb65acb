//! The lab: from a question to a table or a plot. Every measurement comes from a fresh process.
//!
//! A `study` unfolds into `trial`s, and `measure` runs one. `compare`, `minheap`, `sweep` and the `experiments` are ways
//! of choosing trials and showing what came out.

pub mod compare;
pub mod experiments;
mod hotspot_log;
mod measure;
mod metrics;
pub mod minheap;
mod points;
pub mod report;
pub mod rerun;
mod results;
mod statistics;
pub mod stopwatch;
mod study;
mod study_file;
mod subject;
pub mod sweep;
mod trial;
mod units;

use std::io::Write;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// On standard error, and only if that is a terminal.
fn progress_bar(runs: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} runs, {eta} left  {wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(runs as u64).with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
}

/// Prints one of two forms of a result.
fn print(as_json: bool, json: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
    let text = if as_json { serde_json::to_string_pretty(json)? + "\n" } else { text() };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}
