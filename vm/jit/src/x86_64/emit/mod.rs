//! Emission: the LIR, with its registers chosen, becomes bytes and side tables.
//!
//! Every slow path is a bare call of one stub. The site's record tells the VM what to do, and with which registers.

mod allocation;
mod arithmetic;
mod calls;
mod control;
mod locks;
mod snippet;
mod vector_loop;

use iced_x86::Code;
use regalloc2::Block;

use super::Entry;
use super::assembler::Assembler;
use super::block_layout::BlockLayout;
use super::convention::{COUNTDOWN, FLOAT_SCRATCH, POLL, SCRATCH};
use super::forms::{Alu, LOCK_PREFIX};
use super::lir::{Argument, Function, Instruction, Opcode, StopId};
use super::machine_code::{CallPatches, DirectCall, MachineCode, NULL_CHECK_SITE};
use super::operand::{Base, Flag, Label, Memory, Operand, RSP, Register, Width};
use super::placement::{Move, Placement};
use super::target::Target;
use crate::abi::Place;
use crate::ir::MethodId;
use crate::side_tables::{SideTables, SiteEntry, SiteKind, SiteValues};

const LOOP_ALIGNMENT: usize = 32;

struct Emitter<'e, 'a> {
    function: &'e Function<'a>,
    placement: &'e Placement,
    target: &'e Target,
    assembler: Assembler,
    tables: SideTables,
    /// Each with its distance from the label.
    sites: Vec<(Label, u32, SiteEntry)>,
    call_returns: Vec<Label>,
    /// The callee, the return address and the stub.
    direct_calls: Vec<(MethodId, Label, Label)>,
    frame_size: usize,
    entry: Entry,
    /// Where jumps to each block go.
    block_labels: Vec<Label>,
    /// The successors of the current block, and the block that follows it in memory.
    successors: &'a [Block],
    next: Option<Label>,
    /// The code that leaves the frame with the exception in `rax`, once some call needs it.
    unwind: Option<Label>,
    slow_path: Label,
}

pub fn emit(
    function: &Function,
    placement: &Placement,
    target: &Target,
    tables: SideTables,
    entry: Entry,
) -> MachineCode {
    let layout = BlockLayout::of(function, placement);
    let mut assembler = Assembler::new();
    let labels: Vec<_> = function.blocks.iter().map(|_| assembler.label()).collect();
    let mut emitter = Emitter {
        function,
        placement,
        target,
        slow_path: assembler.constant(target.stubs.slow_path as u64),
        assembler,
        tables,
        sites: Vec::with_capacity(function.stops.len()),
        call_returns: Vec::new(),
        direct_calls: Vec::new(),
        frame_size: 0,
        entry,
        block_labels: layout.destinations.iter().map(|block| labels[block.index()]).collect(),
        successors: &[],
        next: None,
        unwind: None,
    };
    emitter.prologue(placement.slots + function.object_bytes / 8);
    let mut operands = Vec::new();
    for (position, &block) in layout.order.iter().enumerate() {
        if layout.starts_loop[block.index()] {
            emitter.assembler.align(LOOP_ALIGNMENT);
        }
        emitter.assembler.bind(labels[block.index()]);
        emitter.successors = function.blocks[block.index()].successors;
        emitter.next = layout.order.get(position + 1).map(|next| labels[next.index()]);
        for index in function.blocks[block.index()].indices() {
            for Move { from, to } in placement.moves_before(index) {
                emitter.assembler.mov(resolve(to, Width::Long), resolve(from, Width::Long));
            }
            emitter.resolve_arguments(index, &mut operands);
            emitter.instruction(&function.instructions[index], &operands);
        }
    }
    emitter.finish()
}

fn resolve(place: Place, width: Width) -> Operand {
    match place.0 {
        number @ ..Place::FIRST_FLOAT => Register { number: number as u8, width }.into(),
        number @ ..Place::FIRST_SLOT => {
            Register { number: (number - Place::FIRST_FLOAT) as u8, width: Width::Xmm }.into()
        }
        number => RSP.at(8 * (number - Place::FIRST_SLOT) as i32).with(width).into(),
    }
}

fn place(register: Register) -> Place {
    Place(register.number.into())
}

