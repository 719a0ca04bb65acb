//! `heapsmith rerun`: the run that a record describes, again.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::dotted;
use crate::launch::{self, Invocation};
use crate::record::Record;

#[derive(clap::Args)]
pub struct Arguments {
    /// The record of the run to repeat
    file: PathBuf,
    /// Write a record of the new run
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Use this JDK instead of the recorded one
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
}

/// The recorded settings take the place of the files and flags that they came from.
pub fn run(Arguments { file, record, jdk }: Arguments) -> Result<()> {
    let start = Record::open(&file)?.start;
    let [record, jdk] = [record, jdk].map(|path| path.map(std::path::absolute).transpose());
    let mut invocation = Invocation::parse(&[start.options, start.program].concat())?;
    (invocation.configs, invocation.assignments) = Default::default();
    (invocation.record, invocation.jdk) = (record?, jdk?.or(Some(start.jdk.home)));
    for (key, value) in dotted(&start.settings).into_iter().filter(|(_, value)| !value.is_null()) {
        invocation.set(&key, &value.to_string(), &file.display().to_string());
    }
    std::env::set_current_dir(&start.directory)
        .with_context(|| format!("cannot enter {}, where the run was", start.directory.display()))?;
    launch::run(invocation)
}
