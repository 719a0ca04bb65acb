//! The back end for x86-64: selection, register allocation, stack maps and emission, in that order.

mod assembler;
mod block_layout;
mod convention;
mod emit;
mod forms;
mod lir;
mod machine_code;
mod operand;
mod placement;
mod select;
mod snippet_plan;
mod stubs;
mod target;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use regalloc2::{Ctx, RegAllocError, RegallocOptions};

pub(crate) use machine_code::CallPatches;
pub use machine_code::{DirectCall, MachineCode, disassemble, instruction_length};
pub use stubs::{Stubs, call_compiled};
pub use target::Target;

use crate::ir::{Graph, MethodId};
use crate::side_tables::SideTables;

/// What a call takes from a budget.
pub const CALL_COST: i32 = 8;

/// How code is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// `budget` is the address of an `i32` from which each call takes `CALL_COST` and each poll one. While it is
    /// negative, calls go to the interpreter stub and polls take their slow path.
    Call { method: MethodId, budget: Option<usize> },
    /// By on-stack replacement. The VM has checked that the frame fits on the stack.
    Loop,
}

/// After a larger function, a thread gives the allocator's memory back.
const MOST_INSTRUCTIONS_RETAINED: usize = 1000;

thread_local! {
    static ALLOCATOR: RefCell<Ctx> = RefCell::default();
}

pub fn generate<'a>(graph: &Graph<'a>, target: &'a Target, entry: Entry) -> Result<MachineCode, RegAllocError> {
    let mut tables = SideTables::default();
    let mut function = select::select(graph, target, &mut tables);
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    ALLOCATOR.with_borrow_mut(|context| {
        let output = regalloc2::run_with_ctx(&function, &target.registers.environment, &options, context)?;
        let placement = placement::Placement::of(&mut function, output);
        if function.instructions.len() > MOST_INSTRUCTIONS_RETAINED {
            *context = Ctx::default();
        }
        Ok(emit::emit(&function, &placement, target, tables, entry))
    })
}
