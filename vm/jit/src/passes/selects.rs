//! Turns a branch that is hard to predict, and only chooses between values, into `Select`s.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Graph, Operation, Terminator};

/// The least probability of either side.
const UNPREDICTABLE: f32 = 0.1;
/// The most phis and other nodes, which then run on both sides.
const MOST_NODES: usize = 4;

/// The graph has no dead nodes.
pub fn convert(graph: &mut Graph) {
    let mut replacements = FxHashMap::default();
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        let Terminator::Branch { condition, left, right, taken, not_taken, probability } = graph[block].terminator
        else {
            continue;
        };
        let Some(join) = common_successor(graph, taken, not_taken) else { continue };
        let nodes: Vec<_> = graph[taken].nodes.iter().chain(&graph[not_taken].nodes).copied().collect();
        let phis = graph[join].phis.to_vec();
        let is_free = nodes.is_empty()
            && phis.iter().all(|&phi| graph[phi].inputs.iter().all(|&input| graph.bits(input).is_some()));
        let converts = (is_free || probability.min(1.0 - probability) >= UNPREDICTABLE)
            && nodes.len() + phis.len() <= MOST_NODES
            && nodes.iter().all(|&node| graph[node].operation.is_pure() && !graph[node].operation.needs_checks())
            && phis.iter().chain(&nodes).all(|&node| !graph[node].ty.is_floating());
        if !converts {
            continue;
        }
        graph[block].nodes.extend(nodes);
        let first = usize::from(graph[join].predecessors[0] != taken);
        for phi in phis {
            let inputs = [left, right, graph[phi].inputs[first], graph[phi].inputs[1 - first]];
            replacements.insert(phi, graph.append(block, Operation::Select(condition), graph[phi].ty, &inputs));
        }
        graph[join].phis.clear();
        graph[join].predecessors.clear();
        graph.terminate(block, Terminator::Jump(join));
    }
    if !replacements.is_empty() {
        graph.rename(|value| replacements.get(&value).copied().unwrap_or(value));
    }
}

/// The block to which these two lead, and no other does.
fn common_successor(graph: &Graph, first: BlockId, second: BlockId) -> Option<BlockId> {
    match (&graph[first].terminator, &graph[second].terminator) {
        (&Terminator::Jump(one), &Terminator::Jump(other)) if one == other && graph[one].predecessors.len() == 2 => {
            Some(one)
        }
        _ => None,
    }
}
