//! The optimising compiler: bytecode to SSA, optimisations, and x86-64.

pub mod abi;
pub mod code_cache;
pub mod ir;
mod settings;
pub mod side_tables;
pub mod x86_64;

pub use settings::{EscapeSettings, JitSettings, Mode};
