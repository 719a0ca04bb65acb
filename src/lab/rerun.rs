//! `heapsmith rerun`: the run that a record describes, again.

use std::path::PathBuf;

use anyhow::{Context, Result};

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
    for (name, value) in start.settings.as_object().into_iter().flatten() {
        let entries = value.as_object().map_or_else(
            || vec![(name.clone(), value)],
            |table| table.iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect(),
        );
        for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
            invocation.set(&key, &value.to_string(), &file.display().to_string());
        }
    }
    std::env::set_current_dir(&start.directory)
        .with_context(|| format!("cannot enter {}, where the run was", start.directory.display()))?;
    launch::run(invocation)
}
