//! Hash codes, checksums and message digests.

use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::{Table, part, substitutes};
use crate::memory::{KnownField, Object};
use crate::state::Primitive;

static MD5_STATE: KnownField = KnownField::new("sun/security/provider/MD5", "state");
static SHA1_STATE: KnownField = KnownField::new("sun/security/provider/SHA", "state");
static SHA2_STATE: KnownField = KnownField::new("sun/security/provider/SHA2", "state");
static SHA5_STATE: KnownField = KnownField::new("sun/security/provider/SHA5", "state");

pub const TABLE: Table = substitutes! {
    "java/util/zip/CRC32" "updateBytes0" "(I[BII)I" (so_far: u32, bytes: &[u8], start: usize, count: usize) =>
        Some(crc32(so_far, part(bytes, start, count)?));
    // The library keeps this one inverted.
    "java/util/zip/CRC32C" "updateBytes" "(I[BII)I" (so_far: u32, bytes: &[u8], start: usize, end: usize) =>
        Some(!crc32c::crc32c_append(!so_far, bytes.get(start..end)?));
    "sun/security/provider/SHA" "implCompress0" "([BI)V" (digest: Object, bytes: &[u8], start: usize) =>
        compress(digest, &SHA1_STATE, bytes.get(start..)?, sha1::block_api::compress);
    "sun/security/provider/SHA2" "implCompress0" "([BI)V" (digest: Object, bytes: &[u8], start: usize) =>
        compress(digest, &SHA2_STATE, bytes.get(start..)?, sha2::block_api::compress256);
    "sun/security/provider/SHA5" "implCompress0" "([BI)V" (digest: Object, bytes: &[u8], start: usize) =>
        compress(digest, &SHA5_STATE, bytes.get(start..)?, sha2::block_api::compress512);
    "sun/security/provider/MD5" "implCompress0" "([BI)V" (digest: Object, bytes: &[u8], start: usize) =>
        compress(digest, &MD5_STATE, bytes.get(start..)?, md5::block_api::compress);
    "com/sun/crypto/provider/GHASH" "processBlocks" "([BII[J[J)V"
        (bytes: &[u8], start: usize, blocks: usize, hash: &mut [u64], key: &[u64]) =>
        galois_hash(part(bytes, start, blocks * size_of::<u128>())?, hash.first_chunk_mut()?, *key.first_chunk()?);
    "jdk/internal/util/ArraysSupport" "vectorizedHashCode" "(Ljava/lang/Object;IIII)I"
        (array: Object, start: usize, count: usize, so_far: u32, kind: u32) =>
        hash_code(array, start, count, so_far, kind);
};

fn crc32(so_far: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(so_far);
    hasher.update(bytes);
    hasher.finalize()
}

fn compress<Word: Primitive, const WORDS: usize, const BLOCK: usize>(
    digest: Object,
    field: &KnownField,
    bytes: &[u8],
    absorb: fn(&mut [Word; WORDS], &[[u8; BLOCK]]),
) -> Option<usize> {
    let array = digest.field(field).reference()?;
    let mut state = array.elements().try_into().ok()?;
    absorb(&mut state, bytes.as_chunks().0.get(..1)?);
    array.fill_from(&state);
    Some(BLOCK)
}

/// The hash of GCM (NIST SP 800-38D). The library keeps a block as two words, the high one first.
fn galois_hash(bytes: &[u8], hash: &mut [u64; 2], key: [u64; 2]) -> Option<usize> {
    let joined = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let (first, rest) = bytes.split_first_chunk()?;
    // A step adds the block to the hash so far, so one that starts from zero can take that in with its first block.
    let mut hasher = GHash::new(&joined(key).to_be_bytes().into());
    hasher.update(&[(joined(*hash) ^ u128::from_be_bytes(*first)).to_be_bytes().into()]);
    hasher.update_padded(rest);
    let result = u128::from_be_bytes(hasher.finalize().into());
    *hash = [(result >> 64) as u64, result as u64];
    Some(bytes.len())
}

/// What `Arrays.hashCode` makes of the elements, if it has `start` for those before. Each lane hashes a column of them.
#[inline(always)]
fn polynomial<T: Copy + Into<i32>>(start: u32, elements: &[T]) -> u32 {
    const LANES: usize = 32;
    let step = |radix: u32, hash: u32, next: i32| hash.wrapping_mul(radix).wrapping_add_signed(next);
    let (rows, rest) = elements.as_chunks::<LANES>();
    let mut hash = start;
    if !rows.is_empty() {
        let mut lanes = [0; LANES];
        lanes[LANES - 1] = start;
        for row in rows {
            lanes = std::array::from_fn(|lane| step(31_u32.wrapping_pow(LANES as u32), lanes[lane], row[lane].into()));
        }
        hash = lanes.iter().fold(0, |hash, lane| step(31, hash, lane.cast_signed()));
    }
    rest.iter().fold(hash, |hash, &element| step(31, hash, element.into()))
}

/// `kind` is a code of `newarray`, in which that of `boolean` stands for unsigned bytes.
#[inline(always)]
fn hash_code(array: Object, start: usize, count: usize, so_far: u32, kind: u32) -> Option<u32> {
    Some(match kind {
        4 => polynomial(so_far, part::<u8>(array.elements(), start, count)?),
        5 => polynomial(so_far, part::<u16>(array.elements(), start, count)?),
        8 => polynomial(so_far, part::<i8>(array.elements(), start, count)?),
        9 => polynomial(so_far, part::<i16>(array.elements(), start, count)?),
        10 => polynomial(so_far, part::<i32>(array.elements(), start, count)?),
        _ => return None,
    })
}
