//! Declaring native methods, one line each.
//!
//! An entry is keyed by class, name and the kinds of its arguments, which its Rust types spell out. So an entry is never
//! bound to a method with other arguments, and a release that changes a signature gets an entry of its own.

use crate::memory::Object;
use crate::model::{Class, Method};
use crate::state::{Local, Primitive, Result, Thread, Thrown, Value};

/// The method to bind.
pub struct Wanted {
    pub class: &'static str,
    pub name: &'static str,
    kinds: Vec<char>,
}

impl Wanted {
    pub fn new(method: &Method) -> Wanted {
        let kinds = method.argument_kinds().map(|kind| ['I', 'J', 'F', 'D', 'L'][kind as usize]);
        Wanted { class: method.class.name, name: method.name, kinds: kinds.collect() }
    }

    pub fn takes(&self, kinds: &[char]) -> bool {
        self.kinds == kinds
    }
}

/// A type that a native can take. Those that are no `Option` throw NullPointerException for null.
pub trait Argument: Sized {
    const KIND: char = 'L';

    /// # Safety
    /// `slot` has this kind.
    unsafe fn from_slot(thread: &Thread, slot: u64) -> Result<Self>;
}

impl<T: Primitive> Argument for T {
    const KIND: char = <T as Primitive>::KIND;

    #[inline(always)]
    unsafe fn from_slot(_: &Thread, slot: u64) -> Result<T> {
        Ok(Primitive::from_slot(slot))
    }
}

macro_rules! reference_arguments {
    ($($type:ty = $convert:expr;)*) => {$(
        impl Argument for Option<$type> {
            #[inline(always)]
            unsafe fn from_slot(thread: &Thread, slot: u64) -> Result<Self> {
                // SAFETY: the caller's promise.
                Ok(unsafe { thread.object(slot) }.map($convert))
            }
        }

        impl Argument for $type {
            #[inline(always)]
            unsafe fn from_slot(thread: &Thread, slot: u64) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Option::<$type>::from_slot(thread, slot) }?.ok_or_else(Thrown::null_pointer)
            }
        }
    )*};
}

reference_arguments! {
    Local = Object::keep;
    &'static Class = Object::mirrored;
    String = Object::text;
}

/// A reference that the native does not look at.
pub struct Unused;

impl Argument for Unused {
    unsafe fn from_slot(_: &Thread, _: u64) -> Result<Unused> {
        Ok(Unused)
    }
}

/// Takes the next argument off `slots`.
///
/// # Safety
/// It has `T`'s kind.
#[inline(always)]
pub unsafe fn next_argument<T: Argument>(thread: &Thread, slots: &mut &[u64]) -> Result<T> {
    let slot = slots[0];
    *slots = &slots[if matches!(T::KIND, 'J' | 'D') { 2 } else { 1 }..];
    // SAFETY: the caller's promise.
    unsafe { T::from_slot(thread, slot) }
}

/// A type that a native can give.
pub trait Outcome {
    fn into_slot(self, thread: &mut Thread) -> Result<u64>;
}

impl<T: Primitive> Outcome for T {
    #[inline(always)]
    fn into_slot(self, _: &mut Thread) -> Result<u64> {
        Ok(self.to_slot())
    }
}

impl<T: Outcome> Outcome for Option<T> {
    #[inline(always)]
    fn into_slot(self, thread: &mut Thread) -> Result<u64> {
        self.map_or(Ok(0), |value| value.into_slot(thread))
    }
}

macro_rules! outcomes {
    ($($type:ty, |$value:pat_param, $thread:ident| $slot:expr;)*) => {$(
        impl Outcome for $type {
            #[inline(always)]
            fn into_slot(self, $thread: &mut Thread) -> Result<u64> {
                let $value = self;
                Ok($slot)
            }
        }
    )*};
}

outcomes! {
    (), |(), _thread| 0;
    Value, |value, thread| thread.slot_of(value);
    Local, |local, thread| local.get(thread).to_slot();
    &'static Class, |class, thread| class.mirror.get(thread).to_slot();
    &str, |text, thread| thread.new_string(text)?.into_slot(thread)?;
    String, |text, thread| text.as_str().into_slot(thread)?;
}

/// Defines `find`, from entries of the form `name | other (thread, argument: Type, ...) => result;` under their
/// classes. An instance method's first argument is its receiver, and a result may use `?`.
macro_rules! natives {
    ($($class:pat => { $($($name:literal)|+ ($thread:pat $(, $argument:tt: $type:ty)*) => $result:expr;)* })*) => {
        pub(in crate::natives) fn find(wanted: &$crate::natives::table::Wanted) -> Option<$crate::state::Native> {
            use $crate::natives::table::{Argument, Outcome};
            match wanted.class {
                $($class => {$(
                    if matches!(wanted.name, $($name)|+) && wanted.takes(&[$(<$type as Argument>::KIND),*]) {
                        return Some(Box::new(|thread, mut _slots| {
                            // SAFETY: the method's arguments have these kinds.
                            $(let $argument: $type = unsafe { $crate::natives::table::next_argument(thread, &mut _slots) }?;)*
                            let $thread = &mut *thread;
                            Outcome::into_slot($result, thread)
                        }));
                    }
                )*})*
                _ => {}
            }
            None
        }
    };
}

pub(super) use natives;
