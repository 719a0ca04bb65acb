//! Virtual objects in loops: what a header assumes, and the check of that at the latch.
//!
//! An object from outside either *survives* as itself, or is the first of a succession of objects that a phi or a
//! varying field holds, one for each trip. A succession is one virtual object whose fields are phis.

use std::rc::Rc;

use super::Walk;
use super::decisions::Origin;
use super::objects::{Object, ObjectId, Slot, State, Virtual};
use crate::ir::{BlockId, FieldSlot, Operation, Type, Value};

#[derive(Clone, Copy)]
enum Cell {
    Phi(Value),
    Field(ObjectId, FieldSlot),
}

/// What a cell holds at the latch.
#[derive(Clone, Copy)]
enum Expectation {
    Same(Slot),
    /// A value, which is the next input of this phi.
    Real(Value),
    /// The next object of this succession.
    Successor(ObjectId),
}

#[derive(Default)]
pub struct Assumptions {
    header: Option<BlockId>,
    /// An object's fields come after the cell that holds it.
    cells: Vec<(Cell, Expectation)>,
    /// The objects at the header.
    objects: Vec<(ObjectId, Object)>,
    survivors: Vec<ObjectId>,
    /// The objects from outside that start a succession.
    consumed: Vec<ObjectId>,
    phis: Vec<Value>,
    /// Of the fields of real objects that start a succession, for the preheader.
    loads: Vec<Value>,
    aliases: Vec<(Value, Slot)>,
}

impl Walk<'_, '_> {
    pub(super) fn open_loop(&mut self, header: BlockId, preheader: BlockId) -> State {
        let mut assumptions = loop {
            match self.try_open(header, &self.exits[preheader.index()].clone()) {
                Ok(assumptions) => break assumptions,
                Err(id) => self.materialise_on_exit(preheader, id),
            }
        };
        assumptions.aliases.iter().for_each(|&(phi, slot)| self.alias(phi, slot));
        self.blocks[preheader.index()].nodes.append(&mut assumptions.loads);
        self.blocks[header.index()].phis = std::mem::take(&mut assumptions.phis);
        let mut state = State { objects: assumptions.objects.clone(), ..State::default() };
        self.start_epoch(&mut state);
        self.assumptions.push(assumptions);
        state
    }

    /// Fails with an object that has to be materialised before the loop.
    fn try_open(&mut self, header: BlockId, entry: &State) -> Result<Assumptions, ObjectId> {
        let mut assumptions = Assumptions { header: Some(header), ..Assumptions::default() };
        for object in &entry.objects {
            if self.is_used_from(header, object) {
                self.survive(&mut assumptions, header, entry, object.0)?;
            }
        }
        for index in 0..self.graph[header].phis.len() {
            let phi = self.graph[header].phis[index];
            if self.graph[phi].ty == Type::Reference {
                let slot =
                    self.vary(&mut assumptions, header, entry, Cell::Phi(phi), self.slot(self.graph[phi].inputs[0]))?;
                assumptions.aliases.push((phi, slot));
            } else {
                assumptions.phis.push(phi);
            }
        }
        Ok(assumptions)
    }

    fn survive(
        &mut self,
        assumptions: &mut Assumptions,
        header: BlockId,
        entry: &State,
        id: ObjectId,
    ) -> Result<(), ObjectId> {
        if assumptions.survivors.contains(&id) {
            return Ok(());
        }
        assumptions.survivors.push(id);
        let object = match entry.resolve(Slot::Object(id)) {
            Err(value) => Object::Real(value),
            Ok(_) if assumptions.consumed.contains(&id) || self.decisions.is_real(header, id) => return Err(id),
            Ok((_, object)) => Object::Virtual(Rc::new(self.open_fields(assumptions, header, entry, id, object)?)),
        };
        assumptions.objects.push((id, object));
        Ok(())
    }

    /// Assumes that a cell holds something else on each trip.
    fn vary(
        &mut self,
        assumptions: &mut Assumptions,
        header: BlockId,
        entry: &State,
        cell: Cell,
        initial: Slot,
    ) -> Result<Slot, ObjectId> {
        let id = self.decisions.id(match cell {
            Cell::Phi(phi) => Origin::Phi(phi),
            Cell::Field(holder, field) => Origin::Field(header, holder, field),
        });
        let is_possible = self.compilation.escape.scalar_replacement && !self.decisions.is_real(header, id);
        let mixture = match cell {
            Cell::Phi(phi) if is_possible => self.predict_mixture(phi, entry, initial),
            _ => None,
        };
        let first = match entry.resolve(initial) {
            Ok((first, object)) => {
                let is_shared = assumptions.consumed.contains(&first) || assumptions.survivors.contains(&first);
                let fits = mixture.map_or(object.alternative.is_none(), |mixture| object.others_within(mixture.others));
                if is_shared || !fits || object.locks > 0 || !is_possible {
                    return Err(first);
                }
                assumptions.consumed.push(first);
                Virtual::clone(object)
            }
            Err(value) => match mixture.and_then(|mixture| self.as_first(mixture, value, &mut assumptions.loads)) {
                Some(first) => first,
                None => {
                    let phi = self.graph.add_node(Operation::Phi, self.graph[value].ty, &[value]);
                    assumptions.phis.push(phi);
                    assumptions.cells.push((cell, Expectation::Real(phi)));
                    return Ok(Slot::Value(phi));
                }
            },
        };
        assumptions.cells.push((cell, Expectation::Successor(id)));
        let mut object = Virtual {
            merged_at: Some(header),
            birth: None,
            ..self.open_fields(assumptions, header, entry, id, &first)?
        };
        if let Some(mixture) = mixture {
            let reference = first.alternative.map_or_else(|| self.placeholder(), |alternative| alternative.0);
            let phi = *assumptions.phis.push_mut(self.graph.add_node(Operation::Phi, Type::Reference, &[reference]));
            object.alternative = Some((phi, mixture.others));
        }
        assumptions.objects.push((id, Object::Virtual(Rc::new(object))));
        Ok(Slot::Object(id))
    }

