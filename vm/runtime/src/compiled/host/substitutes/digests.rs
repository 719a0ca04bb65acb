//! Checksums and message digests, for which processors have instructions.

use super::{Table, part, substitutes};
use crate::memory::{KnownField, Object};

const BLOCK: usize = 64;

static SHA1_STATE: KnownField = KnownField::new("sun/security/provider/SHA", "state");
static SHA2_STATE: KnownField = KnownField::new("sun/security/provider/SHA2", "state");

pub const TABLE: Table = substitutes! {
    "java/util/zip/CRC32" "updateBytes0" "(I[BII)I" (so_far: u32, bytes: &[u8], start: usize, count: usize) =>
        Some(crc32(so_far, part(bytes, start, count)?));
    // The library keeps this one inverted.
    "java/util/zip/CRC32C" "updateBytes" "(I[BII)I" (so_far: u32, bytes: &[u8], start: usize, end: usize) =>
        Some(!crc32c::crc32c_append(!so_far, bytes.get(start..end)?));
    "sun/security/provider/SHA" "implCompress0" "([BI)V" (digest: Object, bytes: &[u8], start: usize) =>
        compress(digest, &SHA1_STATE, part(bytes, start, BLOCK)?, |state, block| sha1::compress(state, &[block.into()]));
    "sun/security/provider/SHA2" "implCompress0" "([BI)V" (digest: Object, bytes: &[u8], start: usize) =>
        compress(digest, &SHA2_STATE, part(bytes, start, BLOCK)?, |state, block| sha2::compress256(state, &[block.into()]));
};

fn crc32(so_far: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(so_far);
    hasher.update(bytes);
    hasher.finalize()
}

fn compress<const WORDS: usize>(
    digest: Object,
    field: &KnownField,
    block: &[u8],
    absorb: fn(&mut [u32; WORDS], [u8; BLOCK]),
) -> Option<usize> {
    let array = digest.field(field).reference()?;
    let mut state = <[i32; WORDS]>::try_from(array.elements()).ok()?.map(i32::cast_unsigned);
    absorb(&mut state, block.try_into().ok()?);
    array.fill_from(&state.map(u32::cast_signed));
    Some(BLOCK)
}
