//! Where paths meet.
//!
//! A *column* is what one phi, one field or one object is on each incoming path. Virtual objects in a column become one
//! virtual object, provided that none of them is in another column too, since then identity would be lost.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Walk;
use super::decisions::Origin;
use super::objects::{Object, ObjectId, Others, Slot, State, Virtual};
use crate::host::FieldInfo;
use crate::ir::{BlockId, FieldSlot, Operation, ShapeId, Value};

/// The largest share of a merge's executions that may bring a real object, if a virtual one is to stay changeable.
const RARE: f32 = 0.1;

/// `None` on a path where the value cannot matter.
type Column = Vec<Option<Slot>>;

/// An object that has to be materialised at the end of a block, after which the merge starts again.
pub type Conflict = (BlockId, ObjectId);

/// One attempt at a merge. Nothing else is changed until it succeeds.
struct Merge {
    block: BlockId,
    predecessors: Vec<BlockId>,
    objects: Vec<(ObjectId, Object)>,
    merged: FxHashMap<Column, ObjectId>,
    claimed: FxHashSet<Conflict>,
    phis: Vec<Value>,
    /// Of the fields of real objects, for the ends of predecessors.
    loads: Vec<(BlockId, Value)>,
    aliases: Vec<(Value, Slot)>,
}

/// What a column holds on one path.
enum Entry {
    Absent,
    Real(Value),
    Virtual(ObjectId, Rc<Virtual>),
}

impl Walk<'_, '_> {
    pub(super) fn merge(&mut self, block: BlockId) -> State {
        let merge = loop {
            match self.try_merge(block) {
                Ok(merge) => break merge,
                Err((predecessor, id)) => self.materialise_on_exit(predecessor, id),
            }
        };
        merge.loads.iter().for_each(|&(predecessor, load)| self.blocks[predecessor.index()].nodes.push(load));
        merge.aliases.iter().for_each(|&(phi, slot)| self.alias(phi, slot));
        self.blocks[block.index()].phis = merge.phis;
        let exits = || merge.predecessors.iter().map(|predecessor| &self.exits[predecessor.index()]);
        let first = &self.exits[merge.predecessors[0].index()];
        let latest = first.latest.filter(|_| exits().all(|exit| exit.latest == first.latest));
        let mut state = State { objects: merge.objects, epoch: first.epoch, latest };
        if exits().any(|exit| exit.epoch != state.epoch) {
            self.start_epoch(&mut state);
        }
        state
    }

    fn try_merge(&mut self, block: BlockId) -> Result<Merge, Conflict> {
        let mut merge = Merge {
            block,
            predecessors: self.graph[block].predecessors.to_vec(),
            objects: Vec::new(),
            merged: FxHashMap::default(),
            claimed: FxHashSet::default(),
            phis: Vec::new(),
            loads: Vec::new(),
            aliases: Vec::new(),
        };
        let (first, paths) = (merge.predecessors[0].index(), merge.predecessors.len());
        for index in 0..self.exits[first].objects.len() {
            let object = &self.exits[first].objects[index];
            let id = object.0;
            if self.is_used_from(block, object) && self.is_on_every_path(&merge, id) {
                self.merge_column(&mut merge, self.decisions.origin(id), vec![Some(Slot::Object(id)); paths])?;
            }
        }
        for index in 0..self.graph[block].phis.len() {
            let phi = self.graph[block].phis[index];
            let column = self.graph[phi].inputs.iter().map(|&input| Some(self.slot(input)));
            if column.clone().any(|slot| matches!(slot, Some(Slot::Object(_)))) {
                let slot = self.merge_column(&mut merge, Origin::Phi(phi), column.collect())?;
                merge.aliases.push((phi, slot));
            } else {
                merge.phis.push(phi);
            }
        }
        Ok(merge)
    }

    fn is_on_every_path(&self, merge: &Merge, id: ObjectId) -> bool {
        merge.predecessors.iter().all(|path| self.exits[path.index()].find(id).is_some())
    }

