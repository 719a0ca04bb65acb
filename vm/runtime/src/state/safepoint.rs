//! Stopping the world.
//!
//! Whoever stops it holds the list of threads for the whole pause, sets every other thread's `poll`, and waits until none
//! is running. A thread announces that it runs before it reads `poll`, so either the stopper sees it running or it
//! sees the request. A running thread may block only on locks whose holders reach no safepoint.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::{Condvar, Mutex};

use super::thread_list::ThreadList;
use super::{Thread, ThreadData};

#[derive(Default)]
pub struct Safepoints {
    gate: Mutex<()>,
    /// Signalled, with `gate`, when a thread that was asked to stop has stopped.
    stopped: Condvar,
    resumed: Condvar,
}

impl ThreadData {
    /// From now on the current thread, which this is, touches no object.
    #[inline]
    pub fn stop_running(&self) {
        self.running.store(false, SeqCst);
        if self.state.poll.load(SeqCst) != 0 {
            let _gate = self.vm.safepoints.gate.lock();
            self.vm.safepoints.stopped.notify_one();
        }
    }

    /// Waits for the end of a pause, if there is one.
    #[inline]
    pub fn start_running(&self) {
        self.running.store(true, SeqCst);
        if self.state.poll.load(SeqCst) != 0 {
            self.sit_out_pause();
        }
    }

    #[cold]
    fn sit_out_pause(&self) {
        let safepoints = &self.vm.safepoints;
        let mut gate = safepoints.gate.lock();
        self.running.store(false, SeqCst);
        safepoints.stopped.notify_one();
        safepoints.resumed.wait_while(&mut gate, |()| self.state.poll.load(SeqCst) != 0);
        self.running.store(true, SeqCst);
    }
}

impl Thread {
    /// A safepoint.
    #[inline(always)]
    pub fn poll(&mut self) {
        if self.state.poll.load(Relaxed) != 0 {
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
            for other in others() {
                other.state.poll.store(1, SeqCst);
                other.state.stack_limit.store(usize::MAX, SeqCst);
            }
            safepoints.stopped.wait_while(&mut gate, |()| others().any(|other| other.running.load(SeqCst)));
        }
        let result = work(self, &list.live);
        let _gate = safepoints.gate.lock();
        for other in others() {
            other.state.stack_limit.store(other.compiled_stack_limit(), SeqCst);
            other.state.poll.store(0, SeqCst);
        }
        safepoints.resumed.notify_all();
        result
    }
}
