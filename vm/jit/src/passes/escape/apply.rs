//! Changing the graph, after a walk that has made no new decision.

use super::decisions::Origin;
use super::objects::Slot;
use super::{Outcome, Verdict, Walk, conditionals};
use crate::ir::{AllocationId, BlockId, StateValue};

impl Walk<'_, '_> {
    /// `sites` are those of the allocations that the walk has met.
    pub(super) fn apply(mut self, sites: &[AllocationId]) -> Outcome {
        if !self.compilation.escape.scalar_replacement {
            return self.apply_to_locks();
        }
        self.record_verdicts(sites);
        if !self.virtualised {
            return Outcome::Unchanged;
        }
        self.rewrite_blocks();
        self.graph.rename(|value| match self.aliases.get(value.index()) {
            Some(&Some(Slot::Value(replacement))) => replacement,
            _ => value,
        });
        if self.revealed && !self.verdicts.is_empty() { Outcome::Revealing } else { Outcome::Changed }
    }

    fn record_verdicts(&mut self, sites: &[AllocationId]) {
        let graph = &mut *self.graph;
        for &site in sites {
            (graph[site].escape, graph[site].remaining) = (None, 0.0);
        }
        for &Verdict { site, leader, escape, place, frequency } in &self.verdicts {
            let site = &mut graph[site];
            site.escape.get_or_insert((escape, place));
            (site.leader, site.remaining) = (leader, site.remaining + frequency);
        }
        // A site that has merged into another in an earlier round shares its fate from then on.
        for site in (0..graph.allocation_sites.len()).map(AllocationId::at) {
            let leader = graph[site].leader;
            if !sites.contains(&site) && sites.contains(&leader) {
                (graph[site].escape, graph[site].leader) = (graph[leader].escape, graph[leader].leader);
            }
        }
    }

    fn rewrite_blocks(&mut self) {
        for &block in &self.flow.order {
            let (new, old) = (&self.blocks[block], &mut self.graph.blocks[block]);
            for (old, new) in [(&mut old.phis, &new.phis), (&mut old.nodes, &new.nodes)] {
                old.clear();
                old.extend_from_slice_copy(new);
            }
            old.terminator.inputs_mut().zip(&new.terminator_inputs).for_each(|(old, &new)| *old = new);
        }
        for block in self.flow.order.iter().copied().map(BlockId::at) {
            let new = &self.blocks[block.index()];
            if let Some(early) = new.early_return {
                conditionals::return_if_real(self.graph, self.placeholder, block, early);
            }
            conditionals::branch_around(self.graph, self.placeholder, block, &new.conditionals);
        }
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
