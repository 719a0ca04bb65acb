//! Stack maps, and the removal of moves that nothing reads.
//!
//! The allocator may keep one value in several places and name only one of them. So the maps do not come from values at
//! all: a backward dataflow over places finds each one from which some path, directly or after moves, will read a
//! reference. That is every copy that matters, and no dead one.

use fixedbitset::FixedBitSet;
use regalloc2::OperandKind;

use super::Placement;
use crate::abi::Place;
use crate::x86_64::lir::Function;

/// Two bits for each place: whether it will be read at all, and whether as a reference.
#[derive(Clone, PartialEq)]
struct Reads(FixedBitSet);

impl Reads {
    fn add(&mut self, place: Place, as_reference: bool) {
        self.0.insert(2 * place.0 as usize);
        self.0.insert(2 * place.0 as usize + usize::from(as_reference));
    }

    /// Returns whether the place would have been read, and if so whether as a reference.
    fn overwrite(&mut self, place: Place) -> Option<bool> {
        let bits = [0, 1].map(|bit| 2 * place.0 as usize + bit);
        let [is_read, as_reference] = bits.map(|bit| self.0.contains(bit));
        bits.into_iter().for_each(|bit| self.0.remove(bit));
        is_read.then_some(as_reference)
    }

    fn references(&self) -> Vec<Place> {
        self.0.ones().filter(|bit| bit % 2 == 1).map(|bit| Place(bit as u32 / 2)).collect()
    }
}

pub fn compute(function: &Function, placement: &mut Placement) {
    placement.stack_maps = vec![Vec::new(); function.stops.len()];
    let mut reads = Reads(FixedBitSet::with_capacity(2 * (Place::FIRST_SLOT as usize + placement.slots)));
    let mut at_entry = vec![reads.clone(); function.blocks.len()];
    let mut is_settled = !function.has_loop();
    loop {
        let mut changed = false;
        for (number, block) in function.blocks.iter().enumerate().rev() {
            reads.0.clear();
            block.successors.iter().for_each(|successor| reads.0.union_with(&at_entry[successor.index()].0));
            block.indices().rev().for_each(|index| step_back(function, placement, index, &mut reads, is_settled));
            changed |= at_entry[number] != reads;
            at_entry[number].0.clone_from(&reads.0);
        }
        if is_settled {
            return;
        }
        is_settled = !changed;
    }
}

/// Goes from after an instruction to before its moves. Once `reads` is final, acts on it.
fn step_back(function: &Function, placement: &mut Placement, index: usize, reads: &mut Reads, is_final: bool) {
    let instruction = &function.instructions[index];
    let range = placement.place_range(index);
    let operands = instruction.operands[..instruction.named].iter().zip(&placement.places[range]);
    for (_, &place) in operands.clone().filter(|(operand, _)| operand.kind() == OperandKind::Def) {
        reads.overwrite(place);
    }
    for &(variable, place) in instruction.stops().flat_map(|stop| &function.stops[stop].values.places) {
        reads.add(place, function.is_reference[variable.0 as usize]);
    }
    if let (Some(stop), true) = (instruction.stop, is_final && instruction.is_safepoint()) {
        placement.stack_maps[stop.index()] = reads.references();
    }
    for (operand, &place) in operands.filter(|(operand, _)| operand.kind() == OperandKind::Use) {
        reads.add(place, function.is_reference[operand.vreg().vreg()]);
    }
    let range = placement.move_range(index);
    for entry in placement.moves[range].iter_mut().rev() {
        match entry.and_then(|step| Some((step.from, reads.overwrite(step.to)?))) {
            Some((from, as_reference)) => reads.add(from, as_reference),
            None if is_final => *entry = None,
            None => {}
        }
    }
}
