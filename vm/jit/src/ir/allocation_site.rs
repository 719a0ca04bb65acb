//! What escape analysis decided for each allocation.

use super::{MethodId, ShapeId};

/// Why an object needs an address, or the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    StoredInStatic,
    /// In an object that is real.
    Stored,
    /// Stored by a volatile or atomic write, or passed to a `Thread`.
    Published,
    /// To this method, or to one that is not known.
    Passed(Option<MethodId>),
    Returned,
    Thrown,
    /// It flows together with other objects, and is told apart from them afterwards.
    Merged,
    /// It is still alive when its loop makes the next one.
    Carried,
    Locked,
    VariableIndex,
    VariableLength,
    TooLarge,
    /// It is a `java.lang.ref.Reference`, which the collector must see.
    Weak,
    /// Its address is used: it is hashed, copied in bulk, or accessed through `Unsafe`.
    Addressed,
    /// The settings name its site.
    Excluded,
    /// The settings have switched off what might have removed it.
    Unanalysed,
}

impl Escape {
    /// Whether it rules out the stack as well as scalar replacement.
    pub fn outlives_frame(self) -> bool {
        matches!(self, Escape::StoredInStatic | Escape::Returned | Escape::Thrown | Escape::Weak | Escape::Excluded)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It never needs an address.
    Scalar,
    /// It is allocated only on the paths where it escapes.
    Sunk,
    /// It needs an address, and dies with the frame.
    Stack,
    Heap,
}

/// What is counted for a site. The counters are 64-bit words, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// The runs of the instruction.
    Executed,
    Heap,
    HeapBytes,
    Stack,
    /// Virtual objects that deoptimization has allocated.
    Rebuilt,
    LocksElided,
    /// Objects that the oracle has seen outlive their frame.
    Outlived,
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
    /// The reason, and the last instruction up to it that has a frame state.
    pub escape: Option<(Escape, Option<(MethodId, u16)>)>,
    /// The site that the remaining allocation names: this one, or one with whose objects its own have merged.
    pub leader: u32,
    pub on_stack: bool,
    /// Whether it is returned in a parcel to the callers that accept one.
    pub in_parcel: bool,
    /// The address of its counters, if it is counted.
    pub counters: Option<usize>,
}

impl AllocationSite {
    pub fn is_excluded(&self) -> bool {
        matches!(self.escape, Some((Escape::Excluded, _)))
    }

    pub fn fate(&self) -> Fate {
        match self.escape {
            None => Fate::Scalar,
            Some(_) if self.on_stack => Fate::Stack,
            Some(_) if self.in_parcel || self.remaining < 0.95 * self.frequency => Fate::Sunk,
            Some(_) => Fate::Heap,
        }
    }
}
