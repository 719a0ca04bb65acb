//! The optimising compiler: bytecode to SSA, optimisations, and x86-64.

pub mod abi;
pub mod ir;
mod settings;

pub use settings::{EscapeSettings, JitSettings, Mode};
