//! Finds, after register allocation, where the references and the frames' values are at each stop.
//!
//! The allocator may keep one value in several places and name only one of them. So the stack maps do not come from
//! values at all: a backward dataflow over places finds each one from which some path, directly or after moves, will
//! read a reference. That is every copy that matters, and no dead one.

use fixedbitset::FixedBitSet;
use regalloc2::{Allocation, Edit, Inst, OperandKind, Output, RegClass};

use super::lir::{Function, Instruction, Stop};
use crate::abi::Place;
use crate::side_tables::Variable;

pub fn place_of(allocation: Allocation) -> Place {
    Place(match allocation.as_reg() {
        Some(register) if register.class() == RegClass::Int => register.hw_enc() as u32,
        Some(register) => Place::FIRST_FLOAT + register.hw_enc() as u32,
        None => Place::FIRST_SLOT + allocation.index() as u32,
    })
}

/// Fills in the places of each stop's variables, and returns its stack map.
pub fn locate(function: &mut Function, output: &Output) -> Vec<Vec<Place>> {
    let mut stops = std::mem::take(&mut function.stops);
    let empty = FixedBitSet::with_capacity(Place::FIRST_SLOT as usize + output.num_spillslots);
    let mut walk = Walk { function, output, at_entry: vec![empty.clone(); function.blocks.len()], references: empty };
    let mut blocks = function.blocks.iter().enumerate();
    let has_loop = blocks.any(|(number, block)| block.successors.iter().any(|next| next.index() <= number));
    while !stops.is_empty() && has_loop && walk.pass(None) {}
    let mut recorder = Recorder::new(&mut stops, function.is_reference.len());
    if !recorder.maps.is_empty() {
        walk.pass(Some(&mut recorder));
    }
    let maps = recorder.maps;
    function.stops = stops;
    maps
}

struct Walk<'w, 'a> {
    function: &'w Function<'a>,
    output: &'w Output,
    /// The places that will be read as references, by block.
    at_entry: Vec<FixedBitSet>,
    /// The same, at the point that the walk has reached.
    references: FixedBitSet,
}

impl Walk<'_, '_> {
    /// Goes backward through the function. Returns whether any block's set grew.
    fn pass(&mut self, mut recorder: Option<&mut Recorder>) -> bool {
        let mut edits = self.output.edits.iter().rev().peekable();
        let mut changed = false;
        for (number, block) in self.function.blocks.iter().enumerate().rev() {
            self.references.clear();
            for successor in block.successors {
                self.references.union_with(&self.at_entry[successor.index()]);
            }
            for index in (block.instructions.first().index()..=block.instructions.last().index()).rev() {
                self.step(index, recorder.as_deref_mut());
                let earliest = if index == block.instructions.first().index() { 2 * index } else { 2 * index - 1 };
                while let Some((_, edit)) = edits.next_if(|(point, _)| point.to_index() as usize >= earliest) {
                    let &Edit::Move { from, to } = edit;
                    self.undo_move(place_of(from), place_of(to), recorder.as_deref_mut());
                }
            }
            if let Some(recorder) = &mut recorder {
                recorder.traced.drain(..).for_each(|variable| recorder.places[variable] = None);
            }
            changed |= self.at_entry[number] != self.references;
            self.at_entry[number].clone_from(&self.references);
        }
        changed
    }

    fn undo_move(&mut self, from: Place, to: Place, recorder: Option<&mut Recorder>) {
        if self.references.contains(to.0 as usize) {
            self.references.remove(to.0 as usize);
            self.references.insert(from.0 as usize);
        }
        if let Some(Recorder { traced, places, .. }) = recorder {
            for &variable in traced.iter() {
                places[variable] = places[variable].map(|place| if place == to { from } else { place });
            }
        }
    }

    fn step(&mut self, index: usize, mut recorder: Option<&mut Recorder>) {
        let instruction = &self.function.instructions[index];
        let placed = || instruction.operands.iter().zip(self.output.inst_allocs(Inst::new(index)));
        for (_, &allocation) in placed().filter(|(operand, _)| operand.kind() == OperandKind::Def) {
            self.references.remove(place_of(allocation).0 as usize);
        }
        let only_reads = instruction.only_reads();
        if let (Some(recorder), false) = (&mut recorder, only_reads) {
            recorder.record(instruction, &self.references);
        }
        for (operand, &allocation) in placed().filter(|(operand, _)| operand.kind() == OperandKind::Use) {
            let (variable, place) = (operand.vreg().vreg(), place_of(allocation));
            if self.function.is_reference[variable] {
                self.references.insert(place.0 as usize);
            }
            if let Some(recorder) = &mut recorder {
                recorder.trace(variable, place);
            }
        }
        if let (Some(recorder), true) = (recorder, only_reads) {
            recorder.record(instruction, &self.references);
        }
    }
}

/// Follows variables backward from a use, which selection puts at or after each of their stops in the same block.
struct Recorder<'r, 'a> {
    stops: &'r mut [Stop<'a>],
    maps: Vec<Vec<Place>>,
    in_some_stop: FixedBitSet,
    places: Vec<Option<Place>>,
    /// The variables that have a place.
    traced: Vec<usize>,
}

impl<'r, 'a> Recorder<'r, 'a> {
    fn new(stops: &'r mut [Stop<'a>], variables: usize) -> Recorder<'r, 'a> {
        let mut in_some_stop = FixedBitSet::with_capacity(variables);
        in_some_stop.extend(stops.iter().flat_map(|stop| stop.variables).map(|variable| variable.vreg()));
        let maps = vec![Vec::new(); stops.len()];
        Recorder { stops, maps, in_some_stop, places: vec![None; variables], traced: Vec::new() }
    }

    fn trace(&mut self, variable: usize, place: Place) {
        if self.in_some_stop.contains(variable) && self.places[variable].replace(place).is_none() {
            self.traced.push(variable);
        }
    }

    fn record(&mut self, instruction: &Instruction, references: &FixedBitSet) {
        for index in instruction.stops() {
            let stop = &mut self.stops[index];
            let place = |number: usize| (Variable(number as u32), self.places[number].expect("a stop keeps it alive"));
            stop.values.places = stop.variables.iter().map(|variable| place(variable.vreg())).collect();
            if instruction.is_safepoint() && instruction.stop == Some(index as u32) {
                self.maps[index] = references.ones().map(|place| Place(place as u32)).collect();
            }
        }
    }
}
