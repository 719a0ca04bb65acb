//! What a panic or a fatal signal leaves on standard error, before it ends the process.
//!
//! The VM's state is suspect by then, so a report is written a section at a time, straight to the descriptor. A second
//! fault loses only the section that it happens in, and a timer ends a report that waits for a lock.

mod sections;
mod signals;

use std::os::fd::BorrowedFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use self::sections::SECTIONS;
use crate::compiled::Spot;
use crate::state::Vm;

const PATIENCE_SECONDS: u32 = 30;

static VM: OnceLock<&'static Vm> = OnceLock::new();
static CRASH: OnceLock<Crash> = OnceLock::new();

enum Cause {
    Panic(String),
    /// At this address.
    Fault(usize),
    /// Some process sent the signal, or this one aborted.
    Sent,
}

struct Crash {
    cause: Cause,
    /// The signal that ends the process.
    signal: i32,
    spot: Spot,
}

/// From now on, on any thread.
pub fn report_crashes(vm: &'static Vm) -> std::io::Result<()> {
    VM.get_or_init(|| vm);
    std::panic::set_hook(Box::new(|panic| {
        report(|| {
            let place = panic.location().map(|location| format!(" at {location}")).unwrap_or_default();
            let cause = Cause::Panic(format!("a panic{place}: {}", panic.payload_as_str().unwrap_or("no message")));
            Crash { cause, signal: libc::SIGABRT, spot: Spot::here() }
        })
    }));
    signals::catch_fatal_signals()
}

fn report(describe: impl FnOnce() -> Crash) -> ! {
    static REPORTER: AtomicI32 = AtomicI32::new(0);
    let me = nix::unistd::gettid().as_raw();
    match REPORTER.compare_exchange(0, me, Ordering::SeqCst, Ordering::SeqCst) {
        Ok(_) => signals::end_process_after(PATIENCE_SECONDS),
        Err(reporter) if reporter == me => write("  (the rest of this part cannot be read)\n"),
        Err(_) => loop {
            nix::unistd::pause();
        },
    }
    CRASH.get_or_init(describe);
    signals::continue_on_a_new_stack(write_remaining_sections)
}

extern "C" fn write_remaining_sections() -> ! {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    while let Some(section) = SECTIONS.get(NEXT.fetch_add(1, Ordering::SeqCst)) {
        section(VM.wait(), CRASH.wait());
    }
    signals::die_of(CRASH.wait().signal)
}

/// Takes no lock, since the thread that holds that of standard error may be stopped.
fn write(text: &str) {
    // SAFETY: at worst the descriptor is closed, and the call fails.
    let (standard_error, mut rest) = (unsafe { BorrowedFd::borrow_raw(libc::STDERR_FILENO) }, text.as_bytes());
    while let Ok(written @ 1..) = nix::unistd::write(standard_error, rest) {
        rest = &rest[written..];
    }
}
