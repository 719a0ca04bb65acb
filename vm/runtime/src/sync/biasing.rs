//! Biased locking (Russell and Detlefs, 2006): the first thread to lock an object keeps it reserved, and from then on
//! locks and unlocks it with no atomic instruction, by its lock stack alone.
//!
//! A bias is a thread's number and its class's epoch, in the mark word's hash bits. Taking it from another thread needs
//! a pause. A class whose objects keep changing hands first gets a new epoch, which lets all their biases lapse at
//! once, and then stops being biased. A bias from another epoch is never held, so anyone may replace it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use heapsmith_heap_layout::{LockState, MarkWord};

use crate::memory::Object;
use crate::state::{Local, Thread, ThreadData};

/// The pauses for one class's objects after which it gets a new epoch, and after which it has none.
const REBIAS_AFTER: u32 = 20;
const GIVE_UP_AFTER: u32 = 40;

fn epoch_of(object: Object) -> u32 {
    object.shape().vm.bias_epoch.load(Relaxed)
}

fn is_current(bias: u32, object: Object) -> bool {
    bias & MarkWord::EPOCH_MASK == epoch_of(object)
}

impl Thread {
    /// Locks an object that is biased to this thread, or can be now. `None` if it is not a matter of bias.
    #[inline]
    pub(super) fn try_biased_lock(&self, object: Object) -> Option<bool> {
        let (mark, epoch) = (MarkWord(object.mark_word().load(Acquire)), epoch_of(object));
        let mine = self.state.bias.get() | epoch;
        let is_free = match mark.bias() {
            Some(bias) if bias == mine => true,
            Some(bias) if is_current(bias, object) || epoch == 0 => false,
            None if epoch == 0 || mark.hash() != 0 || mark.lock_state() != LockState::Unlocked => return None,
            _ => object.mark_word().compare_exchange(mark.0, mark.with_bias(mine).0, AcqRel, Acquire).is_ok(),
        };
        if is_free {
            self.push_thin_lock(object.raw(), false);
        }
        Some(is_free)
    }

    /// Leaves the object with no bias, unless another thread gives it one again.
    pub(super) fn revoke_bias(&mut self, local: Local) {
        let object = local.get(self);
        let mark = MarkWord(object.mark_word().load(Acquire));
        match mark.bias() {
            None => {}
            Some(bias) if !is_current(bias, object) => {
                _ = object.mark_word().compare_exchange(mark.0, mark.without_bias().0, AcqRel, Acquire);
            }
            Some(bias) if bias & !MarkWord::EPOCH_MASK == self.state.bias.get() => revoke(object, Some(self)),
            Some(_) => self.stop_the_world(|thread, all| revoke_in_pause(thread, local.get(thread), all)),
        }
    }

    /// Never zero.
    pub fn identity_hash(&mut self, object: Local) -> u32 {
        loop {
            match object.get(self).identity_hash() {
                Some(hash) => return hash,
                None => self.revoke_bias(object),
            }
        }
    }
}

/// The lock becomes thin if `owner` holds it. That is the current thread, or is stopped.
fn revoke(object: Object, owner: Option<&ThreadData>) {
    let is_held = owner.is_some_and(|owner| owner.renumber_thin_lock(object.raw()));
    let mark = MarkWord(object.mark_word().load(Acquire)).without_bias();
    object
        .mark_word()
        .store(mark.with_lock_state(if is_held { LockState::Thin } else { LockState::Unlocked }).0, Relaxed);
}

fn revoke_in_pause(thread: &Thread, object: Object, all: &[&'static ThreadData]) {
    let bias_of = |object: Object| MarkWord(object.mark_word().load(Acquire)).bias();
    let Some(bias) = bias_of(object) else { return };
    revoke(object, all.iter().copied().find(|other| other.state.bias.get() == bias & !MarkWord::EPOCH_MASK));
    let epoch = match object.class().revocations.fetch_add(1, Relaxed) + 1 {
        REBIAS_AFTER => epoch_of(object) + 1,
        GIVE_UP_AFTER => 0,
        _ => return,
    };
    object.shape().vm.bias_epoch.store(epoch, Relaxed);
    for &holder in all {
        // SAFETY: a lock stack holds references, and the world is stopped.
        let held = Vec::from_iter(holder.thin_locked().map(|raw| unsafe { thread.object_at(raw) }));
        for other in held.into_iter().filter(|&other| other.class() == object.class() && bias_of(other).is_some()) {
            revoke(other, Some(holder));
        }
    }
}
