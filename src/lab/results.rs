//! A sweep's folder: one JSON file for each trial, named by its id.
//!
//! A file appears whole, by one rename. So an interrupted sweep has lost nothing but the run in progress, several jobs
//! can share a folder, and folders merge by copying.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use super::trial::{Measurement, Trial};
use crate::record::check_format;

pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it is no file")?;
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn path_of(folder: &Path, trial: &Trial) -> PathBuf {
    folder.join(format!("run-{}.json", trial.id()))
}

pub fn read(path: &Path) -> Result<Measurement> {
    let read = || {
        let value: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
        check_format(value["format"].as_u64().context("it is no result of a sweep")?)?;
        anyhow::Ok(serde_json::from_value(value)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A trial that is in several folders counts once.
pub fn read_folders(folders: &[PathBuf]) -> Result<Vec<Measurement>> {
    let mut all = IndexMap::<String, Measurement>::new();
    for folder in folders {
        for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry?.path();
            if path
                .file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.starts_with("run-") && name.ends_with(".json"))
            {
                let measurement = read(&path)?;
                let kept = all.entry(measurement.trial.id()).or_insert_with(|| measurement.clone());
                ensure!(
                    kept.trial == measurement.trial,
                    "{} is from a different study than the other folders",
                    path.display()
                );
            }
        }
    }
    ensure!(!all.is_empty(), "found no results of a sweep; `heapsmith sweep STUDY.toml` writes them");
    let mut all = Vec::from_iter(all.into_values());
    all.sort_by_cached_key(|run| (run.trial.program.clone(), run.trial.variant(), run.trial.heap, run.trial.repeat));
    Ok(all)
}
