//! The order of blocks in memory: warm ones first, empty ones left out, and loops with their test at the bottom.

use regalloc2::Block;

use super::lir::{Function, Opcode};
use super::placement::Placement;

/// The trips, for each entry to the code, from which a loop is worth its padding.
const FREQUENT: f32 = 4.0;

pub struct BlockLayout {
    pub order: Vec<Block>,
    /// Where a jump to each block goes, past blocks that only jump on.
    pub destinations: Vec<Block>,
    /// By block: whether a frequent jump leads back to it.
    pub starts_loop: Vec<bool>,
}

impl BlockLayout {
    pub fn of(function: &Function, placement: &Placement) -> BlockLayout {
        let all = || (0..function.blocks.len()).map(Block::new);
        let data = |block: Block| &function.blocks[block.index()];
        let last_opcode = |block| function.instructions[data(block).instructions.last().index()].opcode;

        let mut destinations: Vec<Block> = all().collect();
        for block in all().skip(1).rev() {
            let indices = data(block).indices();
            let is_empty = indices.len() == 1 && placement.moves_before(indices.start).next().is_none();
            if is_empty && matches!(last_opcode(block), Opcode::Jump) {
                destinations[block.index()] = resolve(&destinations, data(block).successors[0]);
            }
        }
        destinations = all().map(|block| resolve(&destinations, block)).collect();
        let targets = |block| data(block).successors.iter().map(|successor| destinations[successor.index()]);

        let kept = all().filter(|block| destinations[block.index()] == *block);
        let (cold, mut order): (Vec<_>, Vec<_>) = kept.partition(|&block| data(block).cold);
        let mut positions = vec![usize::MAX; function.blocks.len()];
        order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);
        let mut rotated = vec![false; function.blocks.len()];
        for latch in 0..order.len() {
            let Opcode::Jump = last_opcode(order[latch]) else { continue };
            let Some(header) = targets(order[latch]).next() else { continue };
            let start = positions[header.index()];
            let leaves = |target: Block| !(start..=latch).contains(&positions[target.index()]);
            let tests_exit = matches!(last_opcode(header), Opcode::Branch(_)) && targets(header).any(leaves);
            if 0 < start && start < latch && tests_exit && !std::mem::replace(&mut rotated[header.index()], true) {
                order[start..=latch].rotate_left(1);
                (start..=latch).for_each(|position| positions[order[position].index()] = position);
            }
        }

        let mut starts_loop = vec![false; function.blocks.len()];
        for &block in order.iter().filter(|&&block| data(block).frequency >= FREQUENT) {
            let is_backward = |target: &Block| positions[target.index()] <= positions[block.index()];
            targets(block).filter(is_backward).for_each(|target| starts_loop[target.index()] = true);
        }
        order.extend(cold);
        BlockLayout { order, destinations, starts_loop }
    }
}

fn resolve(destinations: &[Block], mut block: Block) -> Block {
    while destinations[block.index()] != block {
        block = destinations[block.index()];
    }
    block
}
