//! What the old graph's values stand for in a walk, and the making of new ones.

use std::rc::Rc;

use super::Walk;
use super::objects::{Object, ObjectId, Slot, State, Virtual};
use crate::host::FieldInfo;
use crate::ir::{BlockId, FieldSlot, Operation, ShapeId, Type, Value};

impl<'a> Walk<'_, 'a> {
    pub(super) fn slot(&self, value: Value) -> Slot {
        self.aliases.get(value.index()).copied().flatten().unwrap_or(Slot::Value(value))
    }

    pub(super) fn alias(&mut self, value: Value, slot: Slot) {
        self.aliases[value.index()] = Some(slot);
        if let Slot::Object(id) = slot {
            self.names.entry(id).or_default().push(value);
        }
    }

    /// Whether anything but a phi or another object leads to the object, from the start of this block on.
    pub(super) fn is_used_from(&self, block: BlockId, (id, object): &(ObjectId, Object)) -> bool {
        self.names.get(id).is_some_and(|names| names.iter().any(|&name| self.liveness.is_live(block, name)))
            || matches!(object, Object::Virtual(object) if object.locks > 0)
    }

    pub(super) fn zero(&mut self, field: FieldSlot) -> Slot {
        Slot::Value(self.graph.constant(Type::stored_as(field.storage), 0))
    }

    pub(super) fn read(&mut self, object: &Virtual, field: FieldSlot) -> Slot {
        object.field(field).unwrap_or_else(|| self.zero(field))
    }

    pub(super) fn is_zero(&self, slot: Slot) -> bool {
        matches!(slot, Slot::Value(value) if self.graph.bits(value) == Some(0))
    }

    /// Whether two slots are sure to stand for the same thing. Constants need not be one node.
    pub(super) fn agree(&self, first: Slot, second: Slot) -> bool {
        let (Slot::Value(one), Slot::Value(other)) = (first, second) else { return first == second };
        let operation = self.graph[one].operation;
        one == other
            || matches!(operation, Operation::Constant(_) | Operation::Object(_))
                && operation == self.graph[other].operation
    }

    pub(super) fn declared_fields(&mut self, class: ShapeId) -> Rc<[FieldInfo]> {
        self.decisions.declared_fields(self.compilation.host, class)
    }

    /// A load from a real object, which is in no block yet.
    pub(super) fn load_of(&mut self, object: Value, field: &FieldInfo) -> Value {
        self.graph.add_node(Operation::Load(field.access()), Type::stored_as(field.storage), &[object])
    }

    pub(super) fn placeholder(&mut self) -> Value {
        self.graph.add_node(Operation::Object(self.placeholder), Type::Reference, &[])
    }

    /// Adds a node at the end of what the block has become so far.
    pub(super) fn append(&mut self, block: BlockId, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        let value = self.graph.add_node(operation, ty, inputs);
        self.blocks[block.index()].nodes.push(value);
        value
    }

    pub(super) fn start_epoch(&mut self, state: &mut State) {
        self.epochs += 1;
        (state.epoch, state.latest) = (self.epochs, None);
    }
}
