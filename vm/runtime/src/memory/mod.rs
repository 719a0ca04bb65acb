//! The runtime's side of the heap: reading and writing objects, allocating them, and giving collectors their roots.

mod accounting;
mod allocation;
mod arrays;
mod call;
mod inspection;
mod known_field;
mod mirrors;
mod object;
mod place;
mod roots;
mod strings;
mod thread_fields;
mod unloading;

pub use arrays::{copy_array, copy_unchecked};
pub use inspection::Inspection;
pub use known_field::{CALL_SITE_TARGET, KnownField, SCOPED_VALUE_CACHE};
pub use mirrors::{CLASS_DATA, CLASS_MODULE, CLASS_RECORD, COMPONENT_TYPE, SIGNERS, injected_fields};
pub use object::Object;
pub use place::Place;
pub use thread_fields::ThreadField;
