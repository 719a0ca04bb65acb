//! What an interpreted frame tells a stack walk.
//!
//! A slot is a root if its type is a reference at that instruction, whether or not the method reads it again.

use heapsmith_classfile::Kind;
use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::Address;

use super::program::{Program, stack_base};
use crate::state::{Frame, FrameKind};

pub fn bci_of(frame: &Frame) -> u16 {
    // SAFETY: an interpreted frame has a method.
    Program::locate(unsafe { frame.method() }, frame.pc).2.bci
}

/// # Safety
/// The frame is interpreted and its thread is stopped. The slots from `callee_base` on are its callee's.
pub unsafe fn visit_roots(frame: &Frame, callee_base: *mut u64, visitor: &mut dyn RootVisitor) {
    // SAFETY: an interpreted frame has a method.
    let method = unsafe { frame.method() };
    let (body, _, origin) = Program::locate(method, frame.pc);
    let kinds = body.kinds_at(method, origin.bci);
    let references =
        |slots: Vec<Option<Kind>>| (0..slots.len()).filter(move |&index| slots[index] == Some(Kind::Reference));
    let at_home =
        |depth: &usize| frame.kind == FrameKind::Interpreted && origin.stale.unbounded_shr(*depth as u32) & 1 == 0;
    let operands = references(kinds.stack).filter(at_home).map(|depth| stack_base(method, body) + depth);
    let lock = method.is_synchronized().then_some(body.code.max_locals.into());
    for slot in references(kinds.locals).chain(lock).chain(operands).map(|index| frame.base.wrapping_add(index)) {
        if slot < callee_base {
            // SAFETY: the slot holds a reference or null.
            unsafe { visitor.visit(RootSlot::Wide(Address(slot as usize))) };
        }
    }
}