impl Emitter<'_, '_> {
    fn resolve_arguments(&mut self, index: usize, operands: &mut Vec<Operand>) {
        let mut places = self.placement.places(index).iter();
        let mut next = |width| resolve(*places.next().expect("each variable has a place"), width);
        operands.clear();
        operands.extend(self.function.instructions[index].arguments.iter().map(|argument| match *argument {
            Argument::Variable(_, width) => next(width),
            Argument::Immediate(value) => value.into(),
            Argument::Fixed(memory) => memory.into(),
            Argument::Constant(bits, width) => Memory::of(self.assembler.constant(bits)).with(width).into(),
            Argument::Memory(address) => {
                let base = Base::Register(next(Width::Long).register().number);
                let index = address.index.map(|(_, shift)| (next(Width::Long).register().number, shift));
                Memory { base, index, offset: address.offset, width: address.width }.into()
            }
        }));
    }

    fn instruction(&mut self, instruction: &Instruction, operands: &[Operand]) {
        use Operand::{Immediate, Memory as InMemory, Register as InRegister};
        let restartable = matches!(instruction.opcode, Opcode::Guard(..) | Opcode::Poll | Opcode::Allocate(_));
        if let Some(stop) = instruction.null_check.map(|(stop, _)| stop).or(instruction.stop.filter(|_| restartable)) {
            self.count_down(|emitter| emitter.record(SiteKind::Poll, Some(stop)));
        }
        if let Some((stop, reason)) = instruction.null_check {
            let record = self.record(SiteKind::Trap(reason), Some(stop));
            self.sites.push((self.assembler.here(), NULL_CHECK_SITE, record));
        }
        let (assembler, stop) = (&mut self.assembler, instruction.stop);
        match (instruction.opcode, operands) {
            (Opcode::Nothing, _) => {}
            (Opcode::Move, &[InRegister(result), Immediate(0)]) => assembler.zero(result),
            (Opcode::Move, &[result, source]) => assembler.mov(result, source),
            (Opcode::LoadHandle(handle), &[InRegister(result)]) => {
                assembler.mov(result, handle as i64);
                assembler.mov(result, result.at(0));
            }
            (Opcode::LoadAddress, &[InRegister(result), InMemory(address)]) => assembler.lea(result, address),
            (Opcode::StackAddress(offset), &[InRegister(result)]) => {
                assembler.lea(result, RSP.at(8 * self.placement.slots as i32 + offset as i32));
            }
            (Opcode::RefusesParcel(contents), &[InRegister(result)]) => self.refuses_parcel(result, contents),
            (Opcode::Machine(code), _) => assembler.emit(code, operands),
            (Opcode::Implicit(code), &[.., last]) => assembler.emit(code, &[last]),
            (Opcode::Tied(code), [_, rest @ ..]) => assembler.emit(code, rest),
            (Opcode::Alu(operation) | Opcode::AluInMemory(operation), &[.., first, second]) => {
                assembler.alu(operation, first, second);
            }
            (Opcode::Scalar(code), &[result, source]) => assembler.emit(code, &[result, FLOAT_SCRATCH.into(), source]),
            (Opcode::Divide { may_overflow }, &[.., divisor]) => self.divide(divisor, may_overflow),
            (Opcode::FloatToInteger { from_double }, &[InRegister(result), source]) => {
                self.float_to_integer(result, source, from_double);
            }
            (Opcode::ThreeWay { probe, positive, negative }, &[InRegister(result), ..]) => {
                self.probe(probe, operands);
                self.three_way(result, positive, negative);
            }
            (Opcode::Select(test), &[InRegister(result), _, chosen, ..]) => self.select(test, result, chosen, operands),
            (Opcode::Set(test), &[InRegister(result), ..]) => self.set(test, result, operands),
            (Opcode::Rebase(distance), &[InRegister(result), _]) => self.rebase(result, distance),
            (Opcode::CompareAndExchange, &[.., InMemory(word), InRegister(new)]) => {
                assembler.compare_and_exchange(word, new);
            }
            (Opcode::Atomic(code), &[result, _, memory]) => {
                assembler.bytes(&[LOCK_PREFIX]);
                assembler.emit(code, &[memory, result]);
            }
            (Opcode::Fence, _) => {
                assembler.bytes(&[LOCK_PREFIX]);
                assembler.alu(Alu::Add, RSP.at(-64).int(), 0);
            }
            (Opcode::VectorLoop(plan), _) => vector_loop::emit(assembler, plan, operands),
            (Opcode::Tally(address), _) => {
                assembler.mov(SCRATCH, address as i64);
                assembler.emit(Code::Inc_rm32, &[SCRATCH.at(0).int().into()]);
            }
            (Opcode::Barrier(plan), _) => self.barrier(plan, operands),
            (Opcode::Allocate(allocation), _) => self.allocate(allocation, operands, stop),
            (Opcode::Lock, &[_, InRegister(top), InRegister(object)]) => self.lock(object, top, stop),
            (Opcode::Unlock, &[_, InRegister(top), InRegister(object)]) => self.unlock(object, top),
            (Opcode::Poll, _) => {
                let (slow, done) = self.slow_path_that_returns(SiteKind::Poll, stop);
                self.spend_budget(1, slow);
                self.assembler.branch(POLL, Flag::NOT_EQUAL, 0, slow);
                self.assembler.bind(done);
            }
            (Opcode::Guard(test, reason), _) => {
                let trap = self.out_of_line(|emitter| emitter.call_slow_path(SiteKind::Trap(reason), stop));
                self.jump_if(test.negated(), operands, trap);
            }
            (Opcode::Deoptimize(reason), _) => self.call_slow_path(SiteKind::Trap(reason), stop),
            (Opcode::Call { call, gives_reference }, _) => self.call(call, gives_reference, stop),
            (Opcode::CallLeaf { address, takes_thread }, _) => self.call_leaf(address, takes_thread),
            (Opcode::Jump, _) => self.continue_at(self.successor(0)),
            (Opcode::Branch(test), _) => self.branch(test, operands),
            (Opcode::Switch(cases), &[InRegister(index), InRegister(key)]) => self.switch(cases, key, index),
            (Opcode::Catch, _) => {
                self.assembler.jump_if(Flag::CARRY, self.successor(1));
                self.continue_at(self.successor(0));
            }
            (Opcode::Return, _) => self.epilogue(false),
            (Opcode::Unwind, _) => self.epilogue(true),
            (Opcode::Unreachable, _) => assembler.emit(Code::Ud2, &[]),
            (opcode, _) => unreachable!("{opcode:?} cannot take {operands:?}"),
        }
    }

