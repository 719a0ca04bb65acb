//! The passes over a finished graph.

pub mod escape;
pub mod frequencies;
pub mod initialising_stores;
pub mod loops;
pub mod schedule;
pub mod selects;
pub mod simplify;
