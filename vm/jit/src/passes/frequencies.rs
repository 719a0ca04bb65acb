//! How often each block runs, from the probabilities of the edges (Wu and Larus, 1994).

use crate::ir::{BlockId, ControlFlow, Graph, Terminator};

/// Of a loop that has hardly been seen to end.
const MOST_TRIPS: f32 = 1000.0;

pub fn estimate(graph: &mut Graph, flow: &ControlFlow) {
    // The share of its predecessor's executions that each block gets. It is all of them where edges merge.
    let mut shares = vec![1.0; graph.blocks.len()];
    for &block in &graph.order {
        match graph[block].terminator {
            Terminator::Branch { taken, not_taken, probability, .. } => {
                (shares[taken.index()], shares[not_taken.index()]) = (probability, 1.0 - probability);
            }
            Terminator::Catch { .. } | Terminator::Switch { .. } => {
                for successor in graph[block].terminator.successors() {
                    shares[successor.index()] =
                        (graph[successor].frequency / graph[block].frequency.max(1e-20)).min(1.0);
                }
            }
            _ => {}
        }
    }
    let mut trips = vec![1.0; graph.blocks.len()];
    for (id, cycle) in flow.loops.iter().enumerate() {
        propagate(graph, flow, flow.body(id), &shares, &trips);
        let latch = graph[BlockId::at(cycle.header)].predecessors[1];
        trips[cycle.header] = 1.0 / (1.0 - graph[latch].frequency).max(1.0 / MOST_TRIPS);
        // What enters a loop leaves it, however few trips it is credited with.
        let edges = flow
            .body(id)
            .iter()
            .flat_map(|&from| graph.blocks[from].terminator.successors().map(move |to| (from, to.index())));
        let exits: Vec<_> = edges.filter(|&(_, to)| !flow.contains(id, to)).collect();
        let leaving: f32 = exits.iter().map(|&(from, to)| graph.blocks[from].frequency * shares[to]).sum();
        if leaving > 0.0 && leaving < 1.0 / MOST_TRIPS {
            exits.iter().for_each(|&(_, to)| shares[to] /= leaving * MOST_TRIPS);
        }
    }
    propagate(graph, flow, &flow.order, &shares, &trips);
}

/// Sets the frequencies of these blocks for one entry to the first.
fn propagate(graph: &mut Graph, flow: &ControlFlow, blocks: &[usize], shares: &[f32], trips: &[f32]) {
    graph.blocks[blocks[0]].frequency = 1.0;
    for &block in &blocks[1..] {
        let predecessors = graph.blocks[block].predecessors.iter();
        let forward = predecessors.filter(|source| flow.position(source.index()) < flow.position(block));
        let entries: f32 = forward.map(|&source| graph[source].frequency).sum();
        graph.blocks[block].frequency = (entries * shares[block] * trips[block]).clamp(1e-12, 1e12);
    }
}
