//! The passes over a parsed graph. `pipeline` has their order.

pub mod census;
pub mod escape;
pub mod frequencies;
mod in_place;
pub mod initialising_stores;
pub mod locks;
pub mod loops;
pub mod oracle;
pub mod parcels;
mod reasons;
pub mod schedule;
pub mod selects;
pub mod simplify;
pub mod stack;
pub mod vectorise;
