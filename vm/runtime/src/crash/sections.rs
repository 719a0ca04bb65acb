//! The parts of a crash report. The cause and the advice come last, where a reader of a long log looks first.

use std::backtrace::Backtrace;
use std::ops::ControlFlow;

use nix::sys::signal::Signal;

use super::{Cause, Crash, write};
use crate::compiled::Spot;
use crate::state::{ThreadData, Vm};
use crate::{compiled, monitoring};

const MOST_FRAMES: usize = 32;
/// A fault this near to the stack pointer is on the stack's guard page.
const NEAR_THE_STACK: usize = 16 << 10;

pub const SECTIONS: [fn(&Vm, &Crash); 7] =
    [heading, |_, _| monitoring::withdraw(), settings, java_stack, native_stack, cause, advice];

fn heading(vm: &Vm, _: &Crash) {
    let (version, seconds) = (env!("CARGO_PKG_VERSION"), vm.started.0.elapsed().as_secs_f64());
    write(&format!("\nheapsmith {version} has crashed after {seconds:.3} s\n"));
}

fn settings(vm: &Vm, _: &Crash) {
    write(&format!("\nSettings:\n  jdk = {}\n", vm.options.jdk.display()));
    (vm.options.crash_notes)().settings.iter().for_each(|line| write(&format!("  {line}\n")));
}

fn java_stack(_: &Vm, crash: &Crash) {
    write("\nJava stack:\n");
    let mut count = 0;
    if let Some(thread) = ThreadData::current() {
        // SAFETY: the thread is the current one, was at that spot, and runs no more Java code.
        if let Some(unit) = unsafe { compiled::anchor_at(thread, crash.spot) } {
            write(&format!("  in the compiled code of {unit}\n"));
            count += 1;
        }
        thread.walk(|frame| {
            count += 1;
            write(&if count > MOST_FRAMES { "  ...\n".into() } else { format!("  at {frame}\n") });
            if count > MOST_FRAMES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
    }
    write(if count == 0 { "  none on this thread\n" } else { "" });
}

fn native_stack(_: &Vm, _: &Crash) {
    write("\nNative stack:\n");
    let text = Backtrace::force_capture().to_string();
    let lines = Vec::from_iter(text.lines());
    let own_lines = lines.iter().rposition(|line| line.contains("src/crash/") || line.contains("src/panicking.rs"));
    let lines = lines.iter().skip(own_lines.map_or(0, |last| last + 1));
    // A frame has a line for its function and one for its file.
    lines.take(2 * MOST_FRAMES).for_each(|line| write(&format!("{line}\n")));
}

fn cause(vm: &Vm, crash: &Crash) {
    let (signal, Spot { instruction, stack }) = (Signal::try_from(crash.signal).map_or("", Signal::as_str), crash.spot);
    let cause = match crash.cause {
        Cause::Panic(ref text) => text.clone(),
        Cause::Fault(address) if address.abs_diff(stack) < NEAR_THE_STACK => {
            format!("{signal}: the native stack is used up")
        }
        Cause::Fault(address) => format!("{signal} for the address {address:#x}, at the instruction {instruction:#x}"),
        Cause::Sent => signal.into(),
    };
    let (thread, collector) = (std::thread::current(), &vm.heap.settings().gc.collector);
    write(&format!("\nThe cause: {cause}\nThe thread: {}\n", thread.name().unwrap_or("one that C code started")));
    if let Some(work) = compiled::work_at(crash.spot) {
        write(&format!("The compiled method: {work}\n"));
    }
    let collections = vm.heap.collections();
    write(&match heapsmith_gc::Pause::current_phase() {
        Some(phase) => {
            format!("The collector: {collector}, in the phase `{phase}` of collection {}\n", collections + 1)
        }
        None => format!("The collector: {collector}, in no phase of a pause, after {collections} collections\n"),
    });
}

fn advice(vm: &Vm, _: &Crash) {
    write("To check the heap around each collection and the compiler's graph after each pass, run again with\n");
    write(&format!("  {}\n", (vm.options.crash_notes)().command_with_verification));
}
