//! `java.lang.reflect.Array`.

use heapsmith_classfile::BasicType::{self, *};

use super::reflection::{convert_argument, widen};
use super::table::natives;
use crate::model::Class;
use crate::state::error::{ARRAY_INDEX, ILLEGAL_ARGUMENT};
use crate::state::{Local, Result, Thread, Thrown, Value};

natives! {
    "java/lang/reflect/Array" => {
        "getLength"(thread, array: Local) => component(thread, array).map(|_| array.get(thread).length() as i32)?;
        "newArray"(thread, element: &'static Class, length: i32) => new_array(thread, element, &[length])?;
        "multiNewArray"(thread, element: &'static Class, lengths: Local) => {
            let lengths = lengths.get(thread).elements().to_vec();
            new_array(thread, element, &lengths)?
        };
        "get"(thread, array: Local, index: i32) => {
            let element = component(thread, array)?.basic_type();
            thread.boxed(element, get(thread, array, index, element)?)?
        };
        "getBoolean"(thread, array: Local, index: i32) => get(thread, array, index, Boolean)?;
        "getByte"(thread, array: Local, index: i32) => get(thread, array, index, Byte)?;
        "getChar"(thread, array: Local, index: i32) => get(thread, array, index, Char)?;
        "getShort"(thread, array: Local, index: i32) => get(thread, array, index, Short)?;
        "getInt"(thread, array: Local, index: i32) => get(thread, array, index, Int)?;
        "getLong"(thread, array: Local, index: i32) => get(thread, array, index, Long)?;
        "getFloat"(thread, array: Local, index: i32) => get(thread, array, index, Float)?;
        "getDouble"(thread, array: Local, index: i32) => get(thread, array, index, Double)?;
        "set"(thread, array: Local, index: i32, value: Option<Local>) => {
            let element = component(thread, array)?;
            let value = convert_argument(thread, value, element).map_err(|thrown| match element.basic_type() {
                Reference => Thrown::new(ILLEGAL_ARGUMENT, "array element type mismatch"),
                _ => thrown,
            })?;
            set(thread, array, index, element.basic_type(), value)?
        };
        "setBoolean"(thread, array: Local, index: i32, value: bool) => set(thread, array, index, Boolean, value.into())?;
        "setByte"(thread, array: Local, index: i32, value: i8) => set(thread, array, index, Byte, value.into())?;
        "setChar"(thread, array: Local, index: i32, value: u16) => set(thread, array, index, Char, value.into())?;
        "setShort"(thread, array: Local, index: i32, value: i16) => set(thread, array, index, Short, value.into())?;
        "setInt"(thread, array: Local, index: i32, value: i32) => set(thread, array, index, Int, value.into())?;
        "setLong"(thread, array: Local, index: i32, value: i64) => set(thread, array, index, Long, value.into())?;
        "setFloat"(thread, array: Local, index: i32, value: f32) => set(thread, array, index, Float, value.into())?;
        "setDouble"(thread, array: Local, index: i32, value: f64) => set(thread, array, index, Double, value.into())?;
    }
}

fn component(thread: &Thread, array: Local) -> Result<&'static Class> {
    array.get(thread).class().component().ok_or_else(|| Thrown::new(ILLEGAL_ARGUMENT, "Argument is not an array"))
}

fn mismatch(element: BasicType) -> Thrown {
    let cause =
        if element == Reference { "Argument is not an array of primitive type" } else { "argument type mismatch" };
    Thrown::new(ILLEGAL_ARGUMENT, cause)
}

fn get(thread: &Thread, array: Local, index: i32, wanted: BasicType) -> Result<Value> {
    let element = component(thread, array)?.basic_type();
    let place = array.get(thread).checked_element(index).map_err(|_| Thrown::plain(ARRAY_INDEX))?;
    widen(thread.read(place, element), element, wanted).ok_or_else(|| mismatch(element))
}

fn set(thread: &Thread, array: Local, index: i32, given: BasicType, value: Value) -> Result<()> {
    let element = component(thread, array)?.basic_type();
    let place = array.get(thread).checked_element(index).map_err(|_| Thrown::plain(ARRAY_INDEX))?;
    widen(value, given, element).map(|value| thread.write(place, element, value)).ok_or_else(|| mismatch(element))
}

fn new_array(thread: &mut Thread, element: &'static Class, lengths: &[i32]) -> Result<Local> {
    if lengths.is_empty() {
        return Err(Thrown::plain(ILLEGAL_ARGUMENT));
    }
    if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(Thrown::negative_length(negative));
    }
    let class = lengths.iter().try_fold(element, |class, _| thread.array_of(class))?;
    thread.new_multi_array(class, lengths)
}
