//! Locks, waiting and sleeping.

mod locking;
mod waiting;

pub use waiting::{Status, THREAD_STATUS};
