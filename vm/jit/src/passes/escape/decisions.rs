//! What outlasts a walk: the names of objects, and the assumptions about them that have failed.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::ObjectId;
use crate::host::{FieldInfo, Host};
use crate::ir::{BlockId, Cause, FieldSlot, ShapeId, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Allocation(Value),
    /// Different objects that flow into a phi.
    Phi(Value),
    /// Different objects that meet in a field of an object, at the start of a block.
    Field(BlockId, ObjectId, FieldSlot),
}

#[derive(Default)]
pub struct Decisions {
    origins: Vec<Origin>,
    ids: FxHashMap<Origin, ObjectId>,
    /// Allocations that stay where they are.
    pinned: FxHashMap<ObjectId, Cause>,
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

    pub fn declared_fields(&mut self, host: &dyn Host, class: ShapeId) -> Rc<[FieldInfo]> {
        self.declared_fields.entry(class).or_insert_with(|| host.instance_fields(class).into()).clone()
    }

    pub fn pinned(&self, id: ObjectId) -> Option<Cause> {
        self.pinned.get(&id).copied()
    }

    pub fn pin(&mut self, id: ObjectId, cause: Cause) {
        self.changed = true;
        self.pinned.insert(id, cause);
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
