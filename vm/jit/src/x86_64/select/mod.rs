//! Instruction selection: one pass over the graph, in block order, that makes the LIR.
//!
//! A node whose only use is the next node may wait, and become part of that node's instruction. Constants are made
//! anew at each use. The upper half of an `Int`'s register is zero only where some use needs that.

mod allocation;
mod arguments;
mod arithmetic;
mod calls;
mod comparison;
mod control;
mod guards;
mod memory;
mod stops;
mod uses;

use bumpalo::Bump;
use regalloc2::{Block, VReg};
use rustc_hash::FxHashMap;

use self::arguments::{fixed_result, temporary};
use self::guards::NullCheck;
use self::uses::Uses;
use super::convention::{JAVA_THREAD, PARCEL};
use super::lir::{Argument, Function, Instruction, Opcode};
use super::operand::RAX;
use super::target::Target;
use crate::ir::{Graph, Operation, Type, Value};
use crate::side_tables::{FrameId, SideTables};

struct Selector<'s, 'a> {
    graph: &'s Graph<'a>,
    arena: &'a Bump,
    target: &'a Target,
    tables: &'s mut SideTables,
    function: Function<'a>,
    uses: Uses,
    /// By node. `None` for constants and for nodes that wait.
    variables: Vec<Option<VReg>>,
    /// By block of the graph.
    block_numbers: Vec<Block>,
    /// By frame state: its record, and the variables that it and its callers name.
    frames: Vec<Option<(FrameId, &'a [VReg])>>,
    /// The instructions of the current block.
    block: Vec<Instruction<'a>>,
    /// By variable: the last block in which `keep_alive` saw a use of it.
    used_in: Vec<u32>,
    null_check: Option<NullCheck>,
    /// The constant objects that this block has loaded since its last call.
    loaded_objects: Vec<(Value, VReg)>,
    /// The object that this block has allocated since its last safepoint, if stores into it need no barrier.
    fresh_object: Option<Value>,
    /// What each call with an exception edge leaves in `rax`.
    outcomes: FxHashMap<Value, VReg>,
}

pub fn select<'a>(graph: &Graph<'a>, target: &'a Target, tables: &mut SideTables) -> Function<'a> {
    let mut block_numbers = vec![Block::invalid(); graph.blocks.len()];
    graph.order.iter().enumerate().for_each(|(number, block)| block_numbers[block.index()] = Block::new(number));
    let (java_clobbers, c_clobbers) = (target.registers.java_clobbers, target.registers.c_clobbers);
    let mut selector = Selector {
        graph,
        arena: graph.arena,
        target,
        tables,
        function: Function { object_bytes: graph.object_bytes, java_clobbers, c_clobbers, ..Function::default() },
        uses: Uses::count(graph),
        variables: vec![None; graph.nodes.len()],
        block_numbers,
        frames: vec![None; graph.states.len()],
        block: Vec::with_capacity(32),
        used_in: Vec::new(),
        null_check: None,
        loaded_objects: Vec::new(),
        fresh_object: None,
        outcomes: FxHashMap::default(),
    };
    graph.order.iter().for_each(|&block| selector.select_block(block));
    selector.function
}

impl<'a> Selector<'_, 'a> {
    fn select_node(&mut self, value: Value) {
        let node = &self.graph[value];
        let result = match node.operation {
            Operation::Binary(operation) => self.binary(operation, node.ty, node.inputs[0], node.inputs[1]),
            Operation::Unary(operation) => self.unary(operation, value),
            Operation::Compare { nan_is_greater } => self.three_way(nan_is_greater, node.inputs[0], node.inputs[1]),
            Operation::Select(condition) => self.choose(condition, node),
            Operation::IsSubtype => self.is_subtype(node),
            Operation::Load(access) => self.load(access, node),
            Operation::CompareAndExchange(access) | Operation::Exchange(access) | Operation::FetchAndAdd(access) => {
                self.atomic(access, value)
            }
            Operation::ArrayLength => {
                let length = self.length_address(node.inputs[0]);
                self.compute(Type::Int, Opcode::Move, &[Argument::Memory(length)])
            }
            Operation::ShapeOf => self.shape_of(node.inputs[0]),
            Operation::CurrentThread => self.compute(Type::Reference, Opcode::Move, &[Argument::Fixed(JAVA_THREAD)]),
            Operation::StackAddress(offset) => self.compute(Type::Reference, Opcode::StackAddress(offset), &[]),
            Operation::Narrow(_) => self.register(node.inputs[0]),
            Operation::Parcel => self.compute(Type::Reference, Opcode::LoadAddress, &[Argument::Fixed(PARCEL)]),
            Operation::RefusesParcel(contents) => self.compute(Type::Long, Opcode::RefusesParcel(contents), &[]),
            Operation::New { .. } | Operation::NewArray { .. } => return self.allocate(value),
            Operation::Call(call) => return self.call(value, call),
            Operation::CallLeaf { address, takes_thread, .. } => {
                let result = self.call_leaf(address, takes_thread, node.ty, &node.inputs);
                self.extend_if_needed(value, result)
            }
            Operation::Store(access) => return self.store(access, node),
            Operation::KeepAlive => {
                let object = regalloc2::Operand::any_use(self.register(node.inputs[0]));
                return self.push(Opcode::Nothing, &[Argument::Variable(object, arguments::width_of(Type::Reference))]);
            }
            Operation::VectorLoop(vector_loop) => self.vector_loop(vector_loop, node),
            Operation::Tally(address) => return self.push(Opcode::Tally(address), &[]),
            Operation::Fence { full: true } => return self.push(Opcode::Fence, &[]),
            Operation::MonitorEnter => return self.monitor(Opcode::Lock, value),
            Operation::MonitorExit => return self.monitor(Opcode::Unlock, value),
            Operation::Guard(condition, reason) => return self.guard(value, condition, reason),
            Operation::Deoptimize(reason) => return self.push_stopping(Opcode::Deoptimize(reason), &[], value),
            Operation::Poll => return self.push_stopping(Opcode::Poll, &[], value),
            Operation::Fence { full: false } | Operation::Checkpoint | Operation::Count(_) | Operation::Assume(_) => {
                return;
            }
            // The start of the block, or each use, defines these.
            Operation::Parameter(_) | Operation::Phi | Operation::CaughtException => return,
            Operation::Constant(_) | Operation::Object(_) => return,
        };
        self.variables[value.index()] = Some(result);
    }

    fn monitor(&mut self, opcode: Opcode<'a>, value: Value) {
        let object = self.read(self.graph[value].inputs[0]);
        let [mark, top] = [(); 2].map(|()| self.variable(Type::Long));
        self.push_stopping(opcode, &[fixed_result(mark, RAX, true), temporary(top), object], value);
    }
}
