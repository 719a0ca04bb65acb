//! The fields of the JDK's classes that the VM itself reads and writes.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::model::Class;

pub static SCOPED_VALUE_CACHE: KnownField = KnownField::new("java/lang/Thread", "vmScopedValueCache");
pub static CALL_SITE_TARGET: KnownField = KnownField::new("java/lang/invoke/CallSite", "target");

/// A field of a JDK class that the VM uses. Its offset is found in the first object that it is used on.
pub struct KnownField {
    class: &'static str,
    name: &'static str,
    offset: AtomicU32,
}

impl KnownField {
    pub const fn new(class: &'static str, name: &'static str) -> KnownField {
        KnownField { class, name, offset: AtomicU32::new(0) }
    }

    pub fn class_name(&self) -> &'static str {
        self.class
    }

    /// `class` is the field's class or a subclass.
    #[inline]
    pub fn offset_in(&self, class: &'static Class) -> u32 {
        match self.offset.load(Ordering::Relaxed) {
            0 => self.find(class),
            offset => offset,
        }
    }

    #[cold]
    fn find(&self, class: &'static Class) -> u32 {
        let owner = class.ancestry().find(|class| class.name == self.class);
        let field = owner.and_then(|owner| owner.fields.iter().find(|field| field.name == self.name));
        let offset = field.unwrap_or_else(|| panic!("{class} has no field {}.{}", self.class, self.name)).offset;
        self.offset.store(offset, Ordering::Relaxed);
        offset
    }
}
