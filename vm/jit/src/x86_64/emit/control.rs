//! Tests, branches and switches.

use std::mem::offset_of;

use heapsmith_heap_layout::{Shape, VmWords};
use iced_x86::Code;

use super::Emitter;
use crate::x86_64::convention::SCRATCH;
use crate::x86_64::forms::Alu;
use crate::x86_64::lir::{Probe, Test};
use crate::x86_64::operand::{Flag, Label, Memory, Operand, Register};

/// Fewer cases than this are compared one by one.
const MIN_TABLE_CASES: usize = 5;
/// The most entries that a jump table has for each case.
const MAX_TABLE_SPREAD: usize = 8;

/// A field of `VmWords`, in the shape to which a register points.
pub fn vm_word(shape: Register, offset: usize) -> Memory {
    shape.at((offset_of!(Shape, vm) + offset) as i32)
}

impl Emitter<'_, '_> {
    pub(super) fn probe(&mut self, probe: Probe, operands: &[Operand]) {
        let &[.., left, right] = operands else { unreachable!("a test has two operands") };
        match probe {
            Probe::Integer(operation) => self.assembler.alu(operation, left, right),
            Probe::Float(code) => self.assembler.emit(code, &[left, right]),
            Probe::Subtype => self.probe_subtype(left.register(), right),
        }
    }

    /// A constant `supertype` is a secondary type.
    fn probe_subtype(&mut self, shape: Register, mut supertype: Operand) {
        let assembler = &mut self.assembler;
        let (search, done) = (assembler.label(), assembler.label());
        assembler.branch(shape, Flag::EQUAL, supertype, done);
        if let Operand::Register(register) = supertype {
            supertype = register.int().into();
            assembler.mov(SCRATCH, vm_word(register, offset_of!(VmWords, display_index)).int());
            assembler.branch(SCRATCH.int(), Flag::ABOVE_OR_EQUAL, VmWords::DISPLAY_LENGTH as i64, search);
            assembler.alu(
                Alu::Compare,
                vm_word(shape, offset_of!(VmWords, display)).indexed(SCRATCH, 2).int(),
                supertype,
            );
            assembler.jump(done);
        }
        assembler.bind(search);
        assembler.mov(SCRATCH, vm_word(shape, offset_of!(VmWords, secondary_supers)));
        let next = assembler.here();
        assembler.branch(SCRATCH.at(0).int(), Flag::EQUAL, supertype, done);
        assembler.alu(Alu::Add, SCRATCH, 4);
        assembler.branch(SCRATCH.at(-4).int(), Flag::NOT_EQUAL, 0, next);
        assembler.alu(Alu::Test, SCRATCH, SCRATCH);
        assembler.bind(done);
    }

    pub(super) fn jump_if(&mut self, test: Test, operands: &[Operand], target: Label) {
        self.probe(test.probe, operands);
        let fails = self.assembler.label();
        if test.needs_parity() {
            self.assembler.jump_if(Flag::PARITY, if test.flag == Flag::EQUAL { fails } else { target });
        }
        self.assembler.jump_if(test.flag, target);
        self.assembler.bind(fails);
    }

    pub(super) fn successor(&self, index: usize) -> Label {
        self.block_labels[self.successors[index].index()]
    }

    fn frequency(&self, successor: usize) -> f32 {
        self.function.blocks[self.successors[successor].index()].frequency
    }

    pub(super) fn continue_at(&mut self, target: Label) {
        if self.next != Some(target) {
            self.assembler.jump(target);
        }
    }

    pub(super) fn branch(&mut self, test: Test, operands: &[Operand]) {
        let (taken, not_taken) = (self.successor(0), self.successor(1));
        let negate = self.next == Some(taken) || self.next != Some(not_taken) && self.frequency(1) > self.frequency(0);
        let (test, first, second) = if negate { (test.negated(), not_taken, taken) } else { (test, taken, not_taken) };
        self.jump_if(test, operands, first);
        self.continue_at(second);
    }

    pub(super) fn switch(&mut self, cases: &[(i32, usize)], key: Register, index: Register) {
        let total: f32 = (0..self.successors.len()).map(|successor| self.frequency(successor)).sum();
        if let Some(&(likely, successor)) =
            cases.iter().find(|&&(_, successor)| self.frequency(successor) > total / 2.0)
            && cases.iter().filter(|case| case.1 == successor).count() == 1
        {
            self.assembler.branch(key, Flag::EQUAL, i64::from(likely), self.successor(successor));
        }
        self.search(cases, key, index);
    }

    fn search(&mut self, cases: &[(i32, usize)], key: Register, index: Register) {
        if cases.len() < MIN_TABLE_CASES {
            for &(case, successor) in cases {
                self.assembler.branch(key, Flag::EQUAL, i64::from(case), self.successor(successor));
            }
            return self.assembler.jump(self.successor(0));
        }
        let (low, high) = (cases[0].0, cases[cases.len() - 1].0);
        if (high.abs_diff(low) as usize) < MAX_TABLE_SPREAD * cases.len() {
            return self.jump_table(cases, low, high, key, index);
        }
        let ((lower, upper), above) = (cases.split_at(cases.len() / 2), self.assembler.label());
        self.assembler.branch(key, Flag::GREATER_OR_EQUAL, i64::from(upper[0].0), above);
        self.search(lower, key, index);
        self.assembler.bind(above);
        self.search(upper, key, index);
    }

    fn jump_table(&mut self, cases: &[(i32, usize)], low: i32, high: i32, key: Register, index: Register) {
        let table = self.out_of_line(|emitter| {
            let mut cases = cases.iter().peekable();
            for key in low..=high {
                let successor = cases.next_if(|case| case.0 == key).map_or(0, |case| case.1);
                emitter.assembler.distance_to(emitter.successor(successor));
            }
        });
        let (default, assembler) = (self.successor(0), &mut self.assembler);
        assembler.lea(index.int(), key.at(low.wrapping_neg()));
        assembler.branch(index.int(), Flag::ABOVE, i64::from(high - low), default);
        assembler.lea(SCRATCH, Memory::of(table));
        assembler.lea(SCRATCH, SCRATCH.at(4).indexed(index, 2));
        assembler.emit(Code::Movsxd_r64_rm32, &[index.into(), SCRATCH.at(-4).into()]);
        assembler.alu(Alu::Add, index, SCRATCH);
        assembler.emit(Code::Jmp_rm64, &[index.into()]);
    }
}
