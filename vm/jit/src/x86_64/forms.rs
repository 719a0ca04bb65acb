//! The common instructions, each in the form that its operands call for.

// Otherwise the name is that of an instruction.
use std::convert::Into;

use iced_x86::Code::{self, *};

use super::assembler::Assembler;
use super::operand::{Flag, Label, Memory, Operand, Register, Width, fits_immediate};

/// The forms of one instruction on 32 and on 64 bits, or on `float` and on `double`.
#[derive(Clone, Copy, Debug)]
pub struct Pair(pub Code, pub Code);

impl Pair {
    pub fn pick(self, wide: bool) -> Code {
        if wide { self.1 } else { self.0 }
    }

    pub fn of(self, width: Width) -> Code {
        self.pick(width == Width::Long)
    }
}

/// An instruction that combines its second operand into its first, and sets the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Compare,
    /// Its second operand is not in memory.
    Test,
    /// These three take an immediate.
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
}

impl Alu {
    /// From a register, from memory, with an immediate byte, and with a full immediate.
    #[rustfmt::skip]
    const fn forms(self) -> [Pair; 4] {
        match self {
            Alu::Add => [Pair(Add_rm32_r32, Add_rm64_r64), Pair(Add_r32_rm32, Add_r64_rm64), Pair(Add_rm32_imm8, Add_rm64_imm8), Pair(Add_rm32_imm32, Add_rm64_imm32)],
            Alu::Subtract => [Pair(Sub_rm32_r32, Sub_rm64_r64), Pair(Sub_r32_rm32, Sub_r64_rm64), Pair(Sub_rm32_imm8, Sub_rm64_imm8), Pair(Sub_rm32_imm32, Sub_rm64_imm32)],
            Alu::And => [Pair(And_rm32_r32, And_rm64_r64), Pair(And_r32_rm32, And_r64_rm64), Pair(And_rm32_imm8, And_rm64_imm8), Pair(And_rm32_imm32, And_rm64_imm32)],
            Alu::Or => [Pair(Or_rm32_r32, Or_rm64_r64), Pair(Or_r32_rm32, Or_r64_rm64), Pair(Or_rm32_imm8, Or_rm64_imm8), Pair(Or_rm32_imm32, Or_rm64_imm32)],
            Alu::Xor => [Pair(Xor_rm32_r32, Xor_rm64_r64), Pair(Xor_r32_rm32, Xor_r64_rm64), Pair(Xor_rm32_imm8, Xor_rm64_imm8), Pair(Xor_rm32_imm32, Xor_rm64_imm32)],
            Alu::Compare => [Pair(Cmp_rm32_r32, Cmp_rm64_r64), Pair(Cmp_r32_rm32, Cmp_r64_rm64), Pair(Cmp_rm32_imm8, Cmp_rm64_imm8), Pair(Cmp_rm32_imm32, Cmp_rm64_imm32)],
            Alu::Test => [Pair(Test_rm32_r32, Test_rm64_r64), Pair(INVALID, INVALID), Pair(Test_rm32_imm32, Test_rm64_imm32), Pair(Test_rm32_imm32, Test_rm64_imm32)],
            Alu::ShiftLeft => [Pair(Shl_rm32_imm8, Shl_rm64_imm8); 4],
            Alu::ShiftRight => [Pair(Sar_rm32_imm8, Sar_rm64_imm8); 4],
            Alu::UnsignedShiftRight => [Pair(Shr_rm32_imm8, Shr_rm64_imm8); 4],
        }
    }

    /// The form of a shift whose count is in a register.
    pub fn by_register(self) -> Pair {
        match self {
            Alu::ShiftLeft => Pair(VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64),
            Alu::ShiftRight => Pair(VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64),
            _ => Pair(VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64),
        }
    }
}

/// By condition code.
const CONDITIONAL_MOVES: [Pair; 16] = [
    Pair(Cmovo_r32_rm32, Cmovo_r64_rm64),
    Pair(Cmovno_r32_rm32, Cmovno_r64_rm64),
    Pair(Cmovb_r32_rm32, Cmovb_r64_rm64),
    Pair(Cmovae_r32_rm32, Cmovae_r64_rm64),
    Pair(Cmove_r32_rm32, Cmove_r64_rm64),
    Pair(Cmovne_r32_rm32, Cmovne_r64_rm64),
    Pair(Cmovbe_r32_rm32, Cmovbe_r64_rm64),
    Pair(Cmova_r32_rm32, Cmova_r64_rm64),
    Pair(Cmovs_r32_rm32, Cmovs_r64_rm64),
    Pair(Cmovns_r32_rm32, Cmovns_r64_rm64),
    Pair(Cmovp_r32_rm32, Cmovp_r64_rm64),
    Pair(Cmovnp_r32_rm32, Cmovnp_r64_rm64),
    Pair(Cmovl_r32_rm32, Cmovl_r64_rm64),
    Pair(Cmovge_r32_rm32, Cmovge_r64_rm64),
    Pair(Cmovle_r32_rm32, Cmovle_r64_rm64),
    Pair(Cmovg_r32_rm32, Cmovg_r64_rm64),
];

/// By condition code.
#[rustfmt::skip]
const SETS: [Code; 16] = [
    Seto_rm8, Setno_rm8, Setb_rm8, Setae_rm8, Sete_rm8, Setne_rm8, Setbe_rm8, Seta_rm8,
    Sets_rm8, Setns_rm8, Setp_rm8, Setnp_rm8, Setl_rm8, Setge_rm8, Setle_rm8, Setg_rm8,
];

pub const LOCK_PREFIX: u8 = 0xf0;

