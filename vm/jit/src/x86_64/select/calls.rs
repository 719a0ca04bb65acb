//! Calls, and the other end of the convention: parameters and results.

use std::mem::offset_of;

use heapsmith_heap_layout::{Shape, VmWords};
use regalloc2::{Operand, VReg};

use super::Selector;
use super::arguments::{fixed_input, fixed_result, in_register, width_of};
use crate::ir::{Call, Callee, OnException, Operation, Type, Value};
use crate::x86_64::convention::{ARGUMENT_REGISTERS, C_ARGUMENT_REGISTERS, argument_slot, float};
use crate::x86_64::lir::{Address, Argument, Opcode};
use crate::x86_64::operand::{RAX, Register, Width};

/// The type as which a value travels in a general register.
fn carrier(ty: Type) -> Type {
    match ty {
        Type::Float => Type::Int,
        Type::Void | Type::Double => Type::Long,
        _ => ty,
    }
}

impl Selector<'_, '_> {
    /// A general variable with the value's bits.
    pub(super) fn carry(&mut self, value: Value) -> VReg {
        let (ty, variable) = (self.graph[value].ty, self.register(value));
        if ty.is_floating() {
            self.compute(carrier(ty), Opcode::Move, &[in_register(variable, width_of(ty))])
        } else {
            variable
        }
    }

    /// Defines `value` from the general variable in which it arrived.
    fn receive(&mut self, value: Value, carried: VReg) {
        let ty = self.graph[value].ty;
        self.variables[value.index()] = Some(match ty.is_floating() {
            true => self.compute(ty, Opcode::Move, &[in_register(carried, width_of(ty))]),
            false => self.extend_if_needed(value, carried),
        });
    }

    pub(super) fn receive_parameters(&mut self, entry_nodes: &[Value]) {
        let (mut in_registers, mut received) = (Vec::new(), Vec::new());
        for &value in entry_nodes {
            let (Operation::Parameter(number), true) = (self.graph[value].operation, self.uses.is_used(value)) else {
                continue;
            };
            let slot: usize = self.graph.parameters[..number.into()].iter().copied().map(Type::slots).sum();
            let carried = self.variable(carrier(self.graph[value].ty));
            let register = ARGUMENT_REGISTERS.get(slot);
            in_registers.extend(register.map(|&number| fixed_result(carried, Register::general(number), false)));
            received.push((value, carried, register.is_none().then_some(slot)));
        }
        self.push(Opcode::Nothing, &in_registers);
        for (value, carried, in_memory) in received {
            if let Some(slot) = in_memory {
                let result = Argument::Variable(Operand::reg_def(carried), Width::Long);
                self.push(Opcode::Move, &[result, Argument::Fixed(argument_slot(slot))]);
            }
            self.receive(value, carried);
        }
    }

    pub(super) fn call(&mut self, value: Value, call: Call) {
        let node = &self.graph[value];
        let mut inputs = &node.inputs[..];
        let method = match call.callee {
            Callee::Direct(_) => None,
            Callee::Virtual { index } => {
                let shape = self.shape_of(inputs[0]);
                let vtable = self.load_word(shape, offset_of!(Shape, vm) + offset_of!(VmWords, vtable));
                Some(self.load_word(vtable, 8 * index as usize))
            }
            Callee::Interface { .. } => Some(self.shape_of(inputs[0])),
            Callee::Indirect => inputs.split_off_last().map(|&method| self.register(method)),
        };
        let has_edge = call.on_exception == OnException::Edge;
        let outcome = self.variable(if has_edge { Type::Long } else { carrier(node.ty) });
        let mut arguments = vec![fixed_result(outcome, RAX, false)];
        arguments.extend(method.map(|method| fixed_input(method, RAX)));
        let mut slot = 0;
        for &input in inputs {
            let carried = self.carry(input);
            match ARGUMENT_REGISTERS.get(slot) {
                Some(&number) => arguments.push(fixed_input(carried, Register::general(number))),
                None => {
                    self.push(Opcode::Move, &[Argument::Fixed(argument_slot(slot)), in_register(carried, Width::Long)])
                }
            }
            slot += self.graph[input].ty.slots();
        }
        self.push_stopping(Opcode::Call { call, gives_reference: node.ty == Type::Reference }, &arguments, value);
        self.loaded_objects.clear();
        if has_edge {
            self.outcomes.insert(value, outcome);
        } else if self.uses.is_used(value) {
            self.receive(value, outcome);
        }
    }

    /// Defines `value`, at the start of a successor of `call`'s block, as the call's result or its exception.
    pub(super) fn receive_outcome(&mut self, call: Value, value: Value) {
        if self.uses.is_used(value) {
            let outcome = in_register(self.outcomes[&call], Width::Long);
            let carried = self.update(carrier(self.graph[value].ty), Opcode::Nothing, &[outcome]);
            self.receive(value, carried);
        }
    }

    fn load_word(&mut self, base: VReg, offset: usize) -> VReg {
        self.compute(Type::Long, Opcode::Move, &[Argument::Memory(Address::at(base, offset, Width::Long))])
    }

    pub(super) fn call_leaf(&mut self, address: usize, takes_thread: bool, ty: Type, inputs: &[Value]) -> VReg {
        let result = self.variable(ty);
        let mut arguments = vec![match ty.is_floating() {
            true => Argument::Variable(Operand::reg_fixed_def(result, float(0)), Width::Long),
            false => fixed_result(result, RAX, false),
        }];
        let (mut integers, mut floats) = (usize::from(takes_thread), 0);
        for &input in inputs {
            let variable = self.register(input);
            if self.graph[input].ty.is_floating() {
                arguments.push(Argument::Variable(Operand::reg_fixed_use(variable, float(floats)), Width::Long));
                floats += 1;
                continue;
            }
            match integers.checked_sub(C_ARGUMENT_REGISTERS) {
                Some(slot) => {
                    self.push(Opcode::Move, &[Argument::Fixed(argument_slot(slot)), in_register(variable, Width::Long)])
                }
                None => arguments.push(fixed_input(variable, Register::general(ARGUMENT_REGISTERS[integers]))),
            }
            integers += 1;
        }
        self.push(Opcode::CallLeaf { address, takes_thread }, &arguments);
        self.loaded_objects.clear();
        result
    }
}
