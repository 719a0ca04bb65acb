//! What compiled code and the runtime agree on.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use heapsmith_gc::Mutator;

/// The part of a thread that compiled code reaches through its thread register.
#[derive(Debug, Default)]
#[repr(C)]
pub struct ThreadState {
    pub mutator: Mutator,
    /// Not zero while a safepoint is requested.
    pub poll: AtomicUsize,
    /// The lowest native stack pointer allowed for Java frames. A safepoint request also sets it to `usize::MAX`, so
    /// that the check at method entry doubles as a poll.
    pub stack_limit: AtomicUsize,
    /// The pending exception or zero. A root.
    pub exception: Cell<usize>,
    /// The address of the thread's `java.lang.Thread`. A root.
    pub java_thread: Cell<usize>,
    /// Points past the last entry of the thin-lock stack, which grows upward from a zero sentinel. An entry is an
    /// object's address, with the lowest bit set if the lock was already held.
    pub lock_top: Cell<usize>,
    pub lock_end: Cell<usize>,
}
