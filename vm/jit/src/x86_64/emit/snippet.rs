//! Expands the collector's snippets, in the registers that their plans ask for.

use heapsmith_gc::snippet::{self, Arithmetic, Relation, Step, Test};
use iced_x86::Code;

use super::Emitter;
use crate::x86_64::assembler::Assembler;
use crate::x86_64::convention::{SCRATCH, THREAD};
use crate::x86_64::forms::Alu;
use crate::x86_64::operand::{Base, Flag, Label, Memory, Operand, RAX, Register, Width, fits_immediate};
use crate::x86_64::snippet_plan::{ARGUMENTS, Plan, home_index};

/// What an argument or a temporary stands for.
#[derive(Clone, Copy)]
enum Term {
    Plain(Operand),
    /// Folded into the address of the next step.
    Sum(Operand, Operand),
}

struct Expansion<'x> {
    assembler: &'x mut Assembler,
    plan: &'x Plan,
    registers: &'x [Register],
    terms: Vec<Term>,
    give_up: Option<Label>,
    barrier_stub: usize,
}

impl Emitter<'_, '_> {
    pub(super) fn barrier(&mut self, plan: &Plan, operands: &[Operand]) {
        let (registers, arguments) = operands.split_at(operands.len() - ARGUMENTS);
        self.expand(plan, &registers.iter().map(|operand| operand.register()).collect::<Vec<_>>(), arguments, None);
    }

    /// An argument in memory stands for its address.
    pub(super) fn expand(
        &mut self,
        plan: &Plan,
        registers: &[Register],
        arguments: &[Operand],
        give_up: Option<Label>,
    ) {
        let mut terms = vec![Term::Plain(0.into()); plan.homes.len()];
        for (number, &argument) in arguments.iter().enumerate() {
            terms[number] = Term::Plain(match (argument, plan.homes[number]) {
                (Operand::Memory(address), Some(home)) => {
                    self.assembler.lea(registers[home], address);
                    registers[home].into()
                }
                _ => argument,
            });
        }
        let (assembler, barrier_stub) = (&mut self.assembler, self.target.stubs.barrier);
        Expansion { assembler, plan, registers, terms, give_up, barrier_stub }.steps(&plan.steps);
    }
}

fn width_of(width: snippet::Width) -> Width {
    match width {
        snippet::Width::U8 => Width::Byte,
        snippet::Width::U32 => Width::Int,
        snippet::Width::U64 => Width::Long,
    }
}

