//! A thread's interpreter stack, and the one walk over all its Java frames.
//!
//! Slots grow up from the bottom of one mapping and frame records grow down from its top, so one comparison guards
//! both. A callee's slots start at its arguments, which until then were the top of its caller's operand stack.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use heapsmith_classfile::Kind;
use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::Address;
use memmap2::{MmapMut, MmapOptions};

use super::error::STACK_OVERFLOW;
use super::{Result, ThreadData, Thrown};
use crate::model::{Behaviour, Method};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    Interpreted,
    /// Interpreted, and looking for a handler: only its locals count.
    Unwinding,
    /// A native method, or a call that has not begun: only its arguments count.
    Arguments,
    /// Rust called compiled code here. `method` and `pc` are the compiled tier's to use.
    Anchor,
    /// Has no method and no roots: the bottom of the stack, or a frame whose work compiled code has taken over.
    Replaced,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    pub method: usize,
    /// The address of the operation in progress.
    pub pc: usize,
    pub base: *mut u64,
    pub kind: FrameKind,
}

impl Frame {
    /// # Safety
    /// The frame is neither an anchor nor the bottom of the stack.
    #[inline(always)]
    pub unsafe fn method(&self) -> &'static Method {
        // SAFETY: the caller's promise.
        unsafe { Method::from_address(self.method) }
    }
}

/// A method in progress, in any tier.
#[derive(Clone, Copy)]
pub struct JavaFrame {
    pub method: &'static Method,
    /// Zero for a native method.
    pub bci: u16,
}

/// As a line of a stack trace has it.
impl std::fmt::Display for JavaFrame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (method, class) = (self.method, self.method.class);
        let place = match (class.source_file(), method.line_number(self.bci)) {
            _ if method.behaviour == Behaviour::Native => "Native Method".into(),
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (file, _) => file.unwrap_or("Unknown Source").into(),
        };
        write!(
            formatter,
            "{class}.{}({}{place})",
            method.name,
            class.module.name.as_ref().map(|module| format!("{module}/")).unwrap_or_default()
        )
    }
}

pub struct Stack {
    /// The newest frame. Older ones follow it in memory.
    pub top: Cell<*mut Frame>,
    bottom: Cell<*mut Frame>,
    memory: Cell<Option<MmapMut>>,
}

impl Stack {
    /// What always stays free between slots and records: enough for any method's arguments.
    const MARGIN: usize = 4096;
    /// What only deoptimization may use, since its frames have `finally` blocks to run and locks to release.
    const RESERVE: usize = 1 << 20;

    pub(super) fn new() -> Stack {
        Stack { top: Cell::default(), bottom: Cell::default(), memory: Cell::new(None) }
    }

    pub(super) fn map(&self, bytes: usize) -> std::io::Result<()> {
        let mut memory =
            MmapOptions::new().len((bytes / 4096 * 4096).saturating_add(Self::RESERVE)).no_reserve_swap().map_anon()?;
        let slots = memory.as_mut_ptr_range();
        let bottom = slots.end.cast::<Frame>().wrapping_sub(1);
        // SAFETY: the record lies in the mapping.
        unsafe { bottom.write(Frame { method: 0, pc: 0, base: slots.start.cast(), kind: FrameKind::Replaced }) };
        self.top.set(bottom);
        self.bottom.set(bottom);
        self.memory.set(Some(memory));
        Ok(())
    }

    pub(super) fn unmap(&self) {
        self.top.take();
        self.bottom.take();
        self.memory.take();
    }

    /// Newest first.
    pub fn frames(&self) -> &[Frame] {
        // SAFETY: every record from the top to the bottom is initialised, and the stack is mapped while it is listed.
        unsafe { std::slice::from_raw_parts(self.top.get(), self.bottom.get().offset_from_unsigned(self.top.get())) }
    }

    /// The first slot that no frame uses. There is room for 256 arguments.
    #[inline]
    pub fn free_slots(&self) -> *mut u64 {
        // SAFETY: the top record is initialised, and these kinds have a method.
        unsafe {
            let top = &*self.top.get();
            match top.kind {
                FrameKind::Anchor | FrameKind::Replaced => top.base,
                _ => top.base.add(top.method().frame_slots.load(Relaxed) as usize),
            }
        }
    }

    /// Pushes a record for a frame that uses `slots` slots from its base.
    #[inline(always)]
    pub fn push(&self, frame: Frame, slots: usize) -> Result<*mut Frame> {
        self.push_in_reserve(frame, slots + Self::RESERVE / size_of::<u64>())
    }

    #[inline(always)]
    pub fn push_in_reserve(&self, frame: Frame, slots: usize) -> Result<*mut Frame> {
        let record = self.top.get().wrapping_sub(1);
        if frame.base.wrapping_add(slots) as usize + Self::MARGIN > record as usize {
            return Err(Thrown::plain(STACK_OVERFLOW));
        }
        // SAFETY: the record lies above the slots in use, and so inside the mapping.
        unsafe { record.write(frame) };
        self.top.set(record);
        Ok(record)
    }

    #[inline(always)]
    pub fn pop(&self) {
        self.top.set(self.top.get().wrapping_add(1));
    }
}

impl ThreadData {
    /// Presents the Java frames, innermost first. The thread is the current one, or is stopped.
    pub fn walk(&self, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        let _ = self.stack.frames().iter().try_for_each(|frame| {
            // SAFETY: each kind is used as its documentation says.
            unsafe {
                match frame.kind {
                    FrameKind::Interpreted | FrameKind::Unwinding => {
                        visit(JavaFrame { method: frame.method(), bci: (self.vm.upcalls.bci_of)(frame) })
                    }
                    FrameKind::Arguments if frame.method().behaviour == Behaviour::Native => {
                        visit(JavaFrame { method: frame.method(), bci: 0 })
                    }
                    FrameKind::Anchor => self.vm.tier.walk(frame, &mut visit),
                    FrameKind::Arguments | FrameKind::Replaced => ControlFlow::Continue(()),
                }
            }
        });
    }

    /// The innermost Java frame that is `wanted`.
    pub fn find_frame(&self, mut wanted: impl FnMut(&Method) -> bool) -> Option<JavaFrame> {
        let mut found = None;
        self.walk(|frame| {
            found = wanted(frame.method).then_some(frame);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }

    /// All the Java frames, innermost first.
    pub fn java_frames(&self) -> Vec<JavaFrame> {
        let mut frames = Vec::new();
        self.walk(|frame| {
            frames.push(frame);
            ControlFlow::Continue(())
        });
        frames
    }

    /// # Safety
    /// The world is stopped.
    pub(super) unsafe fn visit_frames(&self, visitor: &mut dyn RootVisitor) {
        let mut callee_base = usize::MAX as *mut u64;
        for frame in self.stack.frames() {
            // SAFETY: each kind is used as its documentation says.
            unsafe {
                match frame.kind {
                    FrameKind::Interpreted | FrameKind::Unwinding => {
                        (self.vm.upcalls.visit_interpreted)(frame, callee_base, visitor);
                    }
                    FrameKind::Arguments => {
                        let mut slot = frame.base;
                        for kind in frame.method().argument_kinds() {
                            if kind == Kind::Reference {
                                visitor.visit(RootSlot::Wide(Address(slot as usize)));
                            }
                            slot = slot.add(kind.slots());
                        }
                    }
                    FrameKind::Anchor => self.vm.tier.visit_roots(frame, visitor),
                    FrameKind::Replaced => {}
                }
            }
            callee_base = frame.base;
        }
    }
}
