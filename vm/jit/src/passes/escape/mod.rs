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
mod conditionals;
mod liveness;
mod loops;
mod materialise;
mod merges;
mod mixtures;
mod nodes;
mod objects;
mod snapshots;

use rustc_hash::FxHashMap;

use crate::compilation::Compilation;
use crate::ir::{BlockId, ControlFlow, Escape, Graph, MethodId, ObjectHandle, StateId, StateValue, Terminator, Value};
use conditionals::Conditional;
use liveness::Liveness;
use objects::{Decisions, ObjectId, Origin, Slot, State};

/// After so many walks the graph is left as it is.
const MOST_WALKS: usize = 24;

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
    site: u32,
    leader: u32,
    escape: Escape,
    place: Option<(MethodId, u16)>,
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
            first_id: round << 24,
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

    fn apply(self, sites: &[u32]) -> Outcome {
        if !self.compilation.escape.scalar_replacement {
            return self.apply_to_locks();
        }
        // A site that has merged into another shares its fate from then on.
        let followers: Vec<_> = (0..)
            .zip(&self.graph.allocation_sites)
            .filter(|(site, _)| !sites.contains(site))
            .map(|(site, entry)| (site, entry.leader))
            .filter(|pair| sites.contains(&pair.1))
            .collect();
        for &site in sites {
            let site = &mut self.graph.allocation_sites[site as usize];
            (site.escape, site.remaining) = (None, 0.0);
        }
        for &Verdict { site, leader, escape, place, frequency } in &self.verdicts {
            let site = &mut self.graph.allocation_sites[site as usize];
            site.escape.get_or_insert((escape, place));
            (site.leader, site.remaining) = (leader, site.remaining + frequency);
        }
        for (site, leader) in followers {
            let (sites, leader) = (&mut self.graph.allocation_sites, leader as usize);
            (sites[site as usize].escape, sites[site as usize].leader) = (sites[leader].escape, sites[leader].leader);
        }
        if !self.virtualised {
            return Outcome::Unchanged;
        }
        for &block in &self.flow.order {
            let (new, old) = (&self.blocks[block], &mut self.graph.blocks[block]);
            for (old, new) in [(&mut old.phis, &new.phis), (&mut old.nodes, &new.nodes)] {
                old.clear();
                old.extend_from_slice_copy(new);
            }
            old.terminator.inputs_mut().zip(&new.terminator_inputs).for_each(|(old, &new)| *old = new);
        }
        for &block in &self.flow.order {
            if let Some(early) = self.blocks[block].early_return {
                conditionals::return_if_real(self.graph, self.placeholder, BlockId::at(block), early);
            }
            conditionals::branch_around(
                self.graph,
                self.placeholder,
                BlockId::at(block),
                &self.blocks[block].conditionals,
            );
        }
        self.graph.rename(|value| match self.aliases.get(value.index()) {
            Some(&Some(Slot::Value(replacement))) => replacement,
            _ => value,
        });
        if self.revealed && !self.verdicts.is_empty() { Outcome::Revealing } else { Outcome::Changed }
    }

    /// Leaves every object where it is, and removes the locking of those that never escape.
    fn apply_to_locks(self) -> Outcome {
        for (node, objects) in &self.held_locks {
            let locks = objects.iter().filter_map(|&id| match self.decisions.origin(id) {
                Origin::Allocation(object) => Some(StateValue::Value(object)),
                _ => None,
            });
            self.graph[*node].snapshot.iter_mut().for_each(|snapshot| snapshot.elided_locks.extend(locks.clone()));
        }
        for block in self.graph.blocks.iter_mut() {
            block.nodes.retain_mut(|node| match self.elided.get(node) {
                Some(count) => count.map(|count| *node = count).is_some(),
                None => true,
            });
        }
        Outcome::Unchanged
    }
}
