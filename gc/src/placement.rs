//! Where the heap's address range lies, which decides how references compress.
//!
//! There is one range, above the table of shapes. A collector carves it from the bottom up.

use std::io::ErrorKind;

use heapsmith_heap_layout::{Address, ClassPointer, Encoding, Layout, Shape};

use crate::memory::{HUGE_PAGE, Mapping};
use crate::{ByteSize, CompressedMode, LayoutSettings, SettingsError};

const NARROW_SPAN: usize = 1 << 32;
/// How far apart the addresses are that are tried in turn.
const STEP: usize = 32 << 20;
/// Below where the system puts executables, libraries and stacks.
const HIGHEST_END: usize = 1 << 46;

/// Reserves `size` bytes, as low as possible.
pub fn reserve(settings: &LayoutSettings, size: usize) -> Result<(Mapping, Layout), SettingsError> {
    let scaled_span = NARROW_SPAN * settings.alignment;
    let shift = settings.alignment.trailing_zeros() as u8;
    let allows = |mode| [CompressedMode::Auto, mode].contains(&settings.compressed_mode);
    // Null is the base itself, so a based heap starts a little above it.
    let can_be_based = allows(CompressedMode::Based) && size + HUGE_PAGE <= scaled_span;
    let lowest = if settings.compressed_mode == CompressedMode::Based { scaled_span } else { Shape::TABLE_END.0 };

    let mapping = lowest_free_range(lowest, size)?;
    let (start, end) = (mapping.region().start.0, mapping.region().end.0);
    let encoding = match () {
        () if !settings.compressed_oops => Encoding::Raw,
        () if allows(CompressedMode::Unscaled) && end <= NARROW_SPAN => Encoding::Compressed { base: 0, shift: 0 },
        () if allows(CompressedMode::ZeroBased) && end <= scaled_span => Encoding::Compressed { base: 0, shift },
        () if can_be_based => Encoding::Compressed { base: start - HUGE_PAGE, shift },
        () => return Err(out_of_reach(settings, size)),
    };
    let class_pointer = match (settings.compact_headers, settings.compressed_class_pointers) {
        (true, _) => ClassPointer::InMarkWord,
        (false, true) => ClassPointer::Narrow,
        (false, false) => ClassPointer::Wide,
    };
    Ok((mapping, Layout { encoding, class_pointer, alignment: settings.alignment }))
}

fn lowest_free_range(lowest: usize, size: usize) -> Result<Mapping, SettingsError> {
    let mut attempts = (lowest..HIGHEST_END - size).step_by(STEP).map(|start| Mapping::at(Address(start), size));
    let attempt = attempts.find(|attempt| !matches!(attempt, Err(error) if error.kind() == ErrorKind::AlreadyExists));
    attempt.unwrap_or_else(|| Err(ErrorKind::OutOfMemory.into())).map_err(|error| {
        SettingsError::new("heap.max", format!("cannot reserve {} of addresses for the heap: {error}", ByteSize(size)))
    })
}

fn out_of_reach(settings: &LayoutSettings, size: usize) -> SettingsError {
    let (key, advice) = match settings.compressed_mode {
        CompressedMode::Auto => ("heap.max", "raise layout.alignment, or set layout.compressed_oops = false"),
        _ => ("layout.compressed_mode", "or choose another mode"),
    };
    let size = ByteSize(size);
    let problem = format!("compressed references cannot span the heap's {size} of addresses; lower heap.max, {advice}");
    SettingsError::new(key, problem)
}
