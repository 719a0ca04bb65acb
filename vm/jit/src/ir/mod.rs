//! The SSA graph: basic blocks of scheduled nodes, with frame states and exception edges.
#![forbid(unsafe_code)]

mod condition;
mod construction;
mod frame_state;
mod graph;
mod operation;
mod printer;
mod stamp;

pub use condition::{Outcomes, Test};
pub use frame_state::*;
pub use graph::*;
pub use operation::*;
pub use stamp::Stamp;
