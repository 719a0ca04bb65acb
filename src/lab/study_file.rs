//! Reading a study file. As in a file of settings, keys may be in any case and numbers in quotes, and a fault is
//! reported with its line. The paths in it are taken to be relative to the working directory.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use heapsmith_gc::ByteSize;
use toml::Value;

use super::measure::iteration_pattern;
use super::study::Study;
use super::trial::{Configuration, words};
use crate::config::{self, Assignment, Entry, entries, normal_key, one_of};

const KEYS: [&str; 6] = ["title", "repeats", "time_limit", "warm", "heap", "heap_multiples"];
const TABLES: [&str; 4] = ["programs", "configurations", "min_heap", "settings"];
/// No VM starts in less, so a smaller size has lost its unit.
const LEAST_HEAP: usize = super::units::MEBIBYTE;

/// `file` is for messages, and `title` is the default.
pub fn parse(text: &str, file: &str, title: &str) -> Result<Study> {
    let (mut study, mut keys, mut tables) = (Study::new(title), Vec::new(), TABLES.map(|_| Vec::new()));
    for mut entry in entries(text, file)? {
        let (first, origin) = (normal_key(&entry.path[0]), &entry.origin);
        match (TABLES.iter().position(|table| *table == first), entry.path.len()) {
            (None, 1) if KEYS.contains(&first.as_str()) => keys.push(entry),
            (None, 1) => bail!("{origin}: unknown key `{first}`{}", one_of(&first, &KEYS)),
            (None, _) => bail!("{origin}: unknown table [{first}]{}", one_of(&first, &TABLES)),
            (Some(_), 1) => bail!("{origin}: write [{first}] on a line of its own, and NAME = \"...\" under it"),
            (Some(table), _) => {
                entry.path.remove(0);
                tables[table].push(entry);
            }
        }
    }
    Assignment::from_entries(keys)?.iter().try_for_each(|key| assign(&mut study, key))?;
    let [programs, configurations, min_heaps, settings] = tables;
    ensure!(!programs.is_empty(), "{file} has no program; write [programs], and NAME = \"App.java\" under it");
    for entry in &programs {
        command(entry)
            .and_then(|words| study.add_program(&entry.path.join("."), words))
            .context(entry.origin.clone())?;
    }
    for entry in &configurations {
        let configuration = command(entry).and_then(|words| Configuration::new(&entry.path.join("."), words));
        configuration.and_then(|configuration| study.add_configuration(configuration)).context(entry.origin.clone())?;
    }
    min_heaps.into_iter().try_for_each(|entry| add_min_heap(&mut study, entry))?;
    let spellings = Vec::from_iter(settings.iter().map(|entry| entry.path.join(".")));
    for (key, values) in spellings.into_iter().zip(Assignment::from_entries(settings)?) {
        add_setting(&mut study, key, &values)?;
    }
    study.finish().context(file.to_owned())
}

/// The key is one of [`KEYS`].
fn assign(study: &mut Study, key: &Assignment) -> Result<()> {
    let count = || key.read(Value::try_into).map(NonZeroU32::get);
    match key.key.as_str() {
        "title" => study.bench.study = text_of(key),
        "repeats" => study.repeats = count()?,
        "time_limit" => study.bench.time_limit = Duration::from_secs(count()?.into()),
        "warm" => study.warm = Some(iteration_pattern(&text_of(key)).context(key.origin.clone())?.as_str().into()),
        "heap" => study.heap = Some(heap_size(key)?),
        _ => study.heap_multiples = key.items().iter().map(heap_multiple).collect::<Result<_>>()?,
    }
    Ok(())
}

fn text_of(key: &Assignment) -> String {
    key.readings[0].as_str().map_or_else(|| key.readings[0].to_string(), String::from)
}

fn heap_size(key: &Assignment) -> Result<usize> {
    match key.read(Value::try_into)? {
        ByteSize(bytes @ ..LEAST_HEAP) => {
            Err(key.refuse(&format!("{bytes} bytes is no heap; write a size like \"256m\"")))
        }
        ByteSize(bytes) => Ok(bytes),
    }
}

fn heap_multiple(item: &Assignment) -> Result<f64> {
    let multiple = item.read(Value::try_into)?;
    if (0.1..=1000.0).contains(&multiple) { Ok(multiple) } else { Err(item.refuse("each must be from 0.1 to 1000")) }
}

/// A line as a shell would split it, or a list.
fn command(entry: &Entry) -> Result<Vec<String>> {
    let written = Assignment::from_entries([entry.clone()])?.remove(0);
    // Any text is a title, so that one cannot be told from a program of that name.
    let is_astray = KEYS[1..].contains(&written.key.as_str()) && assign(&mut Study::new(""), &written).is_ok();
    ensure!(!is_astray, "move `{}` to the top of the file, above the first [table]", written.key);
    match &entry.value {
        Value::String(line) => words(line),
        Value::Array(_) => Ok(written.items().iter().map(text_of).collect()),
        other => bail!("expected a line in quotes or a list of words, and found {other}"),
    }
}

fn add_min_heap(study: &mut Study, entry: Entry) -> Result<()> {
    let (name, known) = (entry.path.join("."), Vec::from_iter(study.programs.keys().map(String::as_str)));
    let exact = known.iter().find(|program| **program == name);
    let program = exact.or_else(|| known.iter().find(|program| normal_key(program) == normal_key(&name)));
    let program =
        program.with_context(|| format!("{}: no program is named `{name}`{}", entry.origin, one_of(&name, &known)))?;
    study.min_heap.insert(program.to_string(), heap_size(&Assignment::from_entries([entry])?[0])?);
    Ok(())
}

/// `key` keeps its spelling, since that is part of the names under which results are stored.
fn add_setting(study: &mut Study, key: String, values: &Assignment) -> Result<()> {
    let texts = Vec::from_iter(values.items().iter().map(text_of));
    if texts.is_empty() {
        return Err(values.refuse("with an empty list there is nothing to run"));
    }
    for text in &texts {
        let assignment = Assignment::from_flag(&key, text, &values.origin);
        study.refuse_own_heap(&assignment)?;
        config::Configuration::load(&[], &[assignment])?;
    }
    study.settings.insert(key, texts);
    Ok(())
}
