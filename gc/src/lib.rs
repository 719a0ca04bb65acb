//! Garbage collection: the `Collector` trait, and the spaces, allocators and barriers that collectors are made of.
//!
//! A VM uses [`Heap`] and implements [`Host`]. This crate knows nothing of Java.
//!
//! From the bottom up, its layers are [`memory`]; [`machine`], [`barriers`] and [`spaces`]; [`tracing`]; the nursery;
//! [`collectors`]; and the heap. [`testing`] stands in for a VM.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod allocator;
pub mod barriers;
mod byte_size;
pub mod collector;
pub mod collectors;
mod events;
mod heap;
mod host;
pub mod machine;
pub mod memory;
mod mutator;
mod nursery;
mod pause;
mod placement;
mod settings;
pub mod sizing;
pub mod snippet;
pub mod spaces;
pub mod testing;
pub mod tracing;
mod verify;
mod workers;

pub use byte_size::ByteSize;
pub use events::{Ages, Cause, Effort, PauseReport, SlowPaths, SpaceUsage, Usage, Work};
pub use heap::{Heap, OutOfMemory};
pub use host::{Host, ReferenceFields, RootScope, RootSlot, RootVisitor, World};
pub use mutator::Mutator;
pub use pause::Pause;
pub use settings::{
    AllocationSettings, CompressedMode, Fit, GcSettings, HeapSettings, LayoutSettings, MarkingBarrier, Pacing,
    Settings, SettingsError, Strategy, Zeroing,
};
