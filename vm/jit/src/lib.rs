//! The optimising compiler: bytecode to SSA, optimisations, and x86-64.
//!
//! `pipeline` runs `parse`, which reads `bytecode` and writes an `ir` graph through `emit`, and then the `passes`. All
//! of that is safe Rust, and asks the VM through `host`. `x86_64` turns the graph into code and `side_tables`.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

pub mod abi;
#[forbid(unsafe_code)]
mod bytecode;
pub mod code_cache;
mod compilation;
#[forbid(unsafe_code)]
mod emit;
pub mod host;
pub mod ir;
#[forbid(unsafe_code)]
mod parse;
#[forbid(unsafe_code)]
mod passes;
mod pipeline;
mod settings;
pub mod side_tables;
pub mod x86_64;

pub use bytecode::live_in_handlers;
pub use compilation::Bailout;
pub use pipeline::{Optimised, optimise};
pub use settings::{Counting, EscapeSettings, HotSpots, JitSettings, Mode, Tier, Tiers};
