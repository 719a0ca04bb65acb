//! The objects that a walk follows, and the decisions that outlast it.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Walk;
use crate::host::FieldInfo;
use crate::ir::{BlockId, Escape, FieldSlot, MethodId, Operation, ShapeId, Type, Value};

/// The same in every walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Allocation(Value),
    /// Different objects that flow into a phi.
    Phi(Value),
    /// Different objects that meet in a field of an object, at the start of a block.
    Field(BlockId, ObjectId, FieldSlot),
}

/// What a value or a field stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Value(Value),
    Object(ObjectId),
}

/// The real objects with which a virtual one has merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Others {
    OnlyNull,
    /// They are of its class and never change, so its fields hold their values too.
    Immutable,
    /// They are of its class and seldom there, so each access tests for them.
    Rare,
    Opaque,
}

#[derive(Clone, Debug)]
pub struct Virtual {
    pub shape: ShapeId,
    pub length: u32,
    /// Those that are not listed are zero.
    pub fields: Vec<(FieldSlot, Slot)>,
    pub locks: u32,
    /// A reference that is the real object, or the host's placeholder on the paths where there is none.
    pub alternative: Option<(Value, Others)>,
    /// The block at whose start it took this form, unless it is as it was allocated.
    pub merged_at: Option<BlockId>,
    /// The epoch of its allocation, and a node that has the snapshot from just before.
    pub birth: Option<(u32, Value)>,
    pub sites: Vec<u32>,
}

impl Virtual {
    pub fn field(&self, slot: FieldSlot) -> Option<Slot> {
        self.fields.iter().find(|field| field.0 == slot).map(|field| field.1)
    }

    pub fn set_field(&mut self, slot: FieldSlot, value: Slot) {
        match self.fields.iter_mut().find(|field| field.0 == slot) {
            Some(field) => field.1 = value,
            None => self.fields.push((slot, value)),
        }
    }

    /// Whether what it may have merged with is no worse than `limit`.
    pub fn others_within(&self, limit: Others) -> bool {
        self.alternative.is_none_or(|(_, others)| others <= limit)
    }

    pub fn is_like(&self, other: &Virtual) -> bool {
        (self.shape, self.length, self.locks) == (other.shape, other.length, other.locks)
    }
}

#[derive(Clone, Debug)]
pub enum Object {
    Virtual(Rc<Virtual>),
    Real(Value),
}

/// The objects at one point.
#[derive(Clone, Default)]
pub struct State {
    pub objects: Vec<(ObjectId, Object)>,
    pub epoch: u32,
    /// The last node of this epoch that has a snapshot.
    pub latest: Option<Value>,
}

impl State {
    pub fn find(&self, id: ObjectId) -> Option<&Object> {
        self.objects.iter().rfind(|object| object.0 == id).map(|object| &object.1)
    }

    pub fn get_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects.iter_mut().rfind(|object| object.0 == id).expect("a used object is live").1
    }

    /// The virtual object that the slot stands for, or else its value.
    pub fn resolve(&self, slot: Slot) -> Result<(ObjectId, &Rc<Virtual>), Value> {
        match slot {
            Slot::Value(value) => Err(value),
            Slot::Object(id) => match self.find(id).expect("a used object is live") {
                Object::Virtual(object) => Ok((id, object)),
                Object::Real(value) => Err(*value),
            },
        }
    }

    pub fn edit(&mut self, id: ObjectId) -> &mut Virtual {
        let Object::Virtual(object) = self.get_mut(id) else { unreachable!("only virtual objects are edited") };
        Rc::make_mut(object)
    }
}

/// The assumptions that have failed.
#[derive(Default)]
pub struct Decisions {
    origins: Vec<Origin>,
    ids: FxHashMap<Origin, ObjectId>,
    /// Allocations that stay where they are.
    pub pinned: FxHashMap<ObjectId, (Escape, Option<(MethodId, u16)>)>,
    /// Objects that are real at the start of a block.
    real: FxHashSet<(BlockId, ObjectId)>,
    /// For an object that has an alternative from the start of a block on, those from which it inherits one.
    pub inherits: FxHashMap<(BlockId, ObjectId), Vec<(BlockId, ObjectId)>>,
    /// The fields of an object that change in the loop with this header.
    varying: FxHashMap<(BlockId, ObjectId), Vec<FieldSlot>>,
    /// Not a decision, but as lasting: the fields of the classes that have been asked about.
    declared_fields: FxHashMap<ShapeId, Rc<[FieldInfo]>>,
    /// Whether the current walk has made a decision, and so has to be repeated.
    pub changed: bool,
}

impl Decisions {
    pub fn id(&mut self, origin: Origin) -> ObjectId {
        *self.ids.entry(origin).or_insert_with(|| {
            self.origins.push(origin);
            ObjectId(self.origins.len() as u32 - 1)
        })
    }

    pub fn origin(&self, id: ObjectId) -> Origin {
        self.origins[id.0 as usize]
    }

    pub fn is_real(&self, block: BlockId, id: ObjectId) -> bool {
        self.real.contains(&(block, id))
    }

    pub fn make_real(&mut self, block: BlockId, id: ObjectId) {
        self.changed = true;
        self.real.insert((block, id));
        for (block, id) in self.inherits.remove(&(block, id)).unwrap_or_default() {
            self.make_real(block, id);
        }
    }

    pub fn varying(&self, header: BlockId, id: ObjectId) -> &[FieldSlot] {
        self.varying.get(&(header, id)).map_or(&[], Vec::as_slice)
    }

    pub fn make_varying(&mut self, header: BlockId, id: ObjectId, field: FieldSlot) {
        self.changed = true;
        self.varying.entry((header, id)).or_default().push(field);
    }
}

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
        self.decisions
            .declared_fields
            .entry(class)
            .or_insert_with(|| self.compilation.host.instance_fields(class).into())
            .clone()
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
