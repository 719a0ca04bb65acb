//! Tests, and the nodes that make a value out of one.

use std::mem::offset_of;

use heapsmith_heap_layout::{ClassPointer, Layout, Shape, Storage, VmWords};
use iced_x86::Code::{VEX_Vucomisd_xmm_xmmm64, VEX_Vucomiss_xmm_xmmm32};
use regalloc2::VReg;

use super::Selector;
use super::arguments::{in_register, is_wide};
use crate::ir::{Binary, Condition, Node, Operation, Type, Value};
use crate::x86_64::forms::{Alu, Pair};
use crate::x86_64::lir::{Address, Argument, Opcode, Probe, Test};
use crate::x86_64::operand::{Flag, Width};

const COMPARE: Probe = Probe::Integer(Alu::Compare);

fn integer_flag(condition: Condition) -> Flag {
    match condition {
        Condition::Equal => Flag::EQUAL,
        Condition::NotEqual => Flag::NOT_EQUAL,
        Condition::Less => Flag::LESS,
        Condition::LessOrEqual => Flag::LESS_OR_EQUAL,
        Condition::Greater => Flag::GREATER,
        Condition::GreaterOrEqual => Flag::GREATER_OR_EQUAL,
        Condition::Below => Flag::BELOW,
        Condition::BelowOrEqual => Flag::BELOW_OR_EQUAL,
        Condition::Above => Flag::ABOVE,
        Condition::AboveOrEqual => Flag::ABOVE_OR_EQUAL,
    }
}

/// A NaN compares as "below and equal". Also says whether the operands must change sides.
fn float_flag(condition: Condition) -> (Flag, bool) {
    match condition {
        Condition::Less => (Flag::ABOVE, true),
        Condition::LessOrEqual => (Flag::ABOVE_OR_EQUAL, true),
        Condition::Greater => (Flag::ABOVE, false),
        Condition::GreaterOrEqual => (Flag::ABOVE_OR_EQUAL, false),
        Condition::Above => (Flag::BELOW, true),
        Condition::AboveOrEqual => (Flag::BELOW_OR_EQUAL, true),
        _ => (integer_flag(condition), false),
    }
}

impl Selector<'_, '_> {
    pub(super) fn test(&mut self, condition: Condition, left: Value, right: Value) -> (Test, [Argument; 2]) {
        if self.graph[left].ty.is_floating() {
            let (flag, swap) = float_flag(condition);
            let (probe, arguments) = if swap { self.float_probe(right, left) } else { self.float_probe(left, right) };
            return (Test { probe, flag }, arguments);
        }
        let flag = integer_flag(condition);
        let (flag, left, right) = match self.graph.bits(left) {
            Some(_) => (flag.swapped(), right, left),
            None => (flag, left, right),
        };
        if let (Flag::EQUAL | Flag::NOT_EQUAL, Some(constant)) = (flag, self.immediate(right))
            && let Some((probe, arguments, inverted)) = self.equality_probe(left, constant)
        {
            return (Test { probe, flag: if inverted { flag.negated() } else { flag } }, arguments);
        }
        let arguments = match self.folded_load(left) {
            Some(address) => [Argument::Memory(address), self.register_or_immediate(right)],
            None => [self.read(left), self.any(right)],
        };
        (Test { probe: COMPARE, flag }, arguments)
    }

    fn float_probe(&mut self, left: Value, right: Value) -> (Probe, [Argument; 2]) {
        let code = Pair(VEX_Vucomiss_xmm_xmmm32, VEX_Vucomisd_xmm_xmmm64).pick(is_wide(self.graph[left].ty));
        (Probe::Float(code), [self.read(left), self.register_or_memory(right)])
    }

