//! Whole programs under the collectors and layouts that are not the default.

mod support;

use support::{assert_expected_outputs, classes, command, programs, run};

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

#[test]
fn programs_survive_the_collector_of_the_tutorial() {
    assert_programs_survive("--set gc.collector=remembering");
}

#[test]
fn the_barrier_of_the_tutorial_is_inline_in_compiled_code() {
    let listing = |collector: &str| {
        let options = "-Xmx16m -XX:-BackgroundCompilation --set gc.verify=true --set jit.dump=OldHolder.store";
        let outcome = run(&classes("collectors"), &format!("{options} --set gc.collector={collector} OldHolder"));
        assert_eq!(outcome.stdout, "199999\n", "{}", outcome.stderr);
        outcome.stderr.rsplit_once("=== OldHolder.store").expect("it is compiled").1.to_owned()
    };
    // The barrier compares with the sizes of the nursery and of the mature range: 2 MiB and 14 MiB.
    let compares_with = |listing: &str, size| listing.lines().any(|line| line.contains("cmp ") && line.contains(size));
    let [with, without] = ["remembering", "semispace"].map(listing);
    for size in ["200000", "E00000"] {
        assert!(compares_with(&with, size) && !compares_with(&without, size), "{with}");
    }
}

#[test]
fn concurrent_cycles_unload_classes_with_no_full_pause() {
    for barrier in ["snapshot", "incremental-update"] {
        let cycles = format!("--config cms --set gc.occupancy=0 --set gc.pacing=allocation --set gc.barrier={barrier}");
        let options = "-Xmx64m -Xmn1m --set gc.max_tenuring=1 --set gc.verify=true -verbose:class -verbose:gc";
        let output = run(&classes("collectors"), &format!("{cycles} {options} PassingLoaders")).success();
        assert!(output.contains("\nsum 24000000\n") && !output.contains("Pause Full"));
        let unloaded = output.matches("unloading class PassingLoaders$Plugin").count();
        assert!((350..=392).contains(&unloaded), "{unloaded} were unloaded");
    }
}

#[test]
fn fields_and_elements_lie_where_hotspot_17_puts_them() {
    let offsets = |options: &str| run(&classes("textbook"), &format!("{options} Layout")).success();
    let switches = [("on", '+'), ("off", '-')];
    for ((oops, oops_sign), (class, class_sign)) in switches.into_iter().flat_map(|one| switches.map(|two| (one, two)))
    {
        let expected = programs(&format!("textbook/layouts/jdk17-oops_{oops}-ccp_{class}.txt"));
        let found = offsets(&format!("-XX:{oops_sign}UseCompressedOops -XX:{class_sign}UseCompressedClassPointers"));
        assert_eq!(found, std::fs::read_to_string(expected).unwrap());
    }
    assert!(offsets("--set layout.compact_headers=true").contains("\nOneLong: l@8\n"));
}

/// Each line, with single spaces.
fn layout(line: &str) -> Vec<String> {
    let outcome = command(&format!("layout {line}"));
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

#[test]
fn the_code_in_the_tutorial_is_that_of_its_collectors() {
    let source =
        concat!(include_str!("../gc/src/collectors/mod.rs"), include_str!("../gc/src/collectors/remembering.rs"));
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let excerpts = Vec::from_iter(include_str!("../docs/writing-a-collector.md").split("```rust").skip(1));
    assert!(!excerpts.is_empty());
    for excerpt in excerpts.iter().filter_map(|rest| rest.split("```").next()) {
        assert!(words(source).contains(&words(excerpt)), "{excerpt}");
    }
}
