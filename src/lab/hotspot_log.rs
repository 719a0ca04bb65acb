//! The pauses of another VM, from its `-Xlog:gc`.

use std::process::Command;

use regex_lite::Regex;

use super::trial::Pauses;

/// What makes that VM write the log to `path`. `None` for one that has no such option, as JDK 8 has not.
pub fn option(java: &str, path: &str) -> Option<String> {
    let probe = Command::new(java).args(["-Xlog:gc=off", "-version"]).output();
    probe.is_ok_and(|output| output.status.success()).then(|| format!("-Xlog:gc:file={path}::filecount=0"))
}

/// A concurrent collection has several pauses under one number.
pub fn pauses(log: &str) -> Option<Pauses> {
    let pattern = Regex::new(r"(?m)GC\((\d+)\) Pause .* ([0-9.]+)ms$").expect("the pattern is valid");
    let figures = |found: regex_lite::Captures| Some((found[1].parse::<u64>().ok()?, found[2].parse::<f64>().ok()?));
    let pauses = Vec::from_iter(pattern.captures_iter(log).filter_map(figures));
    // Some collectors log their collections at this level, and not their pauses.
    let is_complete = !log.is_empty() && (!pauses.is_empty() || !log.contains("GC("));
    let collections = pauses.iter().map(|pause| pause.0 + 1).max().unwrap_or(0);
    is_complete.then(|| Pauses::of(collections, pauses.iter().map(|pause| pause.1 / 1000.0)))
}
