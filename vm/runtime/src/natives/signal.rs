//! Signals that Java code handles, such as the one for Ctrl-C, which runs the shutdown hooks.

use std::sync::OnceLock;

use nix::sys::signal::Signal;
use signal_hook::iterator::{Handle, Signals};

use super::table::natives;
use crate::interrupts::{INTERRUPTS, is_ignored};
use crate::state::error::INTERNAL;
use crate::state::{Result, Thread, Thrown};

/// How `jdk.internal.misc.Signal` names a disposition.
const REFUSED: i64 = -1;
const DEFAULT: i64 = 0;
const IGNORED: i64 = 1;
const JAVA: i64 = 2;

natives! {
    "jdk/internal/misc/Signal" => {
        "findSignal0"(_, name: String) => number_of(&name);
        "handle0"(thread, signal: i32, disposition: i64) => handle(thread, signal, disposition)?;
        "raise0"(_, signal: i32) => drop(signal_hook::low_level::raise(signal));
    }
}

fn number_of(name: &str) -> i32 {
    format!("SIG{name}").parse::<Signal>().map_or(-1, |signal| signal as i32)
}

/// What Java last chose for each signal that it has asked about.
static CHOSEN: parking_lot::Mutex<[Option<i64>; 32]> = parking_lot::Mutex::new([None; 32]);

/// Gives the disposition that there was before.
fn handle(thread: &mut Thread, signal: i32, disposition: i64) -> Result<i64> {
    if !(1..32).contains(&signal)
        || signal == libc::SIGQUIT
        || signal_hook::consts::FORBIDDEN.contains(&signal)
        || !(DEFAULT..=JAVA).contains(&disposition)
    {
        return Ok(REFUSED);
    }
    let dispatcher = dispatcher(thread)?;
    let chosen = &mut CHOSEN.lock()[signal as usize];
    // A process that was started to ignore a hang-up or an interrupt, as by `nohup`, goes on ignoring it.
    if chosen.is_none() && INTERRUPTS.contains(&signal) && is_ignored(signal) {
        return Ok(IGNORED);
    }
    Ok(dispatcher.add_signal(signal).map_or(REFUSED, |()| chosen.replace(disposition).unwrap_or(DEFAULT)))
}

/// `Signal.handle` is synchronized, so only one thread at a time comes here.
fn dispatcher(thread: &mut Thread) -> Result<&'static Handle> {
    static DISPATCHER: OnceLock<Handle> = OnceLock::new();
    if let Some(handle) = DISPATCHER.get() {
        return Ok(handle);
    }
    let mut signals = Signals::new([libc::SIGQUIT]).map_err(|error| Thrown::new(INTERNAL, error.to_string()))?;
    let handle = signals.handle();
    thread.start_daemon("Signal Dispatcher", move |thread| {
        while let Some(signal) = thread.blocking(|| signals.forever().next()) {
            thread.scope(|thread| deliver(thread, signal));
        }
        Ok(())
    })?;
    Ok(DISPATCHER.get_or_init(|| handle))
}

fn deliver(thread: &mut Thread, signal: i32) {
    let chosen = CHOSEN.lock()[signal as usize];
    let outcome = match chosen {
        _ if signal == libc::SIGQUIT => crate::monitoring::on_quit_signal(thread),
        Some(JAVA) => thread.call_static("jdk/internal/misc/Signal", "dispatch", "(I)V", &[signal.into()]).map(drop),
        Some(IGNORED) => Ok(()),
        _ => signal_hook::low_level::emulate_default_handler(signal)
            .map_err(|error| Thrown::new(INTERNAL, error.to_string())),
    };
    if let Err(thrown) = outcome {
        let exception = thread.catch(thrown);
        crate::notice!("heapsmith: signal {signal} could not be handled: {}", thread.describe(exception));
    }
}
