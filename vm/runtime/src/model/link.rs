//! What resolution gives (JVMS 5.4.3).

use super::{Class, Field, Global, Method};

/// What a symbolic reference resolved to.
#[derive(Clone, Copy)]
pub enum Link {
    /// For an instruction that allocates an array, the class of the array.
    Class(&'static Class),
    Field(&'static Field),
    /// For `invokespecial`, the method that it selects.
    Method(&'static Method),
    /// An `invokedynamic`, or a call of a signature-polymorphic method: a static call of `target` with the same
    /// arguments and then the appendix.
    Adapter {
        target: &'static Method,
        appendix: Option<Global>,
    },
    Object(Option<Global>),
    /// A dynamic constant of a primitive type, as an interpreter slot.
    Primitive(u64),
    /// Resolution threw this LinkageError, and always will.
    Failed(Global),
}

impl Link {
    pub fn class(&self) -> &'static Class {
        let Link::Class(class) = *self else { unreachable!("resolved as a class") };
        class
    }

    /// The method that a call names or, through an adapter, reaches.
    #[inline(always)]
    pub fn method(&self) -> &'static Method {
        let (Link::Method(target) | Link::Adapter { target, .. }) = *self else { unreachable!("resolved as a method") };
        target
    }
}
