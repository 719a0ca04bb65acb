//! What each node does to virtual objects.

use std::rc::Rc;

use heapsmith_heap_layout::{ShapeKind, Storage};

use super::Walk;
use super::objects::{Object, ObjectId, Origin, Others, Slot, State, Virtual};
use crate::ir::{Access, BlockId, Condition, Escape, FieldSlot, Location, Operation, Terminator, Type, Value};

const LONGEST_ARRAY: i64 = 64;
/// Of an array whose index is not constant, so that each access has to choose among all the elements.
const LONGEST_INDEXED_ARRAY: u32 = 8;

impl Walk<'_, '_> {
    pub(super) fn visit_node(&mut self, state: &mut State, block: BlockId, node: Value) {
        self.materialise_alternatives(state, block, node);
        let escape = match self.graph[node].operation {
            Operation::New { .. } | Operation::NewArray { .. } => match self.virtualise(state, node) {
                Ok(()) => return,
                Err(escape) => {
                    let site = self.graph[node].allocation_site.expect("allocations have been registered");
                    self.verdicts.push((site, escape, None, self.graph[block].frequency));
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
        if self.graph[kept].snapshot.is_some() && !matches!(operation, Operation::Call { .. }) {
            state.latest = Some(kept);
        }
    }

    pub(super) fn visit_terminator(&mut self, state: &mut State, block: BlockId) {
        let terminator = &self.graph[block].terminator;
        let escape = if matches!(terminator, Terminator::Unwind(_)) { Escape::Thrown } else { Escape::Returned };
        let (inputs, compares) = (terminator.inputs().collect(), matches!(terminator, Terminator::Branch { .. }));
        self.blocks[block.index()].terminator_inputs = self.real_inputs(state, block, inputs, compares, escape);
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

    fn virtualise(&mut self, state: &mut State, node: Value) -> Result<(), Escape> {
        let (Operation::New { shape, fields } | Operation::NewArray { shape, fields }) = self.graph[node].operation
        else {
            unreachable!("only allocations are virtualised")
        };
        let inputs = &self.graph[node].inputs;
        let length = match (shape.0.kind, inputs.first().map(|&length| self.slot(length))) {
            (ShapeKind::Weak(_), _) => return Err(Escape::Weak),
            (ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray, Some(Slot::Value(length))) => {
                self.graph.bits(length).ok_or(Escape::VariableLength)?
            }
            _ => 0,
        };
        let id = self.decisions.id(Origin::Allocation(node));
        if let Some(&escape) =
            self.decisions.pinned.get(&id).or((!(0..=LONGEST_ARRAY).contains(&length)).then_some(&Escape::TooLarge))
        {
            return Err(escape);
        }
        let values = inputs[inputs.len() - fields.len()..].iter().map(|&input| self.slot(input));
        let (fields, sites) =
            (fields.iter().copied().zip(values).collect(), self.graph[node].allocation_site.into_iter().collect());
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
    fn keep_snapshot(&mut self, state: &mut State, node: Value) -> Value {
        let holder = self.graph.add_node(Operation::Checkpoint, Type::Void, &[]);
        self.graph[holder].snapshot = self.rewrite_snapshot(state, node).or_else(|| self.graph[node].snapshot.clone());
        *state.latest.insert(holder)
    }

    /// Carries out a node whose first input is a virtual object. Otherwise says why its inputs escape.
    fn use_virtually(&mut self, state: &mut State, block: BlockId, node: Value) -> Result<(), Escape> {
        let operation = self.graph[node].operation;
        let escape = match operation {
            Operation::Call { .. } | Operation::CallLeaf { .. } => Escape::Passed,
            Operation::Store(_) | Operation::Exchange(_) | Operation::CompareAndExchange(_) => Escape::Stored,
            Operation::MonitorEnter | Operation::MonitorExit => Escape::Locked,
            Operation::Select(_) => Escape::Merged,
            _ => Escape::Addressed,
        };
        let first = self.graph[node].inputs.first().ok_or(escape)?;
        let (id, object) = state.resolve(self.slot(*first)).map_err(|_| escape)?;
        let (readable, writable) = (object.others_within(Others::Immutable), object.others_within(Others::OnlyNull));
        let elides = writable && self.compilation.escape.lock_elision;
        let result = match operation {
            Operation::ArrayLength if readable => Slot::Value(self.graph.constant(Type::Int, object.length.into())),
            Operation::ShapeOf if readable => {
                Slot::Value(self.graph.constant(Type::Long, object.shape.0.address().0 as i64))
            }
            Operation::Load(access) if readable => self.load(state, block, node, id, access)?,
            Operation::Store(access) if writable => return self.store(state, block, node, id, access),
            Operation::MonitorEnter | Operation::MonitorExit if elides => {
                let change = if operation == Operation::MonitorEnter { 1 } else { -1 };
                state.edit(id).locks = object.locks.checked_add_signed(change).ok_or(escape)?;
                if self.graph[node].snapshot.is_some() {
                    self.keep_snapshot(state, node);
                }
                self.elided.push(node);
                return Ok(());
            }
            _ if !writable => return Err(Escape::Merged),
            _ => return Err(escape),
        };
        self.revealed = true;
        self.alias(node, result);
        Ok(())
    }

    /// The fields that an access can touch, each with its index if that is not constant.
    fn touched(
        &self,
        state: &State,
        node: Value,
        id: ObjectId,
        access: Access,
    ) -> Result<(Vec<FieldSlot>, Option<Value>), Escape> {
        let Ok((_, object)) = state.resolve(Slot::Object(id)) else { unreachable!("the base is virtual") };
        let field = |offset: i64| FieldSlot { offset: offset as u32, storage: access.storage };
        if matches!(access.location, Location::Any | Location::Referent)
            || (access.location == Location::Element) != object.shape.0.is_array()
        {
            return Err(Escape::Addressed);
        }
        let (Some(shift), Some(Slot::Value(index))) =
            (access.shift, self.graph[node].inputs.get(1).map(|&index| self.slot(index)))
        else {
            return Ok((vec![field(access.offset.into())], None));
        };
        let element = |index: i64| field(i64::from(access.offset) + (index << shift));
        match self.graph.bits(index) {
            Some(index) => Ok((vec![element(index)], None)),
            None if (1..=LONGEST_INDEXED_ARRAY).contains(&object.length) && self.can_choose(state, object, access) => {
                Ok(((0..object.length.into()).map(element).collect(), Some(index)))
            }
            None => Err(Escape::VariableIndex),
        }
    }

    fn can_choose(&self, state: &State, array: &Virtual, access: Access) -> bool {
        !Type::stored_as(access.storage).is_floating()
            && array.fields.iter().all(|field| state.resolve(field.1).is_err())
    }

    fn read(&mut self, state: &State, id: ObjectId, field: FieldSlot) -> Slot {
        let Ok((_, object)) = state.resolve(Slot::Object(id)) else { unreachable!("the base is virtual") };
        object.field(field).unwrap_or_else(|| self.zero(field))
    }

    /// `chosen` if `index` is `position`, and else `otherwise`. Neither is virtual.
    fn choose(
        &mut self,
        state: &State,
        block: BlockId,
        (index, position): (Value, usize),
        chosen: Slot,
        otherwise: Slot,
    ) -> Slot {
        let (Err(chosen), Err(otherwise)) = (state.resolve(chosen), state.resolve(otherwise)) else {
            unreachable!("both are values")
        };
        let inputs = [index, self.graph.constant(Type::Int, position as i64), chosen, otherwise];
        Slot::Value(self.append(block, Operation::Select(Condition::Equal), self.graph[chosen].ty, &inputs))
    }

    fn load(
        &mut self,
        state: &State,
        block: BlockId,
        node: Value,
        id: ObjectId,
        access: Access,
    ) -> Result<Slot, Escape> {
        let (fields, index) = self.touched(state, node, id, access)?;
        let mut result = self.read(state, id, fields[0]);
        for (position, &field) in fields.iter().enumerate().skip(1) {
            let element = self.read(state, id, field);
            result =
                self.choose(state, block, (index.expect("several fields have an index"), position), element, result);
        }
        Ok(result)
    }

    fn store(
        &mut self,
        state: &mut State,
        block: BlockId,
        node: Value,
        id: ObjectId,
        access: Access,
    ) -> Result<(), Escape> {
        let (fields, index) = self.touched(state, node, id, access)?;
        let stored = self.slot(*self.graph[node].inputs.last().expect("a store has a value"));
        // Most arrays of references that are filled by a loop are about to be published.
        if index.is_some() && access.storage == Storage::Reference {
            return Err(Escape::VariableIndex);
        }
        for (position, &field) in fields.iter().enumerate() {
            let value = index.map_or(stored, |index| {
                let old = self.read(state, id, field);
                self.choose(state, block, (index, position), stored, old)
            });
            state.edit(id).set_field(field, value);
        }
        Ok(())
    }
}
