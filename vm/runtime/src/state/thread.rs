//! A thread of the VM, and the handles through which Rust code keeps objects.
//!
//! A bare object reference borrows the [`Thread`], and whatever can reach a safepoint takes it mutably. So the borrow
//! checker rejects a reference that is kept across a collection; a [`Local`] is the way to keep one.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};

use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, Layout, ObjectRef};
use heapsmith_jit::abi::ThreadState;

use super::error::STACK_OVERFLOW;
use super::monitor_table::LastMonitor;
use super::stack::Stack;
use super::{Event, Result, Thrown, Vm};

/// The index of a root in the current thread. It is valid until the enclosing [`Thread::scope`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local(pub NonZeroU32);

/// How often a thread has blocked on a monitor, and how often waited in any other way.
#[derive(Clone, Copy, Default)]
pub struct WaitCounts {
    pub blocked: i64,
    pub waited: i64,
}

/// Never freed, only reused, so that signalling a thread that has just ended is harmless.
#[repr(C)]
pub struct ThreadData {
    /// First, so that compiled code's thread register points to both.
    pub state: ThreadState,
    pub layout: Layout,
    pub vm: &'static Vm,
    pub stack: Stack,
    /// False while the thread is blocked or in C code, when it touches no object and counts as stopped.
    pub(super) running: AtomicBool,
    /// The lowest address of the native stack from which Java code may be called.
    pub true_stack_limit: AtomicUsize,
    /// Whether it keeps out of compiled code, which would make objects that the heap has no room to rebuild.
    pub(super) is_short_of_heap: AtomicBool,
    locals: UnsafeCell<Vec<usize>>,
    pub(super) lock_storage: UnsafeCell<Vec<usize>>,
    /// `Thread.getId`, or zero for a thread that Java does not see.
    pub id: AtomicI64,
    pub daemon: AtomicBool,
    /// The system's handle of the thread, once it runs.
    pub native_handle: AtomicUsize,
    /// For `LockSupport.park`.
    pub permit: Event,
    /// For `sleep` and `wait`.
    pub wakeup: Event,
    /// The object whose monitor the thread wants or waits on.
    pub awaited: Cell<Option<Local>>,
    pub wait_counts: Cell<WaitCounts>,
    pub last_monitor: LastMonitor,
    /// How many bytes it had allocated at the last sample.
    pub sampled_bytes: Cell<u64>,
    /// The state of the generator of identity hashes.
    pub hash_seed: Cell<u32>,
    /// The loader and name of each class that this thread is defining, to detect a circular hierarchy.
    pub defining: RefCell<Vec<(usize, &'static str)>>,
    /// A `JNIEnv` is the address of this word, which holds that of the function table.
    pub jni_functions: Cell<usize>,
    /// The open JNI critical regions. In one the thread counts as running, which delays collection.
    pub critical_regions: Cell<u32>,
    /// How many locals there were when each JNI local frame began.
    pub jni_frames: RefCell<Vec<usize>>,
}

// SAFETY: the cells belong to the thread itself, and another thread touches them only while that one is stopped.
unsafe impl Sync for ThreadData {}

thread_local! {
    static CURRENT: Cell<Option<&'static ThreadData>> = const { Cell::new(None) };
}

impl ThreadData {
    /// The native stack that a thread has, beyond its size, for the calls that interpreted code makes through Rust.
    pub(super) const INTERPRETED_STACK: usize = 64 << 10;

    pub(super) fn new(vm: &'static Vm) -> ThreadData {
        ThreadData {
            state: ThreadState::default(),
            layout: *vm.heap.layout(),
            vm,
            stack: Stack::new(),
            running: AtomicBool::new(false),
            true_stack_limit: AtomicUsize::new(0),
            is_short_of_heap: AtomicBool::new(false),
            locals: UnsafeCell::default(),
            lock_storage: UnsafeCell::default(),
            id: AtomicI64::new(0),
            daemon: AtomicBool::new(true),
            native_handle: AtomicUsize::new(0),
            permit: Event::default(),
            wakeup: Event::default(),
            awaited: Cell::new(None),
            wait_counts: Cell::default(),
            last_monitor: LastMonitor::default(),
            sampled_bytes: Cell::new(0),
            hash_seed: Cell::new(0),
            defining: RefCell::default(),
            jni_functions: Cell::new(0),
            critical_regions: Cell::new(0),
            jni_frames: RefCell::default(),
        }
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// That of the calling system thread, if it belongs to the VM.
    pub fn current() -> Option<&'static ThreadData> {
        CURRENT.get()
    }

