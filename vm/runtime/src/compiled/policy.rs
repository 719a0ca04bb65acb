//! When to compile.
//!
//! A unit is queued when its counter passes its threshold. If the counter doubles before the code arrives, the thread is
//! losing more by interpreting than it would by compiling, so it does that itself.

use std::sync::atomic::Ordering::Relaxed;

use heapsmith_jit::Mode;

use super::compiler::Compiler;
use super::registry::{self, Code, Status, Unit};
use crate::model::Method;
use crate::state::Thread;

/// A method that has had this many calls will have another soon, so its loops need no entries of their own.
const FREQUENT_CALLS: u32 = 16;

fn compile_if_hot(compiler: &Compiler, thread: &mut Thread, unit: Unit, count: u32, threshold: u32) {
    let settings = &thread.vm.options.jit;
    if settings.mode == Mode::Compiled || count >> u32::from(settings.background) >= threshold {
        compiler.demand(thread, unit);
    } else if count >= threshold {
        compiler.request(unit);
    }
}

pub fn on_calls(compiler: &Compiler, thread: &mut Thread, method: &'static Method) {
    let threshold = thread.vm.options.jit.compile_threshold;
    compile_if_hot(compiler, thread, Unit { method, loop_bci: None }, method.calls.load(Relaxed), threshold);
}

/// The code that can take over at this loop header. It is good until the next safepoint.
pub fn on_loop(compiler: &Compiler, thread: &mut Thread, method: &'static Method, bci: u16) -> Option<&'static Code> {
    let (trips, threshold) = (method.loop_trips.load(Relaxed), thread.vm.options.jit.osr_threshold);
    if trips < threshold {
        return None;
    }
    let (whole, unit) = (Unit { method, loop_bci: None }, Unit { method, loop_bci: Some(bci) });
    let calls = method.calls.load(Relaxed);
    let wants_whole = calls > 1 && !matches!(registry::lock().status(whole), Status::Installed(_) | Status::Refused);
    if wants_whole && calls >= FREQUENT_CALLS {
        compile_if_hot(compiler, thread, whole, trips, threshold);
    } else {
        // The frame will probably come round to a loop that has an entry already.
        let threshold = threshold.saturating_mul(1 + registry::lock().other_loops(unit));
        if trips >= threshold {
            compile_if_hot(compiler, thread, unit, trips, threshold);
        }
    }
    let installed = || if let Status::Installed(code) = *registry::lock().status(unit) { Some(code) } else { None };
    if wants_whole && installed().is_some() {
        compile_if_hot(compiler, thread, whole, threshold, threshold);
    }
    installed().filter(|code| thread.may_run_compiled(code.frame_size()))
}
