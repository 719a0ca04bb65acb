//! The calling convention, and the use of registers.
//!
//! Arguments travel by slot, as the callee's locals hold them and whatever their type, so that no crossing between the
//! interpreter and compiled code needs a descriptor. `rax` holds the callee's `MethodId` in a call through its
//! entry word, and its result or exception on return; the carry flag says which.
//! A Java call preserves only `THREAD` and the stack pointer.

use std::mem::offset_of;

use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

use super::operand::{Memory, Register, Width};
use crate::abi::ThreadState;

pub const THREAD: Register = Register::general(15);
/// These two never hold a value between instructions of the LIR.
pub const SCRATCH: Register = Register::general(11);
pub const FLOAT_SCRATCH: Register = Register { number: 15, width: Width::Xmm };

pub const ARGUMENT_REGISTERS: [u8; 10] = [7, 6, 2, 1, 8, 9, 10, 3, 12, 13];
/// So many of those are a C function's too. A leaf finds further arguments in the first slots of the thread's.
pub const C_ARGUMENT_REGISTERS: usize = 6;
const ALLOCATABLE: [u8; 13] = [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 12, 13, 14];
/// What a C function may overwrite.
const VOLATILE: [u8; 8] = [0, 1, 2, 6, 7, 8, 9, 10];

pub const POLL: Memory = THREAD.at(offset_of!(ThreadState, poll) as i32);
pub const STACK_LIMIT: Memory = THREAD.at(offset_of!(ThreadState, stack_limit) as i32);
pub const JAVA_THREAD: Memory = THREAD.at(offset_of!(ThreadState, java_thread) as i32);
pub const LOCK_TOP: Memory = THREAD.at(offset_of!(ThreadState, lock_top) as i32);
pub const BIAS: Memory = THREAD.at(offset_of!(ThreadState, bias) as i32).int();
pub const LOCK_END: Memory = THREAD.at(offset_of!(ThreadState, lock_end) as i32);
pub const PARCEL: Memory = THREAD.at(offset_of!(ThreadState, parcel) as i32);
pub const COUNTDOWN: Memory = THREAD.at(offset_of!(ThreadState, countdown) as i32).int();
const _: () = assert!(offset_of!(ThreadState, mutator) == 0, "the thread register also points to the mutator");

/// Where an argument slot goes that has no register.
pub const fn argument_slot(slot: usize) -> Memory {
    THREAD.at((offset_of!(ThreadState, arguments) + 8 * slot) as i32)
}

pub const fn general(number: u8) -> PReg {
    PReg::new(number as usize, RegClass::Int)
}

pub const fn float(number: u8) -> PReg {
    PReg::new(number as usize, RegClass::Float)
}

fn floats() -> PRegSet {
    (0..FLOAT_SCRATCH.number).map(float).collect()
}

/// What the register allocator needs to know of the machine.
pub struct RegisterSets {
    pub environment: MachineEnv,
    pub java_clobbers: PRegSet,
    pub c_clobbers: PRegSet,
}

impl RegisterSets {
    pub fn new() -> RegisterSets {
        let allocatable: PRegSet = ALLOCATABLE.into_iter().map(general).collect();
        RegisterSets {
            environment: MachineEnv {
                preferred_regs_by_class: [allocatable, floats(), PRegSet::empty()],
                non_preferred_regs_by_class: [PRegSet::empty(); 3],
                scratch_by_class: [Some(general(SCRATCH.number)), Some(float(FLOAT_SCRATCH.number)), None],
                fixed_stack_slots: Vec::new(),
            },
            java_clobbers: allocatable | floats(),
            c_clobbers: VOLATILE.into_iter().map(general).collect::<PRegSet>() | floats(),
        }
    }
}