    pub(super) fn set_current(thread: Option<&'static ThreadData>) {
        CURRENT.set(thread);
    }

    #[allow(clippy::mut_from_ref)]
    #[inline(always)]
    fn locals(&self) -> &mut Vec<usize> {
        // SAFETY: no reference to the vector outlives a method of this type.
        unsafe { &mut *self.locals.get() }
    }

    #[inline]
    pub fn keep(&self, object: ObjectRef) -> Local {
        self.locals().push(object.address().0);
        Local(NonZeroU32::new(self.locals().len() as u32).expect("fewer than 2^32 locals"))
    }

    /// `None` if it has been released.
    #[inline]
    pub fn peek(&self, local: Local) -> Option<ObjectRef> {
        ObjectRef::at(Address(*self.locals().get(local.0.get() as usize - 1)?))
    }

    #[inline]
    pub fn local_count(&self) -> usize {
        self.locals().len()
    }

    /// Releases all but the first `count` locals.
    #[inline]
    pub fn release_locals(&self, count: usize) {
        self.locals().truncate(count);
    }

    /// Releases one local early. The first `floor` keep their places.
    pub fn release_local(&self, local: Local, floor: usize) {
        let locals = self.locals();
        if let Some(slot) = locals.get_mut(local.0.get() as usize - 1) {
            *slot = 0;
        }
        while locals.len() > floor && locals.last() == Some(&0) {
            locals.pop();
        }
    }

    /// What `state.stack_limit` holds when nothing is asked of the thread. Below it everything is interpreted, which
    /// takes no native stack, so that the frames of many crossings between the tiers never cause a StackOverflowError.
    #[inline]
    pub(super) fn compiled_stack_limit(&self) -> usize {
        if self.is_short_of_heap.load(Ordering::Relaxed) {
            return usize::MAX;
        }
        self.true_stack_limit.load(Ordering::Relaxed) + Self::INTERPRETED_STACK
    }

    /// Whether a compiled frame of this size fits on the native stack.
    #[inline]
    pub fn may_run_compiled(&self, frame_size: usize) -> bool {
        stack_pointer() - frame_size >= self.compiled_stack_limit()
    }

    /// Throws StackOverflowError if the native stack is used up.
    #[inline]
    pub fn check_native_stack(&self) -> Result<()> {
        if stack_pointer() < self.true_stack_limit.load(Ordering::Relaxed) {
            return Err(Thrown::plain(STACK_OVERFLOW));
        }
        Ok(())
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn visit_roots(&self, visitor: &mut dyn RootVisitor) {
        let visitor = &mut super::stack_objects::HeapRoots::new(&self.vm.heap, visitor);
        let words = [self.state.exception.as_ptr(), self.state.java_thread.as_ptr()];
        // SAFETY: the caller's promise, and each of these words holds a reference or null.
        unsafe {
            for word in words.into_iter().chain(self.locals().iter_mut().map(std::ptr::from_mut)) {
                visitor.visit(RootSlot::Wide(Address(word as usize)));
            }
            self.visit_thin_locks(visitor);
            self.visit_frames(visitor);
        }
    }
}

/// Near enough.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    std::hint::black_box(marker.as_ptr()) as usize
}

/// The right to touch the heap, which the current thread has while it is running.
pub struct Thread(pub(super) &'static ThreadData);

impl Thread {
    /// # Safety
    /// `data` is the current thread's, it is running, and no bare reference borrowed from an outer `Thread` is in use.
    #[inline(always)]
    pub unsafe fn from_data(data: &'static ThreadData) -> Thread {
        Thread(data)
    }

    #[inline(always)]
    pub fn data(&self) -> &'static ThreadData {
        self.0
    }

    /// Releases the locals that `work` makes, so its result must hold none.
    #[inline]
    pub fn scope<T>(&mut self, work: impl FnOnce(&mut Thread) -> T) -> T {
        let count = self.local_count();
        let result = work(self);
        self.release_locals(count);
        result
    }
}

impl Deref for Thread {
    type Target = ThreadData;

    #[inline(always)]
    fn deref(&self) -> &ThreadData {
        self.0
    }
}
