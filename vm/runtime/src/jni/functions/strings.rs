//! Strings. C code always gets a copy.

use heapsmith_classfile::mutf8;

use super::arrays::{copy_for_c, free, region};
use super::functions;
use crate::jni::entry::{Handle, Utf};
use crate::state::{Result, Thread};

const STRING_INDEX: &str = "java/lang/StringIndexOutOfBoundsException";

functions! {
    // NewString
    [163] => |env, units: *const u16, length: i32| env.enter(|thread| {
        // SAFETY: C code passes that many.
        thread.new_string_of_units(if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] })
    });
    // GetStringLength
    [164] => |env, string: Handle| env.enter(|thread| Ok(string.require(thread)?.units().len() as i32));
    // GetStringChars, GetStringCritical
    [165, 224] => |env, string: Handle, is_copy: Option<&mut bool>| env.enter(|thread| copy_for_c(&terminated(units(thread, string)?), is_copy));
    // NewStringUTF
    [167] => |env, text: Utf| env.enter(|thread| text.units().map(|units| thread.new_string_of_units(&units)).transpose());
    // GetStringUTFLength, GetStringUTFLengthAsLong
    [168, 235] => |env, string: Handle| env.enter(|thread| Ok(mutf8::encode(&units(thread, string)?).len() as i32));
    // GetStringUTFChars
    [169] => |env, string: Handle, is_copy: Option<&mut bool>| env.enter(|thread| {
        copy_for_c(&terminated(mutf8::encode(&units(thread, string)?)), is_copy)
    });
    // ReleaseStringChars, ReleaseStringUTFChars, ReleaseStringCritical
    [166, 170, 225] => |_, _: Handle, copy: *mut u8| free(copy);
    // GetStringRegion
    [220] => |env, string: Handle, start: i32, length: i32, buffer: *mut u16| env.enter(|thread| {
        part(thread, string, start, length).map(|part| write(&part, buffer))
    });
    // GetStringUTFRegion
    [221] => |env, string: Handle, start: i32, length: i32, buffer: *mut u8| env.enter(|thread| {
        part(thread, string, start, length).map(|part| write(&terminated(mutf8::encode(&part)), buffer))
    });
}

fn units(thread: &Thread, string: Handle) -> Result<Vec<u16>> {
    Ok(string.require(thread)?.units().collect())
}

fn part(thread: &Thread, string: Handle, start: i32, length: i32) -> Result<Vec<u16>> {
    let units = string.require(thread)?.units();
    let region = region(start, length, units.len(), STRING_INDEX)?;
    Ok(units.skip(region.start).take(region.len()).collect())
}

fn terminated<T: Default>(mut text: Vec<T>) -> Vec<T> {
    text.push(T::default());
    text
}

fn write<T>(values: &[T], buffer: *mut T) {
    if !buffer.is_null() {
        // SAFETY: C code passes room for them.
        unsafe { buffer.copy_from_nonoverlapping(values.as_ptr(), values.len()) }
    }
}
