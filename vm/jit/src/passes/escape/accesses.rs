//! Reading, writing and locking virtual objects.

use heapsmith_heap_layout::Storage;

use super::objects::{Others, Slot, State, Virtual};
use super::{Conditional, Walk};
use crate::ir::{Access, BlockId, Condition, Counter, Escape, FieldSlot, Location, Operation, Type, Value};
use crate::passes::reasons::escape_through;

/// Of an array whose index is not constant, so that each access has to choose among all the elements.
const LONGEST_INDEXED_ARRAY: u32 = 8;

/// The fields that an access can touch, and the index that chooses among them if there are several.
struct Touched {
    fields: Vec<FieldSlot>,
    index: Option<Value>,
}

impl Walk<'_, '_> {
    /// Carries out a node whose first input is a virtual object. Otherwise says why its inputs escape.
    pub(super) fn use_virtually(&mut self, state: &mut State, block: BlockId, node: Value) -> Result<(), Escape> {
        let operation = self.graph[node].operation;
        let names_object = |&input: &Value| state.resolve(self.slot(input)).is_ok();
        if !self.graph[node].inputs.iter().any(names_object) {
            return Err(Escape::Addressed);
        }
        let escape = escape_through(self.graph, self.compilation.host, node);
        let (id, object) = state.resolve(self.slot(self.graph[node].inputs[0])).map_err(|_| escape)?;
        let mut object = Virtual::clone(object);
        let result = match operation {
            Operation::Call(_) | Operation::CallLeaf { .. } => return Err(escape),
            _ if !object.others_within(Others::Rare) => return Err(Escape::Merged),
            Operation::ArrayLength => Slot::Value(self.graph.constant(Type::Int, object.length.into())),
            Operation::ShapeOf => Slot::Value(self.graph.constant(Type::Long, object.shape.bits())),
            Operation::Load(access) => {
                let loaded = self.load(state, block, node, &object, access)?;
                match object.others_within(Others::Immutable) {
                    true => loaded,
                    false => {
                        let otherwise = state.resolve(loaded).err().ok_or(Escape::Merged)?;
                        Slot::Value(self.repeat_on_real(state, block, node, &object, Some(otherwise)))
                    }
                }
            }
            Operation::Store(access) => {
                self.store(state, block, node, &mut object, access)?;
                *state.edit(id) = object.clone();
                if !object.others_within(Others::OnlyNull) {
                    self.repeat_on_real(state, block, node, &object, None);
                }
                return Ok(());
            }
            Operation::MonitorEnter | Operation::MonitorExit if self.compilation.escape.lock_elision => {
                let change = if operation == Operation::MonitorEnter { 1 } else { -1 };
                state.edit(id).locks = object.locks.checked_add_signed(change).ok_or(escape)?;
                if !object.others_within(Others::OnlyNull) {
                    self.repeat_on_real(state, block, node, &object, None);
                }
                if self.graph[node].snapshot.is_some() {
                    self.keep_snapshot(state, node);
                }
                let counted =
                    object.field(FieldSlot::CENSUS).filter(|_| change > 0 && object.others_within(Others::OnlyNull));
                let counters = counted.and_then(|counters| state.resolve(counters).err());
                let count = counters.map(|counters| {
                    self.append(block, Operation::Count(Counter::LocksElided), Type::Void, &[counters])
                });
                self.elided.insert(node, count);
                return Ok(());
            }
            _ => return Err(escape),
        };
        self.revealed = true;
        self.alias(node, result);
        Ok(())
    }