    fn merge_column(&mut self, merge: &mut Merge, origin: Origin, mut column: Column) -> Result<Slot, Conflict> {
        let survivor = match column.iter().flatten().next() {
            Some(&Slot::Object(id)) if column.iter().flatten().all(|&slot| slot == Slot::Object(id)) => Some(id),
            _ => None,
        };
        let survivor =
            survivor.filter(|&id| self.is_on_every_path(merge, id)).inspect(|&id| column.fill(Some(Slot::Object(id))));
        let entry =
            |(slot, path): (&Option<Slot>, &BlockId)| match slot.map(|slot| self.exits[path.index()].resolve(slot)) {
                None => Entry::Absent,
                Some(Err(value)) => Entry::Real(value),
                Some(Ok((id, object))) => Entry::Virtual(id, object.clone()),
            };
        if let Some(&id) = merge.merged.get(&column) {
            return Ok(Slot::Object(id));
        }
        let entries: Vec<_> = column.iter().zip(&merge.predecessors).map(entry).collect();

        let (id, object) = match (survivor, entries.iter().any(|entry| matches!(entry, Entry::Virtual(..)))) {
            (None, false) => return Ok(Slot::Value(self.merge_values(merge, &entries))),
            (Some(id), false) => (id, Object::Real(self.merge_values(merge, &entries))),
            (_, true) => {
                let id = survivor.unwrap_or_else(|| self.decisions.id(origin));
                merge.merged.insert(column.clone(), id);
                (id, Object::Virtual(self.merge_objects(merge, id, survivor.is_some(), &entries)?))
            }
        };
        merge.merged.insert(column, id);
        merge.objects.push((id, object));
        Ok(Slot::Object(id))
    }

    fn merge_values(&mut self, merge: &mut Merge, entries: &[Entry]) -> Value {
        let value = |entry: &Entry| if let Entry::Real(value) = *entry { Some(value) } else { None };
        let first = entries.iter().find_map(value).expect("some path has the value");
        let ty = self.graph[first].ty;
        let inputs: Vec<_> =
            entries.iter().map(|entry| value(entry).unwrap_or_else(|| self.graph.constant(ty, 0))).collect();
        if inputs.iter().all(|&input| self.agree(Slot::Value(input), Slot::Value(first))) {
            return first;
        }
        let phi = self.graph.add_node(Operation::Phi, ty, &inputs);
        merge.phis.push(phi);
        phi
    }

    /// How a real object compares with virtual ones of this class and length. It is `own` if it is one of them,
    /// materialised.
    pub(super) fn classify(
        &mut self,
        real: Value,
        (shape, length): (ShapeId, u32),
        own: bool,
        is_rare: bool,
    ) -> Others {
        let fields = self.declared_fields(shape);
        let node = &self.graph[real];
        if self.graph.bits(real).is_some() {
            return Others::OnlyNull;
        }
        let is_as_long = matches!(node.operation, Operation::Narrow(contents) if u32::from(contents.length) == length);
        if !own
            && (shape.0.is_array() && !is_as_long
                || !node.stamp.is_not_null()
                || node.stamp.exact_class() != Some(shape))
        {
            return Others::Opaque;
        }
        // A final field of an arbitrary object may still be waiting for its constructor.
        let is_built = own || matches!(node.operation, Operation::Object(_));
        match !shape.0.is_array() && fields.iter().all(|field| field.is_immutable || field.is_final && is_built) {
            true => Others::Immutable,
            false if is_rare => Others::Rare,
            false => Others::Opaque,
        }
    }

