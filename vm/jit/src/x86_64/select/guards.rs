//! Guards. One against null costs no instruction if an access to its object comes next: the fault takes its place.

use regalloc2::VReg;

use super::Selector;
use super::arguments::in_register;
use crate::ir::{Condition, Reason, Type, Value};
use crate::x86_64::forms::Alu;
use crate::x86_64::lir::{Address, Argument, Opcode, Probe, StopId, Test};
use crate::x86_64::operand::{Flag, Width};

/// An access at a smaller offset from null is sure to fault.
const UNMAPPED: i32 = 4096;

/// A null check that has no instruction yet, in the hope that an access to the object comes next.
#[derive(Clone, Copy)]
pub struct NullCheck {
    object: VReg,
    stop: StopId,
    reason: Reason,
}

impl Selector<'_, '_> {
    pub(super) fn guard(&mut self, value: Value, condition: Condition, reason: Reason) {
        let node = &self.graph[value];
        let (left, right) = (node.inputs[0], node.inputs[1]);
        let against_null = self.graph[right].ty == Type::Reference && self.graph.bits(right).is_some();
        if let (Condition::NotEqual, true, Some(snapshot)) = (condition, against_null, &node.snapshot) {
            let object = self.register(left);
            self.make_null_check_explicit();
            self.null_check = Some(NullCheck { object, stop: self.stop(snapshot), reason });
            return;
        }
        let (test, arguments) = self.test(condition, left, right);
        self.push_stopping(Opcode::Guard(test, reason), &arguments, value);
    }

    /// Decides about the pending null check, before an instruction is added. Returns its stop if that instruction's
    /// first act is an access that faults on null.
    pub(super) fn settle_null_check(&mut self, opcode: Opcode, arguments: &[Argument]) -> Option<(StopId, Reason)> {
        let check = self.null_check?;
        let memory = arguments.iter().find_map(|argument| match *argument {
            Argument::Memory(address) => Some(address),
            _ => None,
        });
        let computes = matches!(opcode, Opcode::Move | Opcode::Machine(_) | Opcode::Tied(_) | Opcode::Alu(_));
        let starts_with_access = matches!(opcode, Opcode::AluInMemory(_) | Opcode::Guard(..) | Opcode::Branch(_));
        match memory {
            _ if matches!(opcode, Opcode::LoadAddress | Opcode::LoadHandle(_)) => {}
            None if computes => {}
            Some(Address { base, index: None, offset: 0..UNMAPPED, .. })
                if base == check.object && (computes || starts_with_access) =>
            {
                self.null_check = None;
                return Some((check.stop, check.reason));
            }
            _ => self.make_null_check_explicit(),
        }
        None
    }

    fn make_null_check_explicit(&mut self) {
        if let Some(NullCheck { object, stop, reason }) = self.null_check.take() {
            let test = Test { probe: Probe::Integer(Alu::Compare), flag: Flag::NOT_EQUAL };
            let arguments = [in_register(object, Width::Long), Argument::Immediate(0)];
            self.push_with_stop(Opcode::Guard(test, reason), &arguments, Some(stop));
        }
    }
}
