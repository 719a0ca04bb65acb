//! The types of values.

use heapsmith_classfile::Kind;
use heapsmith_heap_layout::Storage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int,
    /// Also raw addresses and shapes.
    Long,
    Float,
    Double,
    /// A plain address or null, however the heap stores it.
    Reference,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        [Type::Int, Type::Long, Type::Float, Type::Double, Type::Reference][kind as usize]
    }
}

impl Type {
    pub const fn stored_as(storage: Storage) -> Type {
        match storage {
            Storage::I8 | Storage::U8 | Storage::I16 | Storage::U16 | Storage::I32 => Type::Int,
            Storage::I64 => Type::Long,
            Storage::F32 => Type::Float,
            Storage::F64 => Type::Double,
            Storage::Reference => Type::Reference,
        }
    }

    pub const fn is_floating(self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }

    /// How many of the interpreter's slots a value takes.
    pub const fn slots(self) -> usize {
        if matches!(self, Type::Long | Type::Double) { 2 } else { 1 }
    }

    /// The width of a number.
    pub const fn bits(self) -> u32 {
        if matches!(self, Type::Int | Type::Float) { 32 } else { 64 }
    }

    /// The bits of an `Int` or `Long` constant, from a wider result.
    pub const fn wrap(self, bits: i64) -> i64 {
        if matches!(self, Type::Int) { bits as i32 as i64 } else { bits }
    }
}
