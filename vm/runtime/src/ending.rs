//! What the launcher can learn from a VM as it ends.

use heapsmith_gc::Heap;
use serde::Serialize;

use crate::histogram::HistogramRow;

/// What the compiler last decided for an allocation site.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// `scalar`, `sunk`, `stack` or `heap`.
    pub fate: &'static str,
    /// Why its objects need an address, and where.
    pub reason: Option<String>,
    pub at: Option<String>,
}

/// One allocation instruction, in the interpreter or in one inlining context.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AllocationRow {
    pub site: String,
    pub class: String,
    /// The calls around it, innermost first.
    pub inlined_into: Vec<String>,
    /// `interpreted`, `quick` or `optimising`; or `vm` if the VM makes the objects on the site's behalf.
    pub tier: &'static str,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub heap_bytes: u64,
    /// Each object counts in one of these four.
    pub heap: u64,
    pub stack: u64,
    pub removed: u64,
    pub rebuilt: u64,
    pub locks_elided: u64,
    /// With the oracle: how many of those on the heap, or rebuilt, could be reached when their frame had ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outlived: Option<u64>,
}

/// The VM as it ends, after the shutdown hooks.
pub trait Ending {
    fn heap(&self) -> &Heap;

    /// The bytes of all objects that any thread has allocated.
    fn allocated_bytes(&mut self) -> u64;

    /// What is on the heap, dead or alive, with the most bytes first.
    fn histogram(&mut self) -> Vec<HistogramRow>;

    /// Empty if `Options::counting` is off.
    fn allocation_sites(&self) -> Vec<AllocationRow>;
}

pub type ExitHook = Box<dyn Fn(&mut dyn Ending) + Send + Sync>;
