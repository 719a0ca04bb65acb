//! Locks, waiting and sleeping.

mod biasing;
mod locking;
mod waiting;

pub use waiting::{Status, THREAD_STATUS};
