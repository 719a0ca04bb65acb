//! Calls between Rust and compiled code, and the slow paths of compiled code.

use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use heapsmith_heap_layout::Shape;
use heapsmith_jit::abi::{NativeFrame, Outcome, Registers, Runtime, ThreadState};
use heapsmith_jit::ir::{MethodId, Reason};
use heapsmith_jit::side_tables::{Length, SiteKind};
use heapsmith_jit::x86_64::{Stubs, call_compiled};

use super::deoptimization::deoptimize;
use super::frames::{CompiledFrame, set_anchor};
use super::unit::Code;
use crate::interpreter::{holding_arguments, invoke_at};
use crate::model::{Class, Method};
use crate::state::{Frame, FrameKind, Result, Thread, ThreadData, Thrown};

struct Crossings;

pub fn stubs() -> Stubs {
    Stubs::of::<Crossings>()
}

/// Passes for a method, whose first word is its entry.
static MISSING_INTERFACE: LazyLock<usize> = LazyLock::new(|| stubs().interpreter);

pub fn missing_interface() -> MethodId {
    MethodId(std::ptr::from_ref::<usize>(&MISSING_INTERFACE) as usize)
}

/// Copies with no call of `memcpy` for the usual few arguments.
///
/// # Safety
/// Both have room for 256 slots.
#[inline(always)]
unsafe fn copy_arguments(method: &Method, from: *const u64, to: *mut u64) {
    for slot in 0..usize::from(method.argument_slots) {
        // SAFETY: the caller's promise.
        unsafe { to.add(slot).write(from.add(slot).read_volatile()) };
    }
}

#[inline(always)]
fn argument_slots(thread: &ThreadData) -> *mut u64 {
    thread.state.arguments.0.as_ptr().cast_mut().cast()
}

#[inline(always)]
fn to_result(thread: &ThreadData, outcome: Outcome) -> Result<u64> {
    if outcome.threw {
        thread.state.exception.set(outcome.value as usize);
        return Err(Thrown::Pending);
    }
    Ok(outcome.value)
}

#[inline(always)]
fn to_outcome(thread: &mut Thread, result: Result<u64>) -> Outcome {
    match result {
        Ok(value) => Outcome { value, threw: false },
        Err(thrown) => {
            thread.make_pending(thrown);
            Outcome { value: thread.state.exception.take() as u64, threw: true }
        }
    }
}

/// # Safety
/// As for `CompiledTier::call`.
#[inline]
pub unsafe fn call(thread: &mut Thread, method: &'static Method, arguments: *mut u64) -> Result<u64> {
    thread.stack.push(Frame { method: 0, pc: 0, base: arguments, kind: FrameKind::Anchor }, 0)?;
    // SAFETY: the arguments are the method's, and whatever its entry is now takes them.
    let outcome = unsafe {
        copy_arguments(method, arguments, argument_slots(thread));
        call_compiled(&thread.state, MethodId(method.address()), method.entry.load(Ordering::Acquire))
    };
    thread.stack.pop();
    to_result(thread, outcome).and_then(|result| thread.check_fault().map(|()| result))
}

/// Runs an interpreted frame's method in compiled code, to its end or until it deoptimizes.
///
/// # Safety
/// `frame` is the top frame, and is at the loop header for which `code` was made.
pub unsafe fn replace_frame(thread: &mut Thread, frame: *mut Frame, code: &Code) -> Result<u64> {
    // SAFETY: the code reads the locals before its first safepoint, and from then on the frame's slots are free.
    let outcome = unsafe {
        (*frame).kind = FrameKind::Anchor;
        argument_slots(thread).write((*frame).base as u64);
        let outcome = call_compiled(&thread.state, MethodId((*frame).method), code.entry());
        if (*frame).kind == FrameKind::Anchor {
            (*frame).kind = FrameKind::Replaced;
        }
        outcome
    };
    to_result(thread, outcome)
}

/// # Safety
/// `state` is the running thread's.
#[inline(always)]
unsafe fn thread_of(state: *mut ThreadState) -> Thread {
    // SAFETY: the state is the first field of a `ThreadData`, and compiled code holds no bare reference of Rust's.
    unsafe { Thread::from_data(&*state.cast::<ThreadData>()) }
}

