//! `-Xlog:WHAT[:OUTPUT[:DECORATORS]]`, as another spelling of the settings in `[log]`.

use anyhow::{Result, anyhow, ensure};

use super::Invocation;
use crate::config::one_of;

pub const SELECTORS: &[(&str, &str)] = &[
    ("gc", "log.gc"),
    ("gc*", "log.details"),
    ("gc+heap", "log.details"),
    ("gc+phases", "log.details"),
    ("gc+age", "log.tenuring"),
    ("gc+age*", "log.tenuring"),
    ("class+load", "runtime.verbose_class"),
    ("class+unload", "runtime.verbose_class"),
];
const LEVELS: [&str; 4] = ["off", "info", "debug", "trace"];
const DECORATORS: [&str; 3] = ["uptime", "level", "tags"];

/// `text` is what follows `-Xlog:`.
pub fn apply(run: &mut Invocation, text: &str) -> Result<()> {
    let flag = format!("-Xlog:{text}");
    if text == "disable" {
        SELECTORS.iter().for_each(|(_, key)| run.set(key, "false", &flag));
        return Ok(());
    }
    let mut parts = text.splitn(3, ':');
    let (selectors, output) = (parts.next().unwrap_or_default(), parts.next().filter(|output| !output.is_empty()));
    for selector in selectors.split(',') {
        let (tags, level) = selector.split_once('=').unwrap_or((selector, "info"));
        let known = Vec::from_iter(SELECTORS.iter().map(|&(tags, _)| tags));
        let selected = SELECTORS.iter().find(|(known, _)| known.eq_ignore_ascii_case(tags));
        let (_, key) =
            selected.ok_or_else(|| anyhow!("{flag}: there is no log of `{tags}`{}", one_of(tags, &known)))?;
        ensure!(LEVELS.contains(&level), "{flag}: unknown level `{level}`{}", one_of(level, &LEVELS));
        run.set(key, if level == "off" { "false" } else { "true" }, &flag);
        if let Some(output) = output {
            let key = if key.starts_with("log.") { "log.output" } else { "log.class_output" };
            run.set(key, output.strip_prefix("file=").unwrap_or(output), &flag);
        }
    }
    let decorators = parts.next().filter(|decorators| !decorators.is_empty());
    ensure!(
        decorators.is_none_or(|decorators| decorators.split(',').eq(DECORATORS)),
        "{flag}: every line is decorated with {}, and files are not rotated; leave out what follows the output",
        DECORATORS.join(",")
    );
    Ok(())
}
