//! One run of one program under one configuration, and what it gave.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::statistics::{quantile, sorted};
use crate::config::{did_you_mean, preset, preset_names};
use crate::record::Machine;

pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// Splits a line as a shell would, and expands nothing. A file's name alone needs no quotes for its spaces.
pub fn words(line: &str) -> Result<Vec<String>> {
    if std::path::Path::new(line).is_file() {
        return Ok(vec![line.into()]);
    }
    shlex::split(line).with_context(|| format!("a quote is not closed in `{line}`"))
}

/// A VM and its options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Configuration {
    pub name: String,
    /// Another VM's launcher, or `None` for heapsmith.
    pub java: Option<String>,
    pub options: Vec<String>,
}

impl Configuration {
    /// The words are heapsmith's options, perhaps after a preset's name, or else a launcher and its options.
    pub fn new(name: &str, mut options: Vec<String>) -> Result<Configuration> {
        let mut java = None;
        match options.first().filter(|first| !first.starts_with(['-', '@'])) {
            Some(first) if preset(first).is_some() || first.to_lowercase().ends_with(".toml") => {
                options.insert(0, "--config".into())
            }
            Some(first) => {
                ensure!(
                    first.contains('/') || which::which(first).is_ok(),
                    "`{first}` is neither an option, a preset nor a java command{}",
                    did_you_mean(first, preset_names()).unwrap_or_default()
                );
                java = Some(options.remove(0));
            }
            None => {}
        }
        Ok(Configuration { name: name.into(), java, options })
    }

    /// From `WORDS` or `NAME=WORDS`.
    pub fn parse(text: &str) -> Result<Configuration> {
        let named = text.split_once('=').filter(|(name, _)| !name.contains(" -") && !name.starts_with('-'));
        let (name, line) = named.unwrap_or((text, text));
        Configuration::new(if name.is_empty() { "default" } else { name }, words(line)?)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub program: String,
    /// Options, then a main class, a source file, a jar or a module, then arguments.
    pub command: Vec<String>,
    pub configuration: Configuration,
    pub settings: IndexMap<String, String>,
    /// The initial and maximum size in bytes.
    pub heap: Option<usize>,
    /// Of the program's smallest heap.
    pub heap_multiple: Option<f64>,
    /// Finds the milliseconds of each iteration in the program's output.
    pub warm: Option<String>,
    pub repeat: u32,
}

impl Trial {
    /// The configuration with the settings that vary.
    pub fn variant(&self) -> String {
        self.settings
            .iter()
            .fold(self.configuration.name.clone(), |name, (key, value)| format!("{name}, {key}={value}"))
    }

    /// The same for the repeats of a trial, and otherwise different within a study.
    pub fn point(&self) -> String {
        format!("{:?}", (&self.program, self.variant(), self.heap_multiple))
    }

    pub fn id(&self) -> String {
        digest(&format!("{} {}", self.point(), self.repeat))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Ok,
    OutOfMemory,
    TimeOut,
    /// The VM itself ended abnormally.
    Crash,
    /// Any other exit code but zero.
    Failure,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(["ok", "out of memory", "time-out", "crash", "failure"][*self as usize])
    }
}

/// Times are in seconds, and sizes in bytes. What another VM does not tell is `None`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub format: u32,
    pub study: String,
    pub trial: Trial,
    pub machine: Machine,
    pub outcome: Outcome,
    /// The end of standard error, unless all went well.
    pub message: String,
    /// Of standard output, without the lines that report iterations.
    pub output_digest: String,
    pub wall: f64,
    pub cpu: f64,
    /// The median of the later half of the iterations.
    pub warm: Option<f64>,
    pub peak_memory: u64,
    pub allocated: Option<u64>,
    pub pauses: Option<Pauses>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pauses {
    pub collections: u64,
    pub total: f64,
    pub median: f64,
    pub p99: f64,
    pub longest: f64,
}

impl Pauses {
    pub fn of(collections: u64, seconds: impl Iterator<Item = f64>) -> Pauses {
        let seconds = sorted(seconds);
        let [median, p99, longest] = [0.5, 0.99, 1.0].map(|share| quantile(&seconds, share).unwrap_or(0.0));
        Pauses { collections, total: seconds.iter().fold(0.0, |sum, pause| sum + pause), median, p99, longest }
    }
}

impl Measurement {
    /// Of an iteration if the program reports them, and otherwise of the process.
    pub fn time(&self) -> f64 {
        self.warm.unwrap_or(self.wall)
    }
}

#[cfg(test)]
mod tests {
    /// Stored results are found by such names.
    #[test]
    fn a_digest_is_the_first_eight_bytes_of_sha_256() {
        assert_eq!(super::digest("abc"), "ba7816bf8f01cfea");
    }
}
