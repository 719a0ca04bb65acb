//! A vector loop in AVX2. Beside lanes of 64 bits, those of 32 fill only the lower half of their register.

use heapsmith_heap_layout::Storage;
use iced_x86::Code::{self, *};

use super::LOOP_ALIGNMENT;
use crate::ir::vector_loop::{Action, Elements, Step};
use crate::ir::{Binary, Type, Unary, VectorLoop};
use crate::x86_64::assembler::Assembler;
use crate::x86_64::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::x86_64::forms::{Alu, Pair};
use crate::x86_64::operand::{Flag, Memory, Operand, Register, Width};

/// A byte for each lane, with its number.
const LANE_NUMBERS: u64 = 0x0706_0504_0302_0100;

/// On half a register, and on a whole one.
#[rustfmt::skip]
fn forms(binary: Binary, ty: Type) -> Pair {
    use {Binary::*, Type::{Double, Float, Int, Long}};
    match (binary, ty) {
        (Add, Int) => Pair(VEX_Vpaddd_xmm_xmm_xmmm128, VEX_Vpaddd_ymm_ymm_ymmm256),
        (Add, Long) => Pair(VEX_Vpaddq_xmm_xmm_xmmm128, VEX_Vpaddq_ymm_ymm_ymmm256),
        (Add, Float) => Pair(VEX_Vaddps_xmm_xmm_xmmm128, VEX_Vaddps_ymm_ymm_ymmm256),
        (Add, Double) => Pair(INVALID, VEX_Vaddpd_ymm_ymm_ymmm256),
        (Subtract, Int) => Pair(VEX_Vpsubd_xmm_xmm_xmmm128, VEX_Vpsubd_ymm_ymm_ymmm256),
        (Subtract, Long) => Pair(INVALID, VEX_Vpsubq_ymm_ymm_ymmm256),
        (Subtract, Float) => Pair(VEX_Vsubps_xmm_xmm_xmmm128, VEX_Vsubps_ymm_ymm_ymmm256),
        (Subtract, Double) => Pair(INVALID, VEX_Vsubpd_ymm_ymm_ymmm256),
        (Multiply, Int) => Pair(VEX_Vpmulld_xmm_xmm_xmmm128, VEX_Vpmulld_ymm_ymm_ymmm256),
        (Multiply, Float) => Pair(VEX_Vmulps_xmm_xmm_xmmm128, VEX_Vmulps_ymm_ymm_ymmm256),
        (Multiply, Double) => Pair(INVALID, VEX_Vmulpd_ymm_ymm_ymmm256),
        (Divide, Float) => Pair(VEX_Vdivps_xmm_xmm_xmmm128, VEX_Vdivps_ymm_ymm_ymmm256),
        (Divide, Double) => Pair(INVALID, VEX_Vdivpd_ymm_ymm_ymmm256),
        (And, _) => Pair(VEX_Vpand_xmm_xmm_xmmm128, VEX_Vpand_ymm_ymm_ymmm256),
        (Or, _) => Pair(VEX_Vpor_xmm_xmm_xmmm128, VEX_Vpor_ymm_ymm_ymmm256),
        (Xor, _) => Pair(VEX_Vpxor_xmm_xmm_xmmm128, VEX_Vpxor_ymm_ymm_ymmm256),
        (ShiftLeft, Int) => Pair(VEX_Vpslld_xmm_xmm_imm8, VEX_Vpslld_ymm_ymm_imm8),
        (ShiftLeft, Long) => Pair(INVALID, VEX_Vpsllq_ymm_ymm_imm8),
        (ShiftRight, Int) => Pair(VEX_Vpsrad_xmm_xmm_imm8, VEX_Vpsrad_ymm_ymm_imm8),
        (UnsignedShiftRight, Int) => Pair(VEX_Vpsrld_xmm_xmm_imm8, VEX_Vpsrld_ymm_ymm_imm8),
        (UnsignedShiftRight, Long) => Pair(INVALID, VEX_Vpsrlq_ymm_ymm_imm8),
        _ => unreachable!("{binary:?} has no lanes of {ty:?}"),
    }
}

