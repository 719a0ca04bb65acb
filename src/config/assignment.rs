//! One value for one key, as it was written in a file or on the command line.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use toml::Value;

use super::document::Entry;
use super::suggestion::one_of;

/// For serde's messages, which name Rust's types.
const PLAIN_WORDS: [(&str, &str); 7] = [
    ("expected usize", "expected a whole number"),
    ("expected u32", "expected a whole number below 2^32"),
    ("expected a nonzero u32", "expected a whole number from 1"),
    ("expected u8", "expected a whole number below 256"),
    ("expected f64", "expected a number, such as 1.5"),
    ("expected a boolean", "expected true or false"),
    ("sequence", "list"),
];

#[derive(Clone, Debug)]
pub struct Assignment {
    /// Dotted, in lower case, and with underscores.
    pub key: String,
    /// What the value may mean, with the likeliest first. There is at least one.
    pub readings: Vec<Value>,
    /// A file and line, or a flag.
    pub origin: String,
}

/// The one spelling of a key that may be in any case, with hyphens or spaces between its words.
pub fn normal_key(key: &str) -> String {
    key.trim().to_lowercase().replace(['-', ' '], "_")
}

impl Assignment {
    fn new(key: &str, mut readings: Vec<Value>, origin: String) -> Assignment {
        // A name or a truth value may be in any case, a number may be in quotes, and a list of one may lack brackets.
        if let Some(text) = readings.iter().find_map(Value::as_str).map(|text| text.trim().to_owned()) {
            let lowered = text.to_lowercase();
            let others =
                [lowered.replace(['_', ' '], "-").into(), text.replace('\u{a0}', " ").into(), vec![text].into()];
            readings.extend(lowered.parse::<Value>().into_iter().chain(others));
        }
        let whole = readings.iter().filter_map(Value::as_float).find(|number| (*number as i64) as f64 == *number);
        readings.extend(whole.map(|number| Value::Integer(number as i64)));
        Assignment { key: normal_key(key), readings, origin }
    }

    /// `text` is a TOML value, or a string that lacks its quotes.
    pub fn from_flag(key: &str, text: &str, flag: &str) -> Assignment {
        let readings = text.trim().parse::<Value>().into_iter().chain([text.trim().into()]).collect();
        Assignment::new(key, readings, flag.to_owned())
    }

    /// Of one file, in which TOML lets a key stand twice if it is spelt in two ways.
    pub fn from_entries(entries: impl IntoIterator<Item = Entry>) -> Result<Vec<Assignment>> {
        let assign = |entry: Entry| Assignment::new(&entry.path.join("."), vec![entry.value], entry.origin);
        let (assignments, mut origins) = (Vec::from_iter(entries.into_iter().map(assign)), HashMap::new());
        for Assignment { key, origin, .. } in &assignments {
            if let Some(other) = origins.insert(key, origin) {
                bail!("{origin}: `{key}` is set at {other} too");
            }
        }
        Ok(assignments)
    }

    /// One assignment for each item, if the value is a list.
    pub fn items(&self) -> Vec<Assignment> {
        let Value::Array(items) = &self.readings[0] else { return vec![self.clone()] };
        items.iter().map(|item| Assignment::new(&self.key, vec![item.clone()], self.origin.clone())).collect()
    }

    /// The likeliest reading that converts. The error is that of the likeliest of all.
    pub fn read<T>(&self, convert: impl Fn(Value) -> Result<T, toml::de::Error>) -> Result<T> {
        let mut outcomes = self.readings.iter().cloned().map(convert);
        let first = outcomes.next().expect("there is a reading");
        first.or_else(|fault| outcomes.find_map(Result::ok).ok_or_else(|| self.explain(fault.message())))
    }

    fn explain(&self, fault: &str) -> anyhow::Error {
        // Serde quotes an unknown name and then the known ones.
        let quoted: Vec<&str> = fault.split('`').skip(1).step_by(2).collect();
        self.refuse(&match quoted.split_first().filter(|_| fault.starts_with("unknown variant")) {
            Some((name, choices)) => format!("unknown choice `{name}`{}", one_of(name, choices)),
            None => {
                PLAIN_WORDS.iter().fold(fault.trim_end().to_owned(), |text, (rust, plain)| text.replace(rust, plain))
            }
        })
    }

    pub fn refuse(&self, problem: &str) -> anyhow::Error {
        anyhow!("{}: {}: {problem}", self.origin, self.key)
    }
}
