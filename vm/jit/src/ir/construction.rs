//! Making, editing and indexing graphs.

use std::ops::{Index, IndexMut};

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::{
    AllocationId, AllocationSite, Block, BlockId, FrameState, Graph, Node, Operation, Site, Snapshot, Stamp, StateId,
    Terminator, Test, Type, Value,
};

impl<'a> Graph<'a> {
    pub const ENTRY: BlockId = BlockId(0);

    /// A graph that has only its entry block, which is empty.
    pub fn new(arena: &'a Bump, parameters: &[Type], result: Type) -> Graph<'a> {
        let mut graph = Graph {
            arena,
            parameters: Vec::from_iter_in(parameters.iter().copied(), arena),
            result,
            nodes: std::vec::Vec::with_capacity(128),
            blocks: std::vec::Vec::with_capacity(16),
            states: std::vec::Vec::with_capacity(16),
            order: Vec::new_in(arena),
            object_bytes: 0,
            allocation_sites: Vec::new_in(arena),
        };
        graph.add_block(1.0);
        graph
    }

    /// Collects into the graph's arena.
    pub fn list<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<'a, T> {
        Vec::from_iter_in(items, self.arena)
    }

    /// A new block, last in `order`.
    pub fn add_block(&mut self, frequency: f32) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        let (predecessors, phis, nodes) = (self.list([]), self.list([]), self.list([]));
        self.blocks.push(Block {
            predecessors,
            phis,
            nodes,
            terminator: Terminator::Unreachable,
            frequency,
            cold: false,
        });
        self.order.push(id);
        id
    }

    /// A new node that is in no block.
    pub fn add_node(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        let mut list = Vec::with_capacity_in(inputs.len(), self.arena);
        list.extend_from_slice_copy(inputs);
        self.nodes.push(Node {
            operation,
            ty,
            inputs: list,
            snapshot: None,
            stamp: Stamp::of(ty),
            allocation_site: None,
        });
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        self.add_node(Operation::Constant(bits), ty, &[])
    }

    /// A new node at the end of `block`.
    pub fn append(&mut self, block: BlockId, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        let value = self.add_node(operation, ty, inputs);
        self[block].nodes.push(value);
        value
    }

    pub fn add_phi(&mut self, block: BlockId, ty: Type, inputs: &[Value]) -> Value {
        let value = self.add_node(Operation::Phi, ty, inputs);
        self[block].phis.push(value);
        value
    }

    pub fn add_state(&mut self, state: FrameState<'a>) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    /// A snapshot with no virtual objects and no elided locks.
    pub fn snapshot(&self, frame: StateId) -> Snapshot<'a> {
        Snapshot { frame, objects: self.list([]), elided_locks: self.list([]) }
    }

    /// Ends a block that has no successors yet, and makes it the last predecessor of each new one.
    pub fn terminate(&mut self, block: BlockId, terminator: Terminator<'a>) {
        for successor in terminator.successors() {
            if self[successor].predecessors.last() != Some(&block) {
                self[successor].predecessors.push(block);
            }
        }
        self[block].terminator = terminator;
    }

    /// Ends a block, as `terminate` does, with a branch that goes to `taken` with this probability.
    pub fn branch(&mut self, block: BlockId, test: Test, [taken, not_taken]: [BlockId; 2], probability: f32) {
        let Test(left, condition, right) = test;
        self.terminate(block, Terminator::Branch { condition, left, right, taken, not_taken, probability });
    }

    /// Empties the block, for a pass that puts back what is to stay.
    pub fn take_nodes(&mut self, block: BlockId) -> Vec<'a, Value> {
        let empty = self.list([]);
        std::mem::replace(&mut self[block].nodes, empty)
    }

    /// The nodes of the reachable blocks in order, without the phis.
    pub fn placed_nodes(&self) -> impl Iterator<Item = (BlockId, Value)> {
        self.order.iter().flat_map(|&block| self[block].nodes.iter().map(move |&node| (block, node)))
    }

    pub fn position_in(&self, block: BlockId, node: Value) -> usize {
        self[block].nodes.iter().position(|&other| other == node).expect("the node is in the block")
    }

    /// Which input of the target's phis comes from `source`.
    pub fn edge(&self, source: BlockId, target: BlockId) -> usize {
        self[target].predecessors.iter().position(|&other| other == source).expect("edges are listed at both ends")
    }

    /// Moves the block's nodes from `position` on, and its terminator, to a new block. The old one is left open.
    pub fn split_block(&mut self, block: BlockId, position: usize) -> BlockId {
        let rest = self.add_block(self[block].frequency);
        self[rest].nodes = self[block].nodes.split_off(position);
        let terminator = std::mem::replace(&mut self[block].terminator, Terminator::Unreachable);
        for successor in terminator.successors() {
            self[successor]
                .predecessors
                .iter_mut()
                .filter(|source| **source == block)
                .for_each(|source| *source = rest);
        }
        self[rest].terminator = terminator;
        rest
    }

    /// The bits of a `Constant`.
    pub fn bits(&self, value: Value) -> Option<i64> {
        match self[value].operation {
            Operation::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The innermost instruction of the node's snapshot.
    pub fn instruction_of(&self, node: Value) -> Option<Site> {
        self[node].snapshot.as_ref().map(|snapshot| self[snapshot.frame].site())
    }

    /// A frame and those into which it is inlined, innermost first.
    pub fn frames(&self, innermost: StateId) -> impl Iterator<Item = &FrameState<'a>> {
        std::iter::successors(Some(&self[innermost]), |frame| frame.caller.map(|caller| &self[caller]))
    }
}

macro_rules! indexed_by {
    ($($id:ident => $list:ident: $item:ty),*) => {$(
        impl $id {
            pub fn at(index: usize) -> $id {
                $id(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl<'a> Index<$id> for Graph<'a> {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.index()]
            }
        }

        impl IndexMut<$id> for Graph<'_> {
            fn index_mut(&mut self, id: $id) -> &mut Self::Output {
                &mut self.$list[id.index()]
            }
        }
    )*};
}

indexed_by!(
    Value => nodes: Node<'a>,
    BlockId => blocks: Block<'a>,
    StateId => states: FrameState<'a>,
    AllocationId => allocation_sites: AllocationSite
);
