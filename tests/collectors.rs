//! Whole programs under the collectors and layouts that are not the default.

mod support;

use support::{Outcome, assert_expected_outputs, heapsmith};

#[track_caller]
fn assert_programs_survive(options: &str) {
    for folder in ["conformance/gc", "conformance/refs"] {
        assert_expected_outputs(folder, options);
    }
}

#[test]
fn programs_survive_parallel_pauses_with_compact_headers() {
    assert_programs_survive("--config parallel --set gc.threads=3 --set layout.compact_headers=true");
}

#[test]
fn programs_survive_constant_concurrent_cycles_with_a_snapshot() {
    assert_programs_survive("--config cms --set gc.occupancy=0 --set layout.compressed_mode=based");
}

#[test]
fn programs_survive_constant_concurrent_cycles_with_incremental_update() {
    let barrier = "--set gc.barrier=incremental-update --set allocation.strategy=cas";
    assert_programs_survive(&format!("--config cms --set gc.occupancy=0 {barrier} --set layout.fields=grouped"));
}

#[test]
fn programs_survive_immix_with_wide_alignment() {
    assert_programs_survive(
        "--config immix --set layout.alignment=16 --set layout.fields=declared --set allocation.zeroing=bulk",
    );
}

/// Each line, with single spaces.
fn layout(line: &str) -> Vec<String> {
    let outcome: Outcome = heapsmith().arg("layout").args(line.split(' ')).output().unwrap().into();
    outcome.success().lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn the_layout_of_a_class_accounts_for_every_byte() {
    let expected = [
        "java.lang.Long: 24 bytes, of which 12 are header and 4 are padding",
        "offset bytes holds type",
        "0 8 mark word",
        "8 4 class pointer",
        "12 4 (padding)",
        "16 8 java.lang.Long.value J",
    ];
    assert_eq!(layout("java.lang.Long"), expected);
    assert_eq!(
        layout("--set layout.compact_headers=true java.lang.Long")[2..],
        ["0 8 mark word, with the class", "8 8 java.lang.Long.value J"]
    );
    assert_eq!(layout("-XX:-UseCompressedClassPointers [I")[4..], ["16 4 length", "20 4 (padding)"]);
    assert!(layout("--vtable java.lang.Long").iter().any(|line| line.ends_with("java.lang.Long.hashCode()I")));
}

#[test]
fn the_layout_of_a_class_comes_as_json() {
    let layout: serde_json::Value = serde_json::from_str(&layout("--json java.lang.Long").concat()).unwrap();
    let sizes = layout["parts"].as_array().unwrap().iter().map(|part| part["bytes"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(sizes), [8, 4, 4, 8]);
    assert_eq!(layout["bytes"], 24);
}