    fn out_of_line(&mut self, body: impl FnOnce(&mut Self)) -> Label {
        let start = self.assembler.leave_line();
        body(self);
        self.assembler.return_to_line();
        start
    }

    fn record(&mut self, kind: SiteKind, stop: Option<StopId>) -> SiteEntry {
        let Some(id) = stop else { return self.tables.add_site(kind, None, &[], &SiteValues::default()) };
        let stop = &self.function.stops[id.index()];
        self.tables.add_site(kind, Some(stop.frame), &self.placement.stack_maps[id.index()], &stop.values)
    }

    fn call_slow_path(&mut self, kind: SiteKind, stop: Option<StopId>) {
        let record = self.record(kind, stop);
        self.call_slow_path_with(record);
    }

    fn call_slow_path_with(&mut self, record: SiteEntry) {
        self.assembler.call(Memory::of(self.slow_path));
        self.sites.push((self.assembler.here(), 0, record));
    }

    /// Keeps the carry flag.
    fn count_down(&mut self, record: impl FnOnce(&mut Self) -> SiteEntry) {
        if self.target.counts_down {
            let record = record(self);
            let expired = self.out_of_line(|emitter| emitter.call_slow_path_with(record));
            self.assembler.emit(Code::Dec_rm32, &[COUNTDOWN.into()]);
            self.assembler.jump_if(Flag::SIGN, expired);
        }
    }

    /// Returns the path's start, and the label at which it continues, which the caller binds.
    fn slow_path_that_returns(&mut self, kind: SiteKind, stop: Option<StopId>) -> (Label, Label) {
        let done = self.assembler.label();
        let start = self.out_of_line(|emitter| {
            emitter.call_slow_path(kind, stop);
            emitter.assembler.jump(done);
        });
        (start, done)
    }

    fn finish(mut self) -> MachineCode {
        let linked = self.assembler.link();
        self.tables
            .finish(self.sites.iter().map(|&(label, skip, record)| (linked.offset_of(label) + skip, record)).collect());
        let returns = self.call_returns.iter().map(|&label| linked.offset_of(label)).collect();
        let patches = CallPatches { returns, slow_path: linked.offset_of(self.slow_path) };
        let direct_calls = self.direct_calls.iter().map(|&(callee, end, stub)| DirectCall {
            callee,
            end: linked.offset_of(end),
            stub: linked.offset_of(stub),
        });
        let direct_calls = direct_calls.collect();
        MachineCode { bytes: linked.bytes, frame_size: self.frame_size, tables: self.tables, patches, direct_calls }
    }
}
