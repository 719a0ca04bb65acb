//! `wait` and `notify`, `sleep`, `park`, and interrupts.

use std::time::{Duration, Instant};

use super::locking::{SPINS, not_owner};
use crate::memory::{KnownField, Object, ThreadField};
use crate::state::error::INTERRUPTED;
use crate::state::{Local, Owner, Result, Thread, Thrown};

pub static THREAD_STATUS: ThreadField = ThreadField::new("threadStatus");
static INTERRUPT_FLAG: KnownField = KnownField::new("java/lang/Thread", "interrupted");

/// The values of `Thread.threadStatus`, which are JVMTI's thread states.
#[derive(Clone, Copy)]
pub enum Status {
    Terminated = 0x002,
    Runnable = 0x005,
    Sleeping = 0x0e1,
    Waiting = 0x191,
    WaitingTimed = 0x1a1,
    Parked = 0x291,
    ParkedTimed = 0x2a1,
    Blocked = 0x401,
}

/// `None` is never, and so is a time too far away to represent.
fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

impl Thread {
    pub fn set_status(&self, status: Status) {
        if let Some(thread) = self.java_thread_of(self) {
            THREAD_STATUS.set(thread, status as i32);
        }
    }

    pub(super) fn block_as(&mut self, status: Status, work: impl FnOnce()) {
        let (me, mut counts) = (self.data(), self.wait_counts.get());
        let is_for_lock = matches!(status, Status::Blocked);
        *(if is_for_lock { &mut counts.blocked } else { &mut counts.waited }) += 1;
        self.wait_counts.set(counts);
        self.set_status(status);
        self.blocking(|| if is_for_lock { me.vm.turns.await_lock(me, work) } else { work() });
        self.set_status(Status::Runnable);
    }

    fn is_interrupted(&self) -> bool {
        self.java_thread().field(&INTERRUPT_FLAG).get()
    }

    /// Turns a pending interrupt into an InterruptedException.
    fn consume_interrupt(&self, thrown: impl FnOnce() -> Thrown) -> Result<()> {
        if !self.is_interrupted() {
            return Ok(());
        }
        self.java_thread().field(&INTERRUPT_FLAG).set(false);
        Err(thrown())
    }

    pub fn sleep(&mut self, duration: Duration) -> Result<()> {
        let (me, deadline) = (self.data(), deadline_after(Some(duration)));
        loop {
            self.consume_interrupt(|| Thrown::new(INTERRUPTED, "sleep interrupted"))?;
            if has_passed(deadline) {
                return Ok(());
            }
            self.block_as(Status::Sleeping, || me.vm.turns.await_event(me, &me.wakeup, deadline));
        }
    }

    pub fn park(&mut self, timeout: Option<Duration>) {
        let me = self.data();
        if !me.permit.take() && !self.is_interrupted() {
            let status = if timeout.is_some() { Status::ParkedTimed } else { Status::Parked };
            let deadline = deadline_after(me.vm.turns.timeout(me, timeout));
            self.block_as(status, || me.vm.turns.await_event(me, &me.permit, deadline));
        }
    }

    pub fn wait(&mut self, object: Local, timeout: Option<Duration>) -> Result<()> {
        let (me, deadline) = (self.data(), deadline_after(self.vm.turns.timeout(self, timeout)));
        self.identity_hash(object);
        let monitor = self.monitor_of(object.get(self));
        let depth = {
            let mut state = self.owned(&monitor, object.get(self)).ok_or_else(not_owner)?;
            self.consume_interrupt(|| Thrown::plain(INTERRUPTED))?;
            state.waiters.push_back(me);
            state.owner = Owner::Nobody;
            state.depth
        };
        monitor.released.notify_one();
        self.awaited.set(Some(object));
        let status = if timeout.is_some() { Status::WaitingTimed } else { Status::Waiting };
        // A notifier takes the thread off the queue, so one that leaves the queue itself has used up no notification.
        let notified = loop {
            self.block_as(status, || me.vm.turns.await_event(me, &me.wakeup, deadline));
            let mut state = monitor.state.lock();
            match state.waiters.iter().position(|&waiter| std::ptr::eq(waiter, me)) {
                None => break true,
                Some(index) if self.is_interrupted() || has_passed(deadline) => {
                    state.waiters.remove(index);
                    break false;
                }
                Some(_) => {}
            }
        };
        self.acquire(&monitor, depth, SPINS);
        self.awaited.set(None);
        if notified { Ok(()) } else { self.consume_interrupt(|| Thrown::plain(INTERRUPTED)) }
    }

    /// Wakes at most `limit` waiters.
    pub fn notify(&self, object: Object, limit: usize) -> Result<()> {
        if !self.is_fat(object) {
            return if self.holds_lock(object) { Ok(()) } else { Err(not_owner()) };
        }
        let monitor = self.monitor_of(object);
        let mut state = self.owned(&monitor, object).ok_or_else(not_owner)?;
        let count = state.waiters.len().min(limit);
        state.waiters.drain(..count).for_each(|waiter| waiter.wakeup.signal());
        Ok(())
    }
}
