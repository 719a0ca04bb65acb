//! Fields.

use heapsmith_classfile::{Attributes, BasicType, access};
use heapsmith_heap_layout::Storage;

use super::Class;

pub struct Field {
    pub class: &'static Class,
    pub name: &'static str,
    pub descriptor: &'static str,
    pub access: u16,
    pub basic_type: BasicType,
    /// In an instance, or for a static field in the class's `statics`.
    pub offset: u32,
    /// Marked `@Stable` in the JDK: any value but the default is final.
    pub stable: bool,
    /// Added by the VM, and invisible to Java.
    pub injected: bool,
    pub attributes: Attributes<'static>,
}

impl Field {
    pub fn is_static(&self) -> bool {
        self.access & access::STATIC != 0
    }

    pub fn is_final(&self) -> bool {
        self.access & access::FINAL != 0
    }

    pub fn is_volatile(&self) -> bool {
        self.access & access::VOLATILE != 0
    }

    /// Whether this is the field through which a `java.lang.ref.Reference` refers weakly.
    pub fn is_referent(&self) -> bool {
        self.name == "referent" && self.class.name == "java/lang/ref/Reference"
    }

    /// Whether not even reflection can change it.
    pub fn is_trusted_final(&self) -> bool {
        self.is_final() && (self.is_static() || self.class.hidden || self.class.is_record())
    }
}

pub fn storage_of(basic_type: BasicType) -> Storage {
    match basic_type {
        BasicType::Boolean => Storage::U8,
        BasicType::Byte => Storage::I8,
        BasicType::Char => Storage::U16,
        BasicType::Short => Storage::I16,
        BasicType::Int => Storage::I32,
        BasicType::Long => Storage::I64,
        BasicType::Float => Storage::F32,
        BasicType::Double => Storage::F64,
        BasicType::Reference => Storage::Reference,
        BasicType::Void => unreachable!("nothing holds a void"),
    }
}
