//! The list of threads, and how one joins and leaves it. Whoever stops the world holds the list for the whole pause.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use heapsmith_heap_layout::MarkWord;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::thread::stack_pointer;
use super::{Thread, ThreadData, Vm};

/// Native stack below the limit, for the VM's own code and the JDK's C code.
const NATIVE_RESERVE: usize = 512 << 10;
/// An interpreted frame is somewhat larger than HotSpot's, and a depth that fits there should fit here.
const INTERPRETER_STACK_FACTOR: usize = 2;

/// So many can be started without asking the system.
const FEW_THREADS: usize = 256;
/// Past Linux's limit on mappings, a new thread would fail only once it runs, and so would any allocation.
static MOST_THREADS: LazyLock<usize> = LazyLock::new(|| {
    /// The interpreter's stack, and the native and signal stacks with their guards.
    const MAPPINGS_OF_A_THREAD: usize = 5;
    const OTHER_MAPPINGS: usize = 4096;
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok().and_then(|text| text.trim().parse().ok());
    limit.unwrap_or(usize::MAX).saturating_sub(OTHER_MAPPINGS) / MAPPINGS_OF_A_THREAD
});

#[derive(Default)]
pub struct ThreadList {
    pub live: Vec<&'static ThreadData>,
    spare: Vec<&'static ThreadData>,
    started: u64,
    /// Of those that Java sees.
    pub started_java_threads: u64,
    pub peak_java_threads: usize,
}

#[derive(Default)]
pub struct Threads {
    list: Mutex<ThreadList>,
    /// Signalled, with `list`, when a thread ends.
    ended: Condvar,
}

/// A thread that is listed and has not begun to run.
pub struct NewThread {
    pub data: &'static ThreadData,
    stack_size: usize,
}

impl ThreadList {
    pub fn java_threads(&self) -> impl Iterator<Item = &'static ThreadData> {
        self.live.iter().copied().filter(|data| data.id.load(Relaxed) != 0)
    }

    pub fn reset_peak(&mut self) {
        self.peak_java_threads = self.java_threads().count();
    }

    /// A listed thread has just got its `java.lang.Thread`.
    pub fn count_java_thread(&mut self) {
        self.started_java_threads += 1;
        if self.live.len() > self.peak_java_threads {
            self.peak_java_threads = self.peak_java_threads.max(self.java_threads().count());
        }
    }

    fn add(&mut self, vm: &'static Vm, stack_size: usize) -> std::io::Result<NewThread> {
        if self.live.len() >= FEW_THREADS && self.live.len() >= *MOST_THREADS {
            let advice = format!("{} threads are the most that vm.max_map_count allows", *MOST_THREADS);
            return Err(std::io::Error::other(advice));
        }
        let data = self.spare.pop().unwrap_or_else(|| Box::leak(Box::new(ThreadData::new(vm))));
        if data.state.bias.get() == 0 {
            data.state.bias.set((self.live.len() as u32 + 1) * (MarkWord::EPOCH_MASK + 1));
        }
        data.stack.map(stack_size.saturating_mul(INTERPRETER_STACK_FACTOR)).inspect_err(|_| self.spare.push(data))?;
        data.resize_lock_stack(0, 16);
        data.permit.take();
        data.wait_counts.take();
        data.sampled_bytes.take();
        self.started += 1;
        data.hash_seed.set((self.started as u32).wrapping_mul(0x9e37_79b9) | 1);
        vm.heap.attach(&data.state.mutator);
        self.live.push(data);
        Ok(NewThread { data, stack_size })
    }

    fn remove(&mut self, data: &'static ThreadData) {
        data.vm.heap.detach(&data.state.mutator);
        data.stack.unmap();
        data.release_locals(0);
        data.state.poll.store(0, Relaxed);
        data.is_short_of_heap.store(false, Relaxed);
        data.state.exception.set(0);
        data.state.java_thread.set(0);
        data.id.store(0, Relaxed);
        data.daemon.store(true, Relaxed);
        data.native_handle.store(0, Relaxed);
        self.live.retain(|&other| !std::ptr::eq(other, data));
        self.spare.push(data);
        data.vm.threads.ended.notify_all();
    }
}

impl NewThread {
    /// The VM's first thread.
    pub fn first(vm: &'static Vm, stack_size: usize) -> std::io::Result<NewThread> {
        vm.threads.list.lock().add(vm, stack_size)
    }

    /// Runs `work` on a system thread of its own. Must not be called while the thread list is held.
    pub fn spawn(
        self,
        name: String,
        work: impl FnOnce(&mut Thread) + Send + 'static,
    ) -> std::io::Result<std::thread::JoinHandle<()>> {
        let size = self.stack_size.saturating_add(ThreadData::INTERPRETED_STACK);
        let builder = std::thread::Builder::new().name(name).stack_size(size.saturating_add(NATIVE_RESERVE));
        builder.spawn(move || {
            let limit = stack_pointer() - size;
            let mut thread = self.begin(limit);
            work(&mut thread);
            thread.leave();
        })
    }

    /// Makes the calling system thread, which the VM did not start, one of its own. It has this much stack left.
    pub fn adopt(vm: &'static Vm, stack_left: usize) -> std::io::Result<Thread> {
        let new = vm.threads.list.lock().add(vm, vm.options.stack_size)?;
        Ok(new.begin(stack_pointer() - stack_left.saturating_sub(NATIVE_RESERVE).max(stack_left / 2)))
    }

    fn begin(self, stack_limit: usize) -> Thread {
        let data = self.data;
        ThreadData::set_current(Some(data));
        let _no_pause = data.vm.threads.list.lock();
        data.true_stack_limit.store(stack_limit, Relaxed);
        data.reset_stack_limit();
        // SAFETY: `pthread_self` has no preconditions.
        data.native_handle.store(unsafe { libc::pthread_self() } as usize, Relaxed);
        data.start_running();
        Thread(data)
    }
}

impl Thread {
    /// The system thread no longer belongs to the VM.
    pub fn leave(self) {
        self.stop_running();
        ThreadData::set_current(None);
        self.vm.threads.list.lock().remove(self.0);
    }

    /// No pause happens while the list is held, and its holder must not start one.
    pub fn thread_list(&mut self) -> MutexGuard<'static, ThreadList> {
        let vm = self.vm;
        self.blocking(|| vm.threads.list.lock())
    }

    /// Lists another thread. `prepare` fills in its roots before any pause can see them.
    pub fn add_thread(
        &mut self,
        stack_size: usize,
        prepare: impl FnOnce(&Thread, &'static ThreadData),
    ) -> std::io::Result<NewThread> {
        let mut list = self.thread_list();
        let new = list.add(self.vm, stack_size).inspect(|new| prepare(self, new.data))?;
        if new.data.id.load(Relaxed) != 0 {
            list.count_java_thread();
        }
        Ok(new)
    }

    /// Takes a thread that could not be spawned off the list.
    pub fn discard_thread(&mut self, data: &'static ThreadData) {
        self.thread_list().remove(data);
    }

    /// Waits until every other thread is a daemon.
    pub fn await_other_threads(&mut self) {
        let me = self.0;
        let threads = &me.vm.threads;
        let busy = |other: &&ThreadData| !std::ptr::eq(*other, me) && !other.daemon.load(Relaxed);
        self.blocking(|| threads.ended.wait_while(&mut threads.list.lock(), |list| list.live.iter().any(busy)));
    }
}
