//! The interpreter's instruction set.
//!
//! `a`, `b` and `c` are slots unless said otherwise, and a result goes to `a`. `x` is a constant or an address.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Opcode {
    /// Resolves the instruction's site, and rewrites the operation.
    Link,
    Move,
    /// Shows the instruction that follows, and the frame.
    Trace,
    /// These two tell the oracle that the frame begins, and that it returns. `c` is 1 if `b` is a reference.
    Enter, Leave,
    /// `a = x`.
    Constant,
    /// `a` gets the object of the handle at `x`.
    Object,
    /// Rearranges the slots from `a`: `b` are taken, and `c` are put back as the bytes of `x` say.
    Shuffle,

    AddInt, SubtractInt, MultiplyInt, DivideInt, RemainderInt, ShiftLeftInt, ShiftRightInt, UnsignedShiftRightInt,
    AndInt, OrInt, XorInt,
    AddLong, SubtractLong, MultiplyLong, DivideLong, RemainderLong, ShiftLeftLong, ShiftRightLong,
    UnsignedShiftRightLong, AndLong, OrLong, XorLong,
    AddFloat, SubtractFloat, MultiplyFloat, DivideFloat, RemainderFloat,
    AddDouble, SubtractDouble, MultiplyDouble, DivideDouble, RemainderDouble,
    // The right operand is `x`.
    AddConstant, MultiplyConstant, AndConstant, ShiftLeftConstant, ShiftRightConstant, UnsignedShiftRightConstant,
    NegateInt, NegateLong, NegateFloat, NegateDouble,
    IntToLong, IntToFloat, IntToDouble, IntToByte, IntToChar, IntToShort, LongToFloat, LongToDouble,
    FloatToInt, FloatToLong, FloatToDouble, DoubleToInt, DoubleToLong, DoubleToFloat,
    // `x` is the result if an operand is NaN.
    CompareLong, CompareFloat, CompareDouble,

    // `c` is the distance to the target in bytes, and `x` the site.
    IfEqual, IfNotEqual, IfLess, IfGreaterOrEqual, IfGreater, IfLessOrEqual,
    // `b` is a signed constant.
    IfEqualConstant, IfNotEqualConstant, IfLessConstant, IfGreaterOrEqualConstant, IfGreaterConstant,
    IfLessOrEqualConstant,
    IfSame, IfNotSame, IfNull, IfNotNull,
    Goto,
    /// On `a`, by the jump table at `x`.
    Switch,
    /// Counts a trip, and now and then polls and offers the frame to the compiled tier. `b` is 1 if the stack is empty.
    LoopHeader,
    Return, ReturnBoolean, ReturnVoid,
    Throw,

    // The array is `b` and the index `c`. A store's value is `a`, and `x` is the site of one that stores a reference.
    LoadByte, LoadChar, LoadShort, Load32, Load64, LoadReference,
    StoreByte, Store16, Store32, Store64, StoreReference,
    ArrayLength,

    // The object is `b` and the offset `x`. A store's value is `a`, and its `c` is 1 if the field is volatile.
    GetByte, GetChar, GetShort, Get32, Get64, GetReference, GetReferent,
    PutBoolean, PutByte, Put16, Put32, Put64, PutReference,
    // `x` is the field.
    GetStatic, PutStatic,

    // The arguments start at `a`. `x` is the method for the first two, and the site for the rest.
    CallStatic, CallDirect,
    /// `c` is the index in the vtable.
    CallVirtual,
    CallInterface,
    /// `c` is the slot of the appendix.
    CallAdapter,
    /// The constructor of `Object`, which is `x` and has work to do only for an object with a finalizer.
    ConstructObject,

    // `x` is the shape. The length is `b`; or there are `c` lengths from `a`.
    New, NewArray, NewMultiArray,
    /// As `New`, or if `c` is 1 as `NewArray`, in a run that counts objects.
    NewCounted,
    // The object is `b`, the shape `c` times the size of a shape, and the site `x`.
    CheckCast, InstanceOf,
    Lock,
    /// `c` is 1 at the end of a synchronized method.
    Unlock,
    /// The first operation of a synchronized method, which notes the object in `a`.
    LockMethod,
}

/// An operation in the making.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub opcode: Opcode,
    pub a: u16,
    pub b: u16,
    /// 24 bits.
    pub c: i32,
    pub x: u64,
}

/// Other threads may be running an operation while it is rewritten. `Link` reads neither `c` nor `x`, and the new
/// opcode is written last, so they see either all of the old operation or all of the new one.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Operation {
    /// The opcode, with `c` above it.
    head: AtomicU32,
    pub a: u16,
    pub b: u16,
    x: AtomicU64,
}

impl Operation {
    pub fn new(fields: Fields) -> Operation {
        let operation = Operation { a: fields.a, b: fields.b, ..Operation::default() };
        operation.rewrite(fields);
        operation
    }

    /// `a` and `b` stay as they are.
    pub fn rewrite(&self, fields: Fields) {
        self.x.store(fields.x, Ordering::Relaxed);
        self.head.store((fields.c as u32) << 8 | fields.opcode as u32, Ordering::Release);
    }

    /// The opcode and `c`.
    #[inline(always)]
    pub fn head(&self) -> (Opcode, isize) {
        let head = self.head.load(Ordering::Acquire);
        // SAFETY: the low byte is always an opcode.
        (unsafe { std::mem::transmute::<u8, Opcode>(head as u8) }, (head as i32 >> 8) as isize)
    }

    #[inline(always)]
    pub fn x(&self) -> u64 {
        self.x.load(Ordering::Relaxed)
    }
}
