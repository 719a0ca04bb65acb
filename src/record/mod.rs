//! `--record`: a run's events as JSON Lines. `docs/formats.md` describes the format.

mod writer;

use std::io::BufRead;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
pub use writer::Recorder;

/// Of records and of the results of sweeps.
pub const FORMAT: u32 = 1;

/// Times are in seconds, and `at` counts from the start of the run. Sizes are in bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Line {
    Start(Box<Start>),
    Pause(Pause),
    Compiled {
        at: f64,
        seconds: f64,
        method: String,
        bytes: usize,
    },
    Deoptimized {
        at: f64,
        method: String,
        reason: Option<String>,
    },
    Class {
        at: f64,
        step: String,
        name: String,
        loader: String,
    },
    Sample(Sample),
    End(End),
    /// A later release may add kinds of line within a format.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub format: u32,
    pub heapsmith: String,
    pub unix_time: u64,
    pub directory: PathBuf,
    /// The words of the command line before the program, and those from it on.
    pub options: Vec<String>,
    pub program: Vec<String>,
    /// Every setting, by table.
    pub settings: serde_json::Value,
    pub jdk: JdkInfo,
    pub machine: Machine,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JdkInfo {
    pub home: PathBuf,
    pub version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Machine {
    pub processor: String,
    pub cores: usize,
    pub memory: u64,
    pub system: String,
}

impl Machine {
    pub fn this_one() -> Machine {
        let description = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = description.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let (memory, system) = (rustix::system::sysinfo(), rustix::system::uname());
        Machine {
            processor: model.map_or("unknown", |model| model.1).into(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            memory: memory.totalram * u64::from(memory.mem_unit),
            system: format!("{} {}", system.sysname().to_string_lossy(), system.release().to_string_lossy()),
        }
    }
}

impl std::fmt::Display for Machine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Machine { processor, cores, memory, system } = self;
        write!(formatter, "{processor}, {cores} cores, {:.0} GiB, {system}", *memory as f64 / f64::from(1 << 30))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub at: f64,
    pub seconds: f64,
    /// `young` or `full`. The steps of a concurrent cycle are phases of young pauses.
    pub kind: String,
    pub cause: String,
    pub phases: Vec<(String, f64)>,
    /// Those that have ended beside the program since the last pause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concurrent_phases: Vec<(String, f64)>,
    /// The processor time of the collector's threads in the pause, and since the one before. Not in every record.
    pub cpu: Option<f64>,
    pub concurrent_cpu: Option<f64>,
    pub side_tables: Option<usize>,
    pub marked: usize,
    pub copied: usize,
    pub promoted: usize,
    pub used_before: usize,
    pub used: usize,
    pub committed: usize,
    pub spaces: Vec<Space>,
    /// After a nursery collection, the bytes of survivors of each age from 1 on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ages: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenuring_age: Option<u8>,
}

/// Each of these has the value before the pause, and the one after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Space {
    pub name: String,
    pub start: [usize; 2],
    /// Up to the end of its last object. What exceeds `used` is free, in fragments.
    pub extent: [usize; 2],
    pub used: [usize; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub at: f64,
    pub site: String,
    pub class: String,
    pub size: usize,
    pub weight: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct End {
    pub at: f64,
    pub allocated: u64,
    pub collections: u64,
    pub used: usize,
}

impl Line {
    pub fn time(&self) -> f64 {
        match self {
            Line::Pause(pause) => pause.at + pause.seconds,
            Line::Compiled { at, .. } | Line::Deoptimized { at, .. } | Line::Class { at, .. } => *at,
            Line::Sample(Sample { at, .. }) | Line::End(End { at, .. }) => *at,
            Line::Start(_) | Line::Unknown => 0.0,
        }
    }
}

pub struct Record {
    pub start: Start,
    pub lines: Vec<Line>,
}

pub fn check_format(format: u64) -> Result<()> {
    ensure!(
        format <= FORMAT.into(),
        "it has format {format}, and this heapsmith reads up to format {FORMAT}; use a newer one"
    );
    Ok(())
}

impl Record {
    /// A last line that is cut short, as by a kill, is left out.
    pub fn read(input: impl BufRead) -> Result<Record> {
        const NO_RECORD: &str = "it is no record; `heapsmith run --record FILE` writes one";
        let mut lines = input.split(b'\n').zip(1..).peekable();
        let first = lines.next().context(NO_RECORD)?.0?;
        let first: serde_json::Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&first).0).ok().context(NO_RECORD)?;
        check_format(first["format"].as_u64().context(NO_RECORD)?)?;
        ensure!(first["type"] == "start", NO_RECORD);
        let start = serde_json::from_value(first).context("line 1 is damaged")?;
        let mut record = Record { start, lines: Vec::new() };
        while let Some((text, number)) = lines.next() {
            let text = text?;
            match serde_json::from_slice(&text) {
                Ok(line) => record.lines.push(line),
                Err(error) if error.is_eof() && lines.peek().is_none() || text.trim_ascii().is_empty() => {}
                Err(error) => bail!("line {number} is damaged: {error}"),
            }
        }
        Ok(record)
    }

    pub fn open(path: &std::path::Path) -> Result<Record> {
        let file = std::fs::File::open(path).map_err(anyhow::Error::from);
        file.and_then(|file| Record::read(std::io::BufReader::new(file)))
            .with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn pauses(&self) -> impl Iterator<Item = &Pause> {
        self.lines.iter().filter_map(|line| if let Line::Pause(pause) = line { Some(pause) } else { None })
    }

    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.lines.iter().filter_map(|line| if let Line::Sample(sample) = line { Some(sample) } else { None })
    }

    /// `None` if the run was killed.
    pub fn end(&self) -> Option<End> {
        self.lines.iter().rev().find_map(|line| if let Line::End(end) = line { Some(*end) } else { None })
    }

    /// Up to the last event.
    pub fn seconds(&self) -> f64 {
        self.lines.iter().map(Line::time).fold(0.0, f64::max)
    }
}
