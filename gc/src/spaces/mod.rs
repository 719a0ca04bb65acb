//! Spaces: the ways in which a range of addresses is handed out.

mod bump;

pub use bump::BumpSpace;
