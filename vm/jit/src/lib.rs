//! The optimising compiler: bytecode to SSA, optimisations, and x86-64.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]

pub mod abi;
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

pub use compilation::Bailout;
pub use parse::live_in_handlers;
pub use pipeline::{Optimised, optimise};
pub use settings::{Counting, EscapeSettings, HotSpots, JitSettings, Mode, Tier, Tiers};