fn unary_forms(unary: Unary, from: Type, to: Type) -> Pair {
    match (unary, from, to) {
        (Unary::SquareRoot, _, Type::Float) => Pair(VEX_Vsqrtps_xmm_xmmm128, VEX_Vsqrtps_ymm_ymmm256),
        (Unary::SquareRoot, ..) => Pair(INVALID, VEX_Vsqrtpd_ymm_ymmm256),
        (_, Type::Int, Type::Long) => Pair(INVALID, VEX_Vpmovsxdq_ymm_xmmm128),
        (_, Type::Int, Type::Float) => Pair(VEX_Vcvtdq2ps_xmm_xmmm128, VEX_Vcvtdq2ps_ymm_ymmm256),
        (_, Type::Int, _) => Pair(INVALID, VEX_Vcvtdq2pd_ymm_xmmm128),
        (_, Type::Float, _) => Pair(INVALID, VEX_Vcvtps2pd_ymm_xmmm128),
        _ => Pair(VEX_Vcvtpd2ps_xmm_ymmm256, INVALID),
    }
}

fn load_forms(storage: Storage) -> Pair {
    match storage {
        Storage::I8 => Pair(VEX_Vpmovsxbd_xmm_xmmm32, VEX_Vpmovsxbd_ymm_xmmm64),
        Storage::U8 => Pair(VEX_Vpmovzxbd_xmm_xmmm32, VEX_Vpmovzxbd_ymm_xmmm64),
        Storage::I16 => Pair(VEX_Vpmovsxwd_xmm_xmmm64, VEX_Vpmovsxwd_ymm_xmmm128),
        Storage::U16 => Pair(VEX_Vpmovzxwd_xmm_xmmm64, VEX_Vpmovzxwd_ymm_xmmm128),
        _ => Pair(VEX_Vmovups_xmm_xmmm128, VEX_Vmovups_ymm_ymmm256),
    }
}

struct Lanes<'l> {
    assembler: &'l mut Assembler,
    steps: &'l [Step],
    /// One for each step.
    registers: Vec<Register>,
    counter: Register,
    inputs: &'l [Operand],
}

pub(super) fn emit(assembler: &mut Assembler, plan: &VectorLoop, operands: &[Operand]) {
    let (result, counter) = (operands[0].register(), operands[1].register().int());
    let (registers, inputs) = operands[2..].split_at(plan.steps.len());
    let fills = |step: &Step| plan.lanes * step.ty.bits() as usize / 8 == VectorLoop::BYTES;
    let sized = |(step, register): (&Step, &Operand)| {
        register.register().with(if fills(step) { Width::Ymm } else { Width::Xmm })
    };
    let registers = plan.steps.iter().zip(registers).map(sized).collect();
    let (trip, test) = (assembler.label(), assembler.label());
    let mut lanes = Lanes { assembler, steps: plan.steps, registers, counter, inputs };
    (0..plan.steps.len()).for_each(|step| lanes.prepare(step));
    lanes.assembler.mov(counter, inputs[0]);
    lanes.assembler.jump(test);
    lanes.assembler.align(LOOP_ALIGNMENT);
    lanes.assembler.bind(trip);
    (0..plan.steps.len()).for_each(|step| lanes.run(step));
    lanes.assembler.alu(Alu::Add, counter, plan.lanes as i64);
    lanes.assembler.bind(test);
    lanes.assembler.branch(counter, Flag::NOT_EQUAL, inputs[1], trip);
    (0..plan.steps.len()).for_each(|step| lanes.gather(step, result));
    lanes.assembler.emit(VEX_Vzeroupper, &[]);
}

fn for_register(forms: Pair, register: Register) -> Code {
    forms.pick(register.width == Width::Ymm)
}

