//! What escape analysis decided for each allocation.

use super::{Graph, MethodId, ShapeId, Site, Value};

/// The share of its executions that must still allocate, for a site not to count as sunk.
const UNSUNK: f32 = 0.95;

/// An index in a graph's `allocation_sites`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AllocationId(pub u32);

/// A reason, and the last instruction up to it that has a frame state.
pub type Cause = (Escape, Option<Site>);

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
    pub instruction: Site,
    pub class: ShapeId,
    /// Executions of the instruction for each entry to the compiled code.
    pub frequency: f32,
    /// Allocations that remain, for each entry to the compiled code.
    pub remaining: f32,
    pub escape: Option<Cause>,
    /// The site that the remaining allocation names: this one, or one with whose objects its own have merged.
    pub leader: AllocationId,
    pub on_stack: bool,
    /// Whether it is returned in a parcel to the callers that accept one.
    pub in_parcel: bool,
    /// The address of its counters, if it is counted.
    pub counters: Option<usize>,
}

impl AllocationSite {
    pub fn fate(&self) -> Fate {
        match self.escape {
            None => Fate::Scalar,
            Some(_) if self.on_stack => Fate::Stack,
            Some(_) if self.in_parcel || self.remaining < UNSUNK * self.frequency => Fate::Sunk,
            Some(_) => Fate::Heap,
        }
    }
}

impl Graph<'_> {
    /// Of an allocation that has been registered, or of what has taken its place.
    pub fn site_of(&self, object: Value) -> Option<&AllocationSite> {
        self[object].allocation_site.map(|id| &self[id])
    }

    /// Whether the settings say to leave the allocation alone.
    pub fn is_excluded(&self, allocation: Value) -> bool {
        self.site_of(allocation).is_some_and(|site| matches!(site.escape, Some((Escape::Excluded, _))))
    }
}
