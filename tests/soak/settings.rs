//! Drawing the settings of one run.
//!
//! The collectors come from the registry. Every other setting is drawn on its own, and is kept unless `heapsmith config`
//! says that it contradicts those before it.

use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use heapsmith_gc::ByteSize;

use crate::Group;
use crate::support::cases::Case;

/// A key, the percentage of the runs that set it, and its values.
const CHOICES: &[(&str, u8, &[&str])] = &[
    ("deterministic", 10, &["true"]),
    ("allocation.strategy", 40, &["cas", "lock"]),
    ("allocation.zeroing", 30, &["object", "bulk"]),
    ("allocation.tlab_size", 15, &["256", "4k", "64k"]),
    ("allocation.tlab_waste_fraction", 10, &["2", "1024"]),
    ("layout.compressed_oops", 25, &["false"]),
    ("layout.compressed_mode", 40, &["unscaled", "zero-based", "based"]),
    ("layout.compressed_class_pointers", 20, &["false"]),
    ("layout.compact_headers", 35, &["true"]),
    ("layout.alignment", 20, &["16", "32"]),
    ("layout.fields", 30, &["grouped", "declared"]),
    ("heap.nursery", 20, &["1m", "4m"]),
    ("gc.max_tenuring", 25, &["0", "1", "3"]),
    ("gc.survivor_ratio", 15, &["1", "64"]),
    ("gc.pretenure_size", 15, &["1k", "64k"]),
    ("gc.occupancy", 60, &["0", "10"]),
    ("gc.barrier", 50, &["incremental-update"]),
    ("gc.pacing", 40, &["allocation"]),
    ("gc.fit", 30, &["first", "worst"]),
    ("gc.verify", 25, &["true"]),
    ("gc.poison", 25, &["true"]),
    ("runtime.biased_locking", 20, &["true"]),
    ("jit.tiers", 35, &["quick", "optimising"]),
    ("jit.hot_spots", 8, &["samples"]),
    ("jit.background", 50, &["false"]),
    ("jit.quick_threshold", 30, &["1", "64"]),
    ("jit.compile_threshold", 35, &["256", "1000"]),
    ("jit.osr_threshold", 35, &["200", "1000"]),
    ("jit.code_cache", 8, &["256k", "1m"]),
    ("jit.deoptimize_every", 20, &["97", "997", "9973"]),
    ("jit.verify", 20, &["true"]),
    ("jit.inlining", 8, &["false"]),
    ("jit.intrinsics", 8, &["false"]),
    ("jit.value_numbering", 5, &["false"]),
    ("jit.load_elimination", 5, &["false"]),
    ("jit.vectorisation", 5, &["false"]),
    ("jit.loop_unrolling", 5, &["false"]),
    ("jit.loop_invariant_motion", 5, &["false"]),
    ("jit.range_check_elimination", 5, &["false"]),
    ("escape.analysis", 10, &["false"]),
    ("escape.scalar_replacement", 15, &["false"]),
    ("escape.partial", 15, &["false"]),
    ("escape.stack_allocation", 15, &["false"]),
    ("escape.returned_fields", 15, &["false"]),
    ("escape.lock_elision", 15, &["false"]),
];

/// With these a long program would mostly be interpreted.
const SLOW_KEYS: [&str; 3] = ["jit.mode", "jit.code_cache", "jit.deoptimize_every"];
/// With each of these objects take more room, for which a program that limits its heap gets half as much again.
const ROOMY_KEYS: [&str; 3] = ["layout.compressed_oops", "layout.compressed_class_pointers", "layout.alignment"];

/// About how many megabytes the programs allocate that are unlike their groups, beside those that limit their heaps.
/// The last keeps so much alive that it counts as more, and so gets fewer collections.
const MEGABYTES: [(&str, usize); 3] = [("RecursiveLocalArrays", 512), ("ExitWithHooks", 256), ("LongLinkedList", 8192)];
const MEGABYTES_IN_A_LIMITED_HEAP: usize = 256;
/// About how many collections `gc.stress` causes.
const STRESS_COLLECTIONS: [usize; 3] = [16, 64, 256];

/// The options of a run, the program's own among them.
pub fn draw(random: &mut Rng, binary: &Path, group: &Group, case: &Case) -> Vec<String> {
    let own_heap = case.flags.split_whitespace().find_map(|flag| flag.strip_prefix("-Xmx"));
    let own_heap = own_heap.map(|size| size.parse::<ByteSize>().unwrap().0);
    let needs_collections = own_heap.is_some() || std::fs::read_to_string(&case.source).unwrap().contains(".gc()");
    let variants = heapsmith_gc::collectors::variants().map(|(_, settings)| settings.gc);
    let gc =
        random.choice(Vec::from_iter(variants.filter(|gc| gc.collector != "epsilon" || !needs_collections))).unwrap();

    let mut options = Vec::from_iter(case.flags.split_whitespace().map(String::from));
    options.extend(set("gc.collector", &gc.collector));
    options.extend(set("gc.generational", gc.generational.unwrap()));
    options.extend(set("gc.threads", gc.threads));

    let usual = if own_heap.is_some() { group.megabytes.max(MEGABYTES_IN_A_LIMITED_HEAP) } else { group.megabytes };
    let megabytes = MEGABYTES.iter().find(|(name, _)| *name == case.name).map_or(usual, |&(_, megabytes)| megabytes);
    let intervals = STRESS_COLLECTIONS.map(|collections| ByteSize((megabytes << 20) / collections).to_string());
    let intervals = intervals.each_ref().map(String::as_str);
    let first: [(_, _, &[_]); _] = [("gc.stress", 50, &intervals), ("jit.mode", 25, &["interpreted", "compiled"])];

    // Half of a semispace is always empty.
    let mut heap = own_heap.map(|bytes| if gc.collector == "semispace" { 2 * bytes } else { bytes });
    let limit = |bytes: usize| format!("-Xmx{}m", bytes >> 20);
    options.extend(heap.filter(|_| heap != own_heap).map(limit));
    for &(key, percentage, values) in first.iter().chain(CHOICES) {
        let (is_drawn, value) = (random.u8(..100) < percentage, random.choice(values).unwrap());
        let larger_heap = heap.filter(|_| ROOMY_KEYS.contains(&key)).map(|bytes| bytes / 2 * 3);
        let choice = Vec::from_iter(set(key, value).into_iter().chain(larger_heap.map(limit)));
        if is_drawn && !(group.needs_compiler && SLOW_KEYS.contains(&key)) && agree(binary, &options, &choice) {
            options.extend(choice);
            heap = larger_heap.or(heap);
        }
    }
    let jdk = group.other_jdks.get(random.usize(..=group.other_jdks.len()));
    options.extend(jdk.into_iter().flat_map(|home| ["--jdk".into(), home.clone()]));
    options
}

fn set(key: &str, value: impl std::fmt::Display) -> [String; 2] {
    ["--set".into(), format!("{key}={value}")]
}

fn agree(binary: &Path, options: &[String], choice: &[String]) -> bool {
    let mut command = Command::new(binary);
    command.arg("config").args(options).args(choice).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().unwrap().success()
}
