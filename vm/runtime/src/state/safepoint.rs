//! Getting threads out of compiled code: all of them for a pause, or one so that it can throw.
//!
//! Whoever stops the world holds the list of threads for the whole pause, sets `PAUSE` in every other thread's `poll`,
//! and waits until none is running. A thread announces that it runs before it reads `poll`, so either the stopper sees
//! it running or it sees the request. A running thread may block only on locks whose holders reach no safepoint.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::{Condvar, Mutex};

use super::error::INTERNAL;
use super::thread_list::ThreadList;
use super::{Result, Thread, ThreadData, Thrown};

/// The bits of `poll`. While one is set, compiled code leaves by its next poll or call.
const PAUSE: usize = 1;
const FAULT: usize = 2;

#[derive(Default)]
pub struct Safepoints {
    gate: Mutex<()>,
    /// Signalled, with `gate`, when a thread that was asked to stop has stopped.
    stopped: Condvar,
    resumed: Condvar,
}

impl ThreadData {
    #[inline(always)]
    fn is_asked_to_pause(&self) -> bool {
        self.state.poll.load(SeqCst) & PAUSE != 0
    }

    pub fn is_running(&self) -> bool {
        self.running.load(SeqCst)
    }

    fn ask(&self, request: usize) {
        self.state.poll.fetch_or(request, SeqCst);
        self.state.stack_limit.store(usize::MAX, SeqCst);
    }

    /// The limit is set before the requests are read, so that one which arrives meanwhile is not lost.
    pub(super) fn reset_stack_limit(&self) {
        self.state.stack_limit.store(self.compiled_stack_limit(), SeqCst);
        if self.state.poll.load(SeqCst) != 0 {
            self.state.stack_limit.store(usize::MAX, SeqCst);
        }
    }

    fn withdraw(&self, request: usize) {
        self.state.poll.fetch_and(!request, SeqCst);
        self.reset_stack_limit();
    }

    /// While it is, the current thread, which this is, interprets whatever it calls.
    pub fn set_short_of_heap(&self, is_short: bool) {
        if self.is_short_of_heap.load(Relaxed) != is_short {
            self.is_short_of_heap.store(is_short, Relaxed);
            self.reset_stack_limit();
        }
    }

    /// An access to memory outside the heap has failed where nothing can be thrown. Safe in a signal handler.
    pub fn note_fault(&self) {
        self.ask(FAULT);
    }

    #[inline(always)]
    pub fn has_faulted(&self) -> bool {
        self.state.poll.load(Relaxed) & FAULT != 0
    }

    /// Throws the error for a fault that has been noted.
    #[inline(always)]
    pub fn check_fault(&self) -> Result<()> {
        if self.has_faulted() { Err(self.take_fault()) } else { Ok(()) }
    }

    #[cold]
    fn take_fault(&self) -> Thrown {
        self.withdraw(FAULT);
        Thrown::new(INTERNAL, "a fault occurred in an unsafe memory access operation")
    }

    /// From now on the current thread, which this is, touches no object.
    #[inline]
    pub fn stop_running(&self) {
        self.running.store(false, SeqCst);
        if self.is_asked_to_pause() {
            let _gate = self.vm.safepoints.gate.lock();
            self.vm.safepoints.stopped.notify_one();
        }
    }

    /// Waits for the end of a pause, if there is one.
    #[inline]
    pub fn start_running(&self) {
        self.running.store(true, SeqCst);
        if self.is_asked_to_pause() {
            self.sit_out_pause();
        }
    }

    #[cold]
    fn sit_out_pause(&self) {
        let safepoints = &self.vm.safepoints;
        let mut gate = safepoints.gate.lock();
        self.running.store(false, SeqCst);
        safepoints.stopped.notify_one();
        safepoints.resumed.wait_while(&mut gate, |()| self.is_asked_to_pause());
        self.running.store(true, SeqCst);
    }
}

impl Thread {
    /// A safepoint.
    #[inline(always)]
    pub fn poll(&mut self) {
        if self.is_asked_to_pause() {
            self.sit_out_pause();
        }
    }

    /// Runs `work`, which may block and cannot touch the heap, while collections go on.
    #[inline]
    pub fn blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.stop_running();
        let result = work();
        self.start_running();
        result
    }

    /// Runs `work` on the list of all threads, this one included, while the others are stopped.
    pub fn stop_the_world<T>(&mut self, work: impl FnOnce(&Thread, &[&'static ThreadData]) -> T) -> T {
        let list = self.thread_list();
        self.stop_listed(&list, work)
    }

    /// The same, for a thread that holds the list already.
    pub fn stop_listed<T>(&self, list: &ThreadList, work: impl FnOnce(&Thread, &[&'static ThreadData]) -> T) -> T {
        let safepoints = &self.vm.safepoints;
        let others = || list.live.iter().filter(|&&other| !std::ptr::eq(other, self.0));
        {
            let mut gate = safepoints.gate.lock();
            others().for_each(|other| other.ask(PAUSE));
            safepoints.stopped.wait_while(&mut gate, |()| others().any(|other| other.is_running()));
        }
        let result = work(self, &list.live);
        let _gate = safepoints.gate.lock();
        others().for_each(|other| other.withdraw(PAUSE));
        safepoints.resumed.notify_all();
        result
    }
}
