//! Base64 (RFC 4648) for whole groups of three bytes and four letters. The library does padding and line breaks.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;

use super::{Table, count_while, substitutes};
use crate::memory::Object;

static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(NO_PAD), Simd::url_safe(NO_PAD)]);

pub const TABLE: Table = substitutes! {
    "java/util/Base64$Encoder" "encodeBlock" "([BII[BIZ)V"
        (_encoder: Object, source: Object, from: usize, end: usize, target: Object, to: usize, for_url: u32) =>
        encode(ranges(source, from..end, target, to)?, for_url != 0);
    "java/util/Base64$Decoder" "decodeBlock" "([BII[BIZZ)I"
        (_decoder: Object, source: Object, from: usize, end: usize, target: Object, to: usize, for_url: u32) =>
        decode(ranges(source, from..end, target, to)?, for_url != 0);
};

/// A program may give one array as both, which is declined.
#[inline(always)]
fn ranges<'t>(
    source: Object<'t>,
    range: Range<usize>,
    target: Object<'t>,
    to: usize,
) -> Option<(&'t [u8], &'t mut [u8])> {
    // SAFETY: the target stays in place while the thread is borrowed, and is not the source.
    let written: &mut [u8] = (source.raw() != target.raw()).then(|| unsafe { &mut *target.contents() })?;
    Some((source.elements().get(range)?, written.get_mut(to..)?))
}

fn encode((bytes, letters): (&[u8], &mut [u8]), for_url: bool) -> Option<usize> {
    let letters = letters.get_mut(..bytes.len() / 3 * 4)?;
    ENGINES[usize::from(for_url)].encode_slice(bytes, letters).ok()
}

/// Stops at the first group that has anything but letters of the alphabet.
#[inline(always)]
fn decode((letters, bytes): (&[u8], &mut [u8]), for_url: bool) -> Option<usize> {
    let [plus, slash] = if for_url { *b"-_" } else { *b"+/" };
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() | (byte == plus) | (byte == slash);
    let groups = count_while(letters, is_letter) / 4;
    ENGINES[usize::from(for_url)].decode_slice(&letters[..groups * 4], bytes.get_mut(..groups * 3)?).ok()
}
