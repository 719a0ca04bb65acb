//! Successions in which null or real objects take turns with virtual ones, as in `best = null; for (…) best = new …`.
//!
//! A loop's header comes before the allocations that show this, so it is predicted from the phis that lead back there.

use super::Walk;
use super::objects::{Others, Slot, State, Virtual};
use crate::ir::{AllocationId, Operation, ShapeId, Value};

/// The most values that one prediction looks at.
const HORIZON: usize = 16;

#[derive(Clone, Copy)]
pub struct Mixture {
    shape: ShapeId,
    site: Option<AllocationId>,
    pub others: Others,
}

impl Walk<'_, '_> {
    /// `None` unless both new objects and something else seem to flow into a loop's phi.
    pub(super) fn predict_mixture(&mut self, phi: Value, entry: &State, initial: Slot) -> Option<Mixture> {
        let (mut sources, mut next) = (vec![phi, self.graph[phi].inputs[1]], 1);
        while let Some(&source) = sources.get(next).filter(|_| next < HORIZON) {
            next += 1;
            for input in self.graph[source].inputs.iter().filter(|_| self.graph[source].operation == Operation::Phi) {
                sources.extend(Some(input).filter(|input| !sources.contains(input)));
            }
        }
        let nodes =
            || sources.iter().map(|&source| &self.graph[source]).filter(|node| node.operation != Operation::Phi);
        let starts_virtual = entry.resolve(initial).is_ok_and(|(_, object)| object.alternative.is_none());
        if starts_virtual && nodes().all(|node| node.operation.allocates()) {
            return None;
        }
        let (shape, site) = nodes().find_map(|node| match node.operation {
            Operation::New { shape, .. } => Some((shape, node.allocation_site)),
            _ => None,
        })?;
        let is_immutable = self.declared_fields(shape).iter().all(|field| field.is_final);
        Some(Mixture { shape, site, others: if is_immutable { Others::Immutable } else { Others::OnlyNull } })
    }

    /// A real object, or null, as the first of the succession. Adds the loads of its fields.
    pub(super) fn as_first(
        &mut self,
        Mixture { shape, site, others }: Mixture,
        real: Value,
        loads: &mut Vec<Value>,
    ) -> Option<Virtual> {
        let kind = Some(self.classify(real, (shape, 0), false, false)).filter(|&kind| kind <= others)?;
        let mut fields = Vec::new();
        for field in self.declared_fields(shape).iter().filter(|_| kind == Others::Immutable) {
            fields.push((field.slot(), Slot::Value(*loads.push_mut(self.load_of(real, field)))));
        }
        let (alternative, sites) = (Some((real, kind)), site.into_iter().collect());
        Some(Virtual { shape, length: 0, fields, locks: 0, alternative, merged_at: None, birth: None, sites })
    }
}
