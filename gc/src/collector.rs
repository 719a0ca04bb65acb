//! What the heap asks of a collector.

use crate::memory::Region;

/// A request for an object's bytes, and for more if they can serve as a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub size: usize,
    pub up_to: usize,
}

impl Request {
    pub fn exactly(size: usize) -> Request {
        Request { size, up_to: size }
    }
}

pub trait Collector: Send {
    fn allocate(&mut self, request: Request) -> Option<Region>;
    fn occupied(&self) -> Region;
}
