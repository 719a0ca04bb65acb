//! The interpreter.
//!
//! On its first call a method is decoded to register form: every local and operand-stack slot has a fixed home in the
//! frame, and an operation names the homes of its operands. An operation that refers to the constant pool rewrites
//! itself to a specialised one once that is resolved. Interpreted calls stay in one loop, on a stack of their own.

mod calls;
mod decode;
mod execute;
mod frames;
mod loop_header;
mod operation;
mod program;
mod quicken;
mod resume;
mod slow_paths;
mod trace;
mod type_tests;
mod unwind;

pub use calls::{holding_arguments, invoke, invoke_at};
pub use frames::{bci_of, visit_roots};
pub use resume::{RebuiltFrame, restore, resume};
pub use type_tests::cannot_cast;
