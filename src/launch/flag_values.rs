//! From the settings back to HotSpot's flags, for `-XX:+PrintCommandLineFlags` and `-XX:+PrintFlagsFinal`.

use anyhow::Result;
use heapsmith_gc::ByteSize;
use toml::Value;

use super::Invocation;
use super::hotspot_flags::Meaning::{self, Choice, Launcher, Number, Preset, Property, Switch};
use super::hotspot_flags::{FLAGS, assignments_of};
use crate::config::{Assignment, Configuration, Settings};

impl Meaning {
    /// The flag's value in a run, if it has one, and whether the user chose it.
    fn value(self, run: &mut Invocation, values: &Value, configuration: &Configuration) -> (Option<Value>, bool) {
        let lookup = |key: &str| key.split('.').try_fold(values, |table, name| table.get(name));
        // A setting that was left to the machine counts as it was written.
        let has = |assignment: &Assignment| {
            let value = configuration.written(&assignment.key).or_else(|| lookup(&assignment.key));
            value.is_some_and(|value| assignment.readings.contains(value))
        };
        match self {
            Switch(key) | Number(key) => {
                let bytes =
                    |value: &Value| value.as_str()?.parse().ok().map(|size: ByteSize| Value::from(size.0 as i64));
                (
                    lookup(key).map(|value| bytes(value).unwrap_or_else(|| value.clone())),
                    configuration.written(key).is_some(),
                )
            }
            Choice(key, [on, _]) => {
                (Some(has(&Assignment::from_flag(key, on, "")).into()), configuration.written(key).is_some())
            }
            Preset(name) => (Some(assignments_of(name).iter().all(has).into()), false),
            Property(name) => {
                let bytes =
                    run.properties.iter().rfind(|(known, _)| known == name).and_then(|(_, text)| text.parse().ok());
                (bytes.map(Value::Integer), bytes.is_some())
            }
            Launcher(switch) => (Some((*switch(run)).into()), *switch(run)),
        }
    }
}

/// What those two flags ask for, in HotSpot's formats.
pub fn report(run: &mut Invocation, settings: &Settings, configuration: &Configuration) -> Result<String> {
    if !run.print_set_flags && !run.print_all_flags {
        return Ok(String::new());
    }
    let values = Value::try_from(settings)?;
    let (mut flags, mut line, mut table) = (FLAGS.to_vec(), String::new(), "[Global flags]\n".to_owned());
    flags.sort_by_key(|&(name, _)| name);
    for (name, meaning) in flags {
        let (value, is_chosen) = meaning.value(run, &values, configuration);
        let (kind, text) = match &value {
            Some(Value::Boolean(on)) => ("bool", on.to_string()),
            Some(Value::String(text)) => ("ccstr", text.clone()),
            number => ("size_t", number.as_ref().map_or("0".to_owned(), Value::to_string)),
        };
        let origin = if is_chosen { "command line" } else { "default" };
        table += &format!("{kind:>9} {name:<40} = {text:<41} {{product}} {{{origin}}}\n");
        match (value.and_then(|value| value.as_bool()), meaning) {
            (Some(true), Preset(_)) => line += &format!("-XX:+{name} "),
            _ if !is_chosen && !name.ends_with("HeapSize") => {}
            (Some(on), _) => line += &format!("-XX:{}{name} ", if on { '+' } else { '-' }),
            (None, _) => line += &format!("-XX:{name}={text} "),
        }
    }
    let parts = [(run.print_set_flags, line + "\n"), (run.print_all_flags, table)];
    Ok(parts.into_iter().filter_map(|(is_wanted, text)| is_wanted.then_some(text)).collect())
}
