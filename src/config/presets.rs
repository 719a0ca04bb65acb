//! What `--config` names: a preset from `configs/`, or a file.

use anyhow::{Result, anyhow};

use super::{Assignment, one_of};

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
    Some(Assignment::from_toml(text, &format!("configs/{name}.toml")).expect("a preset is valid TOML"))
}

pub fn read(name: &str) -> Result<Vec<Assignment>> {
    if let Some(assignments) = preset(name) {
        return Ok(assignments);
    }
    let bytes = std::fs::read(name).map_err(|error| {
        if name.contains(['/', '.']) {
            return anyhow!("cannot read {name}: {error}");
        }
        let presets: Vec<&str> = PRESETS.iter().map(|&(name, _)| name).collect();
        anyhow!("`{name}` is neither a preset nor a file{}", one_of(name, &presets))
    })?;
    // This follows a byte-order mark, to UTF-16 too.
    Assignment::from_toml(&encoding_rs::UTF_8.decode(&bytes).0, name)
}
