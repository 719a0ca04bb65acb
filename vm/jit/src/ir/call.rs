//! What a call of a Java method runs, and how it ends.

use heapsmith_heap_layout::{Layout, ShapeKind};

use super::{MethodId, ShapeId};
use crate::abi::Parcel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub on_exception: OnException,
    /// If the callee returns a new object like this, it may leave that in the thread's parcel.
    pub parcel: Option<Contents>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(MethodId),
    /// Through the vtable of the first input.
    Virtual {
        index: u32,
    },
    /// Through the itable of the first input. Throws IncompatibleClassChangeError if it has no such block.
    Interface {
        interface: ShapeId,
        index: u32,
    },
    /// The last input is a `MethodId` as a `Long`, and no argument.
    Indirect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnException {
    /// No frame here has a handler or a lock, so the exception leaves the compiled frame.
    Unwind,
    /// The interpreter takes over and throws it.
    Deoptimize,
    /// See `Terminator::Catch`.
    Edge,
}

/// What a call and its callee agree to pass in a parcel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Contents {
    pub class: ShapeId,
    /// Zero for an instance.
    pub length: u8,
}

impl Contents {
    const LONGEST_ARRAY: u8 = 8;

    /// `None` if such an object does not fit.
    pub fn new(layout: &Layout, class: ShapeId, length: i64) -> Option<Contents> {
        let length = u8::try_from(length).ok().filter(|&length| length <= Contents::LONGEST_ARRAY)?;
        let fits = layout.size_for(class.0, length.into()) <= Parcel::CAPACITY;
        (fits && !matches!(class.0.kind, ShapeKind::Weak(_))).then_some(Contents { class, length })
    }
}
