//! The monitors of objects whose lock is fat, found by identity hash.
//!
//! An object's mark word turns fat and back only under its monitor's lock, or in a pause. A monitor that has long had no
//! rival goes dormant, so that its lock is thin again. Each pause first drops the idle monitors, so the table keeps no
//! object alive that no thread is using.

use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashTable;
use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, LockState, MarkWord, ObjectRef};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::ThreadData;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Nobody,
    /// The monitor is dormant, and the mark word says whether the lock is held.
    MarkWord,
    /// The thread that has the object on its lock stack, and has not noticed the monitor yet.
    ThinHolder,
    Thread(usize),
}

pub struct MonitorState {
    pub owner: Owner,
    pub depth: usize,
    /// How often in a row it has been released with no other thread after it.
    calm: u32,
    /// The threads in `Object.wait` that have not been notified.
    pub waiters: VecDeque<&'static ThreadData>,
}

pub struct Monitor {
    object: AtomicUsize,
    hash: u64,
    pub state: Mutex<MonitorState>,
    pub released: Condvar,
}

#[derive(Default)]
pub struct MonitorTable {
    shards: [Mutex<HashTable<Arc<Monitor>>>; 16],
    /// How often it has dropped idle monitors, which it does before objects move.
    deflations: AtomicUsize,
}

/// What a thread last found in the table: the count of deflations then, the object and the monitor's address.
#[derive(Default)]
pub struct LastMonitor(Cell<(usize, Option<ObjectRef>, usize)>);

/// # Safety
/// `object` is alive and does not move meanwhile.
unsafe fn set_lock_state(object: ObjectRef, state: LockState) -> LockState {
    // SAFETY: the caller's promise.
    let word = unsafe { object.mark_word() };
    let change = |mark| Some(MarkWord(mark).with_lock_state(state).0);
    MarkWord(word.fetch_update(Ordering::AcqRel, Ordering::Acquire, change).unwrap_or_default()).lock_state()
}

impl Monitor {
    /// After so many calm releases, the cost of inflating again is small beside what a thin lock saves.
    const CALM_RELEASES: u32 = 8;

    /// Its state, which is not dormant.
    ///
    /// # Safety
    /// The caller is running, and this is the monitor of `object`.
    pub unsafe fn awake(&self, object: ObjectRef) -> MutexGuard<'_, MonitorState> {
        let mut state = self.state.lock();
        if state.owner == Owner::MarkWord {
            // SAFETY: the caller's promise.
            let was_held = unsafe { set_lock_state(object, LockState::Fat) } == LockState::Thin;
            (state.owner, state.calm) = (if was_held { Owner::ThinHolder } else { Owner::Nobody }, 0);
        }
        state
    }

    /// Leaves it with no owner. Every thread that waits for it or on it has a clone of it.
    ///
    /// # Safety
    /// As for `awake`, and `state` is this monitor's.
    pub unsafe fn release(self: &Arc<Monitor>, mut state: MutexGuard<MonitorState>, object: ObjectRef) {
        state.calm = if Arc::strong_count(self) == 1 { state.calm + 1 } else { 0 };
        if state.calm < Self::CALM_RELEASES {
            state.owner = Owner::Nobody;
            drop(state);
            self.released.notify_one();
        } else {
            state.owner = Owner::MarkWord;
            // SAFETY: the caller's promise.
            unsafe { set_lock_state(object, LockState::Unlocked) };
        }
    }
}

impl MonitorTable {
    /// The object's monitor. If it has none, it gets a dormant one.
    pub fn of(&self, object: ObjectRef, identity_hash: u32) -> Arc<Monitor> {
        let hash = u64::from(identity_hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut shard = self.shards[(identity_hash >> 8) as usize % self.shards.len()].lock();
        let is_same = |monitor: &Arc<Monitor>| monitor.object.load(Ordering::Relaxed) == object.address().0;
        let entry = shard.entry(hash, is_same, |monitor| monitor.hash).or_insert_with(|| {
            let state =
                Mutex::new(MonitorState { owner: Owner::MarkWord, depth: 0, calm: 0, waiters: VecDeque::new() });
            Arc::new(Monitor { object: AtomicUsize::new(object.address().0), hash, state, released: Condvar::new() })
        });
        entry.get().clone()
    }

    /// The same, as the table's own clone. Asked again, it takes no lock.
    ///
    /// # Safety
    /// The caller is running, and does not use the result after its next safepoint.
    #[inline]
    pub unsafe fn find(&self, last: &LastMonitor, object: ObjectRef, identity_hash: u32) -> ManuallyDrop<Arc<Monitor>> {
        let (now, (then, known, _)) = (self.deflations.load(Ordering::Relaxed), last.0.get());
        if (then, known) != (now, Some(object)) {
            last.0.set((now, Some(object), Arc::as_ptr(&self.of(object, identity_hash)) as usize));
        }
        // SAFETY: the caller's promise, and the table keeps the monitor until the next deflation.
        ManuallyDrop::new(unsafe { Arc::from_raw(last.0.get().2 as *const Monitor) })
    }

    /// The objects whose monitors a thread has claimed.
    pub fn owned_by(&self, thread: &ThreadData) -> Vec<ObjectRef> {
        let monitors = self.shards.iter().flat_map(|shard| Vec::from_iter(shard.lock().iter().cloned()));
        let owned = monitors.filter(|monitor| monitor.state.lock().owner == Owner::Thread(thread.address()));
        owned.filter_map(|monitor| ObjectRef::at(Address(monitor.object.load(Ordering::Relaxed)))).collect()
    }

    /// # Safety
    /// The world is stopped, and no collection has begun.
    pub unsafe fn deflate_idle(&self) {
        self.deflations.fetch_add(1, Ordering::Relaxed);
        for shard in &self.shards {
            shard.lock().retain(|monitor| {
                let owner = monitor.state.lock().owner;
                let busy = Arc::strong_count(monitor) > 1 || !matches!(owner, Owner::Nobody | Owner::MarkWord);
                let object = ObjectRef::at(Address(monitor.object.load(Ordering::Relaxed)));
                if let (false, Owner::Nobody, Some(object)) = (busy, owner, object) {
                    // SAFETY: the table has kept the object alive.
                    unsafe { set_lock_state(object, LockState::Unlocked) };
                }
                busy
            });
        }
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn visit(&self, visitor: &mut dyn RootVisitor) {
        for shard in &self.shards {
            for monitor in shard.lock().iter() {
                // SAFETY: the word holds a reference.
                unsafe { visitor.visit(RootSlot::Wide(Address(monitor.object.as_ptr() as usize))) };
            }
        }
    }
}
