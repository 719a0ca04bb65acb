//! Settings: the defaults, then the `--config` files, then flags and `--set` from left to right.
//!
//! Every source becomes a list of assignments that know where they were written, and each is checked by itself. So any
//! fault, even a contradiction that only the heap can see, is reported with its file and line.

mod assignment;
mod determinism;
mod document;
mod presets;
mod suggestion;
mod text_file;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Error, Result, anyhow, ensure};
pub use assignment::{Assignment, normal_key};
pub use document::{Entry, entries};
use heapsmith_gc::{ByteSize, Heap, collectors};
use heapsmith_jit::{EscapeSettings, JitSettings, code_cache};
use heapsmith_runtime::{Options, RuntimeSettings};
pub use presets::{preset, preset_names};
use serde::{Deserialize, Serialize, de};
pub use suggestion::{did_you_mean, one_of};
pub use text_file::read_text;
use toml::{Table, Value};

use crate::views::log_output::LogSettings;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// A single-threaded program gives the same counts, collections and histogram on [every
    /// run](deterministic-runs.md). In a file it stands before the first table.
    pub deterministic: bool,
    #[serde(flatten)]
    pub memory: heapsmith_gc::Settings,
    pub threads: ThreadsSettings,
    pub runtime: RuntimeSettings,
    pub jit: JitSettings,
    pub escape: EscapeSettings,
    pub log: LogSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadsSettings {
    /// The stack of a thread that does not ask for a size, from `"128k"` to `"1g"`.
    pub stack: ByteSize,
}

impl Default for ThreadsSettings {
    fn default() -> ThreadsSettings {
        ThreadsSettings { stack: ByteSize(Options::DEFAULT_STACK_SIZE) }
    }
}

const STACK_SIZES: RangeInclusive<usize> = Options::MIN_STACK_SIZE..=1 << 30;

/// Each value in the JSON form of [`Settings`], with its dotted key. Unlike TOML, that form keeps what is absent.
pub fn dotted(settings: &serde_json::Value) -> Vec<(String, &serde_json::Value)> {
    let entries = settings.as_object().into_iter().flatten().flat_map(|(name, entry)| match entry.as_object() {
        Some(table) => table.iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect(),
        None => vec![(name.clone(), entry)],
    });
    entries.collect()
}

fn keys() -> Vec<String> {
    let defaults = serde_json::to_value(Settings::default()).expect("the settings are plain data");
    dotted(&defaults).into_iter().map(|(key, _)| key).collect()
}

fn deserialize<'a>(values: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Result<Settings, toml::de::Error> {
    let (mut top, mut tables) = (Table::new(), BTreeMap::<&str, Table>::new());
    for (key, value) in values {
        match key.split_once('.') {
            Some((table, key)) => tables.entry(table).or_default().insert(key.to_owned(), value.clone()),
            None => top.insert(key.to_owned(), value.clone()),
        };
    }
    top.extend(tables.into_iter().map(|(name, table)| (name.to_owned(), table.into())));
    top.try_into()
}

/// The last value given to each key, and where it was written. Each value is one that its key can have.
#[derive(Default)]
pub struct Configuration(BTreeMap<String, (Value, String)>);

impl Configuration {
    /// `configs` are the names of presets or files.
    pub fn load(configs: &[String], flags: &[Assignment]) -> Result<Configuration> {
        let files = configs.iter().map(|name| presets::read(name)).collect::<Result<Vec<_>>>()?;
        let (mut configuration, keys) = (Configuration::default(), keys());
        for assignment in files.into_iter().flatten().chain(flags.iter().cloned()) {
            configuration.assign(assignment, &keys)?;
        }
        Ok(configuration)
    }

    fn assign(&mut self, assignment: Assignment, keys: &[String]) -> Result<()> {
        let Assignment { key, origin, .. } = &assignment;
        ensure!(keys.contains(key), "{origin}: unknown setting `{key}`{}", suggestion::for_key(key, keys));
        let value = assignment.read(|value| {
            let name = deserialize([(key.as_str(), &value)])?.memory.gc.collector;
            let is_known = collectors::Entry::named(&name);
            is_known.map(|_| value).map_err(|error| de::Error::custom(error.problem + &one_of(&name, &error.choices)))
        })?;
        self.0.insert(assignment.key, (value, assignment.origin));
        Ok(())
    }

    /// `None` if the key has its default.
    pub fn written(&self, key: &str) -> Option<&Value> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// Whether `other` moves the key from its default, and this one gives it another value.
    pub fn undoes(&self, other: &Configuration, key: &str) -> bool {
        let alone =
            |value: Option<&Value>| serde_json::to_value(deserialize(value.map(|value| (key, value))).ok()?).ok();
        let intended = alone(other.written(key));
        intended != alone(None) && intended != alone(self.written(key))
    }

    /// The settings with nothing left open, and the heap that they describe.
    pub fn resolve(&self) -> Result<(Settings, Heap)> {
        let mut settings = deserialize(self.0.iter().map(|(key, (value, _))| (key.as_str(), value)))?;
        if settings.deterministic {
            settings = self.deterministic_settings(&settings)?;
        }
        self.check(&settings)?;
        let heap = Heap::new(&settings.memory).map_err(|error| self.blame(error.key, &error.problem))?;
        settings.memory = heap.settings().clone();
        Ok((settings, heap))
    }

    /// The heap checks its own settings.
    fn check(&self, Settings { threads, jit, escape, .. }: &Settings) -> Result<()> {
        let sizes =
            [("threads.stack", threads.stack, STACK_SIZES), ("jit.code_cache", jit.code_cache, code_cache::CAPACITIES)];
        if let Some((key, _, range)) = sizes.into_iter().find(|(_, size, range)| !range.contains(&size.0)) {
            return Err(self
                .blame(key, &format!("must be between {} and {}", ByteSize(*range.start()), ByteSize(*range.end()))));
        }
        // A class that has no line numbers has `@` and a bytecode index in place of the line.
        let is_site = |site: &str| {
            site.rsplit_once([':', '@'])
                .is_some_and(|(method, line)| method.contains('.') && line.parse::<u16>().is_ok())
        };
        match escape.exclude.iter().find(|site| !is_site(site)) {
            Some(site) => Err(self.blame("escape.exclude", &format!("`{site}` is no site; write Class.method:line"))),
            None => Ok(()),
        }
    }

    fn blame(&self, key: &str, problem: &str) -> Error {
        let origin = self.0.get(key).map_or("by default", |(_, origin)| origin);
        anyhow!("{origin}: {key}: {problem}")
    }
}
