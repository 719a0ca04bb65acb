//! `Unsafe`: single fields and elements, and what the JDK asks in order to reach them.

use std::sync::atomic::{AtomicI32, AtomicI64, Ordering::SeqCst, fence};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use heapsmith_heap_layout::ShapeKind;

use super::table::{Unused, natives};
use crate::lifecycle::data_of;
use crate::loading::field_of;
use crate::memory::{Object, Place};
use crate::model::{Class, Field};
use crate::state::error::{ILLEGAL_ARGUMENT, INTERNAL};
use crate::state::{Local, Primitive, Result, Thread, Thrown, throw};

type Base = Option<Local>;

// On x86-64 every load is an acquire and every store a release, so only a volatile store needs a fence.
natives! {
    "jdk/internal/misc/Unsafe" => {
        "registerNatives"(_) => ();
        "getBoolean" | "getBooleanVolatile"(thread, _: Unused, base: Base, offset: i64) => get::<u8>(thread, base, offset) != 0;
        "getByte" | "getByteVolatile"(thread, _: Unused, base: Base, offset: i64) => get::<i8>(thread, base, offset);
        "getChar" | "getCharVolatile"(thread, _: Unused, base: Base, offset: i64) => get::<u16>(thread, base, offset);
        "getShort" | "getShortVolatile"(thread, _: Unused, base: Base, offset: i64) => get::<i16>(thread, base, offset);
        "getInt" | "getIntVolatile" | "getFloat" | "getFloatVolatile"(thread, _: Unused, base: Base, offset: i64) => get::<i32>(thread, base, offset);
        "getLong" | "getLongVolatile" | "getDouble" | "getDoubleVolatile"(thread, _: Unused, base: Base, offset: i64) => get::<i64>(thread, base, offset);
        "getReference" | "getReferenceVolatile"(thread, _: Unused, base: Local, offset: i64) => get_reference(thread, base, offset);

        "putBoolean" | "putByte"(thread, _: Unused, base: Base, offset: i64, value: i8) => put(thread, base, offset, value);
        "putChar" | "putShort"(thread, _: Unused, base: Base, offset: i64, value: i16) => put(thread, base, offset, value);
        "putInt"(thread, _: Unused, base: Base, offset: i64, value: i32) => put(thread, base, offset, value);
        "putLong"(thread, _: Unused, base: Base, offset: i64, value: i64) => put(thread, base, offset, value);
        "putFloat"(thread, _: Unused, base: Base, offset: i64, value: f32) => put(thread, base, offset, value);
        "putDouble"(thread, _: Unused, base: Base, offset: i64, value: f64) => put(thread, base, offset, value);
        "putReference"(thread, _: Unused, base: Local, offset: i64, value: Base) => place(thread, base, offset).set_local(value);

        "putBooleanVolatile" | "putByteVolatile"(thread, _: Unused, base: Base, offset: i64, value: i8) => put_volatile(thread, base, offset, value);
        "putCharVolatile" | "putShortVolatile"(thread, _: Unused, base: Base, offset: i64, value: i16) => put_volatile(thread, base, offset, value);
        "putIntVolatile"(thread, _: Unused, base: Base, offset: i64, value: i32) => put_volatile(thread, base, offset, value);
        "putLongVolatile"(thread, _: Unused, base: Base, offset: i64, value: i64) => put_volatile(thread, base, offset, value);
        "putFloatVolatile"(thread, _: Unused, base: Base, offset: i64, value: f32) => put_volatile(thread, base, offset, value);
        "putDoubleVolatile"(thread, _: Unused, base: Base, offset: i64, value: f64) => put_volatile(thread, base, offset, value);
        "putReferenceVolatile"(thread, _: Unused, base: Local, offset: i64, value: Base) => {
            place(thread, base, offset).set_local(value);
            fence(SeqCst)
        };

        "compareAndSetInt"(thread, _: Unused, base: Base, offset: i64, old: i32, new: i32) => exchange_int(thread, base, offset, old, new) == old;
        "compareAndExchangeInt"(thread, _: Unused, base: Base, offset: i64, old: i32, new: i32) => exchange_int(thread, base, offset, old, new);
        "compareAndSetLong"(thread, _: Unused, base: Base, offset: i64, old: i64, new: i64) => exchange_long(thread, base, offset, old, new) == old;
        "compareAndExchangeLong"(thread, _: Unused, base: Base, offset: i64, old: i64, new: i64) => exchange_long(thread, base, offset, old, new);
        "compareAndSetReference"(thread, _: Unused, base: Local, offset: i64, old: Base, new: Base) => {
            exchange_reference(thread, base, offset, old, new) == old.map(|old| old.get(thread))
        };
        "compareAndExchangeReference"(thread, _: Unused, base: Local, offset: i64, old: Base, new: Base) => {
            exchange_reference(thread, base, offset, old, new).map(Object::keep)
        };
        "loadFence" | "storeFence"(_, _: Unused) => ();
        "fullFence"(_, _: Unused) => fence(SeqCst);

        "objectFieldOffset0"(thread, _: Unused, field: Local) => i64::from(reflected(field.get(thread), false)?.offset);
        "staticFieldOffset0"(thread, _: Unused, field: Local) => i64::from(reflected(field.get(thread), true)?.offset);
        "objectFieldOffset1"(_, _: Unused, class: &'static Class, name: String) => {
            let field = class.fields.iter().find(|field| field.name == name && !field.injected);
            i64::from(field.ok_or_else(|| Thrown::new(INTERNAL, name))?.offset)
        };
        "staticFieldBase0"(thread, _: Unused, field: Local) => reflected(field.get(thread), true)?.class.statics.get(thread).keep();
        "arrayBaseOffset0"(_, _: Unused, class: &'static Class) => array_class(class)?.shape.base_size as i32;
        "arrayIndexScale0"(_, _: Unused, class: &'static Class) => 1_i32 << array_class(class)?.shape.element_shift;

        "shouldBeInitialized0"(_, _: Unused, class: &'static Class) => !class.is_initialised();
        "ensureClassInitialized0"(thread, _: Unused, class: &'static Class) => thread.initialise(class)?;
        "allocateInstance"(thread, _: Unused, class: &'static Class) => thread.instantiate(class)?;
        "throwException"(thread, _: Unused, exception: Local) => Err::<(), _>(thread.rethrow(exception))?;
        "park"(thread, _: Unused, absolute: bool, time: i64) => thread.park(park_timeout(absolute, time));
        "unpark"(thread, _: Unused, target: Base) => target.and_then(|target| data_of(target.get(thread))).map(|target| target.permit.signal());
    }
}

/// With no base, the offset is an address.
pub(super) fn address<T>(thread: &Thread, base: Base, offset: i64) -> *mut T {
    base.map_or(0, |base| base.get(thread).to_slot()).wrapping_add(offset as u64) as *mut T
}

fn get<T: Primitive>(thread: &Thread, base: Base, offset: i64) -> T {
    // SAFETY: none but the caller's word, as with all of `Unsafe`.
    unsafe { address::<T>(thread, base, offset).read_unaligned() }
}

fn put<T: Primitive>(thread: &Thread, base: Base, offset: i64, value: T) {
    // SAFETY: the caller's word.
    unsafe { address::<T>(thread, base, offset).write_unaligned(value) }
}

fn put_volatile<T: Primitive>(thread: &Thread, base: Base, offset: i64, value: T) {
    put(thread, base, offset, value);
    fence(SeqCst);
}

fn place(thread: &Thread, base: Local, offset: i64) -> Place<'_> {
    // SAFETY: the caller's word.
    unsafe { base.get(thread).offset(offset as usize) }
}

fn get_reference(thread: &Thread, base: Local, offset: i64) -> Option<Local> {
    let is_referent = matches!(base.get(thread).shape().kind, ShapeKind::Weak(_))
        && offset == thread.vm.reference_fields.referent.into();
    let place = place(thread, base, offset);
    if is_referent { place.referent() } else { place.reference() }.map(Object::keep)
}

fn exchange_int(thread: &Thread, base: Base, offset: i64, old: i32, new: i32) -> i32 {
    // SAFETY: the caller's word.
    unsafe { AtomicI32::from_ptr(address(thread, base, offset)) }
        .compare_exchange(old, new, SeqCst, SeqCst)
        .unwrap_or_else(|found| found)
}

fn exchange_long(thread: &Thread, base: Base, offset: i64, old: i64, new: i64) -> i64 {
    // SAFETY: the caller's word.
    unsafe { AtomicI64::from_ptr(address(thread, base, offset)) }
        .compare_exchange(old, new, SeqCst, SeqCst)
        .unwrap_or_else(|found| found)
}

fn exchange_reference(thread: &Thread, base: Local, offset: i64, old: Base, new: Base) -> Option<Object<'_>> {
    place(thread, base, offset)
        .compare_exchange_reference(old.map(|old| old.get(thread)), new.map(|new| new.get(thread)))
}

fn reflected(field: Object, is_static: bool) -> Result<&'static Field> {
    Some(field_of(field)).filter(|field| field.is_static() == is_static).ok_or_else(|| Thrown::plain(ILLEGAL_ARGUMENT))
}

fn array_class(class: &'static Class) -> Result<&'static Class> {
    if class.shape.is_array() { Ok(class) } else { throw(ILLEGAL_ARGUMENT, format!("{class} is no array class")) }
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, with zero for none.
fn park_timeout(absolute: bool, time: i64) -> Option<Duration> {
    match (absolute, u64::try_from(time)) {
        (_, Err(_)) => Some(Duration::ZERO),
        (true, Ok(millis)) => Some(
            Duration::from_millis(millis)
                .saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()),
        ),
        (false, Ok(nanos)) => (nanos != 0).then(|| Duration::from_nanos(nanos)),
    }
}
