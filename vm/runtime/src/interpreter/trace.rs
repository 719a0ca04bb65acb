//! `runtime.trace`: a line for each instruction that a chosen method runs, with the frame that it finds.

use std::io::Write;

use heapsmith_classfile::Kind;

use super::program::{Program, stack_base};
use crate::state::{Frame, Primitive, Thread};

/// # Safety
/// The frame is the thread's top one, and is at the start of an instruction in the literal form.
#[cold]
pub unsafe fn trace(thread: &Thread, frame: &Frame) {
    // SAFETY: the caller's promise.
    let method = unsafe { frame.method() };
    let (body, _, origin) = Program::locate(method, frame.pc);
    let kinds = body.kinds_at(method, origin.bci);
    let show = |kinds: &[Option<Kind>], first: usize| {
        let value = |(kind, index): (&Option<Kind>, usize)| {
            // SAFETY: the slot is in the frame, and has this kind.
            let slot = unsafe { frame.base.add(index).read() };
            match kind {
                None => "_".into(),
                Some(Kind::Int) => i32::from_slot(slot).to_string(),
                Some(Kind::Long) => format!("{}L", i64::from_slot(slot)),
                Some(Kind::Float) => format!("{:?}f", f32::from_slot(slot)),
                Some(Kind::Double) => format!("{:?}", f64::from_slot(slot)),
                Some(Kind::Reference) => {
                    // SAFETY: as above.
                    unsafe { thread.object(slot) }.map_or("null".into(), |object| object.class().to_string())
                }
            }
        };
        Vec::from_iter(kinds.iter().zip(first..).map(value)).join(", ")
    };
    let (locals, stack) = (show(&kinds.locals, 0), show(&kinds.stack, stack_base(method, body)));
    let instruction = body.code.listing(&method.class.file.pool, origin.bci);
    let line = format!(
        "{}.{}\t{}\t{instruction}\tlocals [{locals}]\tstack [{stack}]\n",
        method.class, method.name, origin.bci
    );
    // A closed standard error is no reason to stop the program.
    _ = std::io::stderr().write_all(line.as_bytes());
}
