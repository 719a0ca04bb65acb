//! The SSA graph: basic blocks of scheduled nodes, with frame states and exception edges.
#![forbid(unsafe_code)]

mod access;
mod allocation;
mod allocation_site;
mod call;
mod condition;
mod construction;
mod control_flow;
mod effects;
mod frame_state;
mod graph;
mod identities;
mod operation;
mod printer;
mod stamp;
mod terminator;
mod types;
mod uses;
pub mod vector_loop;
mod verifier;

pub use access::{Access, Location, Order};
pub use allocation_site::{AllocationId, AllocationSite, Cause, Counter, Escape, Fate};
pub use call::{Call, Callee, Contents, OnException};
pub use condition::{Condition, Outcomes, Test};
pub use control_flow::{ControlFlow, Irreducible};
pub use effects::Clobber;
pub use frame_state::*;
pub use graph::*;
pub use identities::{MethodId, ObjectHandle, ShapeId, Site};
pub use operation::*;
pub use stamp::Stamp;
pub use terminator::Terminator;
pub use types::Type;
pub use vector_loop::VectorLoop;
