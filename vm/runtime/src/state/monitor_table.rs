//! The monitors of objects whose lock is fat, found by identity hash.
//!
//! An object's mark word turns fat only under its shard's lock, and back only in a pause. Each pause first deflates
//! the idle monitors, so the table keeps no object alive that no thread is using.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashTable;
use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, LockState, MarkWord, ObjectRef};
use parking_lot::{Condvar, Mutex};

use super::ThreadData;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Nobody,
    /// The thread that has the object on its lock stack, and has not noticed the monitor yet.
    ThinHolder,
    Thread(usize),
}

pub struct MonitorState {
    pub owner: Owner,
    pub depth: usize,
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

impl MonitorTable {
    /// The object's monitor, which is made if it has none.
    ///
    /// # Safety
    /// The caller is running, and `object` is alive and has this identity hash.
    pub unsafe fn inflate(&self, object: ObjectRef, identity_hash: u32) -> Arc<Monitor> {
        let hash = u64::from(identity_hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut shard = self.shards[(identity_hash >> 8) as usize % self.shards.len()].lock();
        let is_same = |monitor: &Arc<Monitor>| monitor.object.load(Ordering::Relaxed) == object.address().0;
        let entry = shard.entry(hash, is_same, |monitor| monitor.hash).or_insert_with(|| {
            // SAFETY: the caller's promise.
            let was_held = unsafe { set_lock_state(object, LockState::Fat) } == LockState::Thin;
            let owner = if was_held { Owner::ThinHolder } else { Owner::Nobody };
            let state = Mutex::new(MonitorState { owner, depth: 0, waiters: VecDeque::new() });
            Arc::new(Monitor { object: AtomicUsize::new(object.address().0), hash, state, released: Condvar::new() })
        });
        entry.get().clone()
    }

    /// The monitor of an object whose lock is fat. Asked again, it takes no lock.
    ///
    /// # Safety
    /// As for `inflate`, and the result is not used after the thread's next safepoint.
    #[inline]
    pub unsafe fn find(&self, last: &LastMonitor, object: ObjectRef, identity_hash: u32) -> &Monitor {
        let (now, (then, known, _)) = (self.deflations.load(Ordering::Relaxed), last.0.get());
        // SAFETY: the caller's promise, and the table keeps the monitor until the next deflation.
        unsafe {
            if (then, known) != (now, Some(object)) {
                last.0.set((now, Some(object), Arc::as_ptr(&self.inflate(object, identity_hash)) as usize));
            }
            &*(last.0.get().2 as *const Monitor)
        }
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
                let busy = Arc::strong_count(monitor) > 1 || monitor.state.lock().owner != Owner::Nobody;
                if let (false, Some(object)) = (busy, ObjectRef::at(Address(monitor.object.load(Ordering::Relaxed)))) {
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
