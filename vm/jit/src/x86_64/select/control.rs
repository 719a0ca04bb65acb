//! Blocks, phis and terminators.

use regalloc2::{Block, Inst, InstRange, VReg};

use super::Selector;
use super::arguments::{fixed_input, temporary};
use crate::ir::{BlockId, Operation, Terminator, Type};
use crate::x86_64::lir::{BlockData, Opcode};
use crate::x86_64::operand::RAX;

impl<'a> Selector<'_, 'a> {
    pub(super) fn select_block(&mut self, id: BlockId) {
        let (graph, block) = (self.graph, &self.graph[id]);
        self.loaded_objects.clear();
        self.fresh_object = None;
        let parameters = self.enter_block(id);
        for (position, &value) in block.nodes.iter().enumerate() {
            if !self.uses.waits(graph, value, block.nodes.get(position + 1).copied(), &block.terminator) {
                self.select_node(value);
            }
        }
        let (successors, jump_arguments) = self.terminate(id);

        let first = Inst::new(self.function.instructions.len());
        self.keep_alive();
        let numbers = |blocks: &[BlockId]| -> &'a [Block] {
            self.arena.alloc_slice_fill_iter(blocks.iter().map(|block| self.block_numbers[block.index()]))
        };
        let data = BlockData {
            instructions: InstRange::new(first, Inst::new(self.function.instructions.len())),
            predecessors: numbers(&block.predecessors),
            successors: numbers(successors),
            parameters,
            jump_arguments,
            frequency: block.frequency,
            cold: block.cold || matches!(block.terminator, Terminator::Unreachable) && first.index() > 0,
        };
        self.function.blocks.push(data);
    }

    /// Defines the values that arrive with control, and returns the block's parameters.
    fn enter_block(&mut self, id: BlockId) -> &'a [VReg] {
        let (graph, block) = (self.graph, &self.graph[id]);
        match block.predecessors[..] {
            [] => self.receive_parameters(&block.nodes),
            [only] => {
                if let Terminator::Catch { normal, .. } = graph[only].terminator {
                    let call = *graph[only].nodes.last().expect("a call comes before `Catch`");
                    let caught = block.nodes.iter().find(|&&node| graph[node].operation == Operation::CaughtException);
                    if let Some(&value) = if id == normal { Some(&call) } else { caught } {
                        self.receive_outcome(call, value);
                    }
                }
                for &phi in &block.phis {
                    self.variables[phi.index()] = Some(self.register(graph[phi].inputs[0]));
                }
            }
            _ => {
                return self.arena.alloc_slice_fill_iter(block.phis.iter().map(|&phi| {
                    let variable = self.variable(graph[phi].ty);
                    *self.variables[phi.index()].insert(variable)
                }));
            }
        }
        &[]
    }

    /// Returns the successors, each once, and the arguments for their parameters.
    fn terminate(&mut self, id: BlockId) -> (&'a [BlockId], &'a [VReg]) {
        let graph = self.graph;
        let mut successors = graph.list([]);
        let mut jump_arguments = graph.list([]);
        match graph[id].terminator {
            Terminator::Jump(target) => {
                if graph[target].predecessors.len() > 1 {
                    let edge = graph.edge(id, target);
                    jump_arguments.extend(graph[target].phis.iter().map(|&phi| self.register(graph[phi].inputs[edge])));
                }
                successors.push(target);
                self.push(Opcode::Jump, &[]);
            }
            Terminator::Branch { condition, left, right, taken, not_taken, .. } => {
                let (test, arguments) = self.test(condition, left, right);
                successors.extend([taken, not_taken]);
                self.push(Opcode::Branch(test), &arguments);
            }
            Terminator::Switch { key, ref cases, default } => {
                successors.extend(cases.iter().map(|&(_, target)| target).filter(|&target| target != default));
                successors.sort_unstable();
                successors.dedup();
                let index = |target| successors.binary_search(&target).map_or(0, |index| index + 1);
                let cases = self.arena.alloc_slice_fill_iter(cases.iter().map(|&(key, target)| (key, index(target))));
                successors.insert(0, default);
                let arguments = [temporary(self.variable(Type::Long)), self.read(key)];
                self.push(Opcode::Switch(cases), &arguments);
            }
            Terminator::Catch { normal, handler } => {
                successors.extend([normal, handler]);
                self.push(Opcode::Catch, &[]);
            }
            Terminator::Return(result) => {
                let result = result.map(|result| fixed_input(self.carry(result), RAX));
                self.push(Opcode::Return, result.as_slice());
            }
            Terminator::Unwind(exception) => {
                let exception = fixed_input(self.register(exception), RAX);
                self.push(Opcode::Unwind, &[exception]);
            }
            Terminator::Unreachable => self.push(Opcode::Unreachable, &[]),
        }
        (successors.into_bump_slice(), jump_arguments.into_bump_slice())
    }
}
