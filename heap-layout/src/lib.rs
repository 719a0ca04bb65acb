//! What an object looks like: addresses, the mark word, reference encodings, field layout and shapes.
//!
//! One [`Layout`] is resolved at start-up and never changes. This crate knows nothing of Java or of any collector.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod address;
mod fields;
mod layout;
mod mark_word;
mod shape;

pub use address::{Address, ObjectRef};
pub use fields::{FieldLayout, Packing, Storage};
pub use layout::{ClassPointer, Encoding, Layout};
pub use mark_word::{LockState, MarkWord};
pub use shape::{ReferenceRun, Shape, ShapeKind, SlotMap, Strength, VmWords};
