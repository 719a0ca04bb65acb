//! Real applications and the benchmark kernels give HotSpot's checksums, and the verifier accepts real classes.

mod support;

use std::path::PathBuf;

use support::{classes, compile, programs, run, sources_in};

struct Benchmark {
    name: String,
    heap: String,
    expected: String,
    /// For a hundredth of the work.
    expected_small: String,
    jars: Vec<String>,
}

fn benchmarks(are_applications: bool) -> Vec<Benchmark> {
    let manifest = std::fs::read_to_string(programs("benchmarks/manifest.tsv")).unwrap();
    let rows = manifest.lines().skip(1).map(|line| Vec::from_iter(line.split('\t')));
    let benchmark = |row: Vec<&str>| Benchmark {
        name: row[1].into(),
        heap: format!("-Xms{0} -Xmx{0}", row[2]),
        expected: format!("{}\n", row[4]),
        expected_small: format!("{}\n", row[5]),
        jars: row[7].split(':').filter(|&jar| jar != "-").map(String::from).collect(),
    };
    rows.filter(|row| (row[0] == "apps") == are_applications).map(benchmark).collect()
}

fn check_kernels(options: &str) {
    let mut sources = sources_in(&programs("benchmarks"));
    sources.retain(|source| !source.starts_with(programs("benchmarks/apps")));
    let classes = compile(&sources, &[]);
    for Benchmark { name, heap, expected_small, .. } in benchmarks(false) {
        assert_eq!(run(&classes, &format!("{options} {heap} {name} 3 0.01")).success(), expected_small);
    }
}

fn check_applications(options: &str) {
    for Benchmark { name, heap, expected, jars, .. } in benchmarks(true) {
        let sources =
            [&name, "AppHarness", "AppText"].map(|source| programs(&format!("benchmarks/apps/{source}.java")));
        let classes = compile(&sources, &["-cp", &jars.join(":")]);
        let path = std::env::join_paths([classes].into_iter().chain(jars.iter().map(PathBuf::from))).unwrap();
        assert_eq!(run(path.as_ref(), &format!("{options} {heap} {name} 1")).success(), expected);
    }
}

#[test]
fn kernels_give_their_checksums() {
    check_kernels("");
}

#[test]
fn kernels_give_their_checksums_under_mark_compact_with_wide_references() {
    check_kernels("--config mark-compact --set layout.compressed_oops=false");
}

#[test]
#[ignore = "needs Debian's jars, and JDK 17"]
fn applications_give_their_checksums() {
    check_applications("");
}

#[test]
#[ignore = "needs Debian's jars, and JDK 17"]
fn applications_give_their_checksums_under_mark_sweep() {
    check_applications("--config mark-sweep");
}

/// Nothing is rejected, and at least this many classes are linked.
#[track_caller]
fn assert_all_link(line: &str, at_least: u32) {
    let output = run(&classes("verifier"), line).success();
    assert!(output.trim().parse().is_ok_and(|linked: u32| linked >= at_least), "{output}");
}

#[test]
fn the_verifier_accepts_every_class_of_the_jdk() {
    assert_all_link("--set runtime.verify_boot_classes=true --add-modules ALL-SYSTEM LinkAll", 20_000);
}

#[test]
#[ignore = "needs Debian's jars"]
fn the_verifier_accepts_every_class_of_the_applications() {
    let jars = Vec::from_iter(benchmarks(true).into_iter().flat_map(|benchmark| benchmark.jars));
    assert_all_link(&format!("LinkAll {}", jars.join(" ")), 8000);
}
