//! What the stages of one compilation share.

use std::cell::{Cell, RefCell};
use std::fmt;

use bumpalo::Bump;
use heapsmith_heap_layout::Layout;

use crate::host::Host;
use crate::ir::MethodId;
use crate::{Counting, EscapeSettings, JitSettings, Tier, Tiers};

/// Why a method stays interpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bailout {
    /// It is malformed, or has no bytecode.
    UnusableCode,
    /// Its `monitorenter` and `monitorexit` instructions do not visibly pair up.
    UnbalancedLocks,
    /// Giving each of its loops a single entry would take too many copies.
    TangledLoops,
    DeepLoops,
}

impl fmt::Display for Bailout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Bailout::UnusableCode => "its bytecode is unusable",
            Bailout::UnbalancedLocks => "its locks are not balanced",
            Bailout::TangledLoops => "its loops are too tangled",
            Bailout::DeepLoops => "its loops are nested too deeply",
        })
    }
}

/// The sizes of the graph by which inlining and unrolling decide. Counting adds nodes, so code that counts goes by the
/// sizes that the same compilation had without them.
pub enum Sizes {
    Actual,
    Recording(Vec<usize>),
    Replaying(std::vec::IntoIter<usize>),
}

pub struct Compilation<'a, 'h> {
    pub arena: &'a Bump,
    pub host: &'h dyn Host,
    pub layout: Layout,
    pub tier: Tier,
    pub jit: &'h JitSettings,
    pub escape: &'h EscapeSettings,
    pub counting: Counting,
    pub sizes: RefCell<Sizes>,
    /// Set, with the method at fault, when the graph that is being built must be thrown away.
    pub failure: Cell<Option<(MethodId, Bailout)>>,
    /// Methods that an earlier attempt could not parse.
    pub uninlinable: Vec<MethodId>,
    /// The inlining decisions and escape verdicts, if the method is being dumped.
    pub notes: Option<RefCell<String>>,
}

impl Compilation<'_, '_> {
    /// Whether the code keeps a profile.
    pub fn profiles(&self) -> bool {
        self.tier == Tier::Quick && self.jit.tiers == Tiers::Both
    }

    /// Whether the code counts what becomes of each object.
    pub fn counts(&self) -> bool {
        self.counting != Counting::Off
    }

    /// Whether results may travel in parcels.
    pub fn uses_parcels(&self) -> bool {
        let escape = self.escape;
        escape.analysis
            && escape.scalar_replacement
            && escape.partial
            && escape.returned_fields
            && self.tier == Tier::Optimising
    }

    /// The size to go by, for a graph that has so many nodes.
    pub fn size(&self, nodes: usize) -> usize {
        match &mut *self.sizes.borrow_mut() {
            Sizes::Actual => nodes,
            Sizes::Recording(sizes) => *sizes.push_mut(nodes),
            Sizes::Replaying(sizes) => sizes.next().unwrap_or(nodes),
        }
    }

    pub fn note(&self, line: impl FnOnce() -> String) {
        if let Some(notes) = &self.notes {
            *notes.borrow_mut() += &(line() + "\n");
        }
    }
}
