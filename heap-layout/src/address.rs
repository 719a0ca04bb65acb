//! Addresses, and references to objects, as different types.

use std::num::NonZeroUsize;
use std::ops::{Add, Sub};
use std::sync::atomic::AtomicU64;

/// Any place in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    /// The address as a raw pointer.
    #[inline(always)]
    pub const fn as_ptr<T>(self) -> *mut T {
        self.0 as *mut T
    }

    /// # Safety
    /// The address holds an aligned `T`.
    #[inline(always)]
    pub unsafe fn read<T: Copy>(self) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.as_ptr::<T>().read() }
    }

    /// # Safety
    /// The address is writable and aligned for a `T`.
    #[inline(always)]
    pub unsafe fn write<T: Copy>(self, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.as_ptr::<T>().write(value) }
    }
}

impl Add<usize> for Address {
    type Output = Address;
    #[inline(always)]
    fn add(self, bytes: usize) -> Address {
        Address(self.0 + bytes)
    }
}

impl Sub for Address {
    type Output = usize;
    #[inline(always)]
    fn sub(self, other: Address) -> usize {
        self.0 - other.0
    }
}

/// The first byte of an object. `Option<ObjectRef>` is one word, with null as `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ObjectRef(NonZeroUsize);

impl ObjectRef {
    /// The object at `address`, or `None` for zero.
    #[inline(always)]
    pub const fn at(address: Address) -> Option<ObjectRef> {
        match NonZeroUsize::new(address.0) {
            Some(bits) => Some(ObjectRef(bits)),
            None => None,
        }
    }

    #[inline(always)]
    pub const fn address(self) -> Address {
        Address(self.0.get())
    }

    /// The header word that holds a [`crate::MarkWord`].
    ///
    /// # Safety
    /// The object neither moves nor dies while the result is in use.
    #[inline(always)]
    pub unsafe fn mark_word<'a>(self) -> &'a AtomicU64 {
        // SAFETY: every object starts with an aligned mark word.
        unsafe { AtomicU64::from_ptr(self.address().as_ptr()) }
    }
}
