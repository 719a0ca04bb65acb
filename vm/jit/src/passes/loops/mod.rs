//! Moves work out of loops: invariant computations, loads and guards, range checks, and safepoint polls.
//!
//! A guard that leaves a loop becomes a *predicate*: it deoptimizes to the checkpoint before the loop, possibly though
//! the loop would not have failed it. A loop at which one has failed gets none the next time. A *bold* one comes from a
//! block that some trips leave out, and its failure costs the loop only those.

mod invariants;
mod range_checks;

use crate::compilation::Compilation;
use crate::ir::{BlockId, ControlFlow, Graph, Operation, Reason, Snapshot, Test, Type, Value};

/// Of a loop that is worth a predicate.
const FEWEST_TRIPS: f32 = 1.5;
/// The least share of a loop's trips that run a block from which anything is worth moving.
const WARM: f32 = 0.3;

struct LoopEditor<'l, 'a> {
    graph: &'l mut Graph<'a>,
    flow: &'l ControlFlow,
    id: usize,
    header: BlockId,
    preheader: BlockId,
    /// The blocks that every complete trip runs, in order.
    spine: Vec<BlockId>,
    /// The block of each node.
    homes: &'l mut Vec<BlockId>,
    /// The state before the loop, if it may have predicates.
    entry_state: Option<Snapshot<'a>>,
    may_be_bold: bool,
    /// Whether the graph needs simplifying again.
    predicated: bool,
}

/// Says whether there are new predicates, which simplification can often merge or prove.
pub fn optimise<'a>(compilation: &Compilation<'a, '_>, graph: &mut Graph<'a>, flow: &ControlFlow) -> bool {
    let mut homes = vec![Graph::ENTRY; graph.nodes.len()];
    for &block in &graph.order {
        graph[block].phis.iter().chain(&graph[block].nodes).for_each(|value| homes[value.index()] = block);
    }
    let mut predicated = false;
    for (id, cycle) in flow.loops.iter().enumerate() {
        let header = BlockId::at(cycle.header);
        let [preheader, latch] = graph[header].predecessors[..] else { unreachable!("a header has two predecessors") };
        let spine = find_spine(flow, header, latch);
        let [entry_state, bold_state] = [Reason::Predicate, Reason::BoldPredicate]
            .map(|reason| find_entry_state(compilation, graph, preheader, reason));
        let may_be_bold = bold_state.is_some();
        let mut editor = LoopEditor {
            graph,
            flow,
            id,
            header,
            preheader,
            spine,
            homes: &mut homes,
            entry_state,
            may_be_bold,
            predicated,
        };
        if compilation.jit.loop_invariant_motion && editor.trips() >= FEWEST_TRIPS {
            editor.hoist_invariants();
        }
        let is_short = editor.remove_range_checks(compilation.jit.range_check_elimination) && cycle.is_innermost;
        if is_short {
            let graph = &mut *editor.graph;
            graph.blocks[latch.index()].nodes.retain(|node| graph.nodes[node.index()].operation != Operation::Poll);
        }
        predicated = editor.predicated;
    }
    predicated
}

/// The dominators of the latch, from the header on.
fn find_spine(flow: &ControlFlow, header: BlockId, latch: BlockId) -> Vec<BlockId> {
    let above = |&block: &BlockId| (block != header).then(|| BlockId::at(flow.dominator(block.index())));
    let mut spine = Vec::from_iter(std::iter::successors(Some(latch), above));
    spine.reverse();
    spine
}

fn find_entry_state<'a>(
    compilation: &Compilation,
    graph: &Graph<'a>,
    preheader: BlockId,
    reason: Reason,
) -> Option<Snapshot<'a>> {
    let nodes = graph[preheader].nodes.iter().rev().map(|&node| &graph[node]);
    let checkpoint = nodes
        .take_while(|node| !node.operation.has_side_effect())
        .find(|node| node.operation == Operation::Checkpoint)?;
    checkpoint.snapshot.clone().filter(|snapshot| !compilation.host.has_trapped(graph[snapshot.frame].site(), reason))
}

impl<'a> LoopEditor<'_, 'a> {
    fn trips(&self) -> f32 {
        self.graph[self.header].frequency / self.graph[self.preheader].frequency
    }

    fn is_warm(&self, block: BlockId) -> bool {
        self.graph[block].frequency >= WARM * self.graph[self.header].frequency
    }

    /// The kind of predicate that the block's guards may become.
    fn predicate_from(&self, block: BlockId) -> Option<Reason> {
        let bold = (self.may_be_bold && self.is_warm(block)).then_some(Reason::BoldPredicate);
        self.entry_state.as_ref().and(if self.spine.contains(&block) { Some(Reason::Predicate) } else { bold })
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.homes.get(value.index()).is_none_or(|home| !self.flow.contains(self.id, home.index()))
    }

    /// Adds a node before the loop.
    fn prepend(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        let value = self.graph.append(self.preheader, operation, ty, inputs);
        self.homes.resize(value.index(), Graph::ENTRY);
        self.homes.push(self.preheader);
        value
    }

    fn add_predicate(&mut self, Test(left, condition, right): Test, reason: Reason) {
        let guard = self.prepend(Operation::Guard(condition, reason), Type::Void, &[left, right]);
        self.graph[guard].snapshot = self.entry_state.clone();
        self.predicated = true;
    }
}
