//! `monitorenter` and `monitorexit`.
//!
//! A lock is thin while one thread at a time wants it: the mark word says so, and the object is on that thread's lock
//! stack. A rival or a waiter inflates it, and the holder moves its entries into the monitor when it next looks.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use heapsmith_heap_layout::{LockState, MarkWord};
use parking_lot::MutexGuard;

use super::Status;
use crate::memory::Object;
use crate::state::error::ILLEGAL_MONITOR_STATE;
use crate::state::{Local, Monitor, MonitorState, Owner, Result, Thread, Thrown};

/// How often a thread looks again before it goes to sleep on a lock. Until then it leaves a thin lock thin, and lets a fat
/// one become so.
pub(super) const SPINS: u32 = 12;
const LONGEST_BACK_OFF: u32 = 128;

/// Each look takes the lock's cache line from its holder, so they come ever more rarely.
fn back_off(attempt: u32) {
    (0..(4 << attempt).min(LONGEST_BACK_OFF)).for_each(|_| std::hint::spin_loop());
}

/// Changes the lock state if it is `from`, with no bias.
#[inline]
fn transition(object: Object, from: LockState, to: LockState) -> bool {
    let applies = |mark: &MarkWord| mark.lock_state() == from && mark.bias().is_none();
    let change = |mark| Some(MarkWord(mark)).filter(applies).map(|mark| mark.with_lock_state(to).0);
    object.mark_word().fetch_update(Ordering::AcqRel, Ordering::Acquire, change).is_ok()
}

fn lock_state(object: Object) -> LockState {
    MarkWord(object.mark_word().load(Ordering::Acquire)).lock_state()
}

pub(super) fn not_owner() -> Thrown {
    Thrown::new(ILLEGAL_MONITOR_STATE, "current thread is not owner")
}

impl Thread {
    /// Takes the lock if that needs no new monitor and no waiting.
    #[inline]
    pub fn try_lock(&self, object: Object) -> bool {
        if self.is_fat(object) {
            return self.try_lock_fat(object);
        }
        if let Some(is_locked) = self.try_biased_lock(object) {
            return is_locked;
        }
        let recursive = !transition(object, LockState::Unlocked, LockState::Thin);
        if recursive && !(lock_state(object) == LockState::Thin && self.has_thin_lock(object.raw())) {
            return false;
        }
        self.push_thin_lock(object.raw(), recursive);
        true
    }

    #[inline(never)]
    fn try_lock_fat(&self, object: Object) -> bool {
        let monitor = self.fat_monitor(object);
        let (mut state, me) = (monitor.state.lock(), Owner::Thread(self.address()));
        if state.owner == Owner::Nobody {
            (state.owner, state.depth) = (me, 0);
        }
        state.depth += usize::from(state.owner == me);
        state.owner == me
    }

    fn fat_monitor(&self, object: Object) -> ManuallyDrop<Arc<Monitor>> {
        // SAFETY: this thread is running, and no caller reaches a safepoint.
        unsafe { self.vm.monitors.find(&self.last_monitor, object.raw(), object.identity_hash().expect("it has one")) }
    }

    pub fn lock(&mut self, object: Local) {
        for attempt in 0..SPINS {
            if self.try_lock(object.get(self)) {
                return;
            }
            self.revoke_bias(object);
            back_off(attempt);
        }
        self.identity_hash(object);
        let monitor = self.monitor_of(object.get(self));
        if let Some(mut state) = self.owned(&monitor, object.get(self)) {
            state.depth += 1;
            return;
        }
        self.awaited.set(Some(object));
        self.acquire(&monitor, 1, 1);
        self.awaited.set(None);
    }

    /// Reaches no safepoint.
    #[inline]
    pub fn unlock(&self, object: Object) -> Result<()> {
        if lock_state(object) == LockState::Unlocked {
            // A thread holds such an object only by a bias.
            return self.pop_thin_lock(object.raw()).map(drop).ok_or_else(not_owner);
        }
        if lock_state(object) == LockState::Thin {
            let last = self.pop_thin_lock(object.raw()).ok_or_else(not_owner)?;
            if !last || transition(object, LockState::Thin, LockState::Unlocked) {
                return Ok(());
            }
            // A rival has just inflated it.
            self.push_thin_lock(object.raw(), false);
        }
        self.unlock_fat(object)
    }

    #[inline(never)]
    fn unlock_fat(&self, object: Object) -> Result<()> {
        let monitor = self.is_fat(object).then(|| self.fat_monitor(object)).ok_or_else(not_owner)?;
        let mut state = self.owned(&monitor, object).ok_or_else(not_owner)?;
        state.depth -= 1;
        if state.depth == 0 {
            // SAFETY: this thread is running, and those are the object's monitor and its state.
            unsafe { monitor.release(state, object.raw()) };
        }
        Ok(())
    }

    /// For a thread that C code detaches, which need not have released what it has locked.
    pub fn release_all_locks(&self) {
        let held = Vec::from_iter(self.thin_locked().chain(self.vm.monitors.owned_by(self)));
        // SAFETY: both are roots, and nothing here reaches a safepoint.
        held.into_iter().for_each(|raw| while self.unlock(unsafe { self.object_at(raw) }).is_ok() {});
    }

    pub fn holds_lock(&self, object: Object) -> bool {
        self.has_thin_lock(object.raw())
            || self.is_fat(object) && self.owned(&self.monitor_of(object), object).is_some()
    }

    pub(super) fn is_fat(&self, object: Object) -> bool {
        lock_state(object) == LockState::Fat
    }

    /// The object has its identity hash, and so can have no bias.
    pub(super) fn monitor_of(&self, object: Object) -> Arc<Monitor> {
        self.vm.monitors.of(object.raw(), object.identity_hash().expect("it has one"))
    }

    /// Inflates the lock, and gives the state of the object's monitor if this thread owns it.
    pub(super) fn owned<'m>(&self, monitor: &'m Monitor, object: Object) -> Option<MutexGuard<'m, MonitorState>> {
        // SAFETY: this thread is running, and every caller has got the monitor from the object.
        let mut state = unsafe { monitor.awake(object.raw()) };
        if state.owner == Owner::ThinHolder && self.has_thin_lock(object.raw()) {
            state.owner = Owner::Thread(self.address());
            state.depth = std::iter::from_fn(|| self.pop_thin_lock(object.raw())).count();
        }
        (state.owner == Owner::Thread(self.address())).then_some(state)
    }

    /// Waits for a monitor that this thread does not own, and takes it `depth` times.
    pub(super) fn acquire(&mut self, monitor: &Monitor, depth: usize, spins: u32) {
        let me = Owner::Thread(self.address());
        let take = |state: &mut MonitorState| {
            let free = state.owner == Owner::Nobody;
            if free {
                (state.owner, state.depth) = (me, depth);
            }
            free
        };
        for attempt in 0..spins {
            if take(&mut monitor.state.lock()) {
                return;
            }
            back_off(attempt);
        }
        self.block_as(Status::Blocked, || monitor.released.wait_while(&mut monitor.state.lock(), |state| !take(state)));
    }
}
