//! Garbage collection: the `Collector` trait, and the spaces, allocators and barriers that collectors are made of.
//!
//! A VM uses [`Heap`] and implements [`Host`]. This crate knows nothing of Java.

mod heap;
mod host;
mod mutator;
pub mod snippet;

pub use heap::{Cause, Heap, OutOfMemory, Usage};
pub use host::{Host, ReferenceFields, RootScope, RootSlot, RootVisitor, World};
pub use mutator::Mutator;
