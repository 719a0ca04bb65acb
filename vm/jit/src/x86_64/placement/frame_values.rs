//! Finds each stop's variables, by following them backward through the moves from a use. Selection puts one at or after
//! the stop, in the same block.

use fixedbitset::FixedBitSet;
use regalloc2::OperandKind;

use super::Placement;
use crate::abi::Place;
use crate::side_tables::Variable;
use crate::x86_64::lir::{Function, Instruction, Stop};

pub fn locate(function: &mut Function, placement: &Placement) {
    let mut in_some_stop = FixedBitSet::with_capacity(function.is_reference.len());
    in_some_stop.extend(function.stops.iter().flat_map(|stop| stop.variables).map(|variable| variable.vreg()));
    let mut places: Vec<Option<Place>> = vec![None; function.is_reference.len()];
    // The variables that have a place.
    let mut traced = Vec::new();
    for block in &function.blocks {
        for index in block.indices().rev() {
            let instruction = &function.instructions[index];
            let only_reads = instruction.only_reads();
            if !only_reads {
                record(instruction, &mut function.stops, &places);
            }
            for (operand, &place) in instruction.operands.iter().zip(placement.places(index)) {
                let variable = operand.vreg().vreg();
                if operand.kind() == OperandKind::Use
                    && in_some_stop[variable]
                    && places[variable].replace(place).is_none()
                {
                    traced.push(variable);
                }
            }
            if only_reads {
                record(instruction, &mut function.stops, &places);
            }
            for step in placement.moves_before(index).rev() {
                for &variable in &traced {
                    places[variable] = places[variable].map(|place| if place == step.to { step.from } else { place });
                }
            }
        }
        traced.drain(..).for_each(|variable| places[variable] = None);
    }
}

fn record(instruction: &Instruction, stops: &mut [Stop], places: &[Option<Place>]) {
    for index in instruction.stops() {
        let place = |number: usize| (Variable(number as u32), places[number].expect("a stop keeps it alive"));
        stops[index].values.places = stops[index].variables.iter().map(|variable| place(variable.vreg())).collect();
    }
}