impl Assembler {
    /// On a byte, only `Compare` and `Test` with an immediate.
    pub fn alu(&mut self, operation: Alu, first: impl Into<Operand>, second: impl Into<Operand>) {
        self.alu_on(operation, first.into(), second.into());
    }

    fn alu_on(&mut self, operation: Alu, first: Operand, second: Operand) {
        let [from_register, from_memory, small, large] = operation.forms();
        let code = match (operation, first, second) {
            (Alu::Compare, Operand::Register(_), Operand::Immediate(0)) => return self.alu_on(Alu::Test, first, first),
            (Alu::Compare, ..) if first.width() == Width::Byte => Cmp_rm8_imm8,
            (Alu::Test, _, Operand::Immediate(_)) if first.width() == Width::Byte => Test_rm8_imm8,
            (.., Operand::Register(_)) => from_register.of(first.width()),
            (.., Operand::Memory(_)) => from_memory.of(first.width()),
            (.., Operand::Immediate(-128..=127)) => small.of(first.width()),
            (.., Operand::Immediate(_)) => large.of(first.width()),
        };
        self.emit(code, &[first, second]);
    }

    /// Compares, and jumps if the condition holds.
    pub fn branch(&mut self, first: impl Into<Operand>, flag: Flag, second: impl Into<Operand>, to: Label) {
        self.alu_on(Alu::Compare, first.into(), second.into());
        self.jump_if(flag, to);
    }

    /// Leaves the flags alone. A load into a general register extends with zeros.
    pub fn mov(&mut self, to: impl Into<Operand>, from: impl Into<Operand>) {
        self.move_operand(to.into(), from.into());
    }

    fn move_operand(&mut self, mut to: Operand, from: Operand) {
        use Operand::{Immediate as I, Memory as M, Register as R};
        let code = match (to, from) {
            (R(a), R(b)) => match (a.width, b.width) {
                (Width::Xmm | Width::Long, _) if a == b => return,
                (Width::Xmm, Width::Xmm) => VEX_Vmovaps_xmm_xmmm128,
                (Width::Xmm, width) => Pair(VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64).of(width),
                (width, Width::Xmm) => Pair(VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm).of(width),
                (width, _) => Pair(Mov_r32_rm32, Mov_r64_rm64).of(width),
            },
            (R(a), M(b)) if a.width == Width::Xmm => Pair(VEX_Vmovss_xmm_m32, VEX_Vmovsd_xmm_m64).of(b.width),
            (R(a), M(b)) => {
                to = R(if b.width == Width::Long { a.long() } else { a.int() });
                match b.width {
                    Width::Byte => Movzx_r32_rm8,
                    Width::Word => Movzx_r32_rm16,
                    width => Pair(Mov_r32_rm32, Mov_r64_rm64).of(width),
                }
            }
            (R(a), I(value)) if a.width == Width::Int || u32::try_from(value).is_ok() => {
                to = R(a.int());
                Mov_r32_imm32
            }
            (R(_), I(value)) => Pair(Mov_r64_imm64, Mov_rm64_imm32).pick(fits_immediate(value)),
            (M(a), R(b)) => return self.store(a, b),
            (M(a), I(value)) => match a.width {
                Width::Byte => return self.emit(Mov_rm8_imm8, &[to, I((value as i8).into())]),
                Width::Word => return self.emit(Mov_rm16_imm16, &[to, I((value as i16).into())]),
                width => Pair(Mov_rm32_imm32, Mov_rm64_imm32).of(width),
            },
            _ => unreachable!("no instruction moves {from:?} to {to:?}"),
        };
        self.emit(code, &[to, from]);
    }

    fn store(&mut self, to: Memory, from: Register) {
        let (code, from) = match (to.width, from.width) {
            (Width::Ymm, _) => (VEX_Vmovups_ymmm256_ymm, from.with(Width::Ymm)),
            (Width::Xmm, _) => (VEX_Vmovups_xmmm128_xmm, from),
            (width, Width::Xmm) => (Pair(VEX_Vmovss_m32_xmm, VEX_Vmovsd_m64_xmm).of(width), from),
            (Width::Byte, _) => (Mov_rm8_r8, from.byte()),
            (Width::Word, _) => (Mov_rm16_r16, from.with(Width::Word)),
            (width, _) => (Pair(Mov_rm32_r32, Mov_rm64_r64).of(width), from.with(width)),
        };
        self.emit(code, &[to.into(), from.into()]);
    }

    /// Changes the flags if the register is a general one.
    pub fn zero(&mut self, register: Register) {
        match register.width {
            Width::Xmm => self.emit(VEX_Vxorps_xmm_xmm_xmmm128, &[register.into(); 3]),
            _ => self.alu(Alu::Xor, register.int(), register.int()),
        }
    }

    pub fn lea(&mut self, to: Register, address: Memory) {
        self.emit(Pair(Lea_r32_m, Lea_r64_m).of(to.width), &[to.into(), address.into()]);
    }

    pub fn move_if(&mut self, flag: Flag, to: Register, from: impl Into<Operand>) {
        self.emit(CONDITIONAL_MOVES[usize::from(flag.0)].of(to.width), &[to.into(), from.into()]);
    }

    pub fn set_if(&mut self, flag: Flag, to: Register) {
        self.emit(SETS[usize::from(flag.0)], &[to.byte().into()]);
    }

    /// Atomically, with the expected value in `rax`.
    pub fn compare_and_exchange(&mut self, word: Memory, new: Register) {
        self.bytes(&[LOCK_PREFIX]);
        self.emit(Pair(Cmpxchg_rm32_r32, Cmpxchg_rm64_r64).of(word.width), &[word.into(), new.with(word.width).into()]);
    }

    pub fn call(&mut self, target: impl Into<Operand>) {
        self.emit(Call_rm64, &[target.into()]);
    }
}
