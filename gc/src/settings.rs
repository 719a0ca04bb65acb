//! The tables `[heap]`, `[gc]`, `[allocation]` and `[layout]` of the configuration.

use heapsmith_heap_layout::MarkWord;
use serde::{Deserialize, Serialize};

use crate::ByteSize;
use crate::memory::physical_memory;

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
    pub initial: Option<ByteSize>,
    pub max: Option<ByteSize>,
    /// The size of eden. When absent, it follows how much survives.
    pub nursery: Option<ByteSize>,
}

impl HeapSettings {
    const DEFAULT_INITIAL: usize = 64 << 20;
    /// What compressed references can span, less the nursery's address range.
    const LARGEST_DEFAULT_MAX: usize = 28 << 30;

    pub fn initial_bytes(&self) -> usize {
        self.initial.map_or_else(|| Self::DEFAULT_INITIAL.min(self.max_bytes()), |initial| initial.0)
    }

    pub fn max_bytes(&self) -> usize {
        let quarter = || (physical_memory() / 4).next_multiple_of(1 << 20).min(Self::LARGEST_DEFAULT_MAX);
        self.max.map_or_else(|| quarter().max(self.initial.unwrap_or_default().0), |max| max.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GcSettings {
    pub collector: String,
    /// When absent, true for the collectors that can take a nursery.
    pub generational: Option<bool>,
    /// How many collections an object may survive in the nursery. When absent, the most that a header can count.
    pub max_tenuring: Option<u8>,
    pub threads: usize,
    /// Check the heap around every collection, and overwrite what it frees.
    pub verify: bool,
    /// Collect after every so many bytes. Zero is never.
    pub stress: ByteSize,
}

impl Default for GcSettings {
    fn default() -> GcSettings {
        let collector = "mark-compact".to_owned();
        GcSettings { collector, generational: None, max_tenuring: None, threads: 1, verify: false, stress: ByteSize(0) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AllocationSettings {
    pub strategy: Strategy,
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
    pub compressed_oops: bool,
    pub compressed_mode: CompressedMode,
    pub compressed_class_pointers: bool,
    pub compact_headers: bool,
    pub alignment: usize,
}

impl Default for LayoutSettings {
    fn default() -> LayoutSettings {
        LayoutSettings {
            compressed_oops: true,
            compressed_mode: CompressedMode::Auto,
            compressed_class_pointers: true,
            compact_headers: false,
            alignment: 8,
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

/// A setting that cannot be honoured.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {problem}")]
pub struct SettingsError {
    /// The dotted name of the setting to change.
    pub key: &'static str,
    pub problem: String,
    /// The values that the setting can have, if it is a name that is not among them.
    pub choices: Vec<&'static str>,
}

impl SettingsError {
    pub(crate) fn new(key: &'static str, problem: impl Into<String>) -> SettingsError {
        SettingsError { key, problem: problem.into(), choices: Vec::new() }
    }

    pub(crate) fn unless(holds: bool, key: &'static str, problem: impl Into<String>) -> Result<(), SettingsError> {
        if holds { Ok(()) } else { Err(SettingsError::new(key, problem)) }
    }
}

impl Settings {
    const SMALLEST_NURSERY: ByteSize = ByteSize(64 << 10);
    const SMALLEST_HEAP: ByteSize = ByteSize(2 << 20);
    const LARGEST_HEAP: ByteSize = ByteSize(4096 << 30);

    /// Checks all that does not depend on the collector.
    pub(crate) fn check(&self) -> Result<(), SettingsError> {
        let (initial, max) = (ByteSize(self.heap.initial_bytes()), ByteSize(self.heap.max_bytes()));
        let (smallest, largest, layout) = (Self::SMALLEST_HEAP, Self::LARGEST_HEAP, &self.layout);
        SettingsError::unless(
            (smallest..=largest).contains(&max),
            "heap.max",
            format!("{max} is not between {smallest} and {largest}"),
        )?;
        SettingsError::unless(initial <= max, "heap.initial", format!("{initial} is more than heap.max, {max}"))?;
        SettingsError::unless(
            self.heap.nursery.is_none_or(|nursery| (Self::SMALLEST_NURSERY..max).contains(&nursery)),
            "heap.nursery",
            format!("must be at least {} and less than heap.max, {max}", Self::SMALLEST_NURSERY),
        )?;
        SettingsError::unless(
            self.gc.max_tenuring.is_none_or(|age| age <= MarkWord::MAX_AGE),
            "gc.max_tenuring",
            format!("must be at most {}", MarkWord::MAX_AGE),
        )?;
        SettingsError::unless(
            layout.alignment.is_power_of_two() && (8..=256).contains(&layout.alignment),
            "layout.alignment",
            format!("{} is not a power of two from 8 to 256", layout.alignment),
        )?;
        SettingsError::unless(
            layout.compressed_class_pointers || !layout.compact_headers,
            "layout.compact_headers",
            "needs layout.compressed_class_pointers = true",
        )?;
        SettingsError::unless(
            layout.compressed_oops || layout.compressed_mode == CompressedMode::Auto,
            "layout.compressed_mode",
            "needs layout.compressed_oops = true",
        )
    }
}
