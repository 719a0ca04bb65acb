//! The objects that a walk follows.

use std::rc::Rc;

use crate::ir::{AllocationId, BlockId, FieldSlot, ShapeId, Value};

/// The same in every walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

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
    pub sites: Vec<AllocationId>,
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
