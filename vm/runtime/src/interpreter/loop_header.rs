//! Every so many trips round a loop: a safepoint, and the chance for compiled code to take the frame over.

use super::frames::bci_of;
use crate::state::{FrameKind, Result, Thread};

/// What compiled code has made of a frame at a loop header.
pub enum AfterTick {
    Unchanged,
    Returned(u64),
    /// It ran for a while and deoptimized, perhaps into several frames.
    Restored,
}

/// If compiled code finishes the method by throwing, the frame is popped first.
///
/// # Safety
/// The top frame is interpreted, and is at a loop header.
#[inline(never)]
pub unsafe fn on_loop_tick(thread: &mut Thread, stack_is_empty: bool) -> Result<AfterTick> {
    thread.poll();
    thread.check_fault()?;
    // SAFETY: the caller's promise.
    if !stack_is_empty || unsafe { (*thread.stack.top.get()).method() }.hints.traced {
        return Ok(AfterTick::Unchanged);
    }
    let frame = thread.stack.top.get();
    // SAFETY: the caller's promise, and a synchronized method's lock follows its locals.
    thread.scope(|thread| unsafe {
        let method = (*frame).method();
        let body = method.body.get().filter(|_| method.is_synchronized());
        let lock_slot = body.map(|body| (*frame).base.add(body.code.max_locals.into()));
        let lock = lock_slot.and_then(|slot| Some((slot, thread.object(*slot)?.keep())));
        let Some(outcome) = thread.vm.tier.on_loop(thread, frame, bci_of(&*frame)) else {
            return Ok(AfterTick::Unchanged);
        };
        if (*frame).kind == FrameKind::Interpreted {
            lock.inspect(|(slot, lock)| slot.write(lock.get(thread).to_slot()));
            return outcome.map(|_| AfterTick::Restored);
        }
        let unlocked = lock.map_or(Ok(()), |(_, lock)| thread.unlock(lock.get(thread)));
        unlocked.and(outcome).map(AfterTick::Returned).inspect_err(|_| thread.stack.pop())
    })
}
