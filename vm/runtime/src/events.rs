//! What the runtime tells an observer. The heap has events of its own.

use std::time::Duration;

#[derive(Clone, Debug)]
pub enum Event {
    Compiled {
        method: String,
        bytes: usize,
        duration: Duration,
    },
    /// With no reason, the code was invalidated or met an exception.
    Deoptimized {
        method: String,
        reason: Option<String>,
    },
    /// For classes outside the boot loader.
    Class {
        step: ClassStep,
        name: String,
        loader: String,
    },
    /// An allocation that was picked with a chance in proportion to its size.
    AllocationSample {
        /// The innermost frame, as a stack trace shows it.
        site: String,
        class: String,
        size: usize,
        /// The bytes that its thread has allocated since the last sample.
        weight: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassStep {
    Loaded,
    Linked,
    Initialised,
}

/// Called on the thread that causes the event. It must not wait for a Java thread.
pub type Observer = Box<dyn Fn(Event) + Send + Sync>;