    /// Compares a waiting node with a constant, without computing it. The zero flag then means "equal", unless the
    /// result says that it is inverted.
    fn equality_probe(&mut self, value: Value, constant: i64) -> Option<(Probe, [Argument; 2], bool)> {
        let node = &self.graph[value];
        let address = match (self.waiting(value)?, constant) {
            (Operation::IsSubtype, 0 | 1) => {
                let (probe, arguments) = self.subtype_probe(node);
                return Some((probe, arguments, constant == 0));
            }
            (Operation::Binary(Binary::And), 0) => {
                let bits = self.folded_load(node.inputs[0]).map_or_else(|| self.read(node.inputs[0]), Argument::Memory);
                return Some((Probe::Integer(Alu::Test), [bits, self.register_or_immediate(node.inputs[1])], false));
            }
            (Operation::ShapeOf, _) if self.target.layout.class_pointer != ClassPointer::InMarkWord => {
                self.field_address(node.inputs[0], Layout::CLASS_POINTER_OFFSET, Width::Int)
            }
            (Operation::Load(access), 0) if access.storage == Storage::Reference => self.address(access, node),
            (Operation::Load(access), 0..128) if matches!(access.storage, Storage::I8 | Storage::U8) => {
                self.address(access, node)
            }
            _ => return None,
        };
        Some((COMPARE, [Argument::Memory(address), Argument::Immediate(constant)], false))
    }

    fn subtype_probe(&mut self, node: &Node) -> (Probe, [Argument; 2]) {
        let (shape, supertype) = (self.register(node.inputs[0]), node.inputs[1]);
        let Some(address) = self.graph.bits(supertype) else {
            return (Probe::Subtype, [shape, self.register(supertype)].map(|shape| in_register(shape, Width::Long)));
        };
        // SAFETY: the operation's inputs are addresses of shapes, which are never freed.
        let known = unsafe { &*(address as *const Shape) };
        let depth = known.vm.display_index.load(std::sync::atomic::Ordering::Relaxed) as usize;
        if depth >= VmWords::DISPLAY_LENGTH {
            return (Probe::Subtype, [in_register(shape, Width::Long), Argument::Immediate(address)]);
        }
        let offset = offset_of!(Shape, vm) + offset_of!(VmWords, display) + 4 * depth;
        (COMPARE, [Argument::Memory(Address::at(shape, offset, Width::Int)), Argument::Immediate(address)])
    }

    pub(super) fn is_subtype(&mut self, node: &Node) -> VReg {
        let (probe, arguments) = self.subtype_probe(node);
        self.compute(Type::Int, Opcode::Set(Test { probe, flag: Flag::EQUAL }), &arguments)
    }

    pub(super) fn three_way(&mut self, nan_is_greater: bool, left: Value, right: Value) -> VReg {
        let ((probe, arguments), positive, negative) = match (self.graph[left].ty.is_floating(), nan_is_greater) {
            (false, _) => ((COMPARE, [self.read(left), self.any(right)]), Flag::GREATER, Flag::LESS),
            (true, false) => (self.float_probe(left, right), Flag::ABOVE, Flag::BELOW),
            (true, true) => (self.float_probe(right, left), Flag::BELOW, Flag::ABOVE),
        };
        self.compute(Type::Int, Opcode::ThreeWay { probe, positive, negative }, &arguments)
    }

    pub(super) fn choose(&mut self, condition: Condition, node: &Node) -> VReg {
        let (mut test, [left, right]) = self.test(condition, node.inputs[0], node.inputs[1]);
        let (mut chosen, mut otherwise) = (node.inputs[2], node.inputs[3]);
        if test.flag == Flag::EQUAL && test.needs_parity()
            || self.graph.bits(otherwise) == Some(1) && !test.needs_parity()
        {
            (test, chosen, otherwise) = (test.negated(), otherwise, chosen);
        }
        let constants = (self.graph.bits(chosen), self.graph.bits(otherwise));
        if constants == (Some(1), Some(0)) && !node.ty.is_floating() && !test.needs_parity() {
            return self.compute(node.ty, Opcode::Set(test), &[left, right]);
        }
        let inputs = [self.read(otherwise), self.read(chosen), left, right];
        self.update(node.ty, Opcode::Select(test), &inputs)
    }
}
