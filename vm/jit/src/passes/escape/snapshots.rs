//! Describing virtual objects and elided locks in snapshots.

use super::Walk;
use super::objects::{Object, ObjectId, Slot, State};
use crate::ir::{Alternative, BlockId, Escape, Snapshot, StateId, StateValue, Value, VirtualObject};

impl<'a> Walk<'_, 'a> {
    /// The node's snapshot as it must be in this state, or `None` if it has none or needs no change.
    pub(super) fn rewrite_snapshot(&mut self, state: &State, node: Value) -> Option<Snapshot<'a>> {
        let old =
            self.graph[node].snapshot.as_ref().filter(|_| !self.decisions.changed && !state.objects.is_empty())?;
        let (old_frame, names_objects) = (old.frame, old.own_values().any(|value| self.names_object(value)));
        let mut wanted = Vec::new();
        let frame = self.rewrite_frame(state, old_frame, &mut wanted);
        let locks = state.objects.iter().flat_map(|(id, object)| match object {
            Object::Virtual(object) => std::iter::repeat_n(*id, object.locks as usize),
            Object::Real(_) => std::iter::repeat_n(*id, 0),
        });
        let locks: Vec<_> = locks.collect();
        if frame == old_frame && !names_objects && locks.is_empty() {
            return None;
        }

        let mut snapshot = Snapshot { frame, ..self.graph[node].snapshot.clone()? };
        for object in snapshot.objects.iter_mut() {
            if let Some(Alternative { reference, .. }) = &mut object.alternative {
                *reference = state.resolve(self.slot(*reference)).expect_err("alternatives have been materialised");
            }
            object.fields.iter_mut().for_each(|field| field.1 = self.rewrite_slot(state, field.1, &mut wanted));
        }
        snapshot.elided_locks.iter_mut().for_each(|lock| *lock = self.rewrite_slot(state, *lock, &mut wanted));
        snapshot.elided_locks.extend(locks.iter().map(|&id| self.describe(state, Slot::Object(id), &mut wanted)));
        let mut next = 0;
        while let Some(Ok((id, object))) = wanted.get(next).map(|&id| state.resolve(Slot::Object(id))) {
            next += 1;
            let fields = object.fields.iter().filter(|field| !self.is_zero(field.1));
            let fields = self.graph.list(fields.map(|&(field, slot)| (field, self.describe(state, slot, &mut wanted))));
            let alternative =
                object.alternative.map(|(reference, _)| Alternative { reference, placeholder: self.placeholder() });
            snapshot.objects.push(VirtualObject {
                id: self.first_id + id.0,
                shape: object.shape.0,
                length: object.length,
                fields,
                alternative,
            });
        }
        if !locks.is_empty() {
            self.held_locks.push((node, locks));
        }
        Some(snapshot)
    }

    /// A snapshot from an earlier round can name only real objects as alternatives.
    pub(super) fn materialise_alternatives(&mut self, state: &mut State, block: BlockId, node: Value) {
        let objects = self.graph[node].snapshot.iter().flat_map(|snapshot| &snapshot.objects);
        let slots: Vec<_> = objects.filter_map(|object| Some(self.slot(object.alternative?.reference))).collect();
        self.materialise(state, block, &slots, Escape::Merged);
    }

    fn names_object(&self, value: Value) -> bool {
        matches!(self.slot(value), Slot::Object(_))
    }

    /// Adds a virtual object to those that are `wanted` in the snapshot.
    fn describe(&self, state: &State, slot: Slot, wanted: &mut Vec<ObjectId>) -> StateValue {
        match state.resolve(slot) {
            Err(value) => StateValue::Value(value),
            Ok((id, _)) => {
                if !wanted.contains(&id) {
                    wanted.push(id);
                }
                StateValue::Virtual(self.first_id + id.0)
            }
        }
    }

    fn rewrite_slot(&self, state: &State, slot: StateValue, wanted: &mut Vec<ObjectId>) -> StateValue {
        slot.value().map_or(slot, |value| self.describe(state, self.slot(value), wanted))
    }

    fn rewrite_frame(&mut self, state: &State, old: StateId, wanted: &mut Vec<ObjectId>) -> StateId {
        let previous = self.frames[old.index()];
        if previous == Some(old) {
            return old;
        }
        let caller = self.graph[old].caller.map(|caller| self.rewrite_frame(state, caller, wanted));
        let frame = &self.graph[old];
        let is_plain = caller == frame.caller
            && !frame.slots().filter_map(StateValue::value).any(|value| self.names_object(value));
        let mut is_current = |copy: &StateId| {
            let slots = frame.slots().map(|slot| self.rewrite_slot(state, slot, wanted));
            self.graph[*copy].caller == caller && slots.eq(self.graph[*copy].slots())
        };
        let new = if is_plain { Some(old) } else { previous.filter(&mut is_current) };
        let new = new.unwrap_or_else(|| {
            let mut copy = self.graph[old].clone();
            copy.caller = caller;
            copy.slots_mut().for_each(|slot| *slot = self.rewrite_slot(state, *slot, wanted));
            self.graph.add_state(copy)
        });
        *self.frames[old.index()].insert(new)
    }
}
