//! Turns a branch that is hard to predict, and only chooses between values, into `Select`s.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Graph, Operation, Terminator, Value};

/// The least probability of either side.
const UNPREDICTABLE: f32 = 0.1;
/// The most selects and other nodes, which then run on both sides.
const MOST_NODES: usize = 4;

/// One side of a branch, up to where it meets other paths.
struct Arm {
    nodes: Vec<Value>,
    join: BlockId,
    /// Its index among the predecessors of `join`.
    edge: usize,
}

fn follow(graph: &Graph, mut block: BlockId) -> Option<Arm> {
    let mut nodes = Vec::new();
    loop {
        nodes.extend(graph[block].phis.iter().chain(&graph[block].nodes));
        let Terminator::Jump(next) = graph[block].terminator else { return None };
        match &graph[next].predecessors[..] {
            [_] if nodes.len() <= MOST_NODES => block = next,
            [_] => return None,
            sources => {
                return Some(Arm { nodes, join: next, edge: sources.iter().position(|&source| source == block)? });
            }
        }
    }
}

/// The graph has no dead nodes. Inner branches go first, so that the ones around them can go too.
pub fn convert(graph: &mut Graph) {
    let mut replacements = FxHashMap::default();
    for index in (0..graph.order.len()).rev() {
        let block = graph.order[index];
        let Terminator::Branch { condition, left, right, taken, not_taken, probability } = graph[block].terminator
        else {
            continue;
        };
        let Some((first, second)) =
            follow(graph, taken).zip(follow(graph, not_taken)).filter(|arms| arms.0.join == arms.1.join)
        else {
            continue;
        };
        let (join, nodes) = (first.join, [first.nodes, second.nodes].concat());
        let choices = |phi: Value| [first.edge, second.edge].map(|edge| graph[phi].inputs[edge]);
        let phis: Vec<_> =
            graph[join].phis.iter().map(|&phi| (phi, choices(phi))).filter(|(_, [one, other])| one != other).collect();
        let is_free = nodes.is_empty() && phis.iter().flat_map(|phi| phi.1).all(|input| graph.bits(input).is_some());
        let converts = (is_free || probability.min(1.0 - probability) >= UNPREDICTABLE)
            && nodes.len() + phis.len() <= MOST_NODES
            && nodes.iter().all(|&node| graph[node].operation.is_pure() && !graph[node].operation.needs_checks())
            && phis.iter().map(|phi| &phi.0).chain(&nodes).all(|&node| !graph[node].ty.is_floating());
        if !converts {
            continue;
        }
        graph[block].nodes.extend(nodes);
        for (phi, [one, other]) in phis {
            graph[phi].inputs[first.edge] =
                graph.append(block, Operation::Select(condition), graph[phi].ty, &[left, right, one, other]);
        }
        graph[block].terminator = Terminator::Jump(join);
        graph[join].predecessors[first.edge] = block;
        graph[join].predecessors.remove(second.edge);
        let is_last = graph[join].predecessors.len() == 1;
        graph.blocks[join.index()].phis.retain(|&phi| {
            let inputs = &mut graph.nodes[phi.index()].inputs;
            inputs.remove(second.edge);
            replacements.extend(is_last.then_some((phi, inputs[0])));
            !is_last
        });
    }
    if !replacements.is_empty() {
        graph.rename(|value| {
            std::iter::successors(Some(value), |value| replacements.get(value).copied()).last().unwrap_or(value)
        });
    }
}
