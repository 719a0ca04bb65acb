//! Choosing the operations for each instruction.
//!
//! Loading a local or an int constant emits nothing: the translator remembers where the value is, and its user reads
//! it there. Before that local changes, and wherever control flow forks or joins, such values are moved to their homes.

use heapsmith_classfile::{Arithmetic, BasicType, Comparison, Constant as Entry, Instruction, Kind};

use super::outline::{Outline, Step};
use crate::interpreter::operation::Opcode::{self, *};
use crate::interpreter::operation::{Fields, Operation};
use crate::interpreter::program::{Form, JumpTable, Origin, Program, stack_base};
use crate::model::{Body, Method};
use crate::state::Primitive;

/// Where the value of an operand-stack slot is.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Home,
    Local(u16),
    Int(i32),
}

struct Translator<'a> {
    method: &'static Method,
    body: &'static Body,
    form: Form,
    stack_base: u16,
    stack: Vec<Source>,
    operations: Vec<Fields>,
    origins: Vec<Origin>,
    bci: u16,
    /// Whether the last operation put the value on top of the stack in `a`, and could put it elsewhere.
    can_redirect: bool,
    /// Operations whose `c` is still a bytecode index.
    jumps: Vec<usize>,
    switches: Vec<(usize, &'a heapsmith_classfile::Switch)>,
}

pub fn translate(method: &'static Method, body: &'static Body, outline: &Outline, form: Form) -> Program {
    let mut translator = Translator {
        method,
        body,
        form: if method.hints.traced { Form::Literal } else { form },
        stack_base: stack_base(method, body) as u16,
        stack: Vec::new(),
        operations: Vec::with_capacity(outline.steps.len()),
        origins: Vec::with_capacity(outline.steps.len()),
        bci: 0,
        can_redirect: false,
        jumps: Vec::new(),
        switches: Vec::new(),
    };
    if method.is_synchronized() {
        translator.emit(LockMethod, body.code.max_locals, 0, 0, 0);
    }
    if method.hints.watched {
        translator.emit(Enter, 0, 0, 0, 0);
    }
    let starts: Vec<usize> = outline.steps.iter().map(|step| translator.step(step)).collect();
    let Translator { mut operations, origins, jumps, switches, .. } = translator;
    let distance =
        |from: usize, bci| (starts[outline.index_at(bci)] as i32 - from as i32) * size_of::<Operation>() as i32;
    for index in jumps {
        operations[index].c = distance(index, operations[index].c as u16);
    }
    let arena = &method.class.metaspace.arena;
    for (index, switch) in switches {
        let mut keys: Vec<_> = switch.cases.iter().zip(0..).map(|(&(key, _), case)| (key, case)).collect();
        keys.sort_unstable();
        let jumps = switch.cases.iter().map(|case| case.1).chain([switch.default]).map(|bci| distance(index, bci));
        let profile = body.switch(origins[index].bci).expect("every switch has a profile");
        operations[index].x =
            std::ptr::from_ref(arena.keep(JumpTable { keys, jumps: jumps.collect(), profile })) as u64;
    }
    Program {
        operations: arena.keep_all(operations.into_iter().map(Operation::new).collect::<Vec<_>>()),
        origins: arena.keep_all(origins),
    }
}

impl<'a> Translator<'a> {
    fn emit(&mut self, opcode: Opcode, a: u16, b: u16, c: i32, x: u64) {
        let folded =
            self.stack.iter().take(u16::BITS as usize).enumerate().filter(|(_, source)| **source != Source::Home);
        self.origins.push(Origin { bci: self.bci, stale: folded.map(|(depth, _)| 1 << depth).sum() });
        self.operations.push(Fields { opcode, a, b, c, x });
        self.can_redirect = false;
    }

    fn home(&self, depth: usize) -> u16 {
        self.stack_base + depth as u16
    }

    fn copy(&mut self, to: u16, source: Source, home: u16) {
        match source {
            Source::Home => self.emit(Move, to, home, 0, 0),
            Source::Local(local) => self.emit(Move, to, local, 0, 0),
            Source::Int(value) => self.emit(Constant, to, 0, 0, value.to_slot()),
        }
    }

    /// Moves the chosen slots' values to their homes.
    fn settle(&mut self, chosen: impl Fn(usize, Source) -> bool) {
        for depth in 0..self.stack.len().min(u16::BITS as usize) {
            if self.stack[depth] != Source::Home && chosen(depth, self.stack[depth]) {
                self.copy(self.home(depth), self.stack[depth], 0);
                self.stack[depth] = Source::Home;
            }
        }
    }

