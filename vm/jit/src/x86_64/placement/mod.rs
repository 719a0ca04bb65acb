//! Where values are, once the allocator has run: its output is tidied, and then read for the side tables.

mod frame_values;
mod redundant_moves;
mod stack_maps;

use std::ops::Range;

use regalloc2::{Allocation, Edit, Inst, Output, RegClass};

use super::lir::Function;
use crate::abi::Place;

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Place,
    pub to: Place,
}

pub struct Placement {
    pub slots: usize,
    /// Of every instruction's operands.
    places: Vec<Place>,
    /// `None` where a move has turned out to be needless.
    moves: Vec<Option<Move>>,
    /// For each instruction, and for the end: where its places start, and where the moves before it do.
    starts: Vec<(u32, u32)>,
    /// By stop.
    pub stack_maps: Vec<Vec<Place>>,
}

fn place_of(allocation: Allocation) -> Place {
    Place(match allocation.as_reg() {
        Some(register) if register.class() == RegClass::Int => register.hw_enc() as u32,
        Some(register) => Place::FIRST_FLOAT + register.hw_enc() as u32,
        None => Place::FIRST_SLOT + allocation.index() as u32,
    })
}

impl Placement {
    /// Also fills in the places of each stop's variables.
    pub fn of(function: &mut Function, output: &Output) -> Placement {
        let mut starts = Vec::with_capacity(function.instructions.len() + 1);
        let (mut places, mut moves) = (Vec::with_capacity(output.allocs.len()), Vec::with_capacity(output.edits.len()));
        let mut edits = output.edits.iter().peekable();
        for instruction in (0..function.instructions.len()).map(Inst::new) {
            starts.push((places.len() as u32, moves.len() as u32));
            places.extend(output.inst_allocs(instruction).iter().copied().map(place_of));
            let before = regalloc2::ProgPoint::before(instruction);
            while let Some(&(_, Edit::Move { from, to })) = edits.next_if(|(point, _)| *point <= before) {
                moves.push((from != to).then(|| Move { from: place_of(from), to: place_of(to) }));
            }
        }
        starts.push((places.len() as u32, moves.len() as u32));
        let mut placement = Placement { slots: output.num_spillslots, places, moves, starts, stack_maps: Vec::new() };
        frame_values::locate(function, &placement);
        redundant_moves::remove(function, &mut placement);
        stack_maps::compute(function, &mut placement);
        placement
    }

    fn place_range(&self, instruction: usize) -> Range<usize> {
        self.starts[instruction].0 as usize..self.starts[instruction + 1].0 as usize
    }

    fn move_range(&self, instruction: usize) -> Range<usize> {
        self.starts[instruction].1 as usize..self.starts[instruction + 1].1 as usize
    }

    /// One for each operand.
    pub fn places(&self, instruction: usize) -> &[Place] {
        &self.places[self.place_range(instruction)]
    }

    pub fn moves_before(&self, instruction: usize) -> impl DoubleEndedIterator<Item = Move> {
        self.moves[self.move_range(instruction)].iter().flatten().copied()
    }
}
