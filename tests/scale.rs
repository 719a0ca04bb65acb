//! Ten times the usual number of everything. The checksums are HotSpot's, as far as it gets.

mod support;

use support::{Outcome, classes, run};

fn scale(options: &str, kind_and_size: &str) -> Outcome {
    run(&classes("machine"), &format!("{options} Scale {kind_and_size}"))
}

#[test]
fn fifty_thousand_subclasses_of_one_class_load() {
    assert_eq!(scale("", "classes 50000").success(), "13707336480\n");
}

#[test]
fn deep_hierarchies_take_neither_forever_nor_the_native_stack() {
    assert_eq!(scale("", "interfaces 60").success(), "420\n");
    assert_eq!(scale("-Xss128k", "hierarchy 5000").success(), "5000\n");
}

#[test]
fn twenty_thousand_loaders_share_one_loading_constraint() {
    assert_eq!(scale("", "kept-loaders 20000").success(), "4000200000\n");
}

#[test]
fn a_hundred_thousand_loaders_come_and_go_with_resident_memory_flat() {
    let outcome = scale("-Xmx64m", "loaders 100000");
    let peaks: [u64; 10] = serde_json::from_str(&outcome.stderr).unwrap();
    let [early, late] = [&peaks[..6], &peaks[6..]].map(|part| *part.iter().max().unwrap());
    assert!(late < early + early / 8, "the kilobytes in each tenth of the run: {peaks:?}");
    assert_eq!(outcome.success(), "32242018880\n");
}

#[test]
fn classes_that_are_refused_leave_no_metadata_behind() {
    let kilobytes: u32 = scale("", "refused 20000").success().trim().parse().unwrap();
    assert!(kilobytes < 200, "{kilobytes}");
}

#[test]
fn two_thousand_threads_meet_and_collect_in_a_small_heap() {
    assert_eq!(scale("-Xmx64m", "threads 2000").success(), "5997000\n");
}

#[test]
fn methods_of_the_greatest_length_are_compiled() {
    let outcome = scale("-Xss128k -XX:-BackgroundCompilation --set jit.log=true", "method 65500");
    assert!((0..4).all(|kind| outcome.stderr.contains(&format!("compiled Long.run{kind}"))), "{outcome:?}");
    assert_eq!(outcome.success(), "97697087680\n");
}

#[test]
fn loops_nested_too_deeply_for_the_compiler_are_interpreted() {
    for (depth, logged) in [(64, "compiled Nest.run"), (65, "nested too deeply"), (4000, "nested too deeply")] {
        let outcome = scale("-Xss128k -XX:-BackgroundCompilation --set jit.log=true", &format!("nest {depth}"));
        assert!(outcome.stderr.contains(logged), "{outcome:?}");
        assert_eq!(outcome.success(), format!("{}\n", 10_000 * depth));
    }
}

/// Only the part that is used takes memory.
#[test]
fn a_heap_of_eight_gigabytes_works_under_every_collector() {
    for preset in ["serial", "parallel", "cms", "immix", "mark-compact", "mark-sweep", "semispace", "epsilon"] {
        assert_eq!(scale(&format!("--config {preset} -Xms8g -Xmx8g"), "heap 100").success(), "868122624\n");
    }
}

/// The system's own limit may come first, and ours may lie beyond the number that is tried.
#[test]
fn a_thread_too_many_is_refused_and_the_program_goes_on() {
    const TRIED: usize = 13_000;
    let mappings: usize = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap().trim().parse().unwrap();
    let outcome = scale("-Xmn256k", &format!("most-threads {TRIED}"));
    let was_refused = outcome.stderr.starts_with("unable to create native thread");
    let started: usize = outcome.success().trim().parse().unwrap();
    assert!(started <= mappings / 5 - 820 && was_refused == (started < TRIED), "{started} of {mappings} mappings");
}

#[test]
#[ignore = "needs 3 GB of memory"]
fn a_class_too_many_is_refused_and_dropping_some_makes_room() {
    let outcome = scale("-Xmx1g", "most-classes 0");
    assert_eq!(outcome.stderr, "Compressed class space\n");
    let classes: usize = outcome.success().trim().parse().unwrap();
    assert!((2_000_000..1 << 21).contains(&classes), "{classes}");
}
