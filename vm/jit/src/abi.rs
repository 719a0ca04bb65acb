//! What compiled code and the runtime agree on.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;

use heapsmith_gc::Mutator;
use serde::{Deserialize, Serialize};

/// The part of a thread that compiled code reaches through its thread register.
#[derive(Debug, Default)]
#[repr(C)]
pub struct ThreadState {
    pub mutator: Mutator,
    /// Not zero while a safepoint is requested.
    pub poll: AtomicUsize,
    /// The lowest native stack pointer allowed for Java frames. A safepoint request also sets it to `usize::MAX`, so
    /// that the check at method entry doubles as a poll.
    pub stack_limit: AtomicUsize,
    /// The pending exception or zero. A root.
    pub exception: Cell<usize>,
    /// The address of the thread's `java.lang.Thread`. A root.
    pub java_thread: Cell<usize>,
    /// Points past the last entry of the thin-lock stack, which grows upward from a zero sentinel. An entry is an
    /// object's address, with the lowest bit set if the lock was already held.
    pub lock_top: Cell<usize>,
    pub lock_end: Cell<usize>,
    /// The thread's part of a bias: its number, above the bits of the epoch.
    pub bias: Cell<u32>,
    /// Code that deoptimizes for testing counts this down at its sites, and takes the slow path when it is negative.
    pub countdown: Cell<i32>,
    pub arguments: Arguments,
    pub parcel: Parcel,
}

/// Where a method builds the new object that it returns, if its caller only wants the fields. The caller reads them
/// before its next call. To the VM it is like an object in the caller's frame.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Parcel {
    object: [Cell<u64>; Parcel::CAPACITY / 8],
    /// In a run that counts objects, the address of the counters of its site.
    pub counters: Cell<u64>,
}

impl Parcel {
    /// The bytes of the largest object.
    pub const CAPACITY: usize = 96;

    pub fn address(&self) -> u64 {
        self.object.as_ptr() as u64
    }
}

/// The argument slots of the call that is starting, laid out as the callee's locals. Compiled code passes only those
/// for which it has no register here, and the crossing stubs move the others. They are no roots: the callee takes them
/// before its first safepoint.
#[derive(Debug)]
#[repr(transparent)]
pub struct Arguments(pub [Cell<u64>; 256]);

impl Default for Arguments {
    fn default() -> Arguments {
        Arguments([const { Cell::new(0) }; 256])
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Outcome {
    /// The result as an interpreter's slot holds it, or the exception's address.
    pub value: u64,
    pub threw: bool,
}

/// Where a compiled frame keeps a value: a general register, a floating-point register or a stack slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Place(pub u32);

impl Place {
    pub const FIRST_FLOAT: u32 = 16;
    pub const FIRST_SLOT: u32 = 32;
    const RESULT: usize = 0;
    const STACK_POINTER: usize = 4;
}

/// The registers of a frame that is in a slow path. The frame continues with what they hold afterwards.
#[derive(Debug)]
#[repr(C)]
pub struct Registers {
    pub(crate) values: [u64; Place::FIRST_SLOT as usize],
    pub(crate) threw: bool,
}

impl Registers {
    /// What the call gave that has just returned to the frame.
    pub fn outcome(&self) -> Outcome {
        Outcome { value: self.values[Place::RESULT], threw: self.threw }
    }

    /// Makes the slow path return to `caller`, as if the frame that took it had ended with `outcome`.
    pub fn return_to(&mut self, caller: NativeFrame, outcome: Outcome) {
        self.values[Place::RESULT] = outcome.value;
        self.values[Place::STACK_POINTER] = caller.return_slot as u64;
        self.threw = outcome.threw;
    }
}

/// A frame on the native stack that is waiting for a call or a slow path to end.
#[derive(Clone, Copy, Debug)]
pub struct NativeFrame {
    /// Holds the address at which the frame continues. Its slots start just above.
    pub return_slot: *const usize,
    /// Null unless the frame is in a slow path.
    pub registers: *mut Registers,
}

impl NativeFrame {
    /// # Safety
    /// The slow-path stub saved `registers`.
    pub unsafe fn in_slow_path(registers: *mut Registers) -> NativeFrame {
        // SAFETY: the caller's promise.
        NativeFrame { return_slot: unsafe { (*registers).values[Place::STACK_POINTER] } as *const usize, registers }
    }

    /// The frame that called this one, which has `size` bytes.
    pub fn caller(self, size: usize) -> NativeFrame {
        NativeFrame { return_slot: self.return_slot.wrapping_add(1).wrapping_byte_add(size), registers: null_mut() }
    }

    pub fn address_of(self, place: Place) -> *mut u64 {
        match place.0.checked_sub(Place::FIRST_SLOT) {
            Some(slot) => self.return_slot.wrapping_add(1 + slot as usize).cast_mut().cast(),
            None => self.registers.cast::<u64>().wrapping_add(place.0 as usize),
        }
    }
}

/// The two ways in which compiled code enters the VM.
pub trait Runtime {
    /// Does what the site asks at which the frame with these `registers` stopped.
    ///
    /// # Safety
    /// Only the slow-path stub calls this.
    unsafe extern "C" fn slow_path(thread: *mut ThreadState, registers: *mut Registers);

    /// Runs a method that has no compiled code, or whose stack check failed, on the thread's `arguments`.
    ///
    /// # Safety
    /// Only the interpreter stub calls this.
    unsafe extern "C" fn interpret(thread: *mut ThreadState, method: usize, return_slot: *const usize) -> Outcome;
}
