//! A study of one program, from the options that `compare` and `minheap` share.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::measure::iteration_pattern;
use super::study::{DEFAULT_TIME_LIMIT, Study};
use super::trial::Configuration;
use crate::launch::Invocation;

#[derive(clap::Args)]
pub struct Subject {
    /// A row: a preset, options of heapsmith, or a java command, perhaps after NAME=
    #[arg(long = "with", value_name = "CONFIGURATION", allow_hyphen_values = true)]
    pub configurations: Vec<String>,
    /// Seconds after which a run is ended
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIME_LIMIT)]
    time_limit: u32,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Options for every row, the program, and its arguments, as for `heapsmith run`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

impl Subject {
    pub fn study(&self, repeats: u32, warm: Option<String>) -> Result<Study> {
        ensure!(repeats > 0 && self.time_limit > 0, "the repeats and the time limit must be at least 1");
        warm.as_deref().map(iteration_pattern).transpose()?;
        let program = Invocation::parse(&self.command)?.program;
        let name = program.and_then(|program| program.words().pop()).unwrap_or_default();
        let mut study = Study { repeats, warm, ..Study::new(&name) };
        study.bench.time_limit = Duration::from_secs(self.time_limit.into());
        study.add_program(&name, self.command.clone())?;
        self.configurations.iter().try_for_each(|text| study.add_configuration(Configuration::parse(text)?))?;
        study.finish()
    }
}
