//! What the stages of one compilation share.

use std::cell::{Cell, RefCell};
use std::fmt;

use bumpalo::Bump;
use heapsmith_heap_layout::Layout;

use crate::host::Host;
use crate::{EscapeSettings, JitSettings, Tier, Tiers};

/// Why a method stays interpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bailout {
    /// It has subroutines, is malformed, or has no bytecode.
    UnusableCode,
    /// Its `monitorenter` and `monitorexit` instructions do not visibly pair up.
    UnbalancedLocks,
    /// Giving each of its loops a single entry would take too many copies.
    TangledLoops,
}

impl fmt::Display for Bailout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Bailout::UnusableCode => "its bytecode is unusable",
            Bailout::UnbalancedLocks => "its locks are not balanced",
            Bailout::TangledLoops => "its loops are too tangled",
        })
    }
}

pub struct Compilation<'a, 'h> {
    pub arena: &'a Bump,
    pub host: &'h dyn Host,
    pub layout: Layout,
    pub tier: Tier,
    pub jit: &'h JitSettings,
    pub escape: &'h EscapeSettings,
    /// Whether the code counts what becomes of each object.
    pub counts: bool,
    /// Set, with the method at fault, when the graph that is being built must be thrown away.
    pub failure: Cell<Option<(crate::ir::MethodId, Bailout)>>,
    /// Methods that an earlier attempt could not parse.
    pub uninlinable: Vec<crate::ir::MethodId>,
    /// The inlining decisions and escape verdicts, if the method is being dumped.
    pub notes: Option<RefCell<String>>,
}

impl Compilation<'_, '_> {
    /// Whether the code keeps a profile.
    pub fn profiles(&self) -> bool {
        self.tier == Tier::Quick && self.jit.tiers == Tiers::Both
    }

    pub fn note(&self, line: impl FnOnce() -> String) {
        if let Some(notes) = &self.notes {
            *notes.borrow_mut() += &(line() + "\n");
        }
    }
}
