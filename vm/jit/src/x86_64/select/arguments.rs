//! Variables, the forms in which a value can be an argument, and the making of instructions from them.

use regalloc2::{Operand, RegClass, VReg};

use super::Selector;
use crate::ir::{Operation, Type, Value};
use crate::x86_64::convention::general;
use crate::x86_64::lir::{Argument, Instruction, Opcode};
use crate::x86_64::operand::{Register, Width, fits_immediate};

/// Of a floating-point type, its width in memory.
pub fn width_of(ty: Type) -> Width {
    match ty {
        Type::Int | Type::Float => Width::Int,
        Type::Void | Type::Long | Type::Double | Type::Reference => Width::Long,
    }
}

pub fn is_wide(ty: Type) -> bool {
    width_of(ty) == Width::Long
}

pub fn in_register(variable: VReg, width: Width) -> Argument {
    Argument::Variable(Operand::reg_use(variable), width)
}

pub fn fixed_input(variable: VReg, register: Register) -> Argument {
    Argument::Variable(Operand::reg_fixed_use(variable, general(register.number)), register.width)
}

/// An `early` result shares its register with no input.
pub fn fixed_result(variable: VReg, register: Register, early: bool) -> Argument {
    let define = if early { Operand::reg_fixed_def_at_start } else { Operand::reg_fixed_def };
    Argument::Variable(define(variable, general(register.number)), register.width)
}

/// A result or scratch value that shares its register with no input.
pub fn temporary(variable: VReg) -> Argument {
    Argument::Variable(Operand::reg_def_at_start(variable), Width::Long)
}

impl<'a> Selector<'_, 'a> {
    pub(super) fn variable(&mut self, ty: Type) -> VReg {
        self.function.is_reference.push(ty == Type::Reference);
        VReg::new(self.function.is_reference.len() - 1, if ty.is_floating() { RegClass::Float } else { RegClass::Int })
    }

    /// The operation of a node that is waiting to be folded.
    pub(super) fn waiting(&self, value: Value) -> Option<Operation<'a>> {
        self.variables[value.index()].is_none().then(|| self.graph[value].operation)
    }

    /// A variable that holds the value from here on.
    pub(super) fn register(&mut self, value: Value) -> VReg {
        if let Some(variable) = self.variables[value.index()] {
            return variable;
        }
        let ty = self.graph[value].ty;
        match self.graph[value].operation {
            Operation::Constant(bits) if ty.is_floating() && bits != 0 => {
                self.compute(ty, Opcode::Move, &[Argument::Constant(bits as u64, width_of(ty))])
            }
            Operation::Constant(bits) => self.compute(ty, Opcode::Move, &[Argument::Immediate(bits)]),
            Operation::Object(handle) => {
                if let Some(&(_, variable)) = self.loaded_objects.iter().rev().take(4).find(|(at, _)| *at == value) {
                    return variable;
                }
                let variable = self.compute(ty, Opcode::LoadHandle(handle.0), &[]);
                self.loaded_objects.push((value, variable));
                variable
            }
            _ => {
                self.select_node(value);
                self.variables[value.index()].expect("a node comes after its inputs")
            }
        }
    }

    pub(super) fn read(&mut self, value: Value) -> Argument {
        in_register(self.register(value), width_of(self.graph[value].ty))
    }

    /// The bits of a constant that a store or an integer instruction can take as an immediate.
    pub(super) fn immediate(&self, value: Value) -> Option<i64> {
        let bits = self.graph.bits(value)?;
        if is_wide(self.graph[value].ty) { fits_immediate(bits).then_some(bits) } else { Some((bits as i32).into()) }
    }

    pub(super) fn register_or_immediate(&mut self, value: Value) -> Argument {
        self.immediate(value).map_or_else(|| self.read(value), Argument::Immediate)
    }

    pub(super) fn register_or_memory(&mut self, value: Value) -> Argument {
        let width = width_of(self.graph[value].ty);
        if let Some(bits) = self.graph.bits(value) {
            return Argument::Constant(bits as u64, width);
        }
        match self.folded_load(value) {
            Some(address) => Argument::Memory(address),
            None => Argument::Variable(Operand::any_use(self.register(value)), width),
        }
    }

    /// For an integer instruction.
    pub(super) fn any(&mut self, value: Value) -> Argument {
        self.immediate(value).map_or_else(|| self.register_or_memory(value), Argument::Immediate)
    }

    /// Adds an instruction whose first argument is a new variable, which may share a register with an input.
    pub(super) fn compute(&mut self, ty: Type, opcode: Opcode<'a>, inputs: &[Argument]) -> VReg {
        self.define(ty, width_of(ty), Operand::reg_def, opcode, inputs)
    }

    /// As `compute`, for an instruction that overwrites its first input.
    pub(super) fn update(&mut self, ty: Type, opcode: Opcode<'a>, inputs: &[Argument]) -> VReg {
        self.define(ty, width_of(ty), |result| Operand::reg_reuse_def(result, 1), opcode, inputs)
    }

    pub(super) fn define(
        &mut self,
        ty: Type,
        width: Width,
        operand: fn(VReg) -> Operand,
        opcode: Opcode<'a>,
        inputs: &[Argument],
    ) -> VReg {
        let result = self.variable(ty);
        let mut arguments = [Argument::Variable(operand(result), width); 5];
        arguments[1..=inputs.len()].copy_from_slice(inputs);
        self.push(opcode, &arguments[..=inputs.len()]);
        result
    }

    /// Clears the upper half of an `Int` that comes from elsewhere, if some use of `value` needs that.
    pub(super) fn extend_if_needed(&mut self, value: Value, variable: VReg) -> VReg {
        if self.graph[value].ty == Type::Int && self.uses.is_widened(value) {
            return self.compute(Type::Int, Opcode::Move, &[in_register(variable, Width::Int)]);
        }
        variable
    }

    pub(super) fn push(&mut self, opcode: Opcode<'a>, arguments: &[Argument]) {
        let null_check = self.settle_null_check(opcode, arguments);
        let mut operands = bumpalo::collections::Vec::with_capacity_in(arguments.len() + 1, self.arena);
        for argument in arguments {
            match *argument {
                Argument::Variable(operand, _) => operands.push(operand),
                Argument::Memory(address) => {
                    let index = address.index.map(|(index, _)| index);
                    operands.extend([address.base].into_iter().chain(index).map(Operand::reg_use));
                }
                Argument::Immediate(_) | Argument::Fixed(_) | Argument::Constant(..) => {}
            }
        }
        let (arguments, operands) = (self.arena.alloc_slice_copy(arguments), operands.into_bump_slice());
        self.block.push(Instruction { opcode, arguments, operands, named: operands.len(), stop: None, null_check });
    }
}
