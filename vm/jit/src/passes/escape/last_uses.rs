//! How far along the order of blocks each value may still be used.

use crate::ir::{BlockId, ControlFlow, Graph, StateValue, Value};

/// For each value, the position of the last block in which it is live. A phi uses its inputs in the predecessors.
pub fn find(graph: &Graph, flow: &ControlFlow) -> Vec<usize> {
    // A use in a loop of what was defined outside it lasts for the whole loop.
    let extend = |used: usize, defined: usize| {
        let spans = flow.enclosing(flow.order[used]).map(|id| &flow.loops[id].span);
        spans.take_while(|span| !span.contains(&defined)).last().map_or(used, |span| span.end - 1)
    };
    let mut defined = vec![0; graph.nodes.len()];
    let mut last = vec![0; graph.nodes.len()];
    let mut states = vec![0; graph.states.len()];
    for (position, &block) in flow.order.iter().enumerate() {
        let block = &graph[BlockId::at(block)];
        block.phis.iter().chain(&block.nodes).for_each(|value| defined[value.index()] = position);
        let mut use_at = |position: usize, value: Value| last[value.index()] = position.max(last[value.index()]);
        for &phi in &block.phis {
            let edges = block.predecessors.iter().zip(&graph[phi].inputs);
            edges.for_each(|(source, &input)| use_at(flow.position(source.index()), input));
        }
        block.terminator.inputs().for_each(|input| use_at(position, input));
        for &node in &block.nodes {
            graph[node].inputs.iter().for_each(|&input| use_at(position, input));
            if let Some(snapshot) = &graph[node].snapshot {
                snapshot.own_values().for_each(|value| use_at(position, value));
                states[snapshot.frame.index()] = position;
            }
        }
    }
    // A caller's state is older than its callees'.
    for (index, state) in graph.states.iter().enumerate().rev() {
        let latest = states[index];
        if let Some(caller) = state.caller {
            states[caller.index()] = latest.max(states[caller.index()]);
        }
        state
            .slots()
            .filter_map(StateValue::value)
            .for_each(|value| last[value.index()] = latest.max(last[value.index()]));
    }
    if !flow.loops.is_empty() {
        last.iter_mut().zip(defined).for_each(|(last, defined)| *last = extend(*last, defined));
    }
    last
}
