//! Compiled code at run time. Each program gives HotSpot's output, and the compiler's log shows that what it is about
//! really happened.

mod support;

use support::{assert_expected_outputs, classes, programs, run};

/// Returns the log.
#[track_caller]
fn run_logged(options: &str, program: &str) -> String {
    let outcome = run(&classes("compiled"), &format!("--set jit.log=true {options} {program}"));
    let expected = std::fs::read_to_string(programs("compiled").join(program).with_extension("out")).unwrap();
    assert_eq!(format!("{}[exit {}]\n", outcome.stdout, outcome.code.unwrap_or(-1)), expected, "{}", outcome.stderr);
    outcome.stderr
}

#[track_caller]
fn assert_logged(log: &str, parts: &[&str]) {
    assert!(log.lines().any(|line| parts.iter().all(|part| line.contains(part))), "no line has {parts:?} in\n{log}");
}

#[test]
fn each_kind_of_failed_speculation_continues_in_the_interpreter() {
    let expected = std::fs::read_to_string(programs("compiled/Traps.out")).unwrap();
    let reasons = ["NullCheck", "RangeCheck", "ZeroDivisor", "ClassCheck", "ReceiverType", "Unreached"];
    for (line, reason) in expected.lines().zip(reasons) {
        let outcome = run(
            &classes("compiled"),
            &format!("--set jit.log=true -XX:-BackgroundCompilation Traps {}", line.split(':').next().unwrap()),
        );
        assert_logged(&outcome.stderr, &["deoptimized Traps.", reason, "in Traps.read"]);
        assert_eq!(outcome.success().trim_end(), line);
    }
}

#[test]
fn a_method_that_keeps_trapping_is_not_compiled_for_ever() {
    let log = run_logged("", "Traps");
    assert!(log.matches("compiled Traps.describe").count() <= 12, "{log}");
}

#[test]
fn a_new_subclass_deoptimizes_waiting_and_running_frames() {
    let log = run_logged("", "WaitingFrames");
    assert_logged(&log, &["invalidated WaitingFrames.", "WaitingFrames$Late"]);
    assert!(log.matches("deoptimized WaitingFrames.").count() > 10, "{log}");
}

#[test]
fn a_call_site_is_bound_to_its_target_until_that_has_changed_too_often() {
    let log = run_logged("-XX:-BackgroundCompilation -Xss256k", "CallSites");
    for method in ["changedByItself", "lambda$changedByAnother", "switched"] {
        assert_logged(&log, &[&format!("invalidated CallSites.{method}"), "a call site's new target"]);
    }
    assert_eq!(log.matches("invalidated CallSites.restless").count(), 12, "{log}");
    // Each rung is left out until it is passed, and traps once then.
    let traps = log.lines().filter(|line| line.contains("deoptimized CallSites.climb") && line.contains("HandleTest"));
    assert!((4..=8).contains(&traps.count()), "{log}");
}

#[test]
fn a_hot_loop_is_entered_by_on_stack_replacement() {
    let log = run_logged("", "LoopEntry");
    assert_logged(&log, &["compiled LoopEntry.everyType", " from "]);
    assert_logged(&log, &["deoptimized LoopEntry.underLocks", " from ", "ZeroDivisor"]);
}

#[test]
fn exceptions_unwind_compiled_frames_and_show_inlined_ones() {
    assert_logged(&run_logged("", "Unwinding"), &["compiled Unwinding.guarded"]);
}

#[test]
fn references_in_compiled_frames_survive_constant_collection() {
    for options in ["", "--set jit.inlining=false", "--set layout.compressed_oops=false --set allocation.strategy=cas"]
    {
        let log = run_logged(&format!("-Xmx32m --set gc.stress=8k {options}"), "MovingRoots");
        assert_logged(&log, &["compiled MovingRoots.juggle"]);
    }
}

#[test]
fn a_heap_too_full_for_virtual_objects_throws_out_of_memory() {
    assert_logged(
        &run_logged("-Xmx24m", "FullHeapRebuild"),
        &["deoptimized FullHeapRebuild.", "in FullHeapRebuild.grow"],
    );
}

/// The lines about compilations of `MovingRoots.fold`.
fn compilations(options: &str) -> Vec<String> {
    let log = run_logged(&format!("-XX:-BackgroundCompilation {options}"), "MovingRoots");
    log.lines().filter(|line| line.contains("compiled MovingRoots.fold")).map(String::from).collect()
}

#[test]
fn a_hot_method_passes_through_the_tiers_that_are_on() {
    let quick_ones = |options| Vec::from_iter(compilations(options).iter().map(|line| line.contains("(quick)")));
    assert_eq!(quick_ones(""), [true, false]);
    assert_eq!(quick_ones("-client"), [true]);
    assert_eq!(quick_ones("-server"), [false]);
}

#[test]
fn quick_code_keeps_the_profile_and_leaves_a_long_loop() {
    let log = run_logged("-XX:-BackgroundCompilation", "LateProfile");
    assert_logged(&log, &["compiled LateProfile.pick", "(quick)"]);
    assert!(
        !log.lines().any(|line| line.contains("deoptimized LateProfile.pick") && !line.contains("(quick)")),
        "{log}"
    );
    assert_logged(&log, &["deoptimized LateProfile.spin", "(quick)"]);
    assert_logged(&log, &["compiled LateProfile.spin", " from "]);
}

#[test]
fn samples_find_the_method_that_takes_the_time() {
    let log = run_logged("--set jit.hot_spots=samples", "MovingRoots");
    assert_logged(&log, &["compiled MovingRoots."]);
}

#[test]
fn a_small_code_cache_is_swept_and_when_full_leaves_methods_interpreted() {
    let log = run_logged("-Xcomp -XX:ReservedCodeCacheSize=128k", "Unwinding");
    assert_logged(&log, &["freed", "retired methods"]);
    assert_eq!(log.matches("raise jit.code_cache").count(), 1);
}

#[test]
fn every_site_can_deoptimize() {
    let options = "--set jit.deoptimize_every=53 --set jit.background=false";
    assert!(run_logged(options, "LoopEntry").matches("deoptimized LoopEntry.everyType").count() > 1000);
    for folder in ["compiled", "conformance/bytecode", "conformance/escape"] {
        assert_expected_outputs(folder, options);
    }
}

#[test]
fn crossing_between_the_tiers_at_every_level_does_not_overflow_the_stack() {
    assert_logged(
        &run_logged("-XX:-TieredCompilation -XX:-Inline -XX:CompileThreshold=20000", "DeepCrossings"),
        &["compiled DeepCrossings.hot"],
    );
}

#[test]
fn the_programs_also_run_when_everything_is_compiled() {
    assert_expected_outputs("compiled", "-Xcomp");
}
