//! The tables `[heap]`, `[gc]`, `[allocation]` and `[layout]` of the configuration.
//!
//! The comment on a setting is its entry in the manual. One that is absent leaves the choice to the collector, which lets
//! it refuse those that it would ignore.

mod rules;

use heapsmith_heap_layout::Packing;
pub use rules::SettingsError;
use serde::{Deserialize, Serialize};

use crate::ByteSize;
use crate::memory::available_memory;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub heap: HeapSettings,
    pub gc: GcSettings,
    pub allocation: AllocationSettings,
    pub layout: LayoutSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeapSettings {
    /// The size at the start, below which the heap does not shrink.
    /// Default: `"64m"`, or `heap.max` if less.
    pub initial: Option<ByteSize>,
    /// The largest size, at least `"2m"`.
    /// Default: a quarter of the machine's or container's memory, up to `"28g"`.
    pub max: Option<ByteSize>,
    /// A fixed size for eden and both survivor spaces. Eden is smaller only when the heap has no room for it.
    /// Default: follows survival.
    pub nursery: Option<ByteSize>,
    /// Fixes the nursery at one part of `heap.max`, to this many for the rest.
    pub mature_ratio: Option<usize>,
}

impl HeapSettings {
    const DEFAULT_INITIAL: usize = 64 << 20;
    /// What compressed references can span, less the nursery's address range.
    const LARGEST_DEFAULT_MAX: usize = 28 << 30;

    pub fn initial_bytes(&self) -> usize {
        self.initial.map_or_else(|| Self::DEFAULT_INITIAL.min(self.max_bytes()), |initial| initial.0)
    }

    pub fn nursery_bytes(&self) -> Option<usize> {
        let by_ratio = self.mature_ratio.map(|ratio| self.max_bytes() / ratio.saturating_add(1));
        self.nursery.map(|nursery| nursery.0).or(by_ratio)
    }

    pub fn max_bytes(&self) -> usize {
        let quarter = || (available_memory() / 4).next_multiple_of(1 << 20).min(Self::LARGEST_DEFAULT_MAX);
        self.max.map_or_else(|| quarter().max(self.initial.unwrap_or_default().0), |max| max.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GcSettings {
    /// `mark-compact`, `mark-sweep`, `cms`, `immix`, `semispace`, `epsilon`, or the tutorial's `remembering`.
    pub collector: String,
    /// Puts the copying nursery in front of the collector.
    /// Default: `true` if the collector can.
    pub generational: Option<bool>,
    /// The most collections that an object survives in the nursery.
    /// Default: `15`.
    pub max_tenuring: Option<u8>,
    /// How many times larger eden is than a survivor space.
    /// Default: `8`.
    pub survivor_ratio: Option<usize>,
    /// Larger objects are born mature.
    /// Default: follows the heap.
    pub pretenure_size: Option<ByteSize>,
    /// Keeps eden small enough for nursery pauses of about this many microseconds.
    /// Default: `1000` under `cms`, else none.
    pub pause_goal_us: Option<u32>,
    /// The percentage of the mature space at which `cms` starts a cycle.
    /// Default: `70`.
    pub occupancy: Option<u8>,
    /// How `cms` follows the program's stores: `snapshot` or `incremental-update`.
    /// Default: `"snapshot"`.
    pub barrier: Option<MarkingBarrier>,
    /// Who does the concurrent phases of `cms`: a background `thread`, or the program on `allocation`.
    /// Default: `"thread"`.
    pub pacing: Option<Pacing>,
    /// Which free chunk a request gets: `best`, `first` or `worst`.
    /// Default: `"best"`.
    pub fit: Option<Fit>,
    /// Whether a collector that leaves objects in place compacts them rather than run out of memory.
    /// Default: `true`.
    pub compact_fragments: Option<bool>,
    /// The threads that share a pause. `0` is one for each processor.
    pub threads: usize,
    /// Checks the heap around every collection.
    pub verify: bool,
    /// Overwrites freed memory.
    /// Default: as `gc.verify`.
    pub poison: Option<bool>,
    /// Collects after every so many bytes, except under `epsilon`. One collection in eight is full. `"0"` is never.
    pub stress: ByteSize,
}

impl Default for GcSettings {
    fn default() -> GcSettings {
        let collector = "mark-compact".to_owned();
        GcSettings {
            collector,
            generational: None,
            max_tenuring: None,
            survivor_ratio: None,
            pretenure_size: None,
            pause_goal_us: None,
            occupancy: None,
            barrier: None,
            pacing: None,
            fit: None,
            compact_fragments: None,
            threads: 1,
            verify: false,
            poison: None,
            stress: ByteSize(0),
        }
    }
}

/// How concurrent marking learns of the program's stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MarkingBarrier {
    /// Logs what is overwritten.
    #[default]
    Snapshot,
    /// Dirties a card, to be scanned again.
    IncrementalUpdate,
}

/// Who does the concurrent phases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pacing {
    /// A background thread.
    #[default]
    Thread,
    /// The program's threads, in proportion to what they allocate, which repeats exactly.
    Allocation,
}

/// Among the size classes whose chunks are large enough.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    /// The smallest.
    #[default]
    Best,
    /// The one whose next chunk has the lowest address.
    First,
    /// The largest.
    Worst,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AllocationSettings {
    /// `tlab`, `cas` or `lock`.
    pub strategy: Strategy,
    /// When new memory is cleared: `object`, `bulk` or `mixed`.
    pub zeroing: Zeroing,
    /// A fixed size for every thread's buffer, but no more than `gc.pretenure_size` or a quarter of `gc.stress`.
    /// Default: follows the thread.
    pub tlab_size: Option<ByteSize>,
    /// A buffer is given up when at most one part in this many is left. Until then, an object that does not fit is
    /// allocated beside it.
    /// Default: `64`.
    pub tlab_waste_fraction: Option<usize>,
}

/// When memory is cleared for new objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Zeroing {
    /// As `Object`, but a thread that allocates an array clears the rest of its buffer then.
    #[default]
    Mixed,
    /// As each is allocated, and only where compiled code does not fill it in at once.
    Object,
    /// A buffer at a time.
    Bulk,
}

/// How threads share the space in which they allocate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Each thread has a buffer of its own.
    #[default]
    Tlab,
    /// All threads bump one pointer, by compare-and-swap.
    Cas,
    /// Each object is taken from the space under a lock.
    Lock,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LayoutSettings {
    /// References of 4 bytes, not 8.
    pub compressed_oops: bool,
    /// Forces `unscaled`, `zero-based` or `based` references. `auto` takes the first that fits the heap.
    pub compressed_mode: CompressedMode,
    /// A header of 12 bytes, not 16.
    pub compressed_class_pointers: bool,
    /// A header of 8 bytes.
    pub compact_headers: bool,
    /// A power of two up to 256. Compressed references span 4 GiB times this.
    pub alignment: usize,
    /// Fields are `packed` into every gap as in HotSpot 17, `grouped` by width class by class as in JDK 8, or placed as
    /// `declared`.
    pub fields: Packing,
}

impl Default for LayoutSettings {
    fn default() -> LayoutSettings {
        LayoutSettings {
            compressed_oops: true,
            compressed_mode: CompressedMode::Auto,
            compressed_class_pointers: true,
            compact_headers: false,
            alignment: 8,
            fields: Packing::default(),
        }
    }
}

/// How a compressed reference becomes an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CompressedMode {
    /// The cheapest that the heap's size allows.
    Auto,
    /// It is the address.
    Unscaled,
    /// By a shift.
    ZeroBased,
    /// By a shift and an addition.
    Based,
}
