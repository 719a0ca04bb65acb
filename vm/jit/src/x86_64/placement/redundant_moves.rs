//! Removes spills and reloads of what is there already, which the allocator notices only within a block.
//!
//! A forward dataflow knows, for each register, a slot that holds the same on every path. No place's content changes.

use regalloc2::{Operand, OperandConstraint, OperandKind, RegClass};

use super::{Move, Placement};
use crate::abi::Place;
use crate::x86_64::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::x86_64::lir::{BlockData, Function};

/// By register: the number of the slot's place, or `UNKNOWN`.
type Mirrors = [u32; Place::FIRST_SLOT as usize];
const UNKNOWN: u32 = 0;
const NONE_KNOWN: Mirrors = [UNKNOWN; Place::FIRST_SLOT as usize];

pub fn remove(function: &Function, placement: &mut Placement) {
    if placement.slots == 0 {
        return;
    }
    let mut at_exit: Vec<Option<Mirrors>> = vec![None; function.blocks.len()];
    let mut is_settled = !function.has_loop();
    loop {
        let mut changed = false;
        for (number, block) in function.blocks.iter().enumerate() {
            let incoming = block.predecessors.iter().filter_map(|predecessor| at_exit[predecessor.index()]);
            let meet = |first: Mirrors, second: Mirrors| {
                std::array::from_fn(|at| if first[at] == second[at] { first[at] } else { UNKNOWN })
            };
            let mut mirrors = incoming.reduce(meet).unwrap_or(NONE_KNOWN);
            pass_through(function, block, placement, &mut mirrors, is_settled);
            changed |= at_exit[number].replace(mirrors) != Some(mirrors);
        }
        if is_settled {
            return;
        }
        is_settled = !changed;
    }
}

fn pass_through(
    function: &Function,
    block: &BlockData,
    placement: &mut Placement,
    mirrors: &mut Mirrors,
    rewrite: bool,
) {
    for index in block.indices() {
        let range = placement.move_range(index);
        for entry in &mut placement.moves[range] {
            let simpler = entry.and_then(|step| pass_move(step, mirrors));
            if rewrite {
                *entry = simpler;
            }
        }
        mirrors[usize::from(SCRATCH.number)] = UNKNOWN;
        mirrors[(Place::FIRST_FLOAT + u32::from(FLOAT_SCRATCH.number)) as usize] = UNKNOWN;
        let (instruction, range) = (&function.instructions[index], placement.place_range(index));
        pass_operands(instruction.operands, &mut placement.places[range], mirrors, rewrite);
        if instruction.is_call() {
            *mirrors = NONE_KNOWN;
        }
    }
}

/// With `rewrite`, an input that may be anywhere is read from a register that holds what its slot does.
fn pass_operands(operands: &[Operand], places: &mut [Place], mirrors: &mut Mirrors, rewrite: bool) {
    // An instruction may write its temporaries and its result before it has read its last input.
    for (_, place) in operands.iter().zip(&*places).filter(|(operand, _)| operand.kind() == OperandKind::Def) {
        mirrors[place.0 as usize] = UNKNOWN;
    }
    for (operand, place) in operands.iter().zip(places) {
        if rewrite && operand.constraint() == OperandConstraint::Any && place.0 >= Place::FIRST_SLOT {
            *place = copy_of(*place, operand.class() == RegClass::Float, mirrors).unwrap_or(*place);
        }
    }
}

/// A register of this class that holds what the slot does.
fn copy_of(slot: Place, is_float: bool, mirrors: &Mirrors) -> Option<Place> {
    let mut registers = if is_float { Place::FIRST_FLOAT..Place::FIRST_SLOT } else { 0..Place::FIRST_FLOAT };
    registers.find(|&register| mirrors[register as usize] == slot.0).map(Place)
}

/// Returns a move that has the same effect, if there is any.
fn pass_move(Move { from, to }: Move, mirrors: &mut Mirrors) -> Option<Move> {
    let content = mirrors.get(from.0 as usize).copied().unwrap_or(from.0);
    if to.0 >= Place::FIRST_SLOT {
        if content == to.0 {
            return None;
        }
        mirrors.iter_mut().filter(|slot| **slot == to.0).for_each(|slot| *slot = UNKNOWN);
        mirrors[from.0 as usize] = to.0;
        return Some(Move { from, to });
    }
    if content != UNKNOWN && mirrors[to.0 as usize] == content {
        return None;
    }
    let nearer = (from.0 >= Place::FIRST_SLOT).then(|| copy_of(from, to.0 >= Place::FIRST_FLOAT, mirrors)).flatten();
    mirrors[to.0 as usize] = content;
    Some(Move { from: nearer.unwrap_or(from), to })
}

#[cfg(test)]
mod tests {
    use regalloc2::VReg;

    use super::*;

    #[test]
    fn an_input_is_not_read_from_a_register_that_its_instruction_overwrites() {
        let ([temporary, input], slot) =
            ([0, 1].map(|number| VReg::new(number, RegClass::Int)), Place(Place::FIRST_SLOT));
        for (overwritten, expected) in [(Place(3), slot), (Place(5), Place(3))] {
            let (mut places, mut mirrors) = ([overwritten, slot], NONE_KNOWN);
            mirrors[3] = slot.0;
            pass_operands(
                &[Operand::reg_def_at_start(temporary), Operand::any_use(input)],
                &mut places,
                &mut mirrors,
                true,
            );
            assert_eq!(places[1], expected);
        }
    }
}
