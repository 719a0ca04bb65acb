//! The state that the heap keeps in each thread.

use std::cell::Cell;

/// One thread's allocation buffer and barrier state. Only that thread touches it, or a collector in a pause.
/// It must not move between `Heap::attach` and `Heap::detach`.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Mutator {
    pub(crate) top: Cell<usize>,
    pub(crate) limit: Cell<usize>,
}

impl Mutator {
    /// The bytes of all objects that this thread has allocated, exactly.
    pub fn allocated_bytes(&self) -> u64 {
        todo!()
    }
}
