//! The compiled frames on a thread's native stack.
//!
//! Each call from Rust into compiled code has an anchor on the interpreter stack. Whenever that code enters the VM, its
//! innermost frame is noted in the anchor. From there, return addresses lead outward until one lies in no compiled code.

use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::Address;
use heapsmith_jit::abi::NativeFrame;
use heapsmith_jit::side_tables::{InlinedFrame, Site};
use rustc_hash::FxHashSet;

use super::registry;
use super::unit::Code;
use crate::model::{Global, Method};
use crate::state::{Frame, FrameKind, JavaFrame, Thread, ThreadData, Vm};

#[derive(Clone, Copy)]
pub struct CompiledFrame {
    pub native: NativeFrame,
    pub code: &'static Code,
}

impl CompiledFrame {
    /// # Safety
    /// The frame is waiting, and is used only while it does.
    pub unsafe fn of(native: NativeFrame) -> Option<CompiledFrame> {
        // SAFETY: the caller's promise.
        registry::code_at(unsafe { *native.return_slot }).map(|code| CompiledFrame { native, code })
    }

    pub fn site(self) -> Site<'static> {
        // SAFETY: the promise made to `of`.
        self.code.site_at(unsafe { *self.native.return_slot }).expect("a compiled frame waits only at a site")
    }

    pub fn caller(self) -> NativeFrame {
        self.native.caller(self.code.frame_size())
    }
}

/// Makes `innermost` the start of the walks from the thread's newest anchor, and returns that anchor's free slots.
///
/// # Safety
/// Compiled code has just entered the VM, so that the thread's top frame is an anchor.
#[inline]
pub unsafe fn set_anchor(thread: &ThreadData, innermost: NativeFrame) -> *mut u64 {
    // SAFETY: the caller's promise.
    let anchor = unsafe { &mut *thread.stack.top.get() };
    (anchor.method, anchor.pc) = (innermost.return_slot as usize, innermost.registers as usize);
    anchor.base
}

/// # Safety
/// The anchor's thread is the current one, in the VM, or is stopped.
unsafe fn compiled_frames(anchor: &Frame) -> impl Iterator<Item = CompiledFrame> + use<> {
    let innermost = NativeFrame { return_slot: anchor.method as *const usize, registers: anchor.pc as *mut _ };
    // SAFETY: the caller's promise, by which all these frames wait.
    unsafe { std::iter::successors(CompiledFrame::of(innermost), |frame| CompiledFrame::of(frame.caller())) }
}

pub fn method_of(frame: &InlinedFrame) -> &'static Method {
    // SAFETY: the compiler has its methods from the VM.
    unsafe { Method::from_address(frame.method.0) }
}

/// # Safety
/// As for `compiled_frames`.
pub unsafe fn java_frames(anchor: &Frame) -> impl Iterator<Item = JavaFrame> + use<> {
    // SAFETY: the caller's promise.
    let inlined = unsafe { compiled_frames(anchor) }.flat_map(|frame| frame.site().frames());
    inlined.map(|frame| JavaFrame { method: method_of(frame), bci: frame.bci })
}

/// # Safety
/// The world is stopped.
pub unsafe fn visit_roots(anchor: &Frame, visitor: &mut dyn RootVisitor) {
    // SAFETY: the caller's promise, and a stack map names places that hold references.
    unsafe {
        for frame in compiled_frames(anchor) {
            let slot = |place| RootSlot::Wide(Address(frame.native.address_of(place) as usize));
            frame.site().for_each_reference(|place| visitor.visit(slot(place)));
        }
    }
}

/// # Safety
/// The world is stopped.
pub unsafe fn visit_handles(anchor: &Frame, visit: &mut dyn FnMut(Global)) {
    // SAFETY: the caller's promise.
    unsafe { compiled_frames(anchor) }.flat_map(|frame| frame.code.owner.handles()).copied().for_each(visit);
}

/// Stops the world, and frees the retired code that has no frames left.
pub fn sweep_code(thread: &mut Thread) {
    // SAFETY: the world is stopped.
    thread.stop_the_world(|thread, threads| unsafe { sweep_code_in_pause(thread.vm, threads) });
}

/// # Safety
/// These are all the threads, and they are stopped.
pub unsafe fn sweep_code_in_pause(vm: &Vm, threads: &[&ThreadData]) {
    let anchors = threads.iter().flat_map(|other| other.stack.frames()).filter(|frame| frame.kind == FrameKind::Anchor);
    // SAFETY: the caller's promise, and every compiled frame belongs to an anchor.
    unsafe {
        let running: FxHashSet<_> =
            anchors.flat_map(|anchor| compiled_frames(anchor)).map(|frame| frame.code.entry()).collect();
        registry::lock().sweep(vm, &running);
    }
}