    /// The slot from which an operation can read the value at `depth`.
    fn operand(&mut self, depth: usize) -> u16 {
        match self.stack[depth] {
            Source::Local(local) => return local,
            Source::Int(_) => self.settle(|other, _| other == depth),
            Source::Home => {}
        }
        self.home(depth)
    }

    /// Pushes a value that is elsewhere, or at `home` if its source says so.
    fn push(&mut self, source: Source, home: u16) {
        if self.form == Form::Folded && self.stack.len() < u16::BITS as usize && source != Source::Home {
            self.stack.push(source);
            self.can_redirect = false;
        } else {
            self.copy(self.home(self.stack.len()), source, home);
            self.stack.push(Source::Home);
        }
    }

    fn site(&self) -> u64 {
        std::ptr::from_ref(self.body.site(self.bci).expect("the instruction has a site")) as u64
    }

    /// Translates one instruction, and gives the index of the operation that a jump to it reaches.
    fn step(&mut self, step: &'a Step) -> usize {
        let Some(depth) = step.depth.map(usize::from) else { return 0 };
        if step.is_target {
            self.settle(|_, _| true);
            self.stack.resize(depth, Source::Home);
            self.can_redirect = false;
        }
        self.bci = step.bci;
        let start = self.operations.len();
        if step.is_loop_header {
            self.emit(LoopHeader, 0, (depth == 0).into(), 0, 0);
        }
        if self.method.hints.traced {
            self.emit(Trace, 0, 0, 0, 0);
        }
        let first = depth - usize::from(step.pops);
        match step.instruction {
            Instruction::Load(kind, local) => {
                self.push(Source::Local(local), 0);
                self.stack.resize(depth + kind.slots(), Source::Home);
            }
            Instruction::Int(value) => self.push(Source::Int(value), 0),
            Instruction::Shuffle(shuffle) => self.shuffle(shuffle, first),
            ref instruction => {
                let redirectable = self.compute(instruction, first);
                self.stack.truncate(if instruction.falls_through() { first } else { 0 });
                self.stack.extend(std::iter::repeat_n(Source::Home, step.pushes.map_or(0, Kind::slots)));
                self.can_redirect = redirectable && step.pushes.is_some() && self.form == Form::Folded;
            }
        }
        start
    }

    fn shuffle(&mut self, shuffle: heapsmith_classfile::Shuffle, first: usize) {
        let (pop, push) = (usize::from(shuffle.pop), shuffle.push);
        self.can_redirect = false;
        if push.is_empty() {
            self.stack.truncate(first);
        } else if push.len() == 2 * pop {
            (first..first + pop).for_each(|depth| self.push(self.stack[depth], self.home(depth)));
        } else {
            self.settle(|depth, _| depth >= first);
            let order = push.iter().rev().fold(0, |order, &index| order << 8 | u64::from(index));
            self.emit(Opcode::Shuffle, self.home(first), pop as u16, push.len() as i32, order);
            self.stack.resize(first + push.len(), Source::Home);
        }
    }

