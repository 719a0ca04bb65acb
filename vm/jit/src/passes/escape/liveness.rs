//! Which of the values that may stand for a virtual object are live at the start of each block.

use fixedbitset::FixedBitSet;

use crate::ir::{BlockId, ControlFlow, Graph, Node, Operation, Type, Value};

pub struct Liveness {
    /// Each such value's place in a set.
    bits: Vec<Option<u32>>,
    /// By block. A block's own phis are not in its set.
    sets: Vec<FixedBitSet>,
}

impl Liveness {
    pub fn new(graph: &Graph, flow: &ControlFlow) -> Liveness {
        let mut count = 0;
        let number = |node: &Node| {
            let may_be_virtual =
                node.operation.allocates() || matches!(node.operation, Operation::Phi | Operation::Load(_));
            (node.ty == Type::Reference && may_be_virtual).then(|| count += 1).map(|()| count - 1)
        };
        let bits = graph.nodes.iter().map(number).collect();
        let mut live = FixedBitSet::with_capacity(count as usize);
        let mut liveness = Liveness { bits, sets: vec![live.clone(); graph.blocks.len()] };
        let (blocks, mut readers) = (|| flow.order.iter().copied().map(BlockId::at), vec![None; graph.states.len()]);
        blocks().for_each(|block| liveness.note_uses(graph, block, &mut readers));
        // With no loops, one pass backward sees every successor first.
        while blocks().rev().fold(false, |changed, block| liveness.inherit(graph, block, &mut live) | changed)
            && !flow.loops.is_empty()
        {}
        liveness
    }

    fn bit(&self, value: Value) -> Option<usize> {
        self.bits[value.index()].map(|bit| bit as usize)
    }

    /// `readers` has, for each frame state, the last block that has noted its values.
    fn note_uses(&mut self, graph: &Graph, block: BlockId, readers: &mut [Option<BlockId>]) {
        let mut live = std::mem::take(&mut self.sets[block.index()]);
        let mut note = |value: Value| live.extend(self.bit(value));
        graph[block].terminator.inputs().for_each(&mut note);
        for successor in graph[block].terminator.successors().filter(|&successor| !graph[successor].phis.is_empty()) {
            let edge = graph.edge(block, successor);
            graph[successor].phis.iter().for_each(|&phi| note(graph[phi].inputs[edge]));
        }
        for &node in &graph[block].nodes {
            graph[node].inputs.iter().copied().for_each(&mut note);
            graph.visit_snapshot(node, |state| readers[state.index()].replace(block) != Some(block), &mut note);
        }
        self.remove_definitions(graph, block, &mut live);
        self.sets[block.index()] = live;
    }

    /// Adds what the successors need, less what the block defines, and says whether that is news. `live` is scratch.
    fn inherit(&mut self, graph: &Graph, block: BlockId, live: &mut FixedBitSet) -> bool {
        live.clone_from(&self.sets[block.index()]);
        graph[block].terminator.successors().for_each(|successor| live.union_with(&self.sets[successor.index()]));
        self.remove_definitions(graph, block, live);
        std::mem::swap(live, &mut self.sets[block.index()]);
        *live != self.sets[block.index()]
    }

    fn remove_definitions(&self, graph: &Graph, block: BlockId, live: &mut FixedBitSet) {
        let definitions = graph[block].phis.iter().chain(&graph[block].nodes);
        definitions.filter_map(|&value| self.bit(value)).for_each(|bit| live.remove(bit));
    }

    pub fn is_live(&self, block: BlockId, value: Value) -> bool {
        self.bit(value).is_some_and(|bit| self.sets[block.index()].contains(bit))
    }
}
