//! Garbage collection: the `Collector` trait, and the spaces, allocators and barriers that collectors are made of.
//!
//! A VM uses [`Heap`] and implements [`Host`]. This crate knows nothing of Java.

mod allocator;
pub mod barriers;
mod byte_size;
mod collector;
mod collectors;
mod heap;
mod host;
pub mod machine;
pub mod memory;
mod mutator;
mod placement;
mod settings;
pub mod snippet;
mod spaces;

pub use byte_size::ByteSize;
pub use heap::{Cause, Heap, OutOfMemory, Usage};
pub use host::{Host, ReferenceFields, RootScope, RootSlot, RootVisitor, World};
pub use mutator::Mutator;
pub use settings::{
    AllocationSettings, CompressedMode, GcSettings, HeapSettings, LayoutSettings, Settings, SettingsError, Strategy,
};
