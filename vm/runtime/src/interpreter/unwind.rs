//! Finding the handler for an exception among interpreted frames (JVMS 2.10).

use super::program::{Program, stack_base};
use crate::model::{Body, Method};
use crate::state::{Frame, FrameKind, Local, Result, Thread, Thrown};

/// Pops frames until the top one is ready to run a handler. If none up to `outermost` has one, they are all gone.
///
/// # Safety
/// The frames from the top to `outermost` are interpreted, and know their `pc`.
#[cold]
pub unsafe fn unwind(thread: &mut Thread, outermost: *mut Frame, thrown: Thrown) -> Result<()> {
    // SAFETY: the caller's promise. A frame stops counting its operands before anything can collect.
    thread.scope(|thread| unsafe {
        (*thread.stack.top.get()).kind = FrameKind::Unwinding;
        let mut exception = thread.catch(thrown);
        loop {
            let frame = thread.stack.top.get();
            (*frame).kind = FrameKind::Unwinding;
            let method = (*frame).method();
            let (body, program, origin) = Program::locate(method, (*frame).pc);
            body.record_throw(origin.bci);
            if let Some(handler) = find_handler(thread, method, body, origin.bci, &mut exception) {
                body.record_catch(handler);
                (*frame).base.add(stack_base(method, body)).write(exception.get(thread).to_slot());
                (*frame).pc = program.pc_at(method, handler);
                (*frame).kind = FrameKind::Interpreted;
                return Ok(());
            }
            if method.is_synchronized() {
                let lock = thread.object((*frame).base.add(body.code.max_locals.into()).read());
                if let Some(Err(thrown)) = lock.map(|lock| thread.unlock(lock)) {
                    exception = thread.catch(thrown);
                }
            }
            thread.vm.oracle.iter().for_each(|oracle| oracle.leave(thread, Some(exception.get(thread).raw())));
            thread.stack.pop();
            if frame == outermost {
                return Err(thread.rethrow(exception));
            }
        }
    })
}

/// If a handler's class cannot be resolved, that error becomes the exception, and the search goes on.
fn find_handler(
    thread: &mut Thread,
    method: &'static Method,
    body: &Body,
    bci: u16,
    exception: &mut Local,
) -> Option<u16> {
    for handler in body.code.handlers.iter().filter(|handler| handler.covers(bci)) {
        if handler.catch_type == 0 {
            return Some(handler.handler);
        }
        // Resolving may run a class loader, for which there may be no stack or heap left.
        let name = method.class.file.pool.class_name(handler.catch_type);
        let named = exception.get(thread).class().ancestry().find(|class| Ok(class.name) == name);
        match named {
            None => {}
            Some(class) if class.loader.is_boot() && class.name.starts_with("java/") => return Some(handler.handler),
            Some(_) => match thread.resolve_class(method.class, handler.catch_type) {
                Ok(class) if exception.get(thread).is_instance_of(class) => return Some(handler.handler),
                Ok(_) => {}
                Err(thrown) => *exception = thread.catch(thrown),
            },
        }
    }
    None
}
