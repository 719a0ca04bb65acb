//! Deoptimization: the interpreter finishes what a compiled frame began.
//!
//! The frame's values are copied out first, and from then on no walk sees it. The rebuilt frames run above it on the
//! native stack, and what they return is what it returns. Code that was entered in a loop instead gives the frames back
//! to the interpreter below it, so that going to and fro takes no stack.

mod capture;
mod exhaustion;
mod objects;

use heapsmith_jit::ir::Reason;

use self::capture::{Captured, Ending, Slot};
use self::objects::Objects;
use super::frames::{CompiledFrame, set_anchor};
use super::{history, log, registry};
use crate::interpreter::{RebuiltFrame, restore, resume};
use crate::state::{Result, Thread};

/// With a `reason`, the compiler hears of it and the code is retired.
///
/// # Safety
/// The frame is in the slow path, and is the thread's innermost.
pub unsafe fn deoptimize(thread: &mut Thread, frame: CompiledFrame, reason: Option<Reason>) -> Result<u64> {
    let (vm, floor) = (thread.vm, thread.local_count());
    // SAFETY: the caller's promise.
    let mut state = unsafe { Captured::of(thread, frame) };
    let (innermost, origin) = (state.frames.last().expect("a site has a frame"), &frame.code.owner);
    let (unit, method, bci) = (origin.unit, innermost.method, innermost.bci);
    vm.emit(|| crate::Event::Deoptimized {
        method: unit.to_string(),
        reason: reason.map(|reason| format!("{reason:?}")),
    });
    match reason {
        Some(reason) => {
            log::note(vm, format_args!("deoptimized {unit}: {reason:?} at {bci} in {method}"));
            let knew = history::record_trap(method, bci, reason, origin.epoch()) && reason != Reason::HandleTest;
            registry::lock().retire_after_trap(vm, frame.code, knew);
        }
        None => log::note(vm, format_args!("deoptimized {unit} at {bci} in {method}")),
    }
    // SAFETY: the caller's promise.
    unsafe { set_anchor(thread, frame.caller()) };

    let objects = loop {
        let allocated = thread.local_count();
        match Objects::rebuild(thread, &state) {
            Ok(objects) => break objects,
            Err(out_of_memory) => {
                thread.release_locals(allocated);
                exhaustion::abandon_frames(thread, &mut state, out_of_memory);
            }
        }
    };
    objects.restore_locks(thread, &state);

    // Nothing collects from here until the interpreter has the frames.
    let bits = |slot: &Slot| objects.bits(thread, *slot);
    let frames = state.frames.iter().map(|frame| RebuiltFrame {
        method: frame.method,
        bci: frame.bci,
        locals: frame.locals.iter().map(bits).collect(),
        stack: frame.stack.iter().map(bits).collect(),
        lock: bits(&frame.lock),
    });
    let frames: Vec<_> = frames.collect();
    if let Some(oracle) = &vm.oracle {
        // The outermost frame takes the compiled one's place.
        frames.iter().skip(1).for_each(|_| oracle.enter(thread));
        if let (Ending::Threw(exception), true) = (state.ending, frames.is_empty()) {
            // SAFETY: a local holds an object.
            unsafe { oracle.leave(thread, thread.peek(exception)) };
        }
    }
    let outcome = match state.ending {
        Ending::NotStarted => None,
        Ending::Returned(result) => Some(Ok(bits(&result))),
        Ending::Threw(exception) => Some(Err(thread.rethrow(exception))),
    };
    thread.release_locals(floor);
    match outcome {
        Some(result) if frames.is_empty() => result,
        // SAFETY: the compiler gave each slot the kind that the bytecode has there, and the anchor of code for a loop is
        // the frame that it replaced.
        _ if unit.loop_bci.is_some() => unsafe { restore(thread, &frames, outcome) }.map(|()| 0),
        // SAFETY: as above.
        _ => unsafe { resume(thread, &frames, outcome) },
    }
}
