//! What is known of a value: a range, and for a reference a class.

use heapsmith_heap_layout::Storage;

use super::{ShapeId, Type};

/// For a reference the range stands for its address, so that null is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub low: i64,
    pub high: i64,
    /// If the value is not null, it is an instance of this class.
    pub class: Option<ShapeId>,
    /// And not of a subclass.
    pub exact: bool,
}

impl Stamp {
    pub const NOT_NULL: Stamp = Stamp::range(1, i64::MAX);
    pub const NOT_NEGATIVE_INT: Stamp = Stamp::range(0, i32::MAX as i64);

    pub const fn range(low: i64, high: i64) -> Stamp {
        Stamp { low, high, class: None, exact: false }
    }

    /// Any value of the type.
    pub const fn of(ty: Type) -> Stamp {
        match ty {
            Type::Int => Stamp::range(i32::MIN as i64, i32::MAX as i64),
            Type::Reference => Stamp::range(0, i64::MAX),
            _ => Stamp::range(i64::MIN, i64::MAX),
        }
    }

    /// Any value that such memory can hold.
    pub const fn stored_as(storage: Storage) -> Stamp {
        match storage {
            Storage::I8 => Stamp::range(i8::MIN as i64, i8::MAX as i64),
            Storage::U8 => Stamp::range(0, u8::MAX as i64),
            Storage::I16 => Stamp::range(i16::MIN as i64, i16::MAX as i64),
            Storage::U16 => Stamp::range(0, u16::MAX as i64),
            _ => Stamp::of(Type::stored_as(storage)),
        }
    }

    /// An object of exactly this class.
    pub const fn object(class: ShapeId) -> Stamp {
        Stamp { class: Some(class), exact: true, ..Stamp::NOT_NULL }
    }

    pub fn exact_class(&self) -> Option<ShapeId> {
        self.class.filter(|_| self.exact)
    }

    pub fn is_null(&self) -> bool {
        self.high == 0
    }

    pub fn is_not_null(&self) -> bool {
        self.low > 0
    }

    pub fn lies_in(&self, other: Stamp) -> bool {
        other.low <= self.low && self.high <= other.high
    }
}
