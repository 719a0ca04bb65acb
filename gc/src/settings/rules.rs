//! The values that settings may have, alone and together. A refusal names the key to change.

use std::fmt::Display;
use std::ops::RangeInclusive;

use heapsmith_heap_layout::MarkWord;

use super::{CompressedMode, Settings, Strategy};
use crate::ByteSize;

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
    const HEAP_SIZES: RangeInclusive<ByteSize> = ByteSize(2 << 20)..=ByteSize(4096 << 30);
    const LEAST_SIZE_IN_BYTES: usize = 64 << 10;
    const SMALLEST_NURSERY: usize = 256 << 10;
    const SURVIVOR_RATIOS: RangeInclusive<usize> = 1..=1024;
    pub(crate) const MOST_THREADS: usize = 256;
    const SMALLEST_TLAB: ByteSize = ByteSize(256);

    /// The settings that mean something only with a nursery, and whether each is set.
    pub(crate) fn about_nursery(&self) -> [(&'static str, bool); 6] {
        [
            ("heap.nursery", self.heap.nursery.is_some()),
            ("heap.mature_ratio", self.heap.mature_ratio.is_some()),
            ("gc.max_tenuring", self.gc.max_tenuring.is_some()),
            ("gc.survivor_ratio", self.gc.survivor_ratio.is_some()),
            ("gc.pause_goal_us", self.gc.pause_goal_us.is_some()),
            ("gc.pretenure_size", self.gc.pretenure_size.is_some()),
        ]
    }

    /// The same for those that only some collectors take.
    pub(crate) fn about_collector(&self) -> [(&'static str, bool); 6] {
        [
            ("gc.threads", self.gc.threads != 1),
            ("gc.occupancy", self.gc.occupancy.is_some()),
            ("gc.barrier", self.gc.barrier.is_some()),
            ("gc.pacing", self.gc.pacing.is_some()),
            ("gc.fit", self.gc.fit.is_some()),
            ("gc.compact_fragments", self.gc.compact_fragments.is_some()),
        ]
    }

    /// Checks all that does not depend on the collector.
    pub(crate) fn check(&self) -> Result<(), SettingsError> {
        let Settings { heap, gc, allocation, layout } = self;
        let (initial, max) = (ByteSize(heap.initial_bytes()), ByteSize(heap.max_bytes()));
        let nursery_key = if heap.nursery.is_some() { "heap.nursery" } else { "heap.mature_ratio" };
        let tlab_sizes = Self::SMALLEST_TLAB..=ByteSize(heap.nursery_bytes().unwrap_or(initial.0) / 8);
        let rules = [
            has_unit("heap.max", heap.max),
            has_unit("heap.initial", heap.initial),
            has_unit("heap.nursery", heap.nursery),
            within("heap.max", Some(max), Self::HEAP_SIZES),
            SettingsError::unless(initial <= max, "heap.initial", format!("{initial} is more than heap.max, {max}")),
            SettingsError::unless(
                heap.nursery.is_none() || heap.mature_ratio.is_none(),
                "heap.mature_ratio",
                "says what heap.nursery says; keep one of them",
            ),
            SettingsError::unless(
                heap.nursery_bytes().is_none_or(|nursery| (Self::SMALLEST_NURSERY..max.0).contains(&nursery)),
                nursery_key,
                format!(
                    "the nursery must be at least {} and less than heap.max, {max}",
                    ByteSize(Self::SMALLEST_NURSERY)
                ),
            ),
            within("gc.threads", Some(gc.threads), 0..=Self::MOST_THREADS),
            within("gc.occupancy", gc.occupancy, 0..=100),
            SettingsError::unless(
                gc.pause_goal_us.is_none() || heap.nursery_bytes().is_none(),
                "gc.pause_goal_us",
                format!("sizes the nursery, which {nursery_key} has fixed"),
            ),
            within("gc.max_tenuring", gc.max_tenuring, 0..=MarkWord::MAX_AGE),
            within("gc.survivor_ratio", gc.survivor_ratio, Self::SURVIVOR_RATIOS),
            within("allocation.tlab_size", allocation.tlab_size, tlab_sizes),
            SettingsError::unless(
                allocation.tlab_size.is_none() || allocation.strategy == Strategy::Tlab,
                "allocation.tlab_size",
                "needs allocation.strategy = \"tlab\"",
            ),
            within("allocation.tlab_waste_fraction", allocation.tlab_waste_fraction, 1..=1 << 20),
            SettingsError::unless(
                allocation.tlab_waste_fraction.is_none() || allocation.strategy == Strategy::Tlab,
                "allocation.tlab_waste_fraction",
                "needs allocation.strategy = \"tlab\"",
            ),
            SettingsError::unless(
                layout.alignment.is_power_of_two() && (8..=256).contains(&layout.alignment),
                "layout.alignment",
                format!("{} is not a power of two from 8 to 256", layout.alignment),
            ),
            SettingsError::unless(
                layout.compressed_class_pointers || !layout.compact_headers,
                "layout.compact_headers",
                "needs layout.compressed_class_pointers = true",
            ),
            SettingsError::unless(
                layout.compressed_oops || layout.compressed_mode == CompressedMode::Auto,
                "layout.compressed_mode",
                "needs layout.compressed_oops = true",
            ),
        ];
        rules.into_iter().collect()
    }
}

/// A few bytes are no size for a heap, and are likely to be mebibytes with no unit or the wrong one.
fn has_unit(key: &'static str, size: Option<ByteSize>) -> Result<(), SettingsError> {
    let size @ ByteSize(bytes) = size.unwrap_or_default();
    let is_tiny = (1..Settings::LEAST_SIZE_IN_BYTES).contains(&bytes);
    let advice = match bytes % 1024 {
        0 => format!("{size} is too little; did you mean \"{}m\" or \"{bytes}m\"?", bytes >> 10),
        _ => format!("{bytes} bytes is too little; did you mean \"{bytes}m\"?"),
    };
    SettingsError::unless(!is_tiny, key, advice)
}

fn within<T: PartialOrd + Display>(
    key: &'static str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), SettingsError> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => {
            Err(SettingsError::new(key, format!("{value} is not between {} and {}", range.start(), range.end())))
        }
        None => Ok(()),
    }
}
