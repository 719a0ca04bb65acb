//! Partial escape analysis, scalar replacement and lock elision (Stadler, Würthinger and Mössenböck, 2014).
//!
//! One walk over the blocks follows each allocation as a *virtual* object, whose fields are SSA values, and
//! *materialises* it on each path at the point where it first needs an address. The walk is optimistic: it assumes that
//! objects stay virtual round loops and through merges with real ones. When an assumption fails, it notes a decision
//! and the walk is repeated. Decisions only accumulate, and the graph changes only after a walk that made none.
//!
//! An allocation that is moved needs a state to deoptimize to. Any earlier snapshot serves if no side effect lies
//! between, so the walk divides each path into *epochs* at its side effects.

mod accesses;
mod apply;
mod conditionals;
mod decisions;
mod liveness;
mod loops;
mod materialise;
mod merges;
mod mixtures;
mod nodes;
mod objects;
mod slots;
mod snapshots;

use rustc_hash::FxHashMap;

use crate::compilation::Compilation;
use crate::ir::{AllocationId, BlockId, ControlFlow, Escape, Graph, ObjectHandle, Site, StateId, Terminator, Value};
use conditionals::Conditional;
use decisions::Decisions;
use liveness::Liveness;
use objects::{ObjectId, Slot, State};

/// After so many walks the graph is left as it is.
const MOST_WALKS: usize = 24;
const IDS_PER_ROUND: u32 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    Changed,
    /// Fields have become known values and allocations remain, so simplifying may let more of them go.
    Revealing,
}

/// What replaces the contents of a block.
#[derive(Clone, Default)]
struct Rewritten {
    phis: Vec<Value>,
    nodes: Vec<Value>,
    terminator_inputs: Vec<Value>,
    conditionals: Vec<Conditional>,
    /// The alternative of the result, which is returned if it is real, and the position of the nodes that make it if not.
    early_return: Option<(Value, usize)>,
}

/// An allocation site that is materialised, and how often.
struct Verdict {
    site: AllocationId,
    leader: AllocationId,
    escape: Escape,
    place: Option<Site>,
    frequency: f32,
}

struct Walk<'w, 'a> {
    graph: &'w mut Graph<'a>,
    compilation: &'w Compilation<'a, 'w>,
    flow: &'w ControlFlow,
    liveness: &'w Liveness,
    decisions: &'w mut Decisions,
    /// Makes the ids in this pass's snapshots differ from those that earlier passes left.
    first_id: u32,
    /// What an alternative is where its object is virtual. Each round has its own, since a comparison that an earlier
    /// round has turned into one of an alternative may now get another alternative on its other side.
    placeholder: ObjectHandle,

    /// What stands for each value that has been replaced.
    aliases: Vec<Option<Slot>>,
    /// The values that stand for each object.
    names: FxHashMap<ObjectId, Vec<Value>>,
    blocks: Vec<Rewritten>,
    /// The state at the end of each block.
    exits: Vec<State>,
    /// What each open loop's header has assumed.
    assumptions: Vec<loops::Assumptions>,
    /// For each old frame state, once it has been seen: its latest rewritten form, or itself if it names no object.
    frames: Vec<Option<StateId>>,
    epochs: u32,

    /// The locks that each old snapshot gains.
    held_locks: Vec<(Value, Vec<ObjectId>)>,
    /// The nodes that lock and unlock virtual objects, each with the node that counts that, if there is one.
    elided: FxHashMap<Value, Option<Value>>,
    verdicts: Vec<Verdict>,
    virtualised: bool,
    revealed: bool,
}

/// `round` counts the earlier runs on this graph.
pub fn analyse<'a>(
    compilation: &Compilation<'a, '_>,
    graph: &mut Graph<'a>,
    flow: &ControlFlow,
    round: u32,
) -> Outcome {
    let sites = super::census::register_sites(compilation, graph);
    if sites.is_empty() {
        return Outcome::Unchanged;
    }
    let (liveness, mut decisions) = (Liveness::new(graph, flow), Decisions::default());
    let (node_count, state_count) = (graph.nodes.len(), graph.states.len());
    let placeholder = compilation.host.placeholder(round as usize);
    for _ in 0..MOST_WALKS {
        decisions.changed = false;
        let mut walk = Walk {
            aliases: vec![None; node_count],
            names: FxHashMap::default(),
            blocks: vec![Rewritten::default(); graph.blocks.len()],
            exits: vec![State::default(); graph.blocks.len()],
            assumptions: Vec::new(),
            frames: vec![None; state_count],
            epochs: 0,
            held_locks: Vec::new(),
            elided: FxHashMap::default(),
            verdicts: Vec::new(),
            virtualised: false,
            revealed: false,
            first_id: round * IDS_PER_ROUND,
            placeholder,
            graph: &mut *graph,
            compilation,
            flow,
            liveness: &liveness,
            decisions: &mut decisions,
        };
        flow.order.iter().for_each(|&block| walk.visit(BlockId::at(block)));
        if !walk.decisions.changed {
            return walk.apply(&sites);
        }
        graph.nodes.truncate(node_count);
        graph.states.truncate(state_count);
    }
    Outcome::Unchanged
}

impl Walk<'_, '_> {
    fn visit(&mut self, block: BlockId) {
        let mut state = match self.graph[block].predecessors[..] {
            [] => State::default(),
            [preheader, _] if self.flow.headed_by(block.index()).is_some() => self.open_loop(block, preheader),
            [only] if self.graph[block].phis.is_empty() => self.exits[only.index()].clone(),
            _ => self.merge(block),
        };
        for index in 0..self.graph[block].nodes.len() {
            self.visit_node(&mut state, block, self.graph[block].nodes[index]);
        }
        self.visit_terminator(&mut state, block);
        self.exits[block.index()] = state;
        if let Terminator::Jump(header) = self.graph[block].terminator
            && self.flow.position(header.index()) <= self.flow.position(block.index())
        {
            self.close_loop(header, block);
        }
    }
}