impl Expansion<'_> {
    fn term(&self, operand: snippet::Operand) -> Term {
        match (operand, home_index(operand)) {
            (_, Some(index)) => self.terms[index],
            (snippet::Operand::Constant(bits), _) => Term::Plain((bits as i64).into()),
            _ => Term::Plain(THREAD.into()),
        }
    }

    fn value(&self, operand: snippet::Operand) -> Operand {
        match self.term(operand) {
            Term::Plain(operand) => operand,
            Term::Sum(..) => unreachable!("only an address takes a sum"),
        }
    }

    /// As the second operand of an instruction whose first is a register.
    fn source(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Immediate(bits) if !fits_immediate(bits) => {
                Memory::of(self.assembler.constant(bits as u64)).into()
            }
            _ => operand,
        }
    }

    fn address(&mut self, base: snippet::Operand, offset: i32) -> Memory {
        match self.term(base) {
            Term::Plain(base) => self.sum(base, 0.into(), offset),
            Term::Sum(left, right) => self.sum(left, right, offset),
        }
    }

    fn sum(&mut self, left: Operand, right: Operand, offset: i32) -> Memory {
        let (mut registers, mut constant) = (Vec::new(), i64::from(offset));
        for operand in [left, right] {
            match operand {
                Operand::Immediate(bits) => constant = constant.wrapping_add(bits),
                _ => registers.push(operand.register()),
            }
        }
        if !fits_immediate(constant) {
            self.assembler.mov(SCRATCH, std::mem::take(&mut constant));
            registers.push(SCRATCH);
        }
        let base = registers.first().map_or(Base::None, |base| Base::Register(base.number));
        let index = registers.get(1).map(|index| (index.number, 0));
        Memory { base, index, offset: constant as i32, width: Width::Long }
    }

    /// The register of a temporary that is being assigned, or `None` if it stands for `folded` instead.
    fn assign(&mut self, temporary: u8, folded: Term) -> Option<Register> {
        let index = ARGUMENTS + usize::from(temporary);
        let register = self.plan.homes[index].map(|home| self.registers[home]);
        self.terms[index] = register.map_or(folded, |register| Term::Plain(register.into()));
        register
    }

    fn steps(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Load { result, width, base, offset } => {
                let memory = self.address(base, offset).with(width_of(width));
                if let Some(register) = self.assign(result, Term::Plain(memory.into())) {
                    self.assembler.mov(register, memory);
                }
            }
            Step::Store { width, base, offset, value } => {
                let memory = self.address(base, offset).with(width_of(width));
                self.assembler.mov(memory, self.value(value));
            }
            Step::Compute { result, operation, left, right } => {
                let (left, right) = (self.value(left), self.value(right));
                if let Some(register) = self.assign(result, Term::Sum(left, right)) {
                    self.compute(register, operation, left, right);
                }
            }
            Step::CompareAndSwap { result, base, expected, new } => {
                let word = self.address(base, 0);
                self.assembler.mov(RAX, self.value(expected));
                self.assembler.compare_and_exchange(word, self.value(new).register());
                if let Some(register) = self.assign(result, Term::Plain(RAX.into())) {
                    self.assembler.mov(register, RAX);
                }
            }
            Step::Prefetch { base, offset } => {
                let line = self.address(base, offset);
                self.assembler.emit(Code::Prefetchw_m8, &[line.into()]);
            }
            Step::When { test, rare, ref body } => self.when(test, rare, body),
            Step::Call { function, first, second } => {
                for argument in [second, first] {
                    self.assembler.mov(SCRATCH, self.value(argument));
                    self.assembler.emit(Code::Push_r64, &[SCRATCH.into()]);
                }
                self.assembler.mov(SCRATCH, function as usize as i64);
                let stub = self.assembler.constant(self.barrier_stub as u64);
                self.assembler.call(Memory::of(stub));
            }
            Step::GiveUpIf(test) => {
                let flag = self.compare(test);
                self.assembler.jump_if(flag, self.give_up.expect("only an allocation gives up"));
            }
        }
    }

    fn compute(&mut self, result: Register, operation: Arithmetic, left: Operand, right: Operand) {
        let operation = match operation {
            Arithmetic::Add => {
                let sum = self.sum(left, right, 0);
                return self.assembler.lea(result, sum);
            }
            Arithmetic::Subtract => Alu::Subtract,
            Arithmetic::And => Alu::And,
            Arithmetic::Or => Alu::Or,
            Arithmetic::Xor => Alu::Xor,
            Arithmetic::ShiftLeft => Alu::ShiftLeft,
            Arithmetic::ShiftRight => Alu::UnsignedShiftRight,
        };
        self.assembler.mov(result, left);
        match (operation, right) {
            (Alu::ShiftLeft | Alu::UnsignedShiftRight, Operand::Immediate(count)) => {
                self.assembler.alu(operation, result, count & 63);
            }
            (Alu::ShiftLeft | Alu::UnsignedShiftRight, count @ Operand::Register(_)) => {
                self.assembler.emit(operation.by_register().pick(true), &[result.into(), result.into(), count]);
            }
            _ => {
                let right = self.source(right);
                self.assembler.alu(operation, result, right);
            }
        }
    }

    fn compare(&mut self, Test(left, relation, right): Test) -> Flag {
        let flag = match relation {
            Relation::Equal => Flag::EQUAL,
            Relation::NotEqual => Flag::NOT_EQUAL,
            Relation::Below => Flag::BELOW,
            Relation::BelowOrEqual => Flag::BELOW_OR_EQUAL,
            Relation::Above => Flag::ABOVE,
            Relation::AboveOrEqual => Flag::ABOVE_OR_EQUAL,
        };
        let (left, flag, right) = match (self.value(left), self.value(right)) {
            (left @ Operand::Immediate(_), right @ Operand::Immediate(_)) => {
                self.assembler.mov(SCRATCH, left);
                (SCRATCH.into(), flag, right)
            }
            (left @ Operand::Immediate(_), right) => (right, flag.swapped(), left),
            (left, right) => (left, flag, right),
        };
        let right = self.source(right);
        self.assembler.alu(Alu::Compare, left, right);
        flag
    }

    fn when(&mut self, test: Test, rare: bool, body: &[Step]) {
        let (flag, done) = (self.compare(test), self.assembler.label());
        if rare {
            let start = self.assembler.leave_line();
            self.steps(body);
            self.assembler.jump(done);
            self.assembler.return_to_line();
            self.assembler.jump_if(flag, start);
        } else {
            self.assembler.jump_if(flag.negated(), done);
            self.steps(body);
        }
        self.assembler.bind(done);
    }
}
