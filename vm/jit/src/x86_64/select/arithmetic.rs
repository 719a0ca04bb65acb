//! Arithmetic and conversions.

use iced_x86::Code::*;
use regalloc2::{Operand, VReg};

use super::Selector;
use super::arguments::{fixed_input, fixed_result, in_register, is_wide, temporary, width_of};
use crate::ir::{Binary, Node, Operation, Rounding, Type, Unary, Value, VectorLoop};
use crate::x86_64::forms::{Alu, Pair};
use crate::x86_64::lir::{Address, Argument, Opcode};
use crate::x86_64::operand::{RAX, RDX, Width, fits_immediate};

extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    dividend % divisor
}

extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

impl<'a> Selector<'_, 'a> {
    pub(super) fn binary(&mut self, operation: Binary, ty: Type, mut left: Value, mut right: Value) -> VReg {
        if operation.commutes() && self.waiting(left).is_some() && self.graph.bits(right).is_none() {
            (left, right) = (right, left);
        }
        if ty.is_floating() {
            return self.float_binary(operation, ty, left, right);
        }
        match (operation, self.immediate(right)) {
            (Binary::Add, _) => self.add(ty, left, right),
            (Binary::Subtract, Some(amount)) if fits_immediate(-amount) => self.sum(ty, left, None, -amount),
            (Binary::Subtract, _) => self.alu(Alu::Subtract, ty, left, right),
            (Binary::And, _) => self.alu(Alu::And, ty, left, right),
            (Binary::Or, _) => self.alu(Alu::Or, ty, left, right),
            (Binary::Xor, _) => self.alu(Alu::Xor, ty, left, right),
            (Binary::ShiftLeft, _) => self.shift(Alu::ShiftLeft, ty, left, right),
            (Binary::ShiftRight, _) => self.shift(Alu::ShiftRight, ty, left, right),
            (Binary::UnsignedShiftRight, _) => self.shift(Alu::UnsignedShiftRight, ty, left, right),
            (Binary::RotateLeft, _) => self.rotate(ty, left, right),
            (Binary::Minimum, _) => unreachable!("{operation:?} is not defined on {ty:?}"),
            (Binary::Multiply, Some(factor)) => self.multiply_by(ty, left, factor),
            (Binary::Multiply, None) => {
                let inputs = [self.read(left), self.register_or_memory(right)];
                self.update(ty, Opcode::Tied(Pair(Imul_r32_rm32, Imul_r64_rm64).pick(is_wide(ty))), &inputs)
            }
            (Binary::MultiplyHigh, _) => self.in_register_pair(Opcode::Implicit(Imul_rm64), ty, left, right)[1],
            (Binary::Divide | Binary::Remainder, _) => {
                let may_overflow = self.graph.bits(right).is_none_or(|divisor| divisor == -1);
                let results = self.in_register_pair(Opcode::Divide { may_overflow }, ty, left, right);
                results[usize::from(operation == Binary::Remainder)]
            }
        }
    }

    fn float_binary(&mut self, operation: Binary, ty: Type, left: Value, right: Value) -> VReg {
        let forms = match operation {
            Binary::Add => Pair(VEX_Vaddss_xmm_xmm_xmmm32, VEX_Vaddsd_xmm_xmm_xmmm64),
            Binary::Subtract => Pair(VEX_Vsubss_xmm_xmm_xmmm32, VEX_Vsubsd_xmm_xmm_xmmm64),
            Binary::Multiply => Pair(VEX_Vmulss_xmm_xmm_xmmm32, VEX_Vmulsd_xmm_xmm_xmmm64),
            Binary::Divide => Pair(VEX_Vdivss_xmm_xmm_xmmm32, VEX_Vdivsd_xmm_xmm_xmmm64),
            Binary::Remainder => {
                let function = if is_wide(ty) { double_remainder as *const () } else { float_remainder as *const () };
                return self.call_leaf(function as usize, false, ty, &[left, right]);
            }
            Binary::Minimum => return self.minimum(ty, left, right),
            _ => unreachable!("{operation:?} is not defined on {ty:?}"),
        };
        let inputs = [self.read(left), self.register_or_memory(right)];
        self.compute(ty, Opcode::Machine(forms.pick(is_wide(ty))), &inputs)
    }

    /// The instruction gives its second operand for a NaN or two zeros. Taken both ways and joined, that is Java's rule.
    fn minimum(&mut self, ty: Type, left: Value, right: Value) -> VReg {
        let code = Pair(VEX_Vminss_xmm_xmm_xmmm32, VEX_Vminsd_xmm_xmm_xmmm64).pick(is_wide(ty));
        let (left, right) = (self.read(left), self.read(right));
        let both = [[left, right], [right, left]].map(|inputs| self.compute(ty, Opcode::Machine(code), &inputs));
        self.compute(ty, Opcode::Machine(VEX_Vorps_xmm_xmm_xmmm128), &both.map(|one| in_register(one, width_of(ty))))
    }

    fn alu(&mut self, operation: Alu, ty: Type, left: Value, right: Value) -> VReg {
        let inputs = [self.read(left), self.any(right)];
        self.update(ty, Opcode::Alu(operation), &inputs)
    }

    /// `lea` leaves its inputs alone, which saves a move when they live on.
    fn add(&mut self, ty: Type, left: Value, right: Value) -> VReg {
        if let Some(amount) = self.immediate(right) {
            return self.sum(ty, left, None, amount);
        }
        let inputs = &self.graph[right].inputs;
        let index = match self.waiting(right) {
            Some(Operation::Binary(Binary::ShiftLeft)) => match self.graph.bits(inputs[1]) {
                Some(shift @ 0..=3) => (self.register(inputs[0]), shift as u8),
                _ => (self.register(right), 0),
            },
            Some(_) => return self.alu(Alu::Add, ty, left, right),
            None => (self.register(right), 0),
        };
        self.sum(ty, left, Some(index), 0)
    }

    fn sum(&mut self, ty: Type, base: Value, index: Option<(VReg, u8)>, offset: i64) -> VReg {
        let address = Address { base: self.register(base), index, offset: offset as i32, width: Width::Long };
        self.compute(ty, Opcode::LoadAddress, &[Argument::Memory(address)])
    }

    /// One shift and one addition are a cycle quicker than a multiplication.
    fn multiply_by(&mut self, ty: Type, value: Value, factor: i64) -> VReg {
        if matches!(factor, 2 | 3 | 5 | 9) {
            let index = (self.register(value), (factor - 1).trailing_zeros() as u8);
            return self.sum(ty, value, Some(index), 0);
        }
        let input = self.read(value);
        let near_powers = [(factor, None), (factor + 1, Some(Alu::Subtract)), (factor - 1, Some(Alu::Add))];
        match near_powers.into_iter().find(|&(power, _)| power > 1 && power.count_ones() == 1) {
            Some((power, correction)) => {
                let count = Argument::Immediate(power.trailing_zeros().into());
                let shifted = self.update(ty, Opcode::Alu(Alu::ShiftLeft), &[input, count]);
                let Some(correction) = correction else { return shifted };
                self.update(ty, Opcode::Alu(correction), &[in_register(shifted, width_of(ty)), input])
            }
            None => {
                let code = Pair(Imul_r32_rm32_imm32, Imul_r64_rm64_imm32).pick(is_wide(ty));
                self.compute(ty, Opcode::Machine(code), &[input, Argument::Immediate(factor)])
            }
        }
    }

    fn shift(&mut self, operation: Alu, ty: Type, value: Value, count: Value) -> VReg {
        let value = self.read(value);
        match self.graph.bits(count) {
            Some(count) => self.update(ty, Opcode::Alu(operation), &[value, masked_count(ty, count)]),
            None => {
                let count = self.register(count);
                self.shift_by_variable(operation, ty, value, count)
            }
        }
    }

    fn shift_by_variable(&mut self, operation: Alu, ty: Type, value: Argument, count: VReg) -> VReg {
        let code = operation.by_register().pick(is_wide(ty));
        self.compute(ty, Opcode::Machine(code), &[value, in_register(count, width_of(ty))])
    }

    fn rotate(&mut self, ty: Type, value: Value, count: Value) -> VReg {
        let value = self.read(value);
        if let Some(count) = self.graph.bits(count) {
            let code = Pair(VEX_Rorx_r32_rm32_imm8, VEX_Rorx_r64_rm64_imm8).pick(is_wide(ty));
            return self.compute(ty, Opcode::Machine(code), &[value, masked_count(ty, count.wrapping_neg())]);
        }
        let count = self.register(count);
        let rest = self.update(Type::Int, Opcode::Tied(Neg_rm32), &[in_register(count, Width::Int)]);
        let halves = [(Alu::ShiftLeft, count), (Alu::UnsignedShiftRight, rest)]
            .map(|(operation, count)| in_register(self.shift_by_variable(operation, ty, value, count), width_of(ty)));
        self.update(ty, Opcode::Alu(Alu::Or), &halves)
    }

    /// Returns what the instruction leaves in `rax` and in `rdx`.
    fn in_register_pair(&mut self, opcode: Opcode<'static>, ty: Type, left: Value, right: Value) -> [VReg; 2] {
        let [rax, rdx] = [RAX, RDX].map(|register| register.with(width_of(ty)));
        let (left, right) = (fixed_input(self.register(left), rax), self.register_or_memory(right));
        let [low, high] = [(); 2].map(|()| self.variable(ty));
        self.push(opcode, &[fixed_result(low, rax, false), fixed_result(high, rdx, false), left, right]);
        [low, high]
    }

    pub(super) fn unary(&mut self, operation: Unary, value: Value) -> VReg {
        let (ty, input) = (self.graph[value].ty, self.graph[value].inputs[0]);
        let (from, variable) = (self.graph[input].ty, self.register(input));
        let (wide, input) = (is_wide(from), in_register(variable, width_of(from)));
        let sign = 1 << (from.bits() - 1);
        let mut machine = |code, inputs: &[Argument]| self.compute(ty, Opcode::Machine(code), inputs);
        match operation {
            Unary::Negate if ty.is_floating() => {
                machine(VEX_Vxorps_xmm_xmm_xmmm128, &[input, Argument::Constant(sign, Width::Xmm)])
            }
            Unary::Absolute => machine(VEX_Vandps_xmm_xmm_xmmm128, &[input, Argument::Constant(sign - 1, Width::Xmm)]),
            Unary::ToByte => machine(Movsx_r32_rm8, &[in_register(variable, Width::Byte)]),
            Unary::ToChar => machine(Movzx_r32_rm16, &[in_register(variable, Width::Word)]),
            Unary::ToShort => machine(Movsx_r32_rm16, &[in_register(variable, Width::Word)]),
            Unary::Negate => self.update(ty, Opcode::Tied(Pair(Neg_rm32, Neg_rm64).pick(wide)), &[input]),
            Unary::ReverseBytes => self.update(ty, Opcode::Tied(Pair(Bswap_r32, Bswap_r64).pick(wide)), &[input]),
            Unary::SquareRoot => {
                let code = Pair(VEX_Vsqrtss_xmm_xmm_xmmm32, VEX_Vsqrtsd_xmm_xmm_xmmm64).pick(wide);
                self.compute(ty, Opcode::Scalar(code), &[input])
            }
            Unary::Round(rounding) => {
                let mode = match rounding {
                    Rounding::NearestEven => 0,
                    Rounding::Down => 1,
                    Rounding::Up => 2,
                };
                machine(VEX_Vroundsd_xmm_xmm_xmmm64_imm8, &[input, input, Argument::Immediate(mode)])
            }
            Unary::LeadingZeros => self.count_bits(Pair(Lzcnt_r32_rm32, Lzcnt_r64_rm64), from, input),
            Unary::TrailingZeros => self.count_bits(Pair(Tzcnt_r32_rm32, Tzcnt_r64_rm64), from, input),
            Unary::BitCount => self.count_bits(Pair(Popcnt_r32_rm32, Popcnt_r64_rm64), from, input),
            Unary::Reinterpret => self.compute(ty, Opcode::Move, &[input]),
            Unary::ZeroExtend => variable,
            Unary::Convert if (from, ty) == (Type::Long, Type::Int) => self.extend_if_needed(value, variable),
            Unary::Convert => self.compute(ty, conversion(from, ty), &[input]),
        }
    }

    pub(super) fn vector_loop(&mut self, vector_loop: &'a VectorLoop<'a>, node: &Node) -> VReg {
        let inputs =
            Vec::from_iter(node.inputs.iter().map(|&input| match (self.graph[input].ty, self.graph.bits(input)) {
                (Type::Reference, _) => self.read(input),
                (_, Some(bits)) => Argument::Immediate(bits),
                (ty, None) => Argument::Variable(Operand::any_use(self.register(input)), width_of(ty)),
            }));
        let types = [Type::Long; 2].into_iter().chain(vector_loop.steps.iter().map(|_| Type::Double));
        let variables = Vec::from_iter(types.map(|ty| self.variable(ty)));
        let arguments = Vec::from_iter(variables.iter().copied().map(temporary).chain(inputs));
        self.push(Opcode::VectorLoop(vector_loop), &arguments);
        variables[0]
    }

    fn count_bits(&mut self, forms: Pair, from: Type, input: Argument) -> VReg {
        self.define(Type::Int, width_of(from), Operand::reg_def, Opcode::Machine(forms.pick(is_wide(from))), &[input])
    }
}

