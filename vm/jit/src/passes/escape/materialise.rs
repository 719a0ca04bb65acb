//! Allocating virtual objects where they escape.

use std::rc::Rc;

use super::objects::{Object, ObjectId, Slot, State, Virtual};
use super::{Verdict, Walk};
use crate::ir::{Access, BlockId, Escape, FieldSlot, Location, Operation, Site, Stamp, Type, Value};

/// Adds the virtual objects that the slot leads to, each after those that it holds unless they form a cycle.
fn gather(state: &State, slot: Slot, seen: &mut Vec<ObjectId>, group: &mut Vec<(ObjectId, Rc<Virtual>)>) {
    if let Ok((id, object)) = state.resolve(slot)
        && !seen.contains(&id)
    {
        seen.push(id);
        object.fields.iter().for_each(|field| gather(state, field.1, seen, group));
        group.push((id, object.clone()));
    }
}

impl Walk<'_, '_> {
    /// Makes the slots, and all that they lead to, real at the end of what the block has become so far.
    pub(super) fn materialise(&mut self, state: &mut State, block: BlockId, slots: &[Slot], escape: Escape) {
        let (mut seen, mut group) = (Vec::new(), Vec::new());
        slots.iter().for_each(|&slot| gather(state, slot, &mut seen, &mut group));
        if group.is_empty() {
            return;
        }
        // The fewer virtual objects the snapshot has, the less deoptimization must allocate on a full heap.
        let births = group.iter().filter_map(|(_, object)| object.birth.filter(|birth| birth.0 == state.epoch));
        let settings = self.compilation.escape;
        let resume = births
            .map(|birth| birth.1)
            .min()
            .or(state.latest)
            .filter(|_| settings.partial && settings.scalar_replacement);
        let Some(resume) = resume.filter(|_| group.iter().all(|(_, object)| object.alternative.is_none())) else {
            return self.retract(state, &group, resume.is_some(), escape);
        };

        let (place, frequency) = (self.place(state), self.graph[block].frequency);
        let mut cyclic = Vec::new();
        for (id, object) in &group {
            let value = self.allocate(state, block, object, resume, &mut cyclic);
            *state.get_mut(*id) = Object::Real(value);
            self.verdicts.extend(object.sites.iter().map(|&site| Verdict {
                site,
                leader: object.sites[0],
                escape,
                place,
                frequency,
            }));
        }
        let real = |state: &State, id| state.resolve(Slot::Object(id)).expect_err("the whole group is real");
        for (holder, field, id) in cyclic {
            let is_array = matches!(self.graph[holder].operation, Operation::NewArray { .. });
            let access = Access::at(
                field.offset as i32,
                field.storage,
                if is_array { Location::Element } else { Location::Field(0) },
            );
            self.append(block, Operation::Store(access), Type::Void, &[holder, real(state, id)]);
        }
        for (id, _) in group.iter().flat_map(|member| std::iter::repeat_n(member, member.1.locks as usize)) {
            self.append(block, Operation::MonitorEnter, Type::Void, &[real(state, *id)]);
            self.start_epoch(state);
        }
    }

    /// The last instruction that has a frame state.
    fn place(&self, state: &State) -> Option<Site> {
        self.graph.instruction_of(state.latest?)
    }

    /// Leaves out, and lists in `cyclic`, the fields that hold objects which are still virtual.
    fn allocate(
        &mut self,
        state: &State,
        block: BlockId,
        object: &Virtual,
        resume: Value,
        cyclic: &mut Vec<(Value, FieldSlot, ObjectId)>,
    ) -> Value {
        let (shape, first_cyclic) = (object.shape, cyclic.len());
        let mut inputs =
            Vec::from_iter(shape.0.is_array().then(|| self.graph.constant(Type::Int, object.length.into())));
        let mut fields = self.graph.list([]);
        for &(field, slot) in object.fields.iter().filter(|field| !self.is_zero(field.1)) {
            match state.resolve(slot) {
                Ok((id, _)) => cyclic.push((resume, field, id)),
                Err(value) => {
                    fields.push(field);
                    inputs.push(value);
                }
            }
        }
        let value =
            self.append(block, Operation::allocation(shape, fields.into_bump_slice()), Type::Reference, &inputs);
        self.graph[value].snapshot = self.graph[resume].snapshot.clone();
        (self.graph[value].stamp, self.graph[value].allocation_site) =
            (Stamp::object(shape), object.sites.first().copied());
        cyclic[first_cyclic..].iter_mut().for_each(|store| store.0 = value);
        value
    }

    /// The objects cannot be allocated here, so the next walk makes them real earlier: those that have alternatives, or
    /// all of them if there is no state to `resume` from.
    fn retract(&mut self, state: &mut State, group: &[(ObjectId, Rc<Virtual>)], can_resume: bool, escape: Escape) {
        let stand_in = self.graph.add_node(Operation::Phi, Type::Reference, &[]);
        for (id, object) in group {
            *state.get_mut(*id) = Object::Real(stand_in);
            let place = self.place(state);
            match object.merged_at {
                _ if can_resume && object.alternative.is_none() => {}
                Some(block) => self.decisions.make_real(block, *id),
                None => self.decisions.pin(*id, (escape, place)),
            }
        }
    }

    /// At the end of a block that has been visited.
    pub(super) fn materialise_on_exit(&mut self, block: BlockId, id: ObjectId) {
        let mut state = std::mem::take(&mut self.exits[block.index()]);
        self.materialise(&mut state, block, &[Slot::Object(id)], Escape::Merged);
        self.exits[block.index()] = state;
    }
}
