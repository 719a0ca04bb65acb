//! What each node does to virtual objects.

use std::rc::Rc;

use heapsmith_heap_layout::ShapeKind;

use super::decisions::Origin;
use super::objects::{Object, Slot, State, Virtual};
use super::{Verdict, Walk};
use crate::ir::{BlockId, Cause, Escape, Operation, Terminator, Type, Value};

const LONGEST_ARRAY: i64 = 64;

impl Walk<'_, '_> {
    pub(super) fn visit_node(&mut self, state: &mut State, block: BlockId, node: Value) {
        self.materialise_alternatives(state, block, node);
        let escape = match self.graph[node].operation {
            Operation::New { .. } | Operation::NewArray { .. } => match self.virtualise(state, node) {
                Ok(()) => return,
                Err((escape, place)) => {
                    let site = self.graph[node].allocation_site.expect("allocations have been registered");
                    self.verdicts.push(Verdict {
                        site,
                        leader: site,
                        escape,
                        place,
                        frequency: self.graph[block].frequency,
                    });
                    Escape::Stored
                }
            },
            _ if state.objects.is_empty() => Escape::Addressed,
            _ => match self.use_virtually(state, block, node) {
                Ok(()) => return,
                Err(escape) => escape,
            },
        };
        let operation = self.graph[node].operation;
        let mut kept = node;
        if !state.objects.is_empty() {
            let compares = matches!(operation, Operation::Guard(..) | Operation::Select(_));
            let inputs = self.real_inputs(state, block, self.graph[node].inputs.to_vec(), compares, escape);
            let snapshot = self.rewrite_snapshot(state, node);
            if snapshot.is_some() || inputs[..] != self.graph[node].inputs[..] {
                kept = self.graph.add_node(operation, self.graph[node].ty, &inputs);
                self.graph[kept].snapshot = snapshot.or_else(|| self.graph[node].snapshot.clone());
                (self.graph[kept].stamp, self.graph[kept].allocation_site) =
                    (self.graph[node].stamp, self.graph[node].allocation_site);
                self.alias(node, Slot::Value(kept));
            }
        }
        self.blocks[block.index()].nodes.push(kept);
        if operation.has_side_effect() {
            self.start_epoch(state);
        }
        if self.graph[kept].snapshot.is_some() && !matches!(operation, Operation::Call(_)) {
            state.latest = Some(kept);
        }
    }

    pub(super) fn visit_terminator(&mut self, state: &mut State, block: BlockId) {
        let terminator = &self.graph[block].terminator;
        let escape = if matches!(terminator, Terminator::Unwind(_)) { Escape::Thrown } else { Escape::Returned };
        let (inputs, compares) = (terminator.inputs().collect(), matches!(terminator, Terminator::Branch { .. }));
        let alternative = if let Terminator::Return(Some(result)) = *terminator {
            self.take_alternative(state, result)
        } else {
            None
        };
        let position = self.blocks[block.index()].nodes.len();
        self.blocks[block.index()].terminator_inputs = self.real_inputs(state, block, inputs, compares, escape);
        self.blocks[block.index()].early_return = alternative.map(|alternative| (alternative, position));
    }

    /// Leaves a result that may be real as it is where it is not, and gives the reference that says which it is.
    fn take_alternative(&self, state: &mut State, result: Value) -> Option<Value> {
        let (id, _) = state.resolve(self.slot(result)).ok().filter(|(_, object)| object.locks == 0)?;
        state.edit(id).alternative.take().map(|(reference, _)| reference)
    }

    /// Materialises the inputs, except for a first two that are only compared.
    fn real_inputs(
        &mut self,
        state: &mut State,
        block: BlockId,
        mut inputs: Vec<Value>,
        compares: bool,
        escape: Escape,
    ) -> Vec<Value> {
        let compared = compares.then(|| self.compare(state, self.slot(inputs[0]), self.slot(inputs[1]))).flatten();
        let slots: Vec<_> =
            inputs[if compared.is_some() { 2 } else { 0 }..].iter().map(|&input| self.slot(input)).collect();
        self.materialise(state, block, &slots, escape);
        inputs.clear();
        inputs.extend(compared.into_iter().flatten());
        inputs.extend(slots.into_iter().filter_map(|slot| state.resolve(slot).err()));
        inputs
    }

    /// Two values that are equal exactly when these are, if one of them is a virtual object.
    fn compare(&mut self, state: &State, left: Slot, right: Slot) -> Option<[Value; 2]> {
        let same = match (state.resolve(left), state.resolve(right)) {
            (Err(_), Err(_)) => return None,
            (Ok((_, object)), Err(other)) | (Err(other), Ok((_, object))) => match object.alternative {
                Some((reference, _)) => return Some([reference, other]),
                None => false,
            },
            (Ok((first, one)), Ok((second, other))) => {
                (first == second || one.alternative.is_none() || other.alternative.is_none())
                    .then_some(first == second)?
            }
        };
        self.revealed = true;
        Some([self.graph.constant(Type::Int, 1), self.graph.constant(Type::Int, same.into())])
    }

    fn virtualise(&mut self, state: &mut State, node: Value) -> Result<(), Cause> {
        if self.graph.is_excluded(node) {
            return Err((Escape::Excluded, None));
        }
        let shape = self.graph[node].allocated_class();
        let length = match (shape.0.kind, self.graph[node].inputs.first().map(|&length| self.slot(length))) {
            (ShapeKind::Weak(_), _) => return Err((Escape::Weak, None)),
            (ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray, Some(Slot::Value(length))) => {
                self.graph.bits(length).ok_or((Escape::VariableLength, None))?
            }
            _ => 0,
        };
        let id = self.decisions.id(Origin::Allocation(node));
        if let Some(cause) = self.decisions.pinned(id) {
            return Err(cause);
        }
        if !(0..=LONGEST_ARRAY).contains(&length) {
            return Err((Escape::TooLarge, None));
        }
        let fields = self.graph[node].initial_values().map(|(field, value)| (field, self.slot(value))).collect();
        let sites = self.graph[node].allocation_site.into_iter().collect();
        let birth = Some((state.epoch, self.keep_snapshot(state, node)));
        let object = Virtual {
            shape,
            length: length as u32,
            fields,
            locks: 0,
            alternative: None,
            merged_at: None,
            birth,
            sites,
        };
        state.objects.push((id, Object::Virtual(Rc::new(object))));
        self.alias(node, Slot::Object(id));
        self.virtualised = true;
        Ok(())
    }

    /// Makes the snapshot of a node that goes away the latest, and gives a node that has it.
    pub(super) fn keep_snapshot(&mut self, state: &mut State, node: Value) -> Value {
        let holder = self.graph.add_node(Operation::Checkpoint, Type::Void, &[]);
        self.graph[holder].snapshot = self.rewrite_snapshot(state, node).or_else(|| self.graph[node].snapshot.clone());
        *state.latest.insert(holder)
    }
}