impl Runtime for Crossings {
    unsafe extern "C" fn interpret(state: *mut ThreadState, method: usize, return_slot: *const usize) -> Outcome {
        // SAFETY: the stub passes the caller's frame, and a method whose arguments are in the thread's state.
        unsafe {
            let thread = &mut thread_of(state);
            let (base, passed) =
                (set_anchor(thread, NativeFrame { return_slot, registers: null_mut() }), argument_slots(thread));
            if method == missing_interface().0 {
                let class = thread.object(*passed).expect("a receiver is not null").class();
                return to_outcome(
                    thread,
                    Err(Thrown::does_not_implement(class, Class::of(&*(*passed.add(1) as *const Shape)))),
                );
            }
            let method = Method::from_address(method);
            copy_arguments(method, passed, base);
            // A check at the method's entry that failed for the sake of a pause or of its budget would fail again.
            let polled = match method.compiled.load(Ordering::Relaxed) {
                0 => Ok(()),
                _ => holding_arguments(thread, method, base, |thread| {
                    thread.vm.tier.on_budget_spent(thread, method.compiled.load(Ordering::Acquire));
                    Ok(())
                }),
            };
            let result = polled.and_then(|()| invoke_at(thread, method, base));
            to_outcome(thread, result)
        }
    }

    unsafe extern "C" fn slow_path(state: *mut ThreadState, registers: *mut Registers) {
        // SAFETY: the stub passes the registers of a compiled frame that is at a site.
        unsafe {
            let (thread, native) = (&mut thread_of(state), NativeFrame::in_slow_path(registers));
            let frame = CompiledFrame::of(native).expect("only compiled code takes the slow path");
            set_anchor(thread, native);
            if let Err(reason) = serve(thread, frame) {
                let caller = frame.caller();
                let result = deoptimize(thread, frame, reason);
                let outcome = to_outcome(thread, result);
                (*registers).return_to(caller, outcome);
            }
        }
    }
}

/// Does what the frame's site asks. An error means that the frame must deoptimize, and has the reason if that is the
/// fault of its code.
///
/// # Safety
/// The frame is in the slow path, and is the thread's innermost.
unsafe fn serve(thread: &mut Thread, frame: CompiledFrame) -> std::result::Result<(), Option<Reason>> {
    if thread.state.countdown.get() < 0 {
        thread.state.countdown.set((thread.vm.options.jit.deoptimize_every - 1).min(i32::MAX as u32) as i32);
        return Err(None);
    }
    let (site, closed_arenas) = (frame.site(), thread.vm.closed_arenas.load(Ordering::Relaxed));
    // SAFETY: the site's places hold what its kind says.
    unsafe {
        let object_at =
            |thread: &Thread, place| thread.object(*frame.native.address_of(place)).expect("it is not null").keep();
        match site.kind() {
            SiteKind::Trap(reason) => return Err(Some(reason)),
            SiteKind::Call { .. } => return Err((!frame.code.owner.is_invalid()).then_some(Reason::Exception)),
            SiteKind::Poll => {
                thread.poll();
                if thread.has_faulted() || thread.vm.tier.on_budget_spent(thread, frame.code.entry()) {
                    return Err(None);
                }
            }
            SiteKind::Allocate { shape, length, result } => {
                let length = match length {
                    Length::Constant(length) => length as i32,
                    Length::In(place) => *frame.native.address_of(place) as i32,
                };
                // If this fails, the interpreter tries again and throws.
                let object = thread.allocate(&*(shape as usize as *const Shape), length).map_err(|_| None)?;
                *frame.native.address_of(result) = object.address().0 as u64;
            }
            // An object that no other thread can reach is locked at the first attempt, with no safepoint.
            SiteKind::Lock(place) => thread.scope(|thread| thread.lock(object_at(thread, place))),
            SiteKind::Unlock(place) => {
                let unlocked = thread.scope(|thread| thread.unlock(object_at(thread, place).get(thread)));
                unlocked.expect("compiled code unlocks only what it holds");
            }
        }
    }
    let can_deoptimize = site.frames().next().is_some();
    // A loop may check only once, before its first trip, that an arena is open.
    let is_stale = frame.code.owner.is_invalid() || thread.vm.closed_arenas.load(Ordering::Relaxed) != closed_arenas;
    if can_deoptimize && is_stale { Err(None) } else { Ok(()) }
}
