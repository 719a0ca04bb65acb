//! The fields of `java.lang.Thread` that later releases keep in an object of their own, which a virtual thread lacks.

use super::{KnownField, Object, Place};
use crate::state::Primitive;

static HOLDER: KnownField = KnownField::new("java/lang/Thread", "holder");

pub struct ThreadField {
    in_thread: KnownField,
    in_holder: KnownField,
}

impl ThreadField {
    pub const fn new(name: &'static str) -> ThreadField {
        ThreadField {
            in_thread: KnownField::new("java/lang/Thread", name),
            in_holder: KnownField::new("java/lang/Thread$FieldHolder", name),
        }
    }

    fn place<'t>(&self, thread: Object<'t>) -> Option<Place<'t>> {
        if thread.thread.vm.release.thread_has_holder {
            return thread.field(&HOLDER).reference().map(|holder| holder.field(&self.in_holder));
        }
        Some(thread.field(&self.in_thread))
    }

    pub fn get<T: Primitive>(&self, thread: Object) -> Option<T> {
        self.place(thread).map(Place::get)
    }

    pub fn set<T: Primitive>(&self, thread: Object, value: T) {
        self.place(thread).into_iter().for_each(|place| place.set(value));
    }
}
