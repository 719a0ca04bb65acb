//! The folder in which sources and classes are kept between runs. They are code that will run, so it is the user's alone.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// Creates it if need be.
pub fn private_cache() -> Result<PathBuf> {
    let cache = dirs::cache_dir()
        .context("there is no home folder for compiled classes; set XDG_CACHE_HOME")?
        .join("heapsmith");
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().flat_map(std::env::var).find(|name| !name.is_empty());
    ensure!(
        cache.as_os_str().is_ascii() || locale.is_some_and(|name| name != "C" && name != "POSIX"),
        "in the C locale the JDK cannot open {}; set LC_ALL=C.UTF-8, or XDG_CACHE_HOME",
        cache.display()
    );
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&cache).and_then(|()| cache.metadata());
    let folder = created.with_context(|| format!("cannot create {}; set XDG_CACHE_HOME", cache.display()))?;
    ensure!(
        folder.uid() == rustix::process::geteuid().as_raw() && folder.mode() & 0o022 == 0,
        "other users can write to {}, where compiled classes are kept; delete it, or set XDG_CACHE_HOME",
        cache.display()
    );
    Ok(cache)
}
