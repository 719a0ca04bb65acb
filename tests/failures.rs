//! Each resource runs out at an awkward moment, and the program can carry on.

mod support;

use std::path::Path;

use support::desk::Desk;
use support::{Outcome, assert_expected_outputs, classes, run};

/// Out of memory in deoptimization, class initialisation and thread start; stack overflow in `wait`, an initialiser, a
/// native method and frames with objects in them; a mark stack as long as the heap; and a mapped file that is cut
/// short.
#[test]
fn programs_recover_from_a_full_heap_or_stack_as_on_hotspot() {
    for options in ["", "-Xint", "-Xcomp", "--config immix --set gc.threads=3", "--config cms --set gc.occupancy=0"] {
        assert_expected_outputs("failures", options);
    }
}

#[test]
fn a_handler_runs_though_the_heap_has_no_room_for_the_objects_that_it_reads() {
    for preset in ["serial", "cms", "immix", "mark-compact", "mark-sweep", "semispace"] {
        let options = format!("--config {preset} -Xmx16m -XX:-BackgroundCompilation --set jit.log=true");
        let outcome = run(&classes("failures"), &format!("{options} FullHeapHandler"));
        assert!(outcome.stderr.contains("in FullHeapHandler.grow"), "nothing was deoptimized: {outcome:?}");
        assert_eq!(outcome.success(), "-1 true\n".repeat(3), "under {preset}");
    }
}

/// Quick code does not inline the method that draws on it, which in turn calls nothing.
#[test]
fn a_program_that_keeps_rebuilt_objects_cannot_drain_the_reserve() {
    for options in ["--config serial", "--config mark-sweep", "--config cms --set gc.fit=worst --set gc.occupancy=10"] {
        let outcome = run(&classes("failures"), &format!("{options} --set jit.tiers=quick -Xmx16m FullHeapKeeper"));
        assert_eq!(outcome.success(), "24 threads ran every finally block\n", "with `{options}`");
    }
}

#[test]
fn programs_run_on_when_the_code_cache_is_full() {
    assert_expected_outputs("failures", "-XX:ReservedCodeCacheSize=16k");
    let outcome = run(&classes("failures"), "-Xcomp -XX:ReservedCodeCacheSize=16k WideGraph");
    assert_eq!(outcome.stderr.matches("raise jit.code_cache").count(), 1);
    assert_eq!(outcome.success(), "1000000\n");
}

/// Runs the VM with files that cannot grow beyond 32 KB, which is how a disk looks that fills up meanwhile.
fn run_with_small_files(desk: &Desk, line: &str) -> Outcome {
    let mut command = desk.command_through(Path::new("sh"), r#"-c 'ulimit -f 64; exec "$@"' sh"#);
    command.args([env!("CARGO_BIN_EXE_heapsmith"), "run", "-cp"]).arg(classes("failures")).args(line.split(' '));
    Desk::finish(command)
}

#[test]
fn a_record_on_a_full_disk_says_so_once_and_keeps_what_was_written() {
    let outcome = run(&classes("failures"), "--record /dev/full WideGraph");
    assert_eq!(outcome.stderr.matches("the record /dev/full ends here: No space left").count(), 1, "{outcome:?}");
    assert_eq!(outcome.success(), "1000000\n");

    let desk = Desk::new();
    let outcome = run_with_small_files(&desk, "--record run.jsonl WideGraph");
    assert_eq!(outcome.stderr.matches("the record run.jsonl ends here").count(), 1, "{outcome:?}");
    assert_eq!(outcome.success(), "1000000\n");
    desk.succeed("report run.jsonl");
}

#[test]
fn a_heap_dump_on_a_full_disk_is_removed_and_the_program_goes_on() {
    let desk = Desk::new();
    let options = "-Xmx16m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=heap.hprof";
    let output = run_with_small_files(&desk, &format!("{options} FullHeapInitialisation")).success();
    assert!(
        output.contains("Unable to create heap.hprof: File too large") && output.ends_with("later: 42\n"),
        "{output}"
    );
    assert!(!desk.path("heap.hprof").exists());
}

#[test]
fn a_log_on_a_full_disk_does_not_stop_the_program() {
    let outcome = run(&classes("failures"), "--set log.gc=true --set log.output=/dev/full WideGraph");
    assert_eq!(outcome.success(), "1000000\n");

    let mut command = Desk::new().command_through(Path::new("sh"), r#"-c 'exec "$@" 2>/dev/full' sh"#);
    command.current_dir(classes("failures")).args([env!("CARGO_BIN_EXE_heapsmith"), "run"]);
    command.args("-Xcomp -XX:ReservedCodeCacheSize=64k --set jit.log=true --record /dev/full WideGraph".split(' '));
    assert_eq!(Desk::finish(command).success(), "1000000\n");
}

#[test]
#[ignore = "needs JDK 25, in JDK25_HOME"]
fn a_compiled_loop_notices_that_its_arena_has_been_closed() {
    let [_, jdk] = support::later_jdks();
    let mut command = support::heapsmith();
    command.args(["run", "--jdk", &jdk, "-XX:-BackgroundCompilation"]).arg(support::programs("jdk25/ClosedArena.java"));
    assert_eq!(Outcome::from(command.output().unwrap()).success(), "closed\n".repeat(3));
}
