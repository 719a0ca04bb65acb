//! A study file: programs by configurations by heap sizes by settings.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use heapsmith_gc::ByteSize;
use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Table, Value};

use super::measure::{Bench, iteration_pattern};
use super::trial::{Configuration, Trial, words};
use crate::config::one_of;
use crate::launch::Invocation;

pub const DEFAULT_REPEATS: u32 = 5;
pub const DEFAULT_TIME_LIMIT: u32 = 600;
const MAX_TRIALS: usize = 1_000_000;

/// A line as a shell would split it, or a list.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a line in quotes, or a list of words")]
enum Words {
    Line(String),
    List(Vec<String>),
}

impl Words {
    fn split(self) -> Result<Vec<String>> {
        match self {
            Words::Line(line) => words(&line),
            Words::List(list) => Ok(list),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StudyFile {
    title: Option<String>,
    repeats: Option<u32>,
    time_limit: Option<u32>,
    warm: Option<String>,
    heap: Option<ByteSize>,
    #[serde(default)]
    heap_multiples: Vec<f64>,
    programs: IndexMap<String, Words>,
    #[serde(default)]
    min_heap: IndexMap<String, ByteSize>,
    #[serde(default)]
    configurations: IndexMap<String, Words>,
    #[serde(default)]
    settings: Table,
}

pub struct Study {
    pub bench: Bench,
    pub repeats: u32,
    pub warm: Option<String>,
    /// One size for every run, or else these multiples of each program's smallest heap, or else neither.
    pub heap: Option<usize>,
    pub heap_multiples: Vec<f64>,
    pub programs: IndexMap<String, Vec<String>>,
    pub min_heap: IndexMap<String, usize>,
    pub configurations: Vec<Configuration>,
    /// The values that each setting takes.
    pub settings: IndexMap<String, Vec<String>>,
}

fn flatten(prefix: &str, table: Table, axes: &mut IndexMap<String, Vec<String>>) {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    for (key, value) in table {
        match value {
            Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, axes),
            Value::Array(values) => _ = axes.insert(format!("{prefix}{key}"), values.into_iter().map(text).collect()),
            single => _ = axes.insert(format!("{prefix}{key}"), vec![text(single)]),
        }
    }
}

/// Names the line, and for an unknown key the nearest known one.
fn explain(error: &toml::de::Error, text: &str) -> anyhow::Error {
    let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
    let quoted = Vec::from_iter(error.message().split('`').skip(1).step_by(2));
    match quoted.split_first().filter(|_| error.message().starts_with("unknown field")) {
        Some((key, known)) => anyhow!("line {line}: unknown key `{key}`{}", one_of(key, known)),
        None => anyhow!("line {line}: {}", error.message().trim_end()),
    }
}

impl Study {
    pub fn open(path: &Path) -> Result<Study> {
        let read = || {
            let (bytes, name) = (std::fs::read(path)?, path.file_stem().unwrap_or_default().to_string_lossy());
            let directory = std::path::absolute(path)?.parent().context("it is no file")?.to_owned();
            // This follows a byte-order mark, to UTF-16 too.
            Study::parse(&encoding_rs::UTF_8.decode(&bytes).0, &name, &directory)
        };
        read().with_context(|| path.display().to_string())
    }

    pub fn parse(text: &str, name: &str, directory: &Path) -> Result<Study> {
        let file: StudyFile = toml::from_str(text).map_err(|error| explain(&error, text))?;
        let time_limit = Duration::from_secs(file.time_limit.unwrap_or(DEFAULT_TIME_LIMIT).into());
        let configurations =
            file.configurations.into_iter().map(|(name, line)| Configuration::new(&name, line.split()?));
        let mut study = Study {
            bench: Bench { study: file.title.unwrap_or_else(|| name.into()), directory: directory.into(), time_limit },
            repeats: file.repeats.unwrap_or(DEFAULT_REPEATS),
            warm: file.warm,
            heap: file.heap.map(|size| size.0),
            heap_multiples: file.heap_multiples,
            programs: file.programs.into_iter().map(|(name, line)| Ok((name, line.split()?))).collect::<Result<_>>()?,
            min_heap: file.min_heap.into_iter().map(|(name, size)| (name, size.0)).collect(),
            configurations: configurations.collect::<Result<_>>()?,
            settings: IndexMap::new(),
        };
        flatten("", file.settings, &mut study.settings);
        study.checked()
    }

    /// Of one program, from a command line.
    pub fn of_command(
        command: Vec<String>,
        configurations: &[String],
        repeats: u32,
        warm: Option<String>,
        time_limit: u32,
    ) -> Result<Study> {
        let name = Invocation::parse(&command)?.program.and_then(|program| program.words().pop()).unwrap_or_default();
        let study = Study {
            bench: Bench {
                study: name.clone(),
                directory: std::env::current_dir()?,
                time_limit: Duration::from_secs(time_limit.into()),
            },
            repeats,
            warm,
            heap: None,
            heap_multiples: Vec::new(),
            programs: IndexMap::from([(name, command)]),
            min_heap: IndexMap::new(),
            configurations: configurations.iter().map(|text| Configuration::parse(text)).collect::<Result<_>>()?,
            settings: IndexMap::new(),
        };
        study.checked()
    }

    /// Finds what it can before any run does.
    fn checked(mut self) -> Result<Study> {
        if self.configurations.is_empty() {
            self.configurations.push(Configuration::parse("")?);
        }
        ensure!(
            self.repeats > 0 && !self.bench.time_limit.is_zero(),
            "the repeats and the time limit must be at least 1"
        );
        ensure!(!self.programs.is_empty(), "[programs] is empty; write NAME = \"-cp classes Main\" under it");
        ensure!(self.heap.is_none() || self.heap_multiples.is_empty(), "give either `heap` or `heap_multiples`");
        ensure!(
            self.heap_multiples.iter().all(|multiple| (0.1..=1000.0).contains(multiple)),
            "heap_multiples must lie between 0.1 and 1000"
        );
        self.warm.as_deref().map(iteration_pattern).transpose()?;
        let names = Vec::from_iter(self.programs.keys().map(String::as_str));
        if let Some(stray) = self.min_heap.keys().find(|name| !self.programs.contains_key(*name)) {
            bail!("[min_heap] names no program `{stray}`{}", one_of(stray, &names));
        }
        for (name, command) in &self.programs {
            let invocation = Invocation::parse(command).with_context(|| format!("program {name}"))?;
            ensure!(invocation.program.is_some(), "name a class, an App.java, `-jar FILE` or `-m MODULE` to run");
        }
        let axes = self.settings.values().map(Vec::len).chain([
            self.programs.len(),
            self.configurations.len(),
            self.heap_multiples.len().max(1),
        ]);
        let count = axes.fold(self.repeats as usize, usize::saturating_mul);
        ensure!(
            (1..=MAX_TRIALS).contains(&count),
            "the study has {count} runs; it must have between 1 and {MAX_TRIALS}"
        );
        self.configurations.iter().try_for_each(|configuration| {
            self.check(configuration).with_context(|| format!("configuration {}", configuration.name))
        })?;
        let mut ids = std::collections::HashSet::new();
        ensure!(
            self.trials_of(names[0], Some(1)).all(|trial| ids.insert(trial.id())),
            "a configuration's name, a heap multiple or a setting's value is there twice"
        );
        Ok(self)
    }

    fn check(&self, configuration: &Configuration) -> Result<()> {
        if configuration.java.is_some() {
            return Ok(());
        }
        let mut invocation = Invocation::parse(&configuration.options)?;
        ensure!(invocation.program.is_none(), "it may hold only options, and no program");
        for file in invocation
            .configs
            .iter_mut()
            .filter(|name| crate::config::preset(name).is_none() && name.contains(['/', '.']))
        {
            *file = self.bench.directory.join(&file).to_string_lossy().into();
        }
        for (key, values) in &self.settings {
            values.iter().for_each(|value| invocation.set(key, value, "[settings]"));
        }
        invocation.configuration().map(drop)
    }

    /// Another VM runs once for each heap size, with no settings.
    pub fn trials_of<'s>(&'s self, program: &'s str, min_heap: Option<usize>) -> impl Iterator<Item = Trial> + 's {
        const MEBIBYTE: f64 = (1 << 20) as f64;
        let mut heaps = Vec::from_iter(self.heap_multiples.iter().zip(min_heap.into_iter().cycle()).map(
            |(&multiple, smallest)| {
                (Some(((smallest as f64 * multiple / MEBIBYTE).ceil() * MEBIBYTE) as usize), Some(multiple))
            },
        ));
        if heaps.is_empty() {
            heaps.push((self.heap, None));
        }
        self.configurations.iter().flat_map(move |configuration| {
            let mut variants = vec![IndexMap::new()];
            for (key, values) in self.settings.iter().filter(|_| configuration.java.is_none()) {
                let with = |variant: &IndexMap<_, _>, value: &String| {
                    IndexMap::from_iter(variant.clone().into_iter().chain([(key.clone(), value.clone())]))
                };
                variants =
                    variants.iter().flat_map(|variant| values.iter().map(|value| with(variant, value))).collect();
            }
            let points = Vec::from_iter(
                variants.iter().flat_map(|settings| heaps.iter().map(move |&heap| (settings.clone(), heap))),
            );
            points.into_iter().flat_map(move |(settings, (heap, heap_multiple))| {
                let (command, warm) = (self.programs[program].clone(), self.warm.clone());
                let trial = Trial {
                    program: program.into(),
                    command,
                    configuration: configuration.clone(),
                    settings,
                    heap,
                    heap_multiple,
                    warm,
                    repeat: 0,
                };
                (1..=self.repeats).map(move |repeat| Trial { repeat, ..trial.clone() })
            })
        })
    }

    /// In the order of the file.
    pub fn trials(&self) -> Vec<Trial> {
        self.programs.keys().flat_map(|program| self.trials_of(program, self.min_heap.get(program).copied())).collect()
    }
}

/// Every first repeat comes before any second one, and within a round the order is random.
pub fn shuffle(trials: &mut [Trial]) {
    fastrand::shuffle(trials);
    trials.sort_by_key(|trial| trial.repeat);
}
