//! A TOML file as a list of values that know their lines.

use anyhow::{Result, anyhow};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

/// How many characters of a bad line a message shows.
const LONGEST_QUOTE: usize = 80;

/// A value that is no table.
#[derive(Clone)]
pub struct Entry {
    /// The names of its tables and then its own, as they are written.
    pub path: Vec<String>,
    pub value: Value,
    /// The file and line.
    pub origin: String,
}

/// Table by table. `file` is for messages.
pub fn entries(text: &str, file: &str) -> Result<Vec<Entry>> {
    let breaks = Vec::from_iter(text.match_indices('\n').map(|(offset, _)| offset));
    let lines_before = |offset: usize| breaks.partition_point(|&end| end < offset);
    let origin = |offset: usize| format!("{file}:{}", lines_before(offset) + 1);
    let explain = |error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.lines().nth(lines_before(offset)).unwrap_or_default().chars().take(LONGEST_QUOTE);
        let line = String::from_iter(line).replace(char::is_control, " ");
        let advice = likely_intent(&line).map(|line| format!("; did you mean `{line}`?")).unwrap_or_default();
        let advice = if line.contains('\u{a0}') { "; it has a no-break space".into() } else { advice };
        anyhow!("{}: {} in `{}`{advice}", origin(offset), error.message().trim_end(), line.trim())
    };
    let (places, values) = (DeTable::parse(text).map_err(explain)?, text.parse::<Table>().map_err(explain)?);
    let mut entries = Vec::new();
    flatten(&[], places.get_ref(), values, &mut |path, value, offset| {
        entries.push(Entry { path, value, origin: origin(offset) })
    });
    Ok(entries)
}

fn flatten(prefix: &[String], places: &DeTable, values: Table, visit: &mut dyn FnMut(Vec<String>, Value, usize)) {
    for (name, value) in values {
        let (place, inner) = places.get_key_value(name.as_str()).expect("both come from one text");
        let path = [prefix, &[name]].concat();
        match (inner.get_ref(), value) {
            (DeValue::Table(places), Value::Table(values)) => flatten(&path, places, values, visit),
            (_, value) => visit(path, value, place.span().start),
        }
    }
}

/// A line such as `max: 256m` or `my name = “text”`, as TOML. `None` if the line by itself is not what is wrong.
fn likely_intent(line: &str) -> Option<String> {
    let (key, value) = line.split_once('=').or_else(|| line.split_once(':'))?;
    let (key, value) = (key.trim(), value.split(" #").next()?.trim());
    let is_valid = |key: &str, value: &str| format!("{key} = {value}").parse::<Table>().is_ok();
    let quoted = |text: &str| Value::from(text.trim().trim_matches(['"', '\'', '“', '”', '‘', '’'])).to_string();
    let key = if is_valid(key, "0") { key.into() } else { quoted(key) };
    let value = match [value.to_owned(), value.to_lowercase()].into_iter().find(|value| is_valid(&key, value)) {
        Some(valid) => valid,
        None if value.is_empty() => return None,
        None if value.starts_with('[') => {
            format!("[{}]", Vec::from_iter(value[1..].strip_suffix(']')?.split(',').map(quoted)).join(", "))
        }
        None => quoted(value),
    };
    Some(format!("{key} = {value}")).filter(|_| line.parse::<Table>().is_err())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_that_is_nearly_toml_gets_its_correction() {
        for (line, intent) in [
            ("max = 256 MiB # half", Some(r#"max = "256 MiB""#)),
            ("verify: True", Some("verify = true")),
            ("my app = “App.java 1”", Some(r#""my app" = "App.java 1""#)),
            (r#"warm = "took (\d+)""#, Some(r"warm = 'took (\d+)'")),
            ("max = [1g, 2g]", Some(r#"max = ["1g", "2g"]"#)),
            ("max = '1g'", None),
            ("[heap", None),
        ] {
            assert_eq!(super::likely_intent(line).as_deref(), intent);
        }
    }
}
