//! The passes over a finished graph.

pub mod census;
pub mod escape;
pub mod frequencies;
pub mod initialising_stores;
pub mod locks;
pub mod loops;
mod reasons;
pub mod schedule;
pub mod selects;
pub mod simplify;
pub mod stack;