    /// The object `id` at the header, which enters the loop as `initial`.
    fn open_fields(
        &mut self,
        assumptions: &mut Assumptions,
        header: BlockId,
        entry: &State,
        id: ObjectId,
        initial: &Virtual,
    ) -> Result<Virtual, ObjectId> {
        let (mut object, varying) = (initial.clone(), self.decisions.varying(header, id).to_vec());
        for &field in varying.iter().filter(|&&field| initial.field(field).is_none()) {
            object.fields.push((field, self.zero(field)));
        }
        for (field, slot) in &mut object.fields {
            if varying.contains(field) {
                *slot = self.vary(assumptions, header, entry, Cell::Field(id, *field), *slot)?;
                continue;
            }
            assumptions.cells.push((Cell::Field(id, *field), Expectation::Same(*slot)));
            if let Slot::Object(held) = *slot {
                self.survive(assumptions, header, entry, held)?;
            }
        }
        Ok(object)
    }

    pub(super) fn close_loop(&mut self, header: BlockId, latch: BlockId) {
        let index = self.assumptions.iter().position(|open| open.header == Some(header)).expect("the loop is open");
        let assumptions = self.assumptions.swap_remove(index);
        let (contents, bound) = loop {
            let (contents, bound) = self.read_cells(&assumptions, latch);
            let mut cells = assumptions.cells.iter().zip(&contents);
            let escaping = cells.find_map(|(cell, &slot)| match (cell.1, self.exits[latch.index()].resolve(slot?)) {
                (Expectation::Real(_), Ok((id, _))) => Some(id),
                _ => None,
            });
            match escaping {
                Some(id) => self.materialise_on_exit(latch, id),
                None => break (contents, bound),
            }
        };
        let exit = std::mem::take(&mut self.exits[latch.index()]);
        for (&(cell, expectation), slot) in assumptions.cells.iter().zip(contents) {
            let Some(slot) = slot else { continue };
            let resolved = |slot| exit.resolve(slot).map_or_else(Slot::Value, |(id, _)| Slot::Object(id));
            match (cell, expectation) {
                (_, Expectation::Real(phi)) => self.graph[phi].inputs.extend(exit.resolve(slot).err()),
                (Cell::Field(id, field), Expectation::Same(same))
                    if !self.agree(slot, same) && !self.agree(resolved(slot), same) =>
                {
                    self.decisions.make_varying(header, id, field);
                }
                _ => {}
            }
        }
        self.check_objects(header, &assumptions, &exit, &bound);
    }

    /// What each cell holds at the latch, unless its object is lost; and which object there stands for each at the header.
    fn read_cells(&mut self, assumptions: &Assumptions, latch: BlockId) -> (Vec<Option<Slot>>, Vec<(ObjectId, Slot)>) {
        let exit = self.exits[latch.index()].clone();
        let survivors = assumptions.survivors.iter().filter(|&&id| exit.find(id).is_some());
        let mut bound: Vec<_> = survivors.map(|&id| (id, Slot::Object(id))).collect();
        let mut contents = Vec::with_capacity(assumptions.cells.len());
        for &(cell, expectation) in &assumptions.cells {
            let slot = match cell {
                Cell::Phi(phi) => Some(self.slot(self.graph[phi].inputs[1])),
                Cell::Field(holder, field) => {
                    let holder = bound.iter().find(|pair| pair.0 == holder).and_then(|pair| exit.resolve(pair.1).ok());
                    holder.map(|(_, holder)| self.read(holder, field))
                }
            };
            if let (Expectation::Successor(id), Some(slot)) = (expectation, slot) {
                bound.push((id, slot));
            }
            contents.push(slot);
        }
        (contents, bound)
    }

    /// Each virtual object at the header needs a like one at the latch, and no two may share it.
    fn check_objects(&mut self, header: BlockId, assumptions: &Assumptions, exit: &State, bound: &[(ObjectId, Slot)]) {
        for (id, object) in &assumptions.objects {
            let Object::Virtual(object) = object else { continue };
            let Some(&(_, slot)) = bound.iter().find(|pair| pair.0 == *id) else {
                // Nothing uses it on the next trip, unless a cell has changed that is decided on by itself.
                if !self.decisions.changed {
                    self.decisions.make_real(header, *id);
                }
                continue;
            };
            let is_shared =
                !assumptions.survivors.contains(id) && bound.iter().any(|pair| pair.0 != *id && pair.1 == slot);
            let mixture = object.alternative.filter(|_| !assumptions.survivors.contains(id));
            let fits = |next: &Virtual| {
                mixture.map_or(next.alternative == object.alternative, |(_, others)| next.others_within(others))
            };
            match exit.resolve(slot) {
                Ok((_, next)) if next.is_like(object) && fits(next) && !is_shared => {
                    if let Some((phi, _)) = mixture {
                        let reference =
                            next.alternative.map_or_else(|| self.placeholder(), |alternative| alternative.0);
                        self.graph[phi].inputs.push(reference);
                    }
                    let new_fields =
                        next.fields.iter().filter(|field| object.field(field.0).is_none() && !self.is_zero(field.1));
                    for field in new_fields.map(|field| field.0).collect::<Vec<_>>() {
                        self.decisions.make_varying(header, *id, field);
                    }
                }
                _ => self.decisions.make_real(header, *id),
            }
        }
    }
}
