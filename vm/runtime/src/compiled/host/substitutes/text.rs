//! Searching, comparing, widening and narrowing the bytes of strings.

use super::{Table, count_while, part, substitutes};

pub const TABLE: Table = substitutes! {
    "java/lang/StringCoding" "hasNegatives" "([BII)Z" (bytes: &[u8], start: usize, count: usize) =>
        Some(!part(bytes, start, count)?.is_ascii());
    "java/lang/StringCoding" "countPositives" "([BII)I" (bytes: &[u8], start: usize, count: usize) =>
        Some(count_while(part(bytes, start, count)?, |byte| byte.is_ascii()));
    "java/lang/StringCoding" "implEncodeAsciiArray" "([CI[BII)I"
        (source: &[u16], from: usize, target: &mut [u8], to: usize, count: usize) =>
        narrow::<0x80>(part(source, from, count)?, target.get_mut(to..)?);
    "sun/nio/cs/ISO_8859_1$Encoder" "implEncodeISOArray" "([CI[BII)I"
        (source: &[u16], from: usize, target: &mut [u8], to: usize, count: usize) =>
        narrow::<0x100>(part(source, from, count)?, target.get_mut(to..)?);
    "java/lang/StringUTF16" "compress" "([CI[BII)I"
        (source: &[u16], from: usize, target: &mut [u8], to: usize, count: usize) =>
        narrow::<0x100>(part(source, from, count)?, target.get_mut(to..)?).filter(|&done| done == count);
    "java/lang/StringUTF16" "compress" "([BI[BII)I"
        (source: &[u16], from: usize, target: &mut [u8], to: usize, count: usize) =>
        narrow::<0x100>(part(source, from, count)?, target.get_mut(to..)?).filter(|&done| done == count);
    "java/lang/StringUTF16" "getChars" "([BII[CI)V"
        (source: &[u16], from: usize, end: usize, target: &mut [u16], to: usize) =>
        widen(source.get(from..end)?, target.get_mut(to..)?);
    "java/lang/StringLatin1" "inflate" "([BI[CII)V"
        (source: &[u8], from: usize, target: &mut [u16], to: usize, count: usize) =>
        widen(part(source, from, count)?, target.get_mut(to..)?);
    "java/lang/StringLatin1" "inflate" "([BI[BII)V"
        (source: &[u8], from: usize, target: &mut [u16], to: usize, count: usize) =>
        widen(part(source, from, count)?, target.get_mut(to..)?);
    "java/lang/StringLatin1" "indexOfChar" "([BIII)I" (text: &[u8], wanted: u32, from: usize, end: usize) =>
        Some(position(from, memchr::memchr(wanted.try_into().ok()?, text.get(from..end)?)));
    "java/lang/StringUTF16" "indexOfChar" "([BIII)I" (text: &[u16], wanted: u32, from: usize, end: usize) =>
        Some(position(from, find_unit(wanted.try_into().ok()?, text.get(from..end)?)));
    "java/lang/StringLatin1" "compareTo" "([B[BII)I" (left: &[u8], right: &[u8], left_length: usize, right_length: usize) =>
        Some(compare(left.get(..left_length)?, right.get(..right_length)?));
    "java/lang/StringUTF16" "compareValues" "([B[BII)I" (left: &[u16], right: &[u16], left_length: usize, right_length: usize) =>
        Some(compare(left.get(..left_length)?, right.get(..right_length)?));
    "java/lang/StringLatin1" "indexOf" "([BI[BII)I"
        (text: &[u8], end: usize, wanted: &[u8], length: usize, from: usize) =>
        Some(position(from, find(wanted.get(..length)?, text.get(from..end)?)?));
};

fn position(start: usize, found: Option<usize>) -> i32 {
    found.map_or(-1, |index| (start + index) as i32)
}

/// Preparing a search takes longer than doing it in a short text.
fn find(wanted: &[u8], text: &[u8]) -> Option<Option<usize>> {
    const SHORT: usize = 256;
    let &first = wanted.first()?;
    Some(match text.len() {
        ..SHORT => memchr::memchr_iter(first, text).find(|&start| text[start..].starts_with(wanted)),
        _ => memchr::memmem::find(text, wanted),
    })
}

#[inline(always)]
fn find_unit(wanted: u16, text: &[u16]) -> Option<usize> {
    Some(count_while(text, |unit| unit != wanted)).filter(|&index| index < text.len())
}

/// As `String.compareTo`.
#[inline(always)]
fn compare<T: Copy + PartialEq + Into<i32>>(left: &[T], right: &[T]) -> i32 {
    const STRIDE: usize = 16;
    let strides = left.as_chunks::<STRIDE>().0.iter().zip(right.as_chunks::<STRIDE>().0);
    let whole = strides.take_while(|(one, other)| one == other).count() * STRIDE;
    let differing = left[whole..].iter().zip(&right[whole..]).find(|(one, other)| one != other);
    differing.map_or(left.len() as i32 - right.len() as i32, |(&one, &other)| one.into() - other.into())
}

/// Copies the units before the first that reaches `LIMIT`, and returns their number.
fn narrow<const LIMIT: u16>(source: &[u16], target: &mut [u8]) -> Option<usize> {
    let (target, count) = (target.get_mut(..source.len())?, count_while(source, |unit| unit < LIMIT));
    target.iter_mut().zip(&source[..count]).for_each(|(byte, &unit)| *byte = unit as u8);
    Some(count)
}

fn widen<T: Copy + Into<u16>>(source: &[T], target: &mut [u16]) -> Option<usize> {
    target.get_mut(..source.len())?.iter_mut().zip(source).for_each(|(unit, &narrow)| *unit = narrow.into());
    Some(source.len())
}