    /// Emits an instruction whose operands start at depth `first`, and says whether its result could go elsewhere.
    fn compute(&mut self, instruction: &'a Instruction, first: usize) -> bool {
        use Instruction as I;
        let (result, last) = (self.home(first), self.stack.len().wrapping_sub(1));
        let unary = |this: &mut Self, opcode| {
            let operand = this.operand(first);
            this.emit(opcode, result, operand, 0, 0);
        };
        match *instruction {
            I::Null => self.emit(Constant, result, 0, 0, 0),
            I::Long(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
            I::Float(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
            I::Double(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
            I::LoadConstant(index) => match self.method.class.file.pool.get(index) {
                Entry::Int(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
                Entry::Long(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
                Entry::Float(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
                Entry::Double(value) => self.emit(Constant, result, 0, 0, value.to_slot()),
                _ => self.emit(Link, result, 0, 0, 0),
            },
            I::Store(_, local) => {
                self.settle(|depth, source| depth < first && source == Source::Local(local));
                match self.operations.last_mut().filter(|_| self.can_redirect) {
                    Some(producer) => producer.a = local,
                    None => self.copy(local, self.stack[first], result),
                }
            }
            I::Increment(local, amount) => {
                self.settle(|_, source| source == Source::Local(local));
                self.emit(AddConstant, local, local, 0, amount.to_slot());
            }
            I::Arithmetic(kind, operation) => self.arithmetic(kind, operation, first),
            I::Negate(kind) => unary(self, [NegateInt, NegateLong, NegateFloat, NegateDouble][kind as usize]),
            I::Convert(from, to) => unary(self, conversion(from, to)),
            I::Compare { kind, nan_is_greater } => {
                let opcode = [CompareLong, CompareFloat, CompareDouble][kind as usize - 1];
                let (left, right) = (self.operand(first), self.operand(first + kind.slots()));
                self.emit(opcode, result, left, right.into(), if nan_is_greater { 1 } else { (-1).to_slot() });
            }
            I::ArrayLength => unary(self, ArrayLength),
            I::ArrayLoad(element) => {
                let (array, index) = (self.operand(first), self.operand(last));
                self.emit(element_opcodes(element).0, result, array, index.into(), 0);
            }
            I::ArrayStore(element) => {
                let (array, index, value) = (self.operand(first), self.operand(first + 1), self.operand(first + 2));
                let site = if element == BasicType::Reference { self.site() } else { 0 };
                self.emit(element_opcodes(element).1, value, array, index.into(), site);
            }
            I::GetStatic(_) | I::New(_) => self.emit(Link, result, 0, 0, 0),
            I::GetField(_) | I::CheckCast(_) | I::InstanceOf(_) | I::NewPrimitiveArray(_) | I::NewReferenceArray(_) => {
                unary(self, Link)
            }
            I::PutStatic(_) | I::PutField(_) => {
                let object = self.operand(first);
                let value = self.operand(first + usize::from(matches!(instruction, I::PutField(_))));
                self.emit(Link, value, object, 0, 0);
            }
            I::Invoke(..) | I::NewMultiArray { .. } => {
                self.settle(|depth, _| depth >= first);
                self.emit(Link, result, 0, 0, 0);
                return false;
            }
            I::MonitorEnter => unary(self, Lock),
            I::MonitorExit => unary(self, Unlock),
            I::Throw => unary(self, Throw),
            I::Return(kind) => self.leave(kind.map(|_| first)),
            I::Nop => {}
            _ => self.branch(instruction, first),
        }
        true
    }

    fn arithmetic(&mut self, kind: Kind, operation: Arithmetic, first: usize) {
        #[rustfmt::skip]
        const OPCODES: [&[Opcode]; 4] = [
            &[AddInt, SubtractInt, MultiplyInt, DivideInt, RemainderInt, ShiftLeftInt, ShiftRightInt, UnsignedShiftRightInt, AndInt, OrInt, XorInt],
            &[AddLong, SubtractLong, MultiplyLong, DivideLong, RemainderLong, ShiftLeftLong, ShiftRightLong, UnsignedShiftRightLong, AndLong, OrLong, XorLong],
            &[AddFloat, SubtractFloat, MultiplyFloat, DivideFloat, RemainderFloat],
            &[AddDouble, SubtractDouble, MultiplyDouble, DivideDouble, RemainderDouble],
        ];
        let (result, left, second) = (self.home(first), self.operand(first), first + kind.slots());
        let with_constant = match (kind, operation, self.stack[second]) {
            (Kind::Int, Arithmetic::Add, Source::Int(value)) => Some((AddConstant, value)),
            (Kind::Int, Arithmetic::Subtract, Source::Int(value)) => Some((AddConstant, value.wrapping_neg())),
            (Kind::Int, Arithmetic::Multiply, Source::Int(value)) => Some((MultiplyConstant, value)),
            (Kind::Int, Arithmetic::And, Source::Int(value)) => Some((AndConstant, value)),
            (Kind::Int, Arithmetic::ShiftLeft, Source::Int(value)) => Some((ShiftLeftConstant, value)),
            (Kind::Int, Arithmetic::ShiftRight, Source::Int(value)) => Some((ShiftRightConstant, value)),
            (Kind::Int, Arithmetic::UnsignedShiftRight, Source::Int(value)) => {
                Some((UnsignedShiftRightConstant, value))
            }
            _ => None,
        };
        if let Some((opcode, value)) = with_constant {
            return self.emit(opcode, result, left, 0, value.to_slot());
        }
        let right = self.operand(second);
        self.emit(OPCODES[kind as usize][operation as usize], result, left, right.into(), 0);
    }

    fn branch(&mut self, instruction: &'a Instruction, first: usize) {
        const WITH_SLOT: [Opcode; 6] = [IfEqual, IfNotEqual, IfLess, IfGreaterOrEqual, IfGreater, IfLessOrEqual];
        const WITH_CONSTANT: [Opcode; 6] = [
            IfEqualConstant,
            IfNotEqualConstant,
            IfLessConstant,
            IfGreaterOrEqualConstant,
            IfGreaterConstant,
            IfLessOrEqualConstant,
        ];
        self.settle(|depth, _| depth < first);
        let left = if first < self.stack.len() { self.operand(first) } else { 0 };
        let by_equality = |comparison, equal, unequal| if comparison == Comparison::Equal { equal } else { unequal };
        let (opcode, right, target) = match *instruction {
            Instruction::Goto(target) => (Goto, 0, target),
            Instruction::IfZero(Kind::Reference, comparison, target) => {
                (by_equality(comparison, IfNull, IfNotNull), 0, target)
            }
            Instruction::IfZero(_, comparison, target) => (WITH_CONSTANT[comparison as usize], 0, target),
            Instruction::If(Kind::Reference, comparison, target) => {
                (by_equality(comparison, IfSame, IfNotSame), self.operand(first + 1), target)
            }
            Instruction::If(_, comparison, target) => match self.stack[first + 1] {
                Source::Int(value) if i16::try_from(value).is_ok() => {
                    (WITH_CONSTANT[comparison as usize], value as u16, target)
                }
                _ => (WITH_SLOT[comparison as usize], self.operand(first + 1), target),
            },
            Instruction::Switch(ref switch) => {
                self.switches.push((self.operations.len(), switch));
                return self.emit(Opcode::Switch, left, 0, 0, 0);
            }
            _ => unreachable!("{instruction:?} is no branch"),
        };
        self.jumps.push(self.operations.len());
        self.emit(opcode, left, right, target.into(), if opcode == Goto { 0 } else { self.site() });
    }

    /// Returns the value at `depth`, narrowed to the method's result type (JVMS 6.5, `ireturn`).
    fn leave(&mut self, depth: Option<usize>) {
        let mut value = depth.map_or(0, |depth| self.operand(depth));
        if let (Some(depth), small @ (BasicType::Byte | BasicType::Char | BasicType::Short)) =
            (depth, self.method.result)
        {
            self.emit(conversion(Kind::Int, small), self.home(depth), value, 0, 0);
            value = self.home(depth);
        }
        if self.method.is_synchronized() {
            self.emit(Unlock, 0, self.body.code.max_locals, 1, 0);
        }
        if self.method.hints.watched {
            self.emit(Leave, 0, value, (self.method.result == BasicType::Reference).into(), 0);
        }
        let opcode = match depth {
            None => ReturnVoid,
            Some(_) if self.method.result == BasicType::Boolean => ReturnBoolean,
            Some(_) => Return,
        };
        self.emit(opcode, 0, value, 0, 0);
    }
}

fn conversion(from: Kind, to: BasicType) -> Opcode {
    match (from, to) {
        (Kind::Int, BasicType::Long) => IntToLong,
        (Kind::Int, BasicType::Float) => IntToFloat,
        (Kind::Int, BasicType::Double) => IntToDouble,
        (Kind::Int, BasicType::Byte) => IntToByte,
        (Kind::Int, BasicType::Char) => IntToChar,
        (Kind::Int, BasicType::Short) => IntToShort,
        (Kind::Long, BasicType::Int) => Move,
        (Kind::Long, BasicType::Float) => LongToFloat,
        (Kind::Long, BasicType::Double) => LongToDouble,
        (Kind::Float, BasicType::Int) => FloatToInt,
        (Kind::Float, BasicType::Long) => FloatToLong,
        (Kind::Float, BasicType::Double) => FloatToDouble,
        (Kind::Double, BasicType::Int) => DoubleToInt,
        (Kind::Double, BasicType::Long) => DoubleToLong,
        (Kind::Double, BasicType::Float) => DoubleToFloat,
        _ => unreachable!("no instruction converts {from:?} to {to:?}"),
    }
}

/// The load and the store.
fn element_opcodes(element: BasicType) -> (Opcode, Opcode) {
    match element {
        BasicType::Boolean | BasicType::Byte => (LoadByte, StoreByte),
        BasicType::Char => (LoadChar, Store16),
        BasicType::Short => (LoadShort, Store16),
        BasicType::Int | BasicType::Float => (Load32, Store32),
        BasicType::Long | BasicType::Double => (Load64, Store64),
        BasicType::Reference | BasicType::Void => (LoadReference, StoreReference),
    }
}
