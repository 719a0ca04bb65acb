//! The file of counters through which `jps` finds the VM and `jstat` samples it: `/tmp/hsperfdata_USER/PID`.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{Error, ErrorKind, Result};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use nix::unistd::{Uid, User};

use super::{collectors, pools};
use crate::state::Vm;

const SAMPLING_INTERVAL: Duration = Duration::from_millis(100);
const HEADER_BYTES: usize = 32;
const ENTRY_HEADER_BYTES: usize = 20;
/// The tools map whole pages.
const PAGE: usize = 4096;

static PUBLISHED: OnceLock<PathBuf> = OnceLock::new();

enum Counter {
    Text(String),
    Number(i64),
}

pub(super) fn publish(vm: &'static Vm) -> Result<()> {
    let user = User::from_uid(Uid::effective())?.ok_or(ErrorKind::NotFound)?;
    let folder = PathBuf::from(format!("/tmp/hsperfdata_{}", user.name));
    DirBuilder::new().recursive(true).mode(0o755).create(&folder)?;
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || metadata.uid() != user.uid.as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(Error::from(ErrorKind::PermissionDenied));
    }
    let path = folder.join(std::process::id().to_string());
    let file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW)
        .open(&path)?;
    // The lock tells other VMs that the file is in use, also if they are in another process namespace.
    file.try_lock()?;
    PUBLISHED.get_or_init(|| path);
    file.write_all_at(&encode(&sample(vm)), 0)?;
    let update = move || {
        std::thread::sleep(SAMPLING_INTERVAL);
        remove_stale_files(&folder);
        while file.write_all_at(&encode(&sample(vm)), 0).is_ok() {
            std::thread::sleep(SAMPLING_INTERVAL);
        }
    };
    std::thread::Builder::new().name("counters".into()).spawn(update).map(drop)
}

pub(super) fn withdraw() {
    PUBLISHED.get().into_iter().for_each(|path| _ = std::fs::remove_file(path));
}

/// Those of VMs that were killed.
fn remove_stale_files(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else { continue };
        if !Path::new(&format!("/proc/{pid}")).exists()
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            _ = std::fs::remove_file(entry.path());
        }
    }
}

/// Always the same counters in the same order, so that each keeps its place in the file.
fn sample(vm: &Vm) -> Vec<(String, Counter)> {
    let command =
        vm.options.properties.iter().rfind(|(key, _)| key == "sun.java.command").map(|(_, command)| command.clone());
    let texts = [
        ("sun.rt.javaCommand", command.unwrap_or_default()),
        // The first digit says that tools may attach.
        ("sun.rt.jvmCapabilities", format!("1{}", "0".repeat(63))),
        ("java.rt.vmArgs", vm.options.vm_arguments.join(" ")),
        ("java.rt.vmFlags", String::new()),
        ("java.property.java.vm.name", "heapsmith".into()),
        ("java.property.java.vm.version", format!("{}", vm.release.feature)),
    ];
    let mut counters = Vec::from_iter(texts.map(|(name, text)| (name.to_owned(), Counter::Text(text))));
    let mut add = |name: String, value: i64| counters.push((name, Counter::Number(value)));
    add("sun.os.hrt.frequency".into(), 1_000_000_000);
    add("sun.os.hrt.ticks".into(), vm.started.0.elapsed().as_nanos() as i64);
    let pools = pools(vm);
    let spaces = [
        ("generation.0.space.0", &["Eden Space"][..]),
        ("generation.0.space.1", &["Survivor Space"]),
        ("generation.0.space.2", &[]),
        ("generation.1.space.0", &["Tenured Gen", "Heap"]),
        ("metaspace", &["Metaspace"]),
    ];
    for (space, names) in spaces {
        let usage = pools.iter().find(|pool| names.contains(&pool.name)).map(|pool| pool.usage).unwrap_or_default();
        add(format!("sun.gc.{space}.capacity"), usage.committed as i64);
        add(format!("sun.gc.{space}.used"), usage.used as i64);
    }
    let collectors = collectors(vm);
    for (index, is_full) in [false, true].into_iter().enumerate() {
        let collector = collectors.iter().find(|collector| collector.is_full == is_full);
        add(format!("sun.gc.collector.{index}.invocations"), collector.map_or(0, |collector| collector.count()));
        add(
            format!("sun.gc.collector.{index}.time"),
            collector.map_or(0, |collector| collector.time.as_nanos() as i64),
        );
    }
    counters
}

fn encode(counters: &[(String, Counter)]) -> Vec<u8> {
    const LITTLE_ENDIAN: u8 = 1;
    let mut entries = Vec::new();
    for (name, counter) in counters {
        // The type, flags, units and variability.
        let (data, vector_length, description) = match counter {
            Counter::Text(text) => ([text.as_bytes(), &[0]].concat(), text.len() + 1, [b'B', 0, 5, 1]),
            Counter::Number(number) => (number.to_le_bytes().to_vec(), 0, [b'J', 0, 1, 3]),
        };
        let (start, data_offset) = (entries.len(), (ENTRY_HEADER_BYTES + name.len() + 1).next_multiple_of(8));
        let length = data_offset + data.len().next_multiple_of(8);
        entries.extend(
            [length, ENTRY_HEADER_BYTES, vector_length].into_iter().flat_map(|word| (word as u32).to_le_bytes()),
        );
        entries.extend(description.into_iter().chain((data_offset as u32).to_le_bytes()).chain(name.bytes()));
        entries.resize(start + data_offset, 0);
        entries.extend(data);
        entries.resize(start + length, 0);
    }
    // Version 2.0, ready. Then the bytes used, no overflow, no time stamp, where the entries start, and how many they are.
    let mut file = vec![0xca, 0xfe, 0xc0, 0xc0, LITTLE_ENDIAN, 2, 0, 1];
    file.extend(
        [HEADER_BYTES + entries.len(), 0, 0, 0, HEADER_BYTES, counters.len()]
            .into_iter()
            .flat_map(|word| (word as u32).to_le_bytes()),
    );
    file.extend(entries);
    file.resize(file.len().next_multiple_of(PAGE), 0);
    file
}