impl Lanes<'_> {
    fn emit(&mut self, forms: Pair, result: Register, inputs: &[Operand]) {
        self.assembler.emit(for_register(forms, result), &[&[result.into()], inputs].concat());
    }

    fn broadcast(&mut self, result: Register, value: Operand, ty: Type) {
        let (scratch, forms) = match ty.bits() {
            32 => (SCRATCH.int(), Pair(VEX_Vpbroadcastd_xmm_xmmm32, VEX_Vpbroadcastd_ymm_xmmm32)),
            _ => (SCRATCH, Pair(INVALID, VEX_Vpbroadcastq_ymm_xmmm64)),
        };
        self.assembler.mov(scratch, value);
        self.assembler.mov(result.with(Width::Xmm), scratch);
        self.emit(forms, result, &[result.with(Width::Xmm).into()]);
    }

    fn address(&mut self, Elements { access, array, offset }: Elements) -> Operand {
        let index = offset.map_or(self.counter, |offset| {
            self.assembler.mov(SCRATCH.int(), self.inputs[offset]);
            self.assembler.alu(Alu::Add, SCRATCH.int(), self.counter);
            SCRATCH
        });
        self.inputs[array].register().at(access.offset).indexed(index, access.shift.unwrap_or(0)).into()
    }

    /// What a step does before the loop.
    fn prepare(&mut self, step: usize) {
        let (Step { action, ty }, result) = (self.steps[step], self.registers[step]);
        match action {
            Action::Broadcast(input) => self.broadcast(result, self.inputs[input], ty),
            Action::Accumulate(..) => self.assembler.zero(result.with(Width::Xmm)),
            _ => {}
        }
    }

    fn run(&mut self, step: usize) {
        let (Step { action, ty }, result) = (self.steps[step], self.registers[step]);
        let of = |steps: &[usize]| Vec::from_iter(steps.iter().map(|&step| Operand::from(self.registers[step])));
        let (forms, inputs) = match action {
            Action::Broadcast(_) => return,
            Action::Counter => {
                let (numbers, constant) = (FLOAT_SCRATCH.with(result.width), self.assembler.constant(LANE_NUMBERS));
                self.broadcast(result, self.counter.into(), ty);
                self.emit(load_forms(Storage::U8), numbers, &[Memory::of(constant).into()]);
                (forms(Binary::Add, ty), vec![result.into(), numbers.into()])
            }
            Action::Load(elements) => (load_forms(elements.access.storage), vec![self.address(elements)]),
            Action::Store(elements, value) => {
                let code = for_register(Pair(VEX_Vmovups_xmmm128_xmm, VEX_Vmovups_ymmm256_ymm), result);
                let address = self.address(elements);
                return self.assembler.emit(code, &[address, self.registers[value].into()]);
            }
            Action::Binary(binary, left, right) => (forms(binary, ty), of(&[left, right])),
            Action::Shift(shift, value, count) => {
                (forms(shift, ty), vec![self.registers[value].into(), i64::from(count).into()])
            }
            Action::Unary(unary, value) => (unary_forms(unary, self.steps[value].ty, ty), of(&[value])),
            Action::Least(left, right) => {
                (Pair(VEX_Vpminsd_xmm_xmm_xmmm128, VEX_Vpminsd_ymm_ymm_ymmm256), of(&[left, right]))
            }
            Action::Greatest(left, right) => {
                (Pair(VEX_Vpmaxsd_xmm_xmm_xmmm128, VEX_Vpmaxsd_ymm_ymm_ymmm256), of(&[left, right]))
            }
            Action::Accumulate(binary, term) => (forms(binary, ty), of(&[step, term])),
        };
        self.emit(forms, result, &inputs);
    }

    /// Folds the upper half of an accumulator's lanes onto the lower, until one is left.
    fn gather(&mut self, step: usize, result: Register) {
        const UPPER_LONG: i64 = 0b01_00_11_10;
        const UPPER_INT: i64 = 0b10_11_00_01;
        let (Step { action: Action::Accumulate(binary, _), ty }, total) = (self.steps[step], self.registers[step])
        else {
            return;
        };
        let lower = total.with(Width::Xmm);
        let folds = [
            (total.width == Width::Ymm).then_some((VEX_Vextracti128_xmmm128_ymm_imm8, total, 1)),
            Some((VEX_Vpshufd_xmm_xmmm128_imm8, lower, UPPER_LONG)),
            (ty == Type::Int).then_some((VEX_Vpshufd_xmm_xmmm128_imm8, lower, UPPER_INT)),
        ];
        for (code, source, part) in folds.into_iter().flatten() {
            self.assembler.emit(code, &[FLOAT_SCRATCH.into(), source.into(), part.into()]);
            self.emit(forms(binary, ty), lower, &[lower.into(), FLOAT_SCRATCH.into()]);
        }
        self.assembler.mov(if ty == Type::Int { result.int() } else { result }, lower);
    }
}
