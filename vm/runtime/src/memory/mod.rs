//! The runtime's side of the heap: reading and writing objects, allocating them, and giving collectors their roots.

mod access;
mod allocation;
mod arrays;
mod call;
mod inspection;
mod mirrors;
mod roots;
mod strings;
mod thread_fields;
mod unloading;

pub use access::{KnownField, Object, Place};
pub use arrays::{copy_array, copy_unchecked};
pub use inspection::Inspection;
pub use mirrors::{CLASS_DATA, CLASS_MODULE, SIGNERS, injected_fields};
pub use thread_fields::ThreadField;
