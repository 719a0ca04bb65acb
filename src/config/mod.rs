//! Settings: the defaults, then the `--config` files, then flags and `--set` from left to right.
//!
//! Every source becomes a list of assignments that know where they were written, and each is checked by itself. So any
//! fault, even a contradiction that only the heap can see, is reported with its file and line.

mod assignment;
mod presets;
mod suggestion;

use std::collections::BTreeMap;

use anyhow::{Error, Result, anyhow, ensure};
pub use assignment::Assignment;
use heapsmith_gc::{ByteSize, Heap};
use heapsmith_jit::{EscapeSettings, JitSettings};
use heapsmith_runtime::{Options, RuntimeSettings};
pub use presets::preset;
use serde::{Deserialize, Serialize};
pub use suggestion::{did_you_mean, one_of};
use toml::{Table, Value};

use crate::views::gc_log::LogSettings;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    pub memory: heapsmith_gc::Settings,
    pub threads: ThreadSettings,
    pub runtime: RuntimeSettings,
    pub jit: JitSettings,
    pub escape: EscapeSettings,
    pub log: LogSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadSettings {
    /// For a thread that does not ask for a size of its own.
    pub stack: ByteSize,
}

impl Default for ThreadSettings {
    fn default() -> ThreadSettings {
        ThreadSettings { stack: ByteSize(Options::DEFAULT_STACK_SIZE) }
    }
}

const STACK_SIZES: std::ops::RangeInclusive<ByteSize> = ByteSize(Options::MIN_STACK_SIZE)..=ByteSize(1 << 30);

/// For serde's messages, which name Rust's types.
const PLAIN_WORDS: [(&str, &str); 4] = [
    ("expected usize", "expected a whole number"),
    ("expected u32", "expected a whole number below 2^32"),
    ("expected u8", "expected a whole number below 256"),
    ("expected a boolean", "expected true or false"),
];

/// The dotted name of every setting.
fn keys() -> Vec<String> {
    // JSON, unlike TOML, keeps the keys that have no value by default.
    let tables =
        serde_json::to_value(Settings::default()).and_then(BTreeMap::<String, serde_json::Map<_, _>>::deserialize);
    let tables = tables.expect("every setting is in a table");
    tables.iter().flat_map(|(table, entries)| entries.keys().map(move |key| format!("{table}.{key}"))).collect()
}

fn deserialize<'a>(values: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Result<Settings, toml::de::Error> {
    let mut tables = BTreeMap::<&str, Table>::new();
    for (key, value) in values {
        let (table, key) = key.split_once('.').unwrap_or_default();
        tables.entry(table).or_default().insert(key.to_owned(), value.clone());
    }
    Table::from_iter(tables.into_iter().map(|(name, table)| (name.to_owned(), table.into()))).try_into()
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

    fn assign(&mut self, Assignment { key, readings, origin }: Assignment, keys: &[String]) -> Result<()> {
        ensure!(keys.contains(&key), "{origin}: unknown setting `{key}`{}", suggestion::for_key(&key, keys));
        let check = |value: &Value| deserialize([(key.as_str(), value)]);
        if let Some(value) = readings.iter().find(|value| check(value).is_ok()) {
            self.0.insert(key, (value.clone(), origin));
            return Ok(());
        }
        let fault = check(&readings[0]).expect_err("no reading is valid");
        let message =
            PLAIN_WORDS.iter().fold(fault.message().to_owned(), |text, (rust, plain)| text.replace(rust, plain));
        // Serde quotes an unknown name and then the known ones.
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        Err(match quoted.split_first().filter(|_| message.starts_with("unknown variant")) {
            Some((name, choices)) => anyhow!("{origin}: {key}: unknown choice `{name}`{}", one_of(name, choices)),
            None => anyhow!("{origin}: {key}: {}", message.trim_end()),
        })
    }

    /// `None` if the key has its default.
    pub fn written(&self, key: &str) -> Option<&Value> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// The settings with nothing left open, and the heap that they describe.
    pub fn resolve(&self) -> Result<(Settings, Heap)> {
        let mut settings = deserialize(self.0.iter().map(|(key, (value, _))| (key.as_str(), value)))?;
        if !STACK_SIZES.contains(&settings.threads.stack) {
            let problem = format!("must be between {} and {}", STACK_SIZES.start(), STACK_SIZES.end());
            return Err(self.blame("threads.stack", &problem));
        }
        let heap = Heap::new(&settings.memory).map_err(|error| {
            let written = self.written(error.key).and_then(Value::as_str).unwrap_or_default();
            self.blame(error.key, &(error.problem + &one_of(written, &error.choices)))
        })?;
        settings.memory = heap.settings().clone();
        Ok((settings, heap))
    }

    fn blame(&self, key: &str, problem: &str) -> Error {
        let origin = self.0.get(key).map_or("by default", |(_, origin)| origin);
        anyhow!("{origin}: {key}: {problem}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_describes_every_setting() {
        let manual = include_str!("../../docs/settings.md");
        let missing = Vec::from_iter(super::keys().into_iter().filter(|key| !manual.contains(&format!("| `{key}` |"))));
        assert!(missing.is_empty(), "docs/settings.md has no row for {missing:?}");
    }
}
