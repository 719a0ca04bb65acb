//! What the heap tells its subscribers.

use std::time::{Duration, Instant};

use crate::memory::Region;

/// Why a collection happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    AllocationFailure,
    /// The mature space could not take what a nursery collection had to promote.
    PromotionFailure,
    /// The program asked.
    Explicit,
    /// `gc.stress` asked.
    Stress,
}

/// How much a collection does, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// The nursery alone.
    Young,
    Full,
    /// Full, and it clears soft references.
    Exhaustive,
}

#[derive(Clone, Debug)]
pub enum Event {
    Pause(PauseReport),
}

#[derive(Clone, Debug)]
pub struct PauseReport {
    pub cause: Cause,
    pub effort: Effort,
    /// When the collection was asked for.
    pub start: Instant,
    pub time_to_safepoint: Duration,
    /// From `start` to the end of the work.
    pub duration: Duration,
    pub phases: Vec<(&'static str, Duration)>,
    pub work: Work,
    pub before: Usage,
    pub after: Usage,
    /// As the pause left them.
    pub spaces: Vec<SpaceUsage>,
}

/// Bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub marked: usize,
    /// By evacuation or compaction, promotion included.
    pub copied: usize,
    pub promoted: usize,
}

/// Bytes. A buffer counts as used from when a thread gets it.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct SpaceUsage {
    pub name: &'static str,
    /// Where its objects are. What exceeds `used` is free, in fragments.
    pub extent: Region,
    pub used: usize,
}

impl SpaceUsage {
    /// A space with no free fragments.
    pub fn dense(name: &'static str, extent: Region) -> SpaceUsage {
        SpaceUsage { name, extent, used: extent.size() }
    }
}