    /// Also runs the node on the object's alternative, whenever that is real. Gives its result, or else `otherwise`.
    fn repeat_on_real(
        &mut self,
        state: &mut State,
        block: BlockId,
        node: Value,
        object: &Virtual,
        otherwise: Option<Value>,
    ) -> Value {
        let (reference, _) = object.alternative.expect("the object has an alternative");
        let others = self.graph[node].inputs[1..].iter().filter_map(|&input| state.resolve(self.slot(input)).err());
        let inputs: Vec<_> = [reference].into_iter().chain(others).collect();
        let (operation, ty) = (self.graph[node].operation, self.graph[node].ty);
        let copy = self.append(block, operation, ty, &inputs);
        self.graph[copy].snapshot = self.rewrite_snapshot(state, node).or_else(|| self.graph[node].snapshot.clone());
        self.graph[copy].stamp = self.graph[node].stamp;
        let phi = otherwise.map(|otherwise| self.graph.add_node(Operation::Phi, ty, &[copy, otherwise]));
        self.blocks[block.index()].conditionals.push(Conditional { node: copy, phi });
        if operation.has_side_effect() {
            self.start_epoch(state);
        }
        phi.unwrap_or(copy)
    }

    fn touched(&self, state: &State, node: Value, object: &Virtual, access: Access) -> Result<Touched, Escape> {
        let field = |offset: i64| FieldSlot { offset: offset as u32, storage: access.storage };
        if matches!(access.location, Location::Any | Location::Referent) {
            return Err(Escape::Addressed);
        }
        let (Some(shift), Some(Slot::Value(index))) =
            (access.shift, self.graph[node].inputs.get(1).map(|&index| self.slot(index)))
        else {
            return Ok(Touched { fields: vec![field(access.offset.into())], index: None });
        };
        let element = |index: i64| field(i64::from(access.offset) + (index.clamp(-1, object.length.into()) << shift));
        let can_choose = (1..=LONGEST_INDEXED_ARRAY).contains(&object.length)
            && !Type::stored_as(access.storage).is_floating()
            && object.fields.iter().all(|field| state.resolve(field.1).is_err());
        match self.graph.bits(index) {
            Some(index) => Ok(Touched { fields: vec![element(index)], index: None }),
            None if can_choose => {
                Ok(Touched { fields: (0..object.length.into()).map(element).collect(), index: Some(index) })
            }
            None => Err(Escape::VariableIndex),
        }
    }

    /// Code behind a check that is bound to fail can name any field. It never runs, but the object must not get one.
    fn has_field(&mut self, object: &Virtual, field: FieldSlot) -> bool {
        let shape = object.shape.0;
        if !shape.is_array() {
            let declared = self.declared_fields(object.shape);
            return declared.iter().any(|declared| declared.slot() == field);
        }
        let element = self.compilation.host.class(object.shape).element.map(|element| element.1);
        element.is_some_and(|element| Access::element(&self.compilation.layout, element).storage == field.storage)
            && field
                .offset
                .checked_sub(shape.base_size)
                .is_some_and(|bytes| bytes >> shape.element_shift < object.length)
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
        object: &Virtual,
        access: Access,
    ) -> Result<Slot, Escape> {
        let Touched { fields, index } = self.touched(state, node, object, access)?;
        let mut result = self.read(object, fields[0]);
        for ((position, &field), index) in fields.iter().enumerate().skip(1).zip(index.into_iter().cycle()) {
            let element = self.read(object, field);
            result = self.choose(state, block, (index, position), element, result);
        }
        Ok(result)
    }

    fn store(
        &mut self,
        state: &State,
        block: BlockId,
        node: Value,
        object: &mut Virtual,
        access: Access,
    ) -> Result<(), Escape> {
        let Touched { fields, index } = self.touched(state, node, object, access)?;
        let stored = self.slot(*self.graph[node].inputs.last().expect("a store has a value"));
        // Most arrays of references that are filled by a loop are about to be published.
        if index.is_some() && access.storage == Storage::Reference {
            return Err(Escape::VariableIndex);
        }
        if !object.others_within(Others::OnlyNull) && state.resolve(stored).is_ok() {
            return Err(Escape::Merged);
        }
        if !self.has_field(object, fields[0]) {
            return Err(Escape::Addressed);
        }
        for (position, &field) in fields.iter().enumerate() {
            let value = index.map_or(stored, |index| {
                let old = self.read(object, field);
                self.choose(state, block, (index, position), stored, old)
            });
            object.set_field(field, value);
        }
        Ok(())
    }
}
