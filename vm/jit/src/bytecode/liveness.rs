//! Which locals may still be read, before each instruction.

use heapsmith_classfile::{Code, Instruction};

use super::outline::{handlers_at, index_of};

pub struct Liveness {
    /// One row of `width` words for each instruction. A set for each would cost an allocation each.
    rows: Vec<u64>,
    width: usize,
}

impl Liveness {
    pub fn new(code: &Code, instructions: &[(u16, Instruction)]) -> Liveness {
        let width = usize::from(code.max_locals).div_ceil(64);
        let mut rows = vec![0; (instructions.len() + 1) * width];
        loop {
            let (mut changed, mut looks_back) = (false, false);
            for (index, (bci, instruction)) in instructions.iter().enumerate().rev() {
                for word in 0..width {
                    let mut live_at = |target: u16| {
                        looks_back |= target <= *bci;
                        rows[index_of(instructions, target) * width + word]
                    };
                    let jumps = instruction.targets().fold(0, |live, target| live | live_at(target));
                    let caught = handlers_at(code, *bci).fold(0, |live, handler| live | live_at(handler.handler));
                    let after = jumps | if instruction.falls_through() { rows[(index + 1) * width + word] } else { 0 };
                    let bit = |local: u16| u64::from(usize::from(local / 64) == word) << (local % 64);
                    let before = match *instruction {
                        Instruction::Load(_, local) | Instruction::Increment(local, _) => after | bit(local),
                        Instruction::Store(_, local) => after & !bit(local),
                        _ => after,
                    };
                    changed |= std::mem::replace(&mut rows[index * width + word], before | caught) != before | caught;
                }
            }
            if !(changed && looks_back) {
                return Liveness { rows, width };
            }
        }
    }

    pub fn is_live(&self, instruction: usize, local: usize) -> bool {
        self.rows[instruction * self.width + local / 64] >> (local % 64) & 1 != 0
    }
}

/// For each local, whether a handler for an exception at `bci` may read it. The code has been compiled.
pub fn live_in_handlers(code: &Code, bci: u16) -> Vec<bool> {
    let instructions: Vec<_> = code.instructions().flatten().collect();
    let liveness = Liveness::new(code, &instructions);
    let is_live =
        |local| handlers_at(code, bci).any(|handler| liveness.is_live(index_of(&instructions, handler.handler), local));
    (0..code.max_locals.into()).map(is_live).collect()
}
