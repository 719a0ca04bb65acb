//! The `[log]` table of a configuration, and the streams or files that it sends the logs to.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct LogSettings {
    /// A line for each collection.
    pub gc: bool,
    /// A line for each collection, and lines for its phases and spaces.
    pub details: bool,
    /// A line for each collection, and the survivors of the nursery by age.
    pub tenuring: bool,
    /// Where those lines go: `stderr`, `stdout`, or a file, in whose name `%p` is the process id.
    pub output: String,
    /// The same for the lines of `runtime.verbose_class`.
    pub class_output: String,
}

impl Default for LogSettings {
    fn default() -> LogSettings {
        LogSettings {
            gc: false,
            details: false,
            tenuring: false,
            output: "stderr".into(),
            class_output: "stdout".into(),
        }
    }
}

impl LogSettings {
    /// Those of the log of collections and of the log of classes, if each is on. With one name they share one file.
    pub fn open(&self, logs_classes: bool) -> Result<[Option<Output>; 2]> {
        let logs_collections = self.gc || self.details || self.tenuring;
        let collections = logs_collections.then(|| Output::open(&self.output).context("log.output")).transpose()?;
        let shared = collections.clone().filter(|_| self.class_output == self.output);
        let classes = || shared.map_or_else(|| Output::open(&self.class_output).context("log.class_output"), Ok);
        Ok([collections, logs_classes.then(classes).transpose()?])
    }
}

#[derive(Clone)]
pub enum Output {
    Error,
    Standard,
    File(Arc<File>),
}

impl Output {
    /// `None` if the name is that of a file.
    pub fn stream(name: &str) -> Option<Output> {
        match name.to_lowercase().as_str() {
            "stderr" => Some(Output::Error),
            "stdout" => Some(Output::Standard),
            _ => None,
        }
    }

    fn open(name: &str) -> Result<Output> {
        if let Some(stream) = Output::stream(name) {
            return Ok(stream);
        }
        let path = name.replace("%p", &std::process::id().to_string());
        Ok(Output::File(File::create(&path).with_context(|| format!("cannot write {path}"))?.into()))
    }

    /// A full disk or a closed pipe loses lines, and does not stop the program.
    pub fn write(&self, lines: &str) {
        _ = match self {
            Output::Error => std::io::stderr().write_all(lines.as_bytes()),
            Output::Standard => std::io::stdout().write_all(lines.as_bytes()),
            Output::File(file) => file.as_ref().write_all(lines.as_bytes()),
        };
    }
}
