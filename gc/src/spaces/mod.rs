//! Spaces: the ways in which a range of addresses is handed out.

mod bump;
mod free_list;

pub use bump::BumpSpace;
pub use free_list::{FreeListSpace, Sweep};

/// A request for an object's `size` bytes, and for `up_to` in all if the rest can serve as a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub size: usize,
    pub up_to: usize,
    /// Whether the object is known to hold no references.
    pub is_leaf: bool,
}

impl Request {
    pub fn exactly(size: usize) -> Request {
        Request::buffer(size, size)
    }

    pub fn buffer(size: usize, up_to: usize) -> Request {
        Request { size, up_to: up_to.max(size), is_leaf: false }
    }
}
