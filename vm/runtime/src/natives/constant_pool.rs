//! The part of `ConstantPool` through which the JDK parses annotations.

use heapsmith_classfile::Constant;

use super::table::{Unused, natives};
use crate::memory::KnownField;
use crate::model::Class;
use crate::state::error::ILLEGAL_ARGUMENT;
use crate::state::{Local, Result, Thread, Thrown, Value};

const POOL: &str = "jdk/internal/reflect/ConstantPool";
/// Holds the class's mirror.
static OWNER: KnownField = KnownField::new(POOL, "constantPoolOop");

type Mirror = &'static Class;

natives! {
    "java/lang/Class" => {
        "getConstantPool"(thread, mirror: Local) => {
            let pool = thread.construct(POOL, "()V", &[])?;
            pool.get(thread).field(&OWNER).set_local(mirror);
            pool
        };
    }
    POOL => {
        "getSize0"(_, _: Unused, class: Mirror) => class.file.pool.count() as i32;
        "getIntAt0"(thread, _: Unused, class: Mirror, index: i32) => entry(thread, class, index, |it| matches!(it, Constant::Int(_)))?;
        "getLongAt0"(thread, _: Unused, class: Mirror, index: i32) => entry(thread, class, index, |it| matches!(it, Constant::Long(_)))?;
        "getFloatAt0"(thread, _: Unused, class: Mirror, index: i32) => entry(thread, class, index, |it| matches!(it, Constant::Float(_)))?;
        "getDoubleAt0"(thread, _: Unused, class: Mirror, index: i32) => entry(thread, class, index, |it| matches!(it, Constant::Double(_)))?;
        "getStringAt0"(thread, _: Unused, class: Mirror, index: i32) => entry(thread, class, index, |it| matches!(it, Constant::String(_)))?;
        "getClassAt0"(thread, _: Unused, class: Mirror, index: i32) => entry(thread, class, index, |it| matches!(it, Constant::Class(_)))?;
        "getUTF8At0"(thread, _: Unused, class: Mirror, index: i32) => text(thread, class, index)?;
    }
}

fn wrong_type() -> Thrown {
    Thrown::new(ILLEGAL_ARGUMENT, "Wrong type at constant pool index")
}

fn entry(thread: &mut Thread, class: Mirror, index: i32, is_wanted: fn(Constant) -> bool) -> Result<Value> {
    let index = u16::try_from(index).ok().filter(|&index| is_wanted(class.file.pool.get(index)));
    thread.constant(class, index.ok_or_else(wrong_type)?)
}

fn text(thread: &mut Thread, class: Mirror, index: i32) -> Result<Local> {
    let units = u16::try_from(index).ok().and_then(|index| class.file.pool.utf16(index).ok());
    thread.new_string_of_units(&units.ok_or_else(wrong_type)?)
}
