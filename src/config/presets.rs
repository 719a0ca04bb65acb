//! What `--config` names: a preset from `configs/`, or a file.

use std::path::Path;

use anyhow::{Result, ensure};
use toml::Value;

use super::{Assignment, entries, one_of, read_text};
use crate::views::log_output::Output;

/// The settings that name a file, which in a file of settings is relative to that one.
const PATHS: [&str; 3] = ["log.output", "log.class_output", "runtime.heap_dump_path"];

macro_rules! presets {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../configs/", $name, ".toml")))),*] };
}

const PRESETS: &[(&str, &str)] = &presets![
    "serial",
    "parallel",
    "cms",
    "immix",
    "mark-compact",
    "mark-sweep",
    "semispace",
    "epsilon",
    "client",
    "server"
];

/// `None` if there is no such preset.
pub fn preset(name: &str) -> Option<Vec<Assignment>> {
    let (name, text) = PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let assignments = entries(text, &format!("preset {name}")).and_then(Assignment::from_entries);
    Some(assignments.expect("a preset is valid TOML"))
}

pub fn read(name: &str) -> Result<Vec<Assignment>> {
    if let Some(assignments) = preset(name) {
        return Ok(assignments);
    }
    let file = Path::new(name);
    let is_file = name.contains(['/', '.']) || file.exists();
    ensure!(is_file, "`{name}` is neither a preset nor a file{}", one_of(name, &preset_names()));
    let mut assignments = Assignment::from_entries(entries(&read_text(file)?, name)?)?;
    for assignment in assignments.iter_mut().filter(|assignment| PATHS.contains(&assignment.key.as_str())) {
        if let Value::String(path) = &mut assignment.readings[0]
            && !(assignment.key.starts_with("log.") && Output::stream(path).is_some())
        {
            *path = file.parent().unwrap_or(file).join(&path).to_string_lossy().into();
        }
    }
    Ok(assignments)
}

pub fn preset_names() -> Vec<&'static str> {
    PRESETS.iter().map(|&(name, _)| name).collect()
}
