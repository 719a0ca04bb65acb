//! What happens when not even the heap's reserve has room for a frame's virtual objects: OutOfMemoryError is thrown,
//! and frames are given up from the inside until the rest can be rebuilt.
//!
//! Frames that would not have caught the error go first, which no program can tell from an ordinary throw. Only then
//! does a frame lose its handlers. Either way its locks are released.

use heapsmith_classfile::{Code, Instruction, Kind};
use heapsmith_jit::live_in_handlers;

use super::capture::{Captured, CapturedFrame, Ending, Slot};
use crate::state::{Thread, Thrown};

pub fn abandon_frames(thread: &mut Thread, state: &mut Captured, out_of_memory: Thrown) {
    if std::mem::replace(&mut state.is_exhausted, true) {
        abandon_innermost(state);
    } else {
        state.ending = Ending::Threw(thread.catch(out_of_memory));
    }
    while state.frames.last().is_some_and(|frame| handlers_of(frame).next().is_none()) {
        abandon_innermost(state);
    }
    if let Some(innermost) = state.frames.last_mut() {
        // Only a handler runs next in this frame, so objects that no handler reads need no room.
        innermost.stack.clear();
        let live = live_in_handlers(code_of(innermost), innermost.bci);
        innermost
            .locals
            .iter_mut()
            .zip(live)
            .filter(|(_, is_live)| !is_live)
            .for_each(|(slot, _)| *slot = Slot::Bits(0));
    }
}

fn abandon_innermost(state: &mut Captured) {
    let Some(frame) = state.frames.pop() else { return };
    let mut locals: Vec<_> =
        handlers_of(&frame).filter_map(|handler| unlocked_local(code_of(&frame), handler)).collect();
    locals.dedup();
    state.abandoned_locks.extend(locals.into_iter().filter_map(|local| frame.locals.get(usize::from(local))));
    state.abandoned_locks.push(frame.lock);
}

fn code_of(frame: &CapturedFrame) -> &'static Code<'static> {
    &frame.method.body.get().expect("a compiled method has been decoded").code
}

/// The starts of the handlers that cover the frame's instruction, innermost first.
fn handlers_of(frame: &CapturedFrame) -> impl Iterator<Item = u16> {
    code_of(frame).handlers.iter().filter(|handler| handler.covers(frame.bci)).map(|handler| handler.handler)
}

/// The local whose lock a handler releases at once, as that of a `synchronized` block does (JVMS 3.14).
fn unlocked_local(code: &Code, handler: u16) -> Option<u16> {
    let (mut instruction, mut next) = code.instruction_at(handler).ok()?;
    if let Instruction::Store(Kind::Reference, _) = instruction {
        (instruction, next) = code.instruction_at(next).ok()?;
    }
    match (instruction, code.instruction_at(next).ok()?.0) {
        (Instruction::Load(Kind::Reference, local), Instruction::MonitorExit) => Some(local),
        _ => None,
    }
}
