//! The SSA graph: basic blocks of scheduled nodes, with frame states and exception edges.
#![forbid(unsafe_code)]

mod allocation_site;
mod condition;
mod construction;
mod control_flow;
mod effects;
mod frame_state;
mod graph;
mod operation;
mod printer;
mod stamp;
mod uses;
pub mod vector_loop;
mod verifier;

pub use allocation_site::{AllocationSite, Counter, Escape, Fate};
pub use condition::{Outcomes, Test};
pub use control_flow::{ControlFlow, Irreducible};
pub use effects::Clobber;
pub use frame_state::*;
pub use graph::*;
pub use operation::*;
pub use stamp::Stamp;
pub use vector_loop::VectorLoop;
