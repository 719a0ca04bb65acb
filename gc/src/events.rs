//! What the heap tells its subscribers.

use std::time::{Duration, Instant};

use heapsmith_heap_layout::MarkWord;

use crate::memory::Region;

/// Why a collection happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    AllocationFailure,
    /// The mature space could not take what a nursery collection had to promote.
    PromotionFailure,
    /// The mature space filled up before a concurrent cycle had ended.
    ConcurrentModeFailure,
    /// The program asked.
    Explicit,
    /// The VM wants to unload classes.
    Metadata,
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
pub struct PauseReport {
    pub cause: Cause,
    pub effort: Effort,
    /// When the collection was asked for.
    pub start: Instant,
    pub time_to_safepoint: Duration,
    /// From `start` to the end of the work.
    pub duration: Duration,
    pub phases: Vec<(&'static str, Duration)>,
    /// The phases that have ended beside the program since the last pause, and the time worked in each.
    pub concurrent_phases: Vec<(&'static str, Duration)>,
    /// The processor time of all the threads that worked in the pause.
    pub cpu_time: Duration,
    /// The same for the work done beside the program since the last pause.
    pub concurrent_cpu_time: Duration,
    pub work: Work,
    /// The memory of the tables that describe the heap, at its size after the pause.
    pub side_table_bytes: usize,
    /// `None` unless the nursery alone was collected.
    pub ages: Option<Ages>,
    pub before: Usage,
    pub after: Usage,
    pub spaces_before: Vec<SpaceUsage>,
    pub spaces_after: Vec<SpaceUsage>,
}

/// Bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub marked: usize,
    /// By evacuation or compaction, promotion included.
    pub copied: usize,
    pub promoted: usize,
    /// Marked or evacuated by threads other than the one that stopped the world.
    pub by_helpers: usize,
}

/// The survivors of a nursery collection, and the tenuring age that they led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ages {
    /// Indexed by age.
    pub bytes: [usize; MarkWord::MAX_AGE as usize + 1],
    /// How many bytes of survivors the nursery aims to keep.
    pub target: usize,
    pub tenuring_age: u8,
    pub max_tenuring_age: u8,
}

/// Bytes. A buffer counts as used from when a thread gets it.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

/// What the allocation slow path has done since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlowPaths {
    /// Buffers handed out.
    pub refills: u64,
    /// Objects allocated outside any buffer.
    pub direct: u64,
    /// Races lost for the shared buffer.
    pub retries: u64,
    /// Bytes left unused in buffers that were given up.
    pub waste: u64,
}

/// A collector has the same spaces, in the same order, all its life.
#[derive(Clone, Copy, Debug)]
pub struct SpaceUsage {
    /// `heap`, or else `mature`, `eden` and `survivor`.
    pub name: &'static str,
    /// Where its objects are. What exceeds `used` is free, in fragments.
    pub extent: Region,
    pub used: usize,
    /// Its part of the heap's present size. Spaces grow at each other's expense, so none has a maximum of its own.
    pub committed: usize,
}

impl SpaceUsage {
    /// A space with no free fragments.
    pub fn dense(name: &'static str, extent: Region, committed: usize) -> SpaceUsage {
        SpaceUsage { name, extent, used: extent.size(), committed }
    }
}