fn masked_count(ty: Type, count: i64) -> Argument {
    Argument::Immediate(count & i64::from(ty.bits() - 1))
}

fn conversion(from: Type, to: Type) -> Opcode<'static> {
    match (from, to) {
        (Type::Int, Type::Long) => Opcode::Machine(Movsxd_r64_rm32),
        (Type::Int, Type::Float) => Opcode::Scalar(VEX_Vcvtsi2ss_xmm_xmm_rm32),
        (Type::Int, Type::Double) => Opcode::Scalar(VEX_Vcvtsi2sd_xmm_xmm_rm32),
        (Type::Long, Type::Float) => Opcode::Scalar(VEX_Vcvtsi2ss_xmm_xmm_rm64),
        (Type::Long, Type::Double) => Opcode::Scalar(VEX_Vcvtsi2sd_xmm_xmm_rm64),
        (Type::Float, Type::Double) => Opcode::Scalar(VEX_Vcvtss2sd_xmm_xmm_xmmm32),
        (Type::Double, Type::Float) => Opcode::Scalar(VEX_Vcvtsd2ss_xmm_xmm_xmmm64),
        (Type::Float | Type::Double, Type::Int | Type::Long) => Opcode::FloatToInteger { from_double: is_wide(from) },
        _ => unreachable!("no conversion from {from:?} to {to:?}"),
    }
}
