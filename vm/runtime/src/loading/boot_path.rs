//! The folders and jars in which the boot loader looks besides the JDK's image: `--patch-module` and
//! `-Xbootclasspath/a`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use zip::ZipArchive;

use crate::options::Options;

struct Entry {
    /// The module that it patches, or `None` for the unnamed one.
    module: Option<String>,
    path: PathBuf,
    /// `None` for a folder, or for what cannot be read, which counts as empty as on any class path.
    jar: Option<Mutex<ZipArchive<File>>>,
}

fn entries(options: &Options) -> &'static [Entry] {
    static ENTRIES: OnceLock<Vec<Entry>> = OnceLock::new();
    ENTRIES.get_or_init(|| {
        let lists = options.properties.iter().filter_map(|(key, value)| match key.as_str() {
            "jdk.boot.class.path.append" => Some((None, value.as_str())),
            _ => value
                .split_once('=')
                .filter(|_| key.starts_with("jdk.module.patch."))
                .map(|(module, list)| (Some(module), list)),
        });
        let entry = |(module, path): (Option<&str>, PathBuf)| {
            let jar = File::open(&path).ok().and_then(|file| ZipArchive::new(file).ok()).map(Mutex::new);
            Entry { module: module.map(String::from), path, jar }
        };
        lists
            .flat_map(|(module, list)| std::env::split_paths(list).map(move |path| (module, path)))
            .map(entry)
            .collect()
    })
}

/// The bytes of `file` in the first entry for this module that has it, and that entry's path.
pub(super) fn read(options: &Options, module: Option<&str>, file: &str) -> Option<(Vec<u8>, &'static Path)> {
    entries(options).iter().filter(|entry| entry.module.as_deref() == module).find_map(|entry| {
        let mut bytes = Vec::new();
        match &entry.jar {
            Some(jar) => jar.lock().by_name(file).ok()?.read_to_end(&mut bytes),
            None => File::open(entry.path.join(file)).ok()?.read_to_end(&mut bytes),
        }
        .ok()?;
        Some((bytes, entry.path.as_path()))
    })
}
