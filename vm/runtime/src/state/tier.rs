//! The ways up: how the lower layers reach the interpreter, the natives and compiled code.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use heapsmith_gc::RootVisitor;

use super::{Frame, JavaFrame, Local, Result, Thread, ThreadData, Vm};
use crate::model::{Class, Global, Method};

/// The implementation of a native method. It reads all its argument slots before anything can collect, and returns
/// the result's slot.
pub type Native = Box<dyn Fn(&mut Thread, &[u64]) -> Result<u64> + Send + Sync>;

impl Method {
    /// Gives a native method its implementation.
    pub fn bind(&self, native: Native) -> &'static Native {
        let native = self.class.metaspace.arena.keep(native);
        self.native.store(std::ptr::from_ref(native) as usize, Ordering::Release);
        native
    }

    #[inline]
    pub fn bound(&self) -> Option<&'static Native> {
        // SAFETY: only `bind` writes anything but zero there.
        unsafe { (self.native.load(Ordering::Acquire) as *const Native).as_ref() }
    }
}

pub struct Upcalls {
    /// Runs a method, with no dispatch, on the arguments that start at the thread's first free slot.
    pub invoke: unsafe fn(&mut Thread, &'static Method) -> Result<u64>,
    pub bind_native: fn(&mut Thread, &'static Method) -> Result<&'static Native>,
    /// Told the message of each OutOfMemoryError that the heap or metaspace causes.
    pub on_out_of_memory: fn(&mut Thread, &str),
    pub before_exit: fn(),
    /// The bytecode index of an interpreted frame.
    pub bci_of: fn(&Frame) -> u16,
    /// Presents the references in an interpreted frame that lie below the given slot.
    pub visit_interpreted: unsafe fn(&Frame, *mut u64, &mut dyn RootVisitor),
}

/// Everything that the rest of the runtime asks of compiled code.
pub trait CompiledTier: Send + Sync {
    /// The `entry` of a method that has no compiled code.
    fn interpreter_entry(&self) -> usize;

    /// Called once, as soon as Java threads can be started.
    fn start(&self, thread: &mut Thread) -> Result<()>;

    /// Called before a bytecode method's first interpreted call and every `TICK` calls after. It may reach safepoints.
    fn on_calls(&self, thread: &mut Thread, method: &'static Method);

    /// Called at a loop header with an empty operand stack, every `TICK` trips through any of the method's loops.
    /// To replace the frame, the tier makes it `Replaced` and returns what the method returns or throws.
    /// If the frame is `Interpreted` again afterwards, it and any above it go on, with that exception if there is one.
    ///
    /// # Safety
    /// `frame` is the thread's top frame, whose slots start with the locals. The interpreter releases a synchronized
    /// method's lock afterwards.
    unsafe fn on_loop(&self, thread: &mut Thread, frame: *mut Frame, bci: u16) -> Option<Result<u64>>;

    /// Runs a method whose `compiled` word was just seen to be set.
    ///
    /// # Safety
    /// `arguments` is in the thread's interpreter stack, which is free from there on. The arguments are no roots, so
    /// the tier reads them before a safepoint, and pushes an anchor whose `base` is `arguments`.
    unsafe fn call(&self, thread: &mut Thread, method: &'static Method, arguments: *mut u64) -> Result<u64>;

    /// The compiled code at this address may have counted enough calls and trips to be compiled better. Returns whether
    /// a frame of it that is in a loop should deoptimize. May reach safepoints.
    fn on_budget_spent(&self, thread: &mut Thread, address: usize) -> bool;

    /// `class` has joined its supertypes' `subtypes`, and has no instances yet. May reach safepoints.
    fn on_class_defined(&self, thread: &mut Thread, class: &'static Class);

    /// A call site has got a new target, which every thread can see. May reach safepoints.
    fn on_target_changed(&self, thread: &mut Thread, call_site: Local);

    /// Presents the class handles that the code of the frames under `anchor` holds, which must stay alive.
    ///
    /// # Safety
    /// The world is stopped.
    unsafe fn visit_handles(&self, anchor: &Frame, visit: &mut dyn FnMut(Global));

    /// The class handles of all the code for methods of the chosen classes, whether or not it is running.
    fn constants_of(&self, is_chosen: &dyn Fn(&Class) -> bool) -> Vec<Global>;

    /// Called in the pause after a full trace, to drop the code that has lost a class handle's object and, if
    /// `any_classes` have died, every mention of those.
    ///
    /// # Safety
    /// These are all the threads, and they are stopped.
    unsafe fn forget_dead(&self, vm: &Vm, threads: &[&ThreadData], any_classes: bool);

    /// Presents the Java frames of the compiled code that `anchor` entered, innermost first.
    ///
    /// # Safety
    /// The anchor's thread is the current one, or is stopped.
    unsafe fn walk(&self, anchor: &Frame, visit: &mut dyn FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()>;

    /// Presents the references in the compiled frames that `anchor` entered.
    ///
    /// # Safety
    /// As for `walk`, and the world is stopped.
    unsafe fn visit_roots(&self, anchor: &Frame, visitor: &mut dyn RootVisitor);
}

impl dyn CompiledTier {
    /// How many calls or loop trips pass between two notices. The interpreter polls for safepoints at the same pace.
    pub const TICK: u32 = 64;
}
