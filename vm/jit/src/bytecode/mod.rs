//! What can be found out from a method's bytecode alone, before or without building its graph.

mod borrowing;
mod liveness;
mod outline;

pub use borrowing::{only_borrows, only_borrows_result};
pub use liveness::live_in_handlers;
pub use outline::{Outline, Outlines, handlers_at};
