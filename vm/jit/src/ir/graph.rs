//! Blocks and nodes.
//!
//! What the back end receives: `order` lists the reachable blocks with the entry first, every block after its
//! dominator and each loop's blocks together; no edge is critical; and a node comes after its inputs, except that
//! constants need be in no block.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::{AllocationId, AllocationSite, FrameState, Operation, Snapshot, Stamp, Terminator, Type};

/// A node, and the value that it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateId(pub u32);

#[derive(Debug)]
pub struct Node<'a> {
    pub operation: Operation<'a>,
    pub ty: Type,
    pub inputs: Vec<'a, Value>,
    /// Present on every node that can deoptimize or reach a safepoint.
    pub snapshot: Option<Snapshot<'a>>,
    /// What holds of the value wherever it is used.
    pub stamp: Stamp,
    /// Of an allocation that escape analysis has seen.
    pub allocation_site: Option<AllocationId>,
}

#[derive(Debug)]
pub struct Block<'a> {
    /// Each block once, even if several cases of its switch lead here.
    pub predecessors: Vec<'a, BlockId>,
    /// Each has one input for each predecessor, in that order.
    pub phis: Vec<'a, Value>,
    pub nodes: Vec<'a, Value>,
    pub terminator: Terminator<'a>,
    /// Estimated executions for each entry to the compiled code.
    pub frequency: f32,
    /// Whether it belongs out of line. `schedule::mark_cold_blocks` decides.
    pub cold: bool,
}

#[derive(Debug)]
pub struct Graph<'a> {
    pub arena: &'a Bump,
    /// One for each parameter, the receiver included. For on-stack replacement, one `Long`: the address of the
    /// interpreter's locals, eight bytes each, which the entry block reads before any safepoint.
    pub parameters: Vec<'a, Type>,
    pub result: Type,
    /// These three are large and keep growing, and an arena would keep every size that they have had.
    pub nodes: std::vec::Vec<Node<'a>>,
    pub blocks: std::vec::Vec<Block<'a>>,
    pub states: std::vec::Vec<FrameState<'a>>,
    pub order: Vec<'a, BlockId>,
    /// The room in the frame for objects that live there, a multiple of eight.
    pub object_bytes: usize,
    pub allocation_sites: Vec<'a, AllocationSite>,
}
