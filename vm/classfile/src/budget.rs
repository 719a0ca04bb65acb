//! A bound on the time and memory that analysing one method takes, in proportion to the length of its code.
//!
//! Jump targets, handlers, locals and operands each number up to 65,535, and an analysis costs their product. So a few
//! kilobytes that no compiler would write could otherwise take hours, or all memory.

use std::cell::Cell;

use crate::{Result, malformed};

/// A step is about the comparison of two slots.
const STEPS_PER_BYTE: usize = 1 << 14;
const STEPS_PER_METHOD: usize = 1 << 22;
/// The steps that keeping a slot counts as, which bounds memory.
pub const KEPT_SLOT: usize = 16;
/// The steps that a search in a tree or a table counts as.
pub const SEARCH: usize = 32;

/// The steps that are left.
#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn for_code(length: usize) -> Budget {
        Budget(Cell::new(STEPS_PER_METHOD + STEPS_PER_BYTE * length))
    }

    /// For work that cannot stop halfway. The next [`Budget::spend`] fails if it was too much.
    pub fn charge(&self, steps: usize) {
        self.0.set(self.0.get().saturating_sub(steps));
    }

    pub fn spend(&self, steps: usize) -> Result<()> {
        self.charge(steps);
        if self.is_spent() {
            malformed("Method has too many branches, handlers and slots for its size")
        } else {
            Ok(())
        }
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}
