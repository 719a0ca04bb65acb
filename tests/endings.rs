//! What a crash and an interrupt leave behind.

mod support;

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use support::desk::Desk;
use support::{Outcome, classes, run};

/// Returns the report, which has all these parts in this order.
#[track_caller]
fn assert_crashes(line: &str, parts: &[&str]) -> String {
    let Outcome { code, stderr, .. } = run(&classes("failures"), line);
    assert_eq!(code, None, "{stderr}");
    let find =
        |rest, part| str::split_once(rest, part).unwrap_or_else(|| panic!("no `{part}` in its place in\n{stderr}")).1;
    parts.iter().copied().fold(stderr.as_str(), find);
    stderr
}

#[test]
fn a_fault_in_a_native_method_gives_the_settings_and_the_java_stack() {
    let parts = [
        "has crashed",
        "max = \"48m\"",
        "collector = \"immix\"",
        "Unsafe.getLong(java.base/Native Method)",
        "at Crash.peek(Crash.java:",
        "at Crash.main(Crash.java:",
        "Native stack:",
        "heapsmith_runtime::",
        "The cause: SIGSEGV for the address 0x10000000000",
        "The thread: main",
        "The collector: immix, in no phase",
    ];
    assert_crashes("--config immix -Xmx48m -Xint Crash native", &parts);
}

#[test]
fn a_fault_in_compiled_code_names_the_method_and_its_callers() {
    let parts =
        ["in the compiled code of Crash.peek", "at Crash.main(", "The compiled method: Crash.peek", "at offset"];
    assert_crashes("-XX:-BackgroundCompilation Crash compiled", &parts);
}

#[test]
fn a_fault_in_a_collector_names_the_phase_and_its_command_runs_again_with_verification() {
    let parts = ["at java.lang.System.gc(", "The cause: SIGSEGV", "mark-sweep, in the phase `mark` of collection 1"];
    let report = assert_crashes("--config mark-sweep Crash collector", &parts);
    let command = report.lines().last().and_then(|line| line.strip_prefix("  heapsmith ")).unwrap();
    let again = Desk::new().run(command).stderr;
    let parts = ["The cause: a panic at ", "gc.verify, before collection 1", "at Crash.main(", "Native stack:"];
    assert!(parts.iter().all(|part| again.contains(part)), "{again}");
}

/// In a process group of its own and with the usual action for Ctrl-C, as in a terminal.
fn start(desk: &Desk, line: &str) -> Child {
    let mut command = desk.command_through(Path::new("env"), "--default-signal=INT");
    command.arg(env!("CARGO_BIN_EXE_heapsmith")).args(line.split(' ')).process_group(0);
    command.env("CLASSPATH", std::env::join_paths([classes("failures"), classes("tools")]).unwrap());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn await_ready(child: &mut Child) {
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
}

/// Nothing of the process or its group is left afterwards.
fn finish(mut child: Child) -> std::process::Output {
    let (pid, _open_input) = (Pid::from_child(&child), child.stdin.take());
    let output = child.wait_with_output().unwrap();
    assert!(test_kill_process_group(pid).is_err(), "a child is left");
    assert_eq!(support::files_for_tools(pid.as_raw_pid() as u32), [] as [&Path; 0]);
    output
}

#[test]
fn a_fatal_signal_from_outside_gives_a_report_and_stays_the_cause_of_death() {
    let desk = Desk::new();
    let mut child = start(&desk, "run Crash wait");
    await_ready(&mut child);
    kill_process(Pid::from_child(&child), Signal::BUS).unwrap();
    let output = finish(child);
    assert_eq!(output.status.signal(), Some(Signal::BUS.as_raw()));
    assert!(Outcome::from(output).stderr.contains("The cause: SIGBUS\n"));
}

#[test]
fn ctrl_c_runs_the_shutdown_hooks_and_ends_the_record() {
    let desk = Desk::new();
    let mut child = start(&desk, "run --record run.jsonl --summary Subject");
    await_ready(&mut child);
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    let outcome = Outcome::from(finish(child));
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(130), "hook\n"));
    assert!(!outcome.stderr.is_empty(), "the summary is missing");
    let last: serde_json::Value = serde_json::from_str(desk.read("run.jsonl").lines().last().unwrap()).unwrap();
    assert!(last["allocated"].as_u64() > Some(0), "{last}");
    desk.succeed("report run.jsonl");
}

#[test]
fn ctrl_c_while_a_source_file_compiles_leaves_nothing_half_made() {
    let desk = Desk::new();
    desk.write("App.java", "class App { public static void main(String[] a) throws Exception { System.in.read(); } }");
    let mut child = start(&desk, "run App.java");
    let entries = || Vec::from_iter(desk.path("cache/heapsmith").read_dir().into_iter().flatten().flatten());
    while entries().is_empty() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    assert!(!finish(child).status.success());
    // The compiler may have been quicker than the signal.
    assert!(entries().iter().all(|entry| !entry.file_name().to_string_lossy().starts_with(".tmp")), "{:?}", entries());
}
