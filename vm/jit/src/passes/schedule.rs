//! Readies a graph for the back end: no dead nodes, no checkpoints, and cold blocks marked.

use crate::ir::{ControlFlow, Graph, Operation};

/// The share of a branch's executions below which a side is moved out of line.
const COLD: f32 = 0.03;

pub fn remove_dead_nodes(graph: &mut Graph) {
    for block in graph.blocks.iter_mut() {
        block.nodes.retain(|node| {
            !matches!(graph.nodes[node.index()].operation, Operation::Checkpoint | Operation::Assume(_))
        });
    }
    let needed = graph.needed_values();
    for block in graph.blocks.iter_mut() {
        block.phis.retain(|phi| needed[phi.index()]);
        block.nodes.retain(|node| needed[node.index()]);
    }
}

pub fn mark_cold_blocks(graph: &mut Graph, flow: &ControlFlow) {
    for &block in &flow.order[1..] {
        let dominator = flow.dominator(block);
        // A loop's exit is rare for a trip, and is measured against the entries to the loop.
        let left = flow.enclosing(dominator).take_while(|&id| !flow.contains(id, block)).last();
        let reference = left.map_or(dominator, |id| flow.dominator(flow.loops[id].header));
        graph.blocks[block].cold =
            graph.blocks[dominator].cold || graph.blocks[block].frequency < COLD * graph.blocks[reference].frequency;
    }
}
