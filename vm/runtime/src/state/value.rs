//! Java values as Rust code passes them.

use super::{Local, Result, Thrown};

/// A primitive type, and its form in an interpreter slot. Only the low half of an int's slot counts.
pub trait Primitive: Copy + 'static {
    /// `I`, `J`, `F` or `D`: what the operand stack calls it.
    const KIND: char;
    fn from_slot(slot: u64) -> Self;
    fn to_slot(self) -> u64;
}

macro_rules! primitives {
    ($($type:ty, $kind:literal, $variant:ident, $from:expr, $to:expr;)*) => {$(
        impl Primitive for $type {
            const KIND: char = $kind;

            #[inline(always)]
            fn from_slot(slot: u64) -> $type {
                $from(slot)
            }

            #[inline(always)]
            fn to_slot(self) -> u64 {
                $to(self)
            }
        }

        impl From<$type> for Value {
            fn from(value: $type) -> Value {
                Value::$variant(value.to_slot())
            }
        }
    )*};
}

primitives! {
    bool, 'I', Single, |slot| slot as u8 != 0, u64::from;
    i8, 'I', Single, |slot| slot as i8, |value| value as u64;
    u8, 'I', Single, |slot| slot as u8, u64::from;
    i16, 'I', Single, |slot| slot as i16, |value| value as u64;
    u16, 'I', Single, |slot| slot as u16, u64::from;
    i32, 'I', Single, |slot| slot as i32, |value| value as u64;
    u32, 'I', Single, |slot| slot as u32, u64::from;
    i64, 'J', Double, |slot| slot as i64, |value| value as u64;
    u64, 'J', Double, |slot| slot, |value| value;
    f32, 'F', Single, |slot| f32::from_bits(slot as u32), |value: f32| u64::from(value.to_bits());
    f64, 'D', Double, f64::from_bits, f64::to_bits;
}

/// An argument or a result, which survives collections.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    /// A primitive that takes one slot.
    Single(u64),
    /// A long or a double.
    Double(u64),
    Reference(Option<Local>),
}

impl Value {
    pub fn primitive<T: Primitive>(self) -> T {
        match self {
            Value::Single(slot) | Value::Double(slot) => T::from_slot(slot),
            _ => panic!("{self:?} is no primitive"),
        }
    }

    pub fn reference(self) -> Option<Local> {
        match self {
            Value::Reference(reference) => reference,
            _ => panic!("{self:?} is no reference"),
        }
    }

    /// A reference that must not be null.
    pub fn object(self) -> Result<Local> {
        self.reference().ok_or_else(Thrown::null_pointer)
    }
}

impl From<Local> for Value {
    fn from(local: Local) -> Value {
        Value::Reference(Some(local))
    }
}

impl From<Option<Local>> for Value {
    fn from(local: Option<Local>) -> Value {
        Value::Reference(local)
    }
}

impl From<()> for Value {
    fn from((): ()) -> Value {
        Value::Void
    }
}
