//! Every call that is not simply one interpreted method calling another.

use std::sync::atomic::Ordering;

use super::decode::body_of;
use super::execute::execute;
use crate::loading::{ENTRY_OF_FORM, FORM_OF_HANDLE, in_source_form, target_method};
use crate::memory::Object;
use crate::model::{Behaviour, Class, Method};
use crate::state::error::{ABSTRACT_METHOD, ILLEGAL_ACCESS};
use crate::state::{CompiledTier, Frame, FrameKind, Result, Thread, Thrown};

pub(super) enum Entered {
    /// The callee's frame is on top, at its first operation.
    Interpreted,
    Returned(u64),
}

/// Runs a method, in whichever tier, on the arguments at the thread's first free slot.
///
/// # Safety
/// The arguments are there, and have the method's types.
pub unsafe fn invoke(thread: &mut Thread, method: &'static Method) -> Result<u64> {
    // SAFETY: the caller's promise.
    unsafe { invoke_at(thread, method, thread.stack.free_slots()) }
}

/// # Safety
/// As for [`invoke`], with the arguments at a slot from which the interpreter stack is free.
#[inline]
pub unsafe fn invoke_at(thread: &mut Thread, method: &'static Method, arguments: *mut u64) -> Result<u64> {
    thread.check_native_stack()?;
    // SAFETY: the caller's promise.
    unsafe {
        match enter(thread, method, arguments)? {
            Entered::Returned(result) => Ok(result),
            Entered::Interpreted => execute(thread, thread.stack.top.get()),
        }
    }
}

/// Pushes the frame of a method that is to be interpreted, and runs any other kind to its end.
///
/// # Safety
/// As for [`invoke_at`].
pub(super) unsafe fn enter(thread: &mut Thread, mut method: &'static Method, arguments: *mut u64) -> Result<Entered> {
    // SAFETY: the caller's promise, which a method-handle primitive passes on to its target.
    unsafe {
        loop {
            match method.behaviour {
                Behaviour::Bytecode => return enter_bytecode(thread, method, arguments),
                Behaviour::Native => return call_native(thread, method, arguments).map(Entered::Returned),
                Behaviour::InvokeBasic | Behaviour::LinkTo { .. } => {
                    method = target_of_primitive(thread, method, arguments)?
                }
                _ => return Err(cannot_run(method, thread.object(*arguments).map(Object::class))),
            }
        }
    }
}

/// Runs `work`, which may collect, with the arguments as roots.
#[inline]
pub fn holding_arguments<T>(
    thread: &mut Thread,
    method: &Method,
    base: *mut u64,
    work: impl FnOnce(&mut Thread) -> Result<T>,
) -> Result<T> {
    let frame = Frame { method: method.address(), pc: 0, base, kind: FrameKind::Arguments };
    thread.stack.push(frame, method.frame_slots.load(Ordering::Relaxed) as usize)?;
    thread.poll();
    let result = thread.scope(work);
    thread.stack.pop();
    result.and_then(|result| thread.check_fault().map(|()| result))
}

#[inline]
unsafe fn enter_bytecode(thread: &mut Thread, method: &'static Method, base: *mut u64) -> Result<Entered> {
    let tier = thread.vm.tier;
    let is_interpreted = |thread: &Thread| method.compiled.load(Ordering::Acquire) == 0 || !thread.may_run_compiled(0);
    if is_interpreted(thread) {
        body_of(method)?;
        let calls = method.calls.load(Ordering::Relaxed);
        method.calls.store(calls.wrapping_add(1), Ordering::Relaxed);
        if calls.is_multiple_of(<dyn CompiledTier>::TICK) {
            holding_arguments(thread, method, base, |thread| {
                if !method.hints.traced {
                    tier.on_calls(thread, method);
                }
                Ok(())
            })?;
        }
        if is_interpreted(thread) {
            let pc = method.start.load(Ordering::Acquire);
            let frame = Frame { method: method.address(), pc, base, kind: FrameKind::Interpreted };
            return thread
                .stack
                .push(frame, method.frame_slots.load(Ordering::Relaxed) as usize)
                .map(|_| Entered::Interpreted);
        }
    }
    // SAFETY: the arguments are at `base`, and the stack is free from there.
    unsafe { tier.call(thread, method, base) }.map(Entered::Returned)
}

#[inline]
unsafe fn call_native(thread: &mut Thread, method: &'static Method, base: *mut u64) -> Result<u64> {
    // SAFETY: the arguments are at `base`.
    holding_arguments(thread, method, base, |thread| unsafe {
        let native = match method.bound() {
            Some(native) => native,
            None => (thread.vm.upcalls.bind_native)(thread, method)?,
        };
        let call = |thread: &mut Thread| native(thread, std::slice::from_raw_parts(base, method.argument_slots.into()));
        let result = if method.is_synchronized() {
            let lock = lock_of(thread, method, base).keep();
            thread.lock(lock);
            let result = call(thread);
            thread.unlock(lock.get(thread)).and(result)
        } else {
            call(thread)
        };
        // The exception is made here, so that its stack trace shows the native method.
        result.map_err(|thrown| {
            thread.make_pending(thrown);
            Thrown::Pending
        })
    })
}

/// What a synchronized method locks.
///
/// # Safety
/// The method's arguments are at `base`.
#[inline]
pub(super) unsafe fn lock_of<'t>(thread: &'t Thread, method: &Method, base: *mut u64) -> Object<'t> {
    if method.is_static() {
        return method.class.mirror.get(thread);
    }
    // SAFETY: the first argument is the receiver.
    unsafe { thread.object(*base) }.expect("a receiver is not null")
}

/// The method that a call of `invokeBasic` or `linkTo...` runs, on the same arguments but for a trailing `MemberName`.
///
/// # Safety
/// The primitive's arguments are at `arguments`.
pub unsafe fn target_of_primitive(
    thread: &Thread,
    primitive: &Method,
    arguments: *const u64,
) -> Result<&'static Method> {
    // SAFETY: the JDK calls these with a handle first or a resolved member last, and with the target's arguments.
    unsafe {
        let argument = |index: usize| thread.object(*arguments.add(index)).ok_or_else(Thrown::null_pointer);
        let Behaviour::LinkTo { dispatches } = primitive.behaviour else {
            let member =
                argument(0)?.field(&FORM_OF_HANDLE).reference().and_then(|form| form.field(&ENTRY_OF_FORM).reference());
            return member.map(|member| target_method(member)).ok_or_else(Thrown::null_pointer);
        };
        let method = target_method(argument(usize::from(primitive.argument_slots) - 1)?);
        if method.is_static() {
            return Ok(method);
        }
        let class = argument(0)?.class();
        if dispatches {
            class.select(method).ok_or_else(|| Thrown::does_not_implement(class, method.class))
        } else {
            Ok(method)
        }
    }
}

#[cold]
fn cannot_run(method: &Method, receiver: Option<&Class>) -> Thrown {
    let (receiver, name) =
        (receiver.unwrap_or(method.class), in_source_form(method.class, method.name, method.descriptor));
    match method.behaviour {
        Behaviour::ConflictingDefaults => Thrown::new(ABSTRACT_METHOD, format!("Conflicting default methods: {name}")),
        Behaviour::NotPublic => {
            Thrown::new(ILLEGAL_ACCESS, format!("{name} implements an interface and is not public"))
        }
        _ => Thrown::new(
            ABSTRACT_METHOD,
            format!("Receiver class {receiver} does not define or inherit an implementation of {name}"),
        ),
    }
}
