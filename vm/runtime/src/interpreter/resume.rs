//! Taking over from compiled code.

use std::sync::atomic::Ordering;

use super::decode::literal_program;
use super::execute::execute;
use super::program::stack_base;
use super::unwind::unwind;
use crate::model::Method;
use crate::state::{Frame, FrameKind, Result, Thread};

/// One Java frame, in slots. The references in it are bare, so nothing may collect before [`resume`] has it.
pub struct RebuiltFrame {
    pub method: &'static Method,
    pub bci: u16,
    /// Missing ones at the end are zero.
    pub locals: Vec<u64>,
    /// Without the arguments of a call in progress.
    pub stack: Vec<u64>,
    /// What a synchronized method has locked.
    pub lock: u64,
}

/// Runs `frames`, outermost first in the list, on top of the thread's stack, and gives what the outermost returns.
///
/// Each but the innermost is in a call of the next. With no `outcome` the innermost starts at its instruction;
/// with one, that instruction has returned this slot or thrown this exception.
///
/// # Safety
/// The slots have the kinds that the bytecode has there, or are zero.
pub unsafe fn resume(thread: &mut Thread, frames: &[RebuiltFrame], outcome: Option<Result<u64>>) -> Result<u64> {
    let outermost = thread.stack.top.get().wrapping_sub(1);
    // SAFETY: the caller's promise, and the frames are complete once they are pushed.
    unsafe {
        if let Err(thrown) = push_frames(thread, frames, thread.stack.free_slots(), outcome)? {
            unwind(thread, outermost, thrown)?;
        }
        execute(thread, outermost)
    }
}

/// As [`resume`], but only puts the frames in place of the top one. Gives what the innermost is to throw.
///
/// # Safety
/// As for [`resume`]. The loop that ran the top frame continues with the new ones.
pub unsafe fn restore(thread: &mut Thread, frames: &[RebuiltFrame], outcome: Option<Result<u64>>) -> Result<()> {
    let top = thread.stack.top.get();
    // SAFETY: the caller's promise, and the top record is initialised.
    unsafe {
        let replaced = *top;
        thread.stack.pop();
        push_frames(thread, frames, replaced.base, outcome).inspect_err(|_| {
            top.write(replaced);
            thread.stack.top.set(top);
        })?
    }
}

/// Fails, with nothing pushed, if there is no room. Otherwise gives what the innermost frame is to throw.
///
/// # Safety
/// As for [`resume`], and the stack is free from `base`.
unsafe fn push_frames(
    thread: &Thread,
    frames: &[RebuiltFrame],
    mut base: *mut u64,
    outcome: Option<Result<u64>>,
) -> Result<Result<()>> {
    let below = thread.stack.top.get();
    for (index, frame) in frames.iter().enumerate() {
        let (method, is_innermost) = (frame.method, index + 1 == frames.len());
        let (body, program) = literal_program(method).expect("a compiled method has been decoded");
        let pc = match outcome {
            None if is_innermost => program.pc_at(method, frame.bci),
            Some(Ok(_)) if is_innermost => program.last_pc_at(frame.bci) + size_of::<super::operation::Operation>(),
            _ => program.last_pc_at(frame.bci),
        };
        let slots = method.frame_slots.load(Ordering::Relaxed) as usize;
        let record = Frame { method: method.address(), pc, base, kind: FrameKind::Interpreted };
        if let Err(overflow) = thread.stack.push_in_reserve(record, slots) {
            thread.stack.top.set(below);
            thread.state.exception.set(0);
            return Err(overflow);
        }
        // SAFETY: the push has found room for the slots.
        let slots = unsafe { std::slice::from_raw_parts_mut(base, slots) };
        slots.fill(0);
        slots[..frame.locals.len()].copy_from_slice(&frame.locals);
        slots[usize::from(body.code.max_locals)] = frame.lock;
        let operands = stack_base(method, body);
        slots[operands..][..frame.stack.len()].copy_from_slice(&frame.stack);
        base = &raw mut slots[operands + frame.stack.len()];
    }
    // SAFETY: `base` is where the innermost frame's call leaves its result.
    Ok(outcome.map_or(Ok(()), |outcome| outcome.map(|result| unsafe { base.write(result) })))
}
