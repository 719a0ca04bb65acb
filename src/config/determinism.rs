//! What `deterministic = true` needs of the other settings. It changes their defaults, and refuses a value that has
//! been written and contradicts it.

use anyhow::Result;
use heapsmith_gc::collectors::Entry;
use toml::Value;

use super::{Configuration, Settings, deserialize};

/// A key, the value that it must have, and what any other would bring in.
const NEEDS: [(&str, &str, &str); 5] = [
    ("jit.background", "false", "compiled code would arrive by the clock"),
    ("jit.hot_spots", "'counters'", "samples are taken by the clock"),
    ("jit.half_life", "0", "counters decay by the clock"),
    ("gc.threads", "1", "the collector's threads race for objects"),
    ("gc.pacing", "'allocation'", "the collector's thread races with the program"),
];

impl Configuration {
    /// `given` has what was written, and the usual defaults.
    pub(super) fn deterministic_settings(&self, given: &Settings) -> Result<Settings> {
        let has_pacing = Entry::named(&given.memory.gc.collector).is_ok_and(|entry| entry.takes("gc.pacing"));
        let mut needed = Vec::new();
        for (key, value, harm) in NEEDS.into_iter().filter(|need| need.0 != "gc.pacing" || has_pacing) {
            let value: Value = value.parse().expect("the table holds TOML values");
            if self.written(key).is_some_and(|written| *written != value) {
                let origin = &self.0["deterministic"].1;
                return Err(self.blame(key, &format!("must be {value} in a deterministic run ({origin}): {harm}")));
            }
            needed.push((key, value));
        }
        let written = self.0.iter().map(|(key, (value, _))| (key.as_str(), value));
        Ok(deserialize(written.chain(needed.iter().map(|(key, value)| (*key, value))))?)
    }
}