    fn merge_objects(
        &mut self,
        merge: &mut Merge,
        id: ObjectId,
        survives: bool,
        entries: &[Entry],
    ) -> Result<Rc<Virtual>, Conflict> {
        let mut virtuals = Vec::with_capacity(entries.len());
        for (entry, &path) in entries.iter().zip(&merge.predecessors) {
            if let Entry::Virtual(source, object) = entry {
                virtuals.push(((path, *source), object));
            }
        }
        let (conflict, model) = virtuals[0];
        if let Some(claimed) = virtuals.iter().find(|entry| !merge.claimed.insert(entry.0)) {
            return Err(claimed.0);
        }
        let is_unchanged = survives
            && virtuals.len() == entries.len()
            && virtuals.iter().all(|entry| entry.1.alternative == model.alternative);
        let virtual_frequency: f32 = virtuals.iter().map(|entry| self.graph[entry.0.0].frequency).sum();
        let is_rare = virtual_frequency >= (1.0 - RARE) * self.graph[merge.block].frequency;
        let others = entries.iter().filter_map(|entry| match entry {
            Entry::Absent => None,
            Entry::Real(value) => Some(self.classify(*value, (model.shape, model.length), survives, is_rare)),
            Entry::Virtual(_, object) => object.alternative.map(|alternative| alternative.1),
        });
        let others = others.max();
        let is_possible = virtuals.iter().all(|entry| entry.1.is_like(model))
            && !self.decisions.is_real(merge.block, id)
            && (is_unchanged || self.compilation.escape.scalar_replacement)
            && (model.locks == 0 || survives && others != Some(Others::Opaque))
            && (survives || others != Some(Others::Opaque));
        if !is_possible {
            return Err(conflict);
        }

        let mut object = Virtual { fields: Vec::new(), sites: model.sites.clone(), ..**model };
        if !is_unchanged {
            let inherited = virtuals
                .iter()
                .filter_map(|((_, source), object)| Some((object.alternative.and(object.merged_at)?, *source)));
            self.decisions.inherits.insert((merge.block, id), inherited.collect());
            object.alternative = others.map(|others| (self.merge_alternatives(merge, entries), others));
            object.merged_at = Some(merge.block);
            object.birth = object.birth.filter(|_| survives);
            object.sites.extend(virtuals.iter().flat_map(|entry| &entry.1.sites));
            object.sites.sort_unstable();
            object.sites.dedup();
        }
        object.fields = self.merge_fields(merge, id, entries, (model.shape, others))?;
        Ok(Rc::new(object))
    }

    fn merge_alternatives(&mut self, merge: &mut Merge, entries: &[Entry]) -> Value {
        let placeholder = self.placeholder();
        let reference = |entry: &Entry| match entry {
            Entry::Absent => Entry::Absent,
            Entry::Real(value) => Entry::Real(*value),
            Entry::Virtual(_, object) => {
                Entry::Real(object.alternative.map_or(placeholder, |alternative| alternative.0))
            }
        };
        self.merge_values(merge, &entries.iter().map(reference).collect::<Vec<_>>())
    }

    fn merge_fields(
        &mut self,
        merge: &mut Merge,
        id: ObjectId,
        entries: &[Entry],
        (shape, others): (ShapeId, Option<Others>),
    ) -> Result<Vec<(FieldSlot, Slot)>, Conflict> {
        let declared = if others == Some(Others::Immutable) { self.declared_fields(shape) } else { Rc::default() };
        let mut fields: Vec<_> = declared.iter().map(FieldInfo::slot).collect();
        for entry in entries {
            let Entry::Virtual(_, object) = entry else { continue };
            for field in &object.fields {
                if !fields.contains(&field.0) {
                    fields.push(field.0);
                }
            }
        }
        let mut merged = Vec::with_capacity(fields.len());
        for (index, field) in fields.into_iter().enumerate() {
            let mut column = Vec::with_capacity(entries.len());
            for (path, entry) in entries.iter().enumerate() {
                column.push(match (entry, declared.get(index)) {
                    (Entry::Virtual(_, object), _) => Some(self.read(object, field)),
                    (&Entry::Real(real), Some(declared)) if self.graph.bits(real).is_none() => {
                        let load = self.load_of(real, declared);
                        merge.loads.push((merge.predecessors[path], load));
                        Some(Slot::Value(load))
                    }
                    _ => None,
                });
            }
            merged.push((field, self.merge_column(merge, Origin::Field(merge.block, id, field), column)?));
        }
        Ok(merged)
    }
}
