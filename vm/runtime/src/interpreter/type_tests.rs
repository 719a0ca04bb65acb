//! `instanceof`, casts and the checks of array stores.

use heapsmith_heap_layout::Shape;

use crate::loading::describe_pair;
use crate::memory::Object;
use crate::model::{Class, Site};
use crate::state::error::CLASS_CAST;
use crate::state::{Thread, Thrown};

/// `instanceof`, noted in the site's profile.
#[inline(always)]
pub fn test_type(site: &Site, object: Option<Object>, wanted: &Shape) -> bool {
    let Some(shape) = object.map(Object::shape) else {
        site.record_null();
        return false;
    };
    site.record_type(shape);
    Class::is_subshape(shape, wanted)
}

#[cold]
pub fn cannot_cast(thread: &Thread, from: &Class, to: &Class) -> Thrown {
    Thrown::new(CLASS_CAST, format!("class {from} cannot be cast to class {to} {}", describe_pair(thread, from, to)))
}
