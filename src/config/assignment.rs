//! One value for one key, as it was written in a file or on the command line.

use anyhow::{Result, anyhow};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

/// How many characters of a bad line a message shows.
const LONGEST_QUOTE: usize = 80;

#[derive(Clone, Debug)]
pub struct Assignment {
    /// Dotted, in lower case, and with underscores.
    pub key: String,
    /// What the value may mean, with the likeliest first. There is at least one.
    pub readings: Vec<Value>,
    /// A file and line, or a flag.
    pub origin: String,
}

impl Assignment {
    fn new(key: &str, mut readings: Vec<Value>, origin: String) -> Assignment {
        // A name or a truth value may be in any case, and a number may be in quotes.
        if let Some(lowered) = readings.iter().find_map(Value::as_str).map(|text| text.trim().to_lowercase()) {
            readings.extend(lowered.parse::<Value>().into_iter().chain([lowered.into()]));
        }
        Assignment { key: key.trim().to_lowercase().replace('-', "_"), readings, origin }
    }

    /// `text` is a TOML value, or a string that lacks its quotes.
    pub fn from_flag(key: &str, text: &str, flag: &str) -> Assignment {
        let readings = text.trim().parse::<Value>().into_iter().chain([text.trim().into()]).collect();
        Assignment::new(key, readings, flag.to_owned())
    }

    /// In the order of their lines.
    pub fn from_toml(text: &str, file: &str) -> Result<Vec<Assignment>> {
        let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let explain = |error: toml::de::Error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            let source = text.lines().nth(line - 1).unwrap_or_default().chars().take(LONGEST_QUOTE);
            let source = String::from_iter(source).replace(char::is_control, " ");
            let advice = "a setting is written `key = value`, with sizes and names in quotes";
            anyhow!("{file}:{line}: {} in `{}`; {advice}", error.message().trim_end(), source.trim())
        };
        let (places, values) = (DeTable::parse(text).map_err(explain)?, text.parse::<Table>().map_err(explain)?);
        let mut leaves = Vec::new();
        flatten("", places.get_ref(), &values, &mut leaves);
        leaves.sort_by_key(|&(offset, ..)| offset);
        let assign = |(offset, key, value): (usize, String, Value)| {
            Assignment::new(&key, vec![value], format!("{file}:{}", line_at(offset)))
        };
        Ok(leaves.into_iter().map(assign).collect())
    }
}

/// Lists the offset, dotted key and value of each entry that is no table.
fn flatten(prefix: &str, places: &DeTable, values: &Table, leaves: &mut Vec<(usize, String, Value)>) {
    for (name, place) in places {
        let key = format!("{prefix}{}", name.get_ref());
        match (place.get_ref(), &values[name.get_ref().as_ref()]) {
            (DeValue::Table(places), Value::Table(values)) => flatten(&(key + "."), places, values, leaves),
            (_, value) => leaves.push((name.span().start, key, value.clone())),
        }
    }
}
