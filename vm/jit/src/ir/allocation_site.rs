//! What escape analysis decided for each allocation.

use super::{MethodId, ShapeId};

/// Why an object needs an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    Stored,
    Passed,
    Returned,
    Thrown,
    /// It flows together with other objects, and is told apart from them afterwards.
    Merged,
    Locked,
    VariableIndex,
    VariableLength,
    TooLarge,
    /// It is a `java.lang.ref.Reference`, which the collector must see.
    Weak,
    /// Its address is used: it is hashed, or accessed through `Unsafe`.
    Addressed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It never needs an address.
    Scalar,
    /// It is allocated only on the paths where it escapes.
    Sunk,
    Heap,
}

#[derive(Clone, Copy, Debug)]
pub struct AllocationSite {
    pub method: MethodId,
    pub bci: u16,
    pub class: ShapeId,
    /// Executions of the instruction for each entry to the compiled code.
    pub frequency: f32,
    /// Allocations that remain, for each entry to the compiled code.
    pub remaining: f32,
    /// The reason, and the last instruction before it that has a frame state.
    pub escape: Option<(Escape, Option<(MethodId, u16)>)>,
}

impl AllocationSite {
    pub fn fate(&self) -> Fate {
        match self.escape {
            None => Fate::Scalar,
            Some(_) if self.remaining < 0.95 * self.frequency => Fate::Sunk,
            Some(_) => Fate::Heap,
        }
    }
}
