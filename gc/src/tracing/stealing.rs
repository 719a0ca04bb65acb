//! One trace on several threads, balanced by work stealing (Flood and others, 2001).
//!
//! A thread works on its private list. Whenever its deque is empty it moves the older half of that list there, since
//! older entries lead to larger parts of the graph. The trace is over when no thread has work.

use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_deque::{Stealer, Worker};
use crossbeam_utils::{Backoff, CachePadded};

use super::worklist::{Packet, Worklist};
use crate::workers::Workers;

/// One thread's part in a trace.
pub trait Sharer: Send {
    type Entry: Send;

    fn worklist(&mut self) -> &mut Worklist<Self::Entry>;

    /// Empties the list, and shows it to `offer` every so often.
    fn drain_and_offer(&mut self, offer: impl FnMut(&mut Worklist<Self::Entry>));
}

pub fn drain_together<S: Sharer>(workers: &Workers, sharers: &mut [S]) {
    let mut members = Vec::from_iter(sharers.iter_mut().map(|sharer| (sharer, Worker::new_lifo())));
    let stealers = Vec::from_iter(members.iter().map(|(_, deque)| deque.stealer()));
    let busy = CachePadded::new(AtomicUsize::new(members.len()));
    workers.each(&mut members, |(sharer, deque)| {
        loop {
            sharer.drain_and_offer(|worklist| {
                if deque.is_empty()
                    && let Some(packet) = worklist.split_off()
                {
                    deque.push(packet);
                }
            });
            let Some(packet) = deque.pop().or_else(|| steal(&stealers, &busy)) else { break };
            sharer.worklist().take_on(packet);
        }
    });
}

/// A thread counts as busy before it takes anything, so `busy` is zero only when no work is left anywhere.
fn steal<T>(stealers: &[Stealer<Packet<T>>], busy: &AtomicUsize) -> Option<Packet<T>> {
    let backoff = Backoff::new();
    busy.fetch_sub(1, Ordering::SeqCst);
    while busy.load(Ordering::SeqCst) > 0 {
        if let Some(victim) = stealers.iter().find(|stealer| !stealer.is_empty()) {
            busy.fetch_add(1, Ordering::SeqCst);
            if let Some(packet) = victim.steal().success() {
                return Some(packet);
            }
            busy.fetch_sub(1, Ordering::SeqCst);
        }
        backoff.snooze();
    }
    None
}
