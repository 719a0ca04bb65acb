//! The computations that take more than one machine instruction.

use iced_x86::Code::*;

use super::Emitter;
use crate::x86_64::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::x86_64::forms::{Alu, Pair};
use crate::x86_64::lir::Test;
use crate::x86_64::operand::{Flag, Operand, RAX, RDX, Register, Width};

impl Emitter<'_, '_> {
    /// The processor traps on the lowest value divided by -1, where Java wraps.
    pub(super) fn divide(&mut self, divisor: Operand, may_overflow: bool) {
        let (assembler, width) = (&mut self.assembler, divisor.width());
        let (scratch, done) = (SCRATCH.with(width), assembler.label());
        assembler.mov(scratch, divisor);
        if may_overflow {
            let negate = assembler.out_of_line(|assembler| {
                assembler.emit(Pair(Neg_rm32, Neg_rm64).of(width), &[RAX.with(width).into()]);
                assembler.zero(RDX);
                assembler.jump(done);
            });
            assembler.branch(scratch, Flag::EQUAL, -1, negate);
        }
        assembler.emit(Pair(Cdq, Cqo).of(width), &[]);
        assembler.emit(Pair(Idiv_rm32, Idiv_rm64).of(width), &[scratch.into()]);
        assembler.bind(done);
    }

    /// The processor gives the lowest value for whatever is out of range, where Java saturates and makes NaN zero.
    pub(super) fn float_to_integer(&mut self, result: Register, source: Operand, from_double: bool) {
        let assembler = &mut self.assembler;
        let forms = match from_double {
            true => Pair(VEX_Vcvttsd2si_r32_xmmm64, VEX_Vcvttsd2si_r64_xmmm64),
            false => Pair(VEX_Vcvttss2si_r32_xmmm32, VEX_Vcvttss2si_r64_xmmm32),
        };
        let done = assembler.label();
        let correct = assembler.out_of_line(|assembler| {
            assembler.zero(FLOAT_SCRATCH);
            assembler.zero(SCRATCH);
            let compare = Pair(VEX_Vucomiss_xmm_xmmm32, VEX_Vucomisd_xmm_xmmm64).pick(from_double);
            assembler.emit(compare, &[source, FLOAT_SCRATCH.into()]);
            assembler.move_if(Flag::PARITY, result, SCRATCH.with(result.width));
            assembler.jump_if(Flag::BELOW, done);
            assembler.alu(Alu::Subtract, result, 1);
            assembler.jump(done);
        });
        assembler.emit(forms.of(result.width), &[result.into(), source]);
        assembler.branch(result, Flag::OVERFLOW, 1, correct);
        assembler.bind(done);
    }

    pub(super) fn three_way(&mut self, result: Register, positive: Flag, negative: Flag) {
        self.assembler.set_if(positive, result);
        self.assembler.set_if(negative, SCRATCH);
        self.assembler.emit(Sub_rm8_r8, &[result.byte().into(), SCRATCH.byte().into()]);
        self.assembler.emit(Movsx_r32_rm8, &[result.into(), result.byte().into()]);
    }

    /// A test that needs the parity flag is for inequality.
    pub(super) fn select(&mut self, test: Test, result: Register, chosen: Operand, operands: &[Operand]) {
        if result.width == Width::Xmm {
            let done = self.assembler.label();
            self.jump_if(test.negated(), operands, done);
            self.assembler.mov(result, chosen);
            return self.assembler.bind(done);
        }
        self.probe(test.probe, operands);
        self.assembler.move_if(test.flag, result, chosen);
        if test.needs_parity() {
            self.assembler.move_if(Flag::PARITY, result, chosen);
        }
    }

    pub(super) fn set(&mut self, test: Test, result: Register, operands: &[Operand]) {
        self.probe(test.probe, operands);
        self.assembler.set_if(test.flag, result);
        self.assembler.emit(Movzx_r32_rm8, &[result.int().into(), result.byte().into()]);
    }

    pub(super) fn rebase(&mut self, value: Register, distance: i64) {
        self.assembler.mov(SCRATCH, distance);
        self.assembler.alu(Alu::Add, SCRATCH, value);
        self.assembler.alu(Alu::Compare, value, 0);
        self.assembler.move_if(Flag::NOT_EQUAL, value, SCRATCH);
    }
}
