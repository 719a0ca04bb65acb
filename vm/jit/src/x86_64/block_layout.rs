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
        let destinations = skip_empty_blocks(function, placement);
        let kept = (0..function.blocks.len()).map(Block::new).filter(|block| destinations[block.index()] == *block);
        let (cold, order): (Vec<_>, Vec<_>) = kept.partition(|block| function.blocks[block.index()].cold);
        let mut positions = vec![usize::MAX; function.blocks.len()];
        order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);

        let mut layout = BlockLayout { order, destinations, starts_loop: Vec::new() };
        layout.rotate_loops(function, &mut positions);
        layout.starts_loop = layout.find_loop_starts(function, &positions);
        layout.order.extend(cold);
        layout
    }

    fn targets(&self, function: &Function, block: Block) -> impl Iterator<Item = Block> {
        function.blocks[block.index()].successors.iter().map(|successor| self.destinations[successor.index()])
    }

    /// Moves each header that tests for the exit to after its latch. `positions` follows `order`.
    fn rotate_loops(&mut self, function: &Function, positions: &mut [usize]) {
        let mut rotated = vec![false; function.blocks.len()];
        for latch in 0..self.order.len() {
            let Opcode::Jump = last_opcode(function, self.order[latch]) else { continue };
            let Some(header) = self.targets(function, self.order[latch]).next() else { continue };
            let start = positions[header.index()];
            let leaves = |target: Block| !(start..=latch).contains(&positions[target.index()]);
            let tests_exit = matches!(last_opcode(function, header), Opcode::Branch(_))
                && self.targets(function, header).any(leaves);
            if 0 < start && start < latch && tests_exit && !std::mem::replace(&mut rotated[header.index()], true) {
                self.order[start..=latch].rotate_left(1);
                (start..=latch).for_each(|position| positions[self.order[position].index()] = position);
            }
        }
    }

    fn find_loop_starts(&self, function: &Function, positions: &[usize]) -> Vec<bool> {
        let mut starts_loop = vec![false; function.blocks.len()];
        for &block in self.order.iter().filter(|block| function.blocks[block.index()].frequency >= FREQUENT) {
            let is_backward = |target: &Block| positions[target.index()] <= positions[block.index()];
            self.targets(function, block).filter(is_backward).for_each(|target| starts_loop[target.index()] = true);
        }
        starts_loop
    }
}

fn last_opcode<'a>(function: &Function<'a>, block: Block) -> Opcode<'a> {
    function.instructions[function.blocks[block.index()].instructions.last().index()].opcode
}

fn skip_empty_blocks(function: &Function, placement: &Placement) -> Vec<Block> {
    let mut destinations = Vec::from_iter((0..function.blocks.len()).map(Block::new));
    for (number, block) in function.blocks.iter().enumerate().skip(1).rev() {
        let is_empty = block.indices().len() == 1 && placement.moves_before(block.indices().start).next().is_none();
        if is_empty && matches!(last_opcode(function, Block::new(number)), Opcode::Jump) {
            destinations[number] = resolve(&destinations, block.successors[0]);
        }
    }
    destinations.iter().map(|&block| resolve(&destinations, block)).collect()
}

fn resolve(destinations: &[Block], mut block: Block) -> Block {
    while destinations[block.index()] != block {
        block = destinations[block.index()];
    }
    block
}
