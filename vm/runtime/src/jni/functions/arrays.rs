//! Arrays. C code gets a copy of the elements, except in a critical region, during which no collection starts.

use std::ops::Range;

use heapsmith_classfile::BasicType;

use super::{Table, functions};
use crate::jni::entry::{Env, Handle};
use crate::jni::system_v::AnyResult;
use crate::memory::Object;
use crate::state::error::{ARRAY_INDEX, OUT_OF_MEMORY};
use crate::state::{Result, Thread, Thrown, throw};

/// The modes of `Release<Type>ArrayElements`.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

functions! {
    // GetArrayLength
    [171] => |env, array: Handle| env.enter(|thread| Ok(array.require(thread)?.length() as i32));
    // NewObjectArray
    [172] => |env, length: i32, element: Handle, initial: Handle| env.enter(|thread| {
        let class = thread.array_of(element.class(thread)?)?;
        let array = thread.new_array(class, length)?;
        (0..length).try_for_each(|index| store(array.get(thread), index, initial.object(thread))).map(|()| array)
    });
    // GetObjectArrayElement
    [173] => |env, array: Handle, index: i32| env.enter(|thread| Ok(array.require(thread)?.checked_element(index)?.reference().map(Object::keep)));
    // SetObjectArrayElement
    [174] => |env, array: Handle, index: i32, value: Handle| env.enter(|thread| store(array.require(thread)?, index, value.object(thread)));
    // Get<Type>ArrayElements
    183..=190 => |env, array: Handle, is_copy: Option<&mut bool>| env.enter(|thread| copy_for_c(array.require(thread)?.elements::<u8>(), is_copy));
    // Release<Type>ArrayElements
    191..=198 => |env, array: Handle, copy: *mut u8, mode: i32| env.enter(|thread| release(thread, array, copy, mode));
    // Get<Type>ArrayRegion
    199..=206 => |env, array: Handle, start: i32, length: i32, buffer: *mut u8| env.enter(|thread| {
        // SAFETY: C code passes room for the region.
        bytes_of(array.require(thread)?, start, length).map(|(first, bytes)| unsafe { buffer.copy_from(first, bytes) })
    });
    // Set<Type>ArrayRegion
    207..=214 => |env, array: Handle, start: i32, length: i32, buffer: *mut u8| env.enter(|thread| {
        // SAFETY: C code passes the whole region.
        bytes_of(array.require(thread)?, start, length).map(|(first, bytes)| unsafe { buffer.copy_to(first, bytes) })
    });
    // GetPrimitiveArrayCritical
    [222] => |env, array: Handle, is_copy: Option<&mut bool>| env.enter(|thread| {
        let elements = array.require(thread)?.element_address(0);
        is_copy.into_iter().for_each(|is_copy| *is_copy = false);
        thread.critical_regions.update(|open| open + 1);
        Ok(elements.0 as i64)
    });
    // ReleasePrimitiveArrayCritical
    [223] => |env| env.enter(|thread| {
        thread.critical_regions.update(|open| open.saturating_sub(1));
        Ok(())
    });
}

/// `New<Type>Array`.
pub(super) fn fill_constructors(table: &mut Table) {
    extern "C" fn new<const ELEMENT: usize>(env: Env, length: i32) -> AnyResult {
        use BasicType::*;
        env.enter(|thread| {
            let class = thread
                .array_of(thread.vm.core.primitive([Boolean, Byte, Char, Short, Int, Long, Float, Double][ELEMENT]))?;
            thread.new_array(class, length)
        })
    }
    for (function, index) in
        [new::<0>, new::<1>, new::<2>, new::<3>, new::<4>, new::<5>, new::<6>, new::<7>].into_iter().zip(175..)
    {
        table.set([index], function as _);
    }
}

fn store<'t>(array: Object<'t>, index: i32, value: Option<Object<'t>>) -> Result<()> {
    let place = array.checked_element(index)?;
    match value.zip(array.class().component()) {
        Some((value, element)) if !value.is_instance_of(element) => Err(Thrown::cannot_store(value.class())),
        _ => {
            place.set_reference(value);
            Ok(())
        }
    }
}

pub(super) fn region(start: i32, length: i32, size: usize, error: &'static str) -> Result<Range<usize>> {
    let end = i64::from(start) + i64::from(length);
    if start < 0 || length < 0 || end > size as i64 {
        return throw(error, format!("Region {start}..{end} out of bounds for length {size}"));
    }
    Ok(start as usize..end as usize)
}

/// The first byte of a region, and how many there are.
fn bytes_of(array: Object, start: i32, length: i32) -> Result<(*mut u8, usize)> {
    let region = region(start, length, array.length(), ARRAY_INDEX)?;
    let first = array.element_address(region.start);
    Ok((first.as_ptr(), array.element_address(region.end) - first))
}

/// The address of a copy that `free` takes back.
pub(super) fn copy_for_c<T>(values: &[T], is_copy: Option<&mut bool>) -> Result<i64> {
    // SAFETY: `malloc` has no preconditions.
    let copy = std::ptr::NonNull::new(unsafe { libc::malloc(size_of_val(values).max(1)) })
        .ok_or_else(|| Thrown::plain(OUT_OF_MEMORY))?;
    // SAFETY: the block has room for them.
    unsafe { copy.as_ptr().cast::<T>().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    is_copy.into_iter().for_each(|is_copy| *is_copy = true);
    Ok(copy.as_ptr() as i64)
}

pub(super) fn free(copy: *mut u8) -> AnyResult {
    // SAFETY: C code passes back what `copy_for_c` gave it.
    unsafe { libc::free(copy.cast()) };
    AnyResult::default()
}

fn release(thread: &Thread, array: Handle, copy: *mut u8, mode: i32) -> Result<()> {
    let array = array.require(thread)?;
    if mode != ABORT {
        // SAFETY: the copy is as long as the array.
        array.fill_from(unsafe { std::slice::from_raw_parts(copy, array.elements::<u8>().len()) });
    }
    if mode != COMMIT {
        free(copy);
    }
    Ok(())
}
