//! Which memory a load or a store touches.

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::{Layout, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    /// Acquire for a load, release for a store.
    Ordered,
    Volatile,
}

/// Which accesses may touch the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// Never changes once the object is visible.
    Immutable,
    /// Overlaps fields at the same offset that the class with this shape address declares.
    Field(u32),
    /// Overlaps elements of the same storage.
    Element,
    /// A weak reference's referent: a load takes the weak-read barrier.
    Referent,
    Any,
    /// Of a store into the frame or the parcel, which takes no barrier. Only passes after the last simplification make one.
    Stack,
}

/// The memory at `base + (index << shift) + offset`. Its inputs come first: the base (a `Reference`, or a `Long`
/// address), and if there is a `shift` (at most 3), the index (an `Int` that is not negative, or a `Long`).
/// Writing a `Reference` takes the collector's barriers. A plain address outside the heap is read as an `I64` whose
/// node has the type `Reference`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub storage: Storage,
    pub offset: i32,
    pub shift: Option<u8>,
    pub order: Order,
    pub location: Location,
}

impl Access {
    /// A plain access with no index.
    pub const fn at(offset: i32, storage: Storage, location: Location) -> Access {
        Access { storage, offset, shift: None, order: Order::Plain, location }
    }

    /// Booleans are bytes here, as they are to `baload`.
    pub fn element(layout: &Layout, element: BasicType) -> Access {
        use Storage::*;
        let storage = [I8, U16, F32, F64, I8, I16, I32, I64, Reference, Reference][element as usize];
        let size = storage.size(layout);
        Access {
            shift: Some(size.ilog2() as u8),
            ..Access::at(layout.array_base(size) as i32, storage, Location::Element)
        }
    }
}
