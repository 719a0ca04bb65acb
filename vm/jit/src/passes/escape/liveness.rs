//! Which of the values that may stand for a virtual object are live at the start of each block.

use crate::ir::{BlockId, ControlFlow, Graph, Operation, StateValue, Type, Value};

pub struct Liveness {
    /// Each such value's place in a row.
    bits: Vec<Option<u32>>,
    /// One row for each block. A block's own phis are not in it.
    rows: Vec<u64>,
    width: usize,
}

impl Liveness {
    pub fn new(graph: &Graph, flow: &ControlFlow) -> Liveness {
        let mut count = 0;
        let number = |node: &crate::ir::Node| {
            let may_be_virtual =
                node.operation.allocates() || matches!(node.operation, Operation::Phi | Operation::Load(_));
            (node.ty == Type::Reference && may_be_virtual).then(|| count += 1).map(|()| count - 1)
        };
        let bits = graph.nodes.iter().map(number).collect();
        let width = (count as usize).div_ceil(64);
        let mut liveness = Liveness { bits, rows: vec![0; width * graph.blocks.len()], width };
        let mut readers = vec![None; graph.states.len()];
        for &block in &flow.order {
            liveness.note_uses(graph, BlockId::at(block), &mut readers);
            liveness.remove_definitions(graph, block);
        }
        // With no loops, one pass backward sees every successor first.
        while flow.order.iter().rev().fold(false, |changed, &block| liveness.inherit(graph, block) | changed)
            && !flow.loops.is_empty()
        {}
        liveness
    }

    fn set(&mut self, block: usize, value: Value, is_live: bool) {
        if let Some(bit) = self.bits[value.index()] {
            let word = &mut self.rows[block * self.width + bit as usize / 64];
            *word = *word & !(1 << (bit % 64)) | u64::from(is_live) << (bit % 64);
        }
    }

    /// `readers` has, for each frame state, the last block that has noted its values.
    fn note_uses(&mut self, graph: &Graph, block: BlockId, readers: &mut [Option<BlockId>]) {
        let mut note = |value: Value| self.set(block.index(), value, true);
        graph[block].terminator.inputs().for_each(&mut note);
        for successor in graph[block].terminator.successors().filter(|&successor| !graph[successor].phis.is_empty()) {
            let edge =
                graph[successor].predecessors.iter().position(|&source| source == block).expect("edges are mutual");
            graph[successor].phis.iter().for_each(|&phi| note(graph[phi].inputs[edge]));
        }
        for &node in &graph[block].nodes {
            graph[node].inputs.iter().copied().for_each(&mut note);
            let Some(snapshot) = &graph[node].snapshot else { continue };
            snapshot.own_values().for_each(&mut note);
            let mut next = Some(snapshot.frame);
            while let Some(state) = next.filter(|state| readers[state.index()].replace(block) != Some(block)) {
                graph[state].slots().filter_map(StateValue::value).for_each(&mut note);
                next = graph[state].caller;
            }
        }
    }

    /// Adds what the successors need, less what the block defines. Says whether its row has changed.
    fn inherit(&mut self, graph: &Graph, block: usize) -> bool {
        let row = block * self.width..(block + 1) * self.width;
        let before = self.rows[row.clone()].to_vec();
        for successor in graph.blocks[block].terminator.successors() {
            (0..self.width)
                .for_each(|word| self.rows[row.start + word] |= self.rows[successor.index() * self.width + word]);
        }
        self.remove_definitions(graph, block);
        self.rows[row] != before
    }

    fn remove_definitions(&mut self, graph: &Graph, block: usize) {
        graph.blocks[block]
            .phis
            .iter()
            .chain(&graph.blocks[block].nodes)
            .for_each(|&value| self.set(block, value, false));
    }

    pub fn is_live(&self, block: BlockId, value: Value) -> bool {
        self.bits[value.index()]
            .is_some_and(|bit| self.rows[block.index() * self.width + bit as usize / 64] >> (bit % 64) & 1 != 0)
    }
}
