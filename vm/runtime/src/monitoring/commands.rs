//! What an attached tool can ask for.

use std::fmt::Write;
use std::path::Path;

use super::{deadlocked, dump_heap, pools, report_threads};
use crate::histogram::Histogram;
use crate::state::Thread;

type Answer = Result<String, String>;
type Command = fn(&mut Thread, &[&str]) -> Answer;

/// Those of `jcmd`.
const COMMANDS: &[(&str, Command)] = &[
    ("GC.class_histogram", |thread, arguments| Ok(histogram(thread, arguments))),
    ("GC.heap_dump", heap_dump),
    ("GC.heap_info", |thread, _| {
        Ok(pools(thread.vm)
            .iter()
            .map(|pool| {
                format!("{} total {}K, used {}K\n", pool.name, pool.usage.committed >> 10, pool.usage.used >> 10)
            })
            .collect())
    }),
    ("GC.run", |thread, _| Ok(collect(thread))),
    ("Thread.print", |thread, _| Ok(print_threads(thread))),
    ("VM.command_line", |thread, _| {
        Ok(format!("VM Arguments:\njvm_args: {}\n", thread.vm.options.vm_arguments.join(" ")))
    }),
    ("VM.uptime", |thread, _| Ok(format!("{:.3} s\n", thread.vm.started.0.elapsed().as_secs_f64()))),
    ("VM.version", |thread, _| {
        Ok(format!("heapsmith version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), thread.vm.release.feature))
    }),
    ("help", |_, _| {
        Ok(COMMANDS.iter().fold("The following commands are available:\n".into(), |text, (name, _)| text + name + "\n"))
    }),
];

pub(super) fn run(thread: &mut Thread, operation: &str, arguments: &[String]) -> Answer {
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    match (operation, &arguments[..]) {
        ("inspectheap", [liveness, "", ..]) => Ok(histogram(thread, &[liveness])),
        ("inspectheap", [liveness, file, ..]) => {
            std::fs::write(file, histogram(thread, &[liveness]))
                .map_err(|error| format!("Failed to write {file}: {error}\n"))?;
            Ok(format!("Heap inspection file created: {file}\n"))
        }
        ("dumpheap", [file, liveness, ""]) => heap_dump(thread, &[file, liveness]),
        ("dumpheap", _) => Err("heapsmith does not compress heap dumps; leave out gz=\n".into()),
        ("threaddump", _) => Ok(print_threads(thread)),
        ("jcmd", [line, ..]) => {
            let words = Vec::from_iter(line.split_whitespace());
            let (name, arguments) = words.split_first().unwrap_or((&"help", &[]));
            let command = COMMANDS.iter().find(|command| command.0 == *name);
            command.map_or_else(
                || Ok(format!("Unknown diagnostic command {name}; try help\n")),
                |command| command.1(thread, arguments),
            )
        }
        _ => Err(format!("heapsmith does not support the operation {operation}\n")),
    }
}

fn collect(thread: &mut Thread) -> String {
    thread.collect();
    String::new()
}

fn wants_dead_objects(arguments: &[&str]) -> bool {
    arguments.iter().any(|argument| matches!(*argument, "-all" | "-all=true"))
}

fn histogram(thread: &mut Thread, arguments: &[&str]) -> String {
    if !wants_dead_objects(arguments) {
        thread.collect();
    }
    Histogram(thread.histogram()).to_string()
}

fn heap_dump(thread: &mut Thread, arguments: &[&str]) -> Answer {
    let file = arguments.iter().find(|argument| !argument.starts_with('-')).ok_or("No dump file specified\n")?;
    let file = file.strip_prefix("filename=").unwrap_or(file);
    Ok(format!(
        "Dumping heap to {file} ...\n{}\n",
        dump_heap(thread, Path::new(file), !wants_dead_objects(arguments)).unwrap_or_else(|failure| failure)
    ))
}

/// In the form of `jstack`.
pub(super) fn print_threads(thread: &mut Thread) -> String {
    let reports = report_threads(thread);
    let mut text = format!("Full thread dump heapsmith ({}):\n", env!("CARGO_PKG_VERSION"));
    for report in &reports {
        let (daemon, (state, verb)) = (if report.is_daemon { " daemon" } else { "" }, report.state());
        _ = writeln!(text, "\n\"{}\" #{}{daemon}\n   java.lang.Thread.State: {state}", report.name, report.id);
        for (depth, frame) in report.frames.iter().enumerate() {
            _ = writeln!(text, "\tat {frame}");
            if let (0, Some(blocker)) = (depth, report.blocker.map(|blocker| blocker.get(thread))) {
                _ = writeln!(text, "\t- {verb} <{:#018x}> (a {})", blocker.to_slot(), blocker.class());
            }
        }
        for lock in report.locks.iter().map(|lock| lock.get(thread)) {
            _ = writeln!(text, "\t- locked <{:#018x}> (a {})", lock.to_slot(), lock.class());
        }
    }
    let stuck = Vec::from_iter(deadlocked(thread, &reports, true).map(|report| format!("\"{}\"", report.name)));
    if !stuck.is_empty() {
        _ = writeln!(text, "\nFound one Java-level deadlock: {}", stuck.join(", "));
    }
    text
}
