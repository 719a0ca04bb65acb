//! What a thread sleeps on.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

/// A signal that stays set until one wait consumes it.
#[derive(Default)]
pub struct Event {
    set: Mutex<bool>,
    changed: Condvar,
}

impl Event {
    pub fn signal(&self) {
        *self.set.lock() = true;
        self.changed.notify_one();
    }

    /// Consumes the signal, if it is set.
    pub fn take(&self) -> bool {
        std::mem::take(&mut self.set.lock())
    }

    pub fn is_set(&self) -> bool {
        *self.set.lock()
    }

    pub fn wait(&self, deadline: Option<Instant>) {
        self.wait_until_set(deadline);
        self.take();
    }

    /// Leaves the signal set.
    pub fn wait_until_set(&self, deadline: Option<Instant>) {
        let mut set = self.set.lock();
        match deadline {
            Some(deadline) => drop(self.changed.wait_while_until(&mut set, |set| !*set, deadline)),
            None => self.changed.wait_while(&mut set, |set| !*set),
        }
    }
}
