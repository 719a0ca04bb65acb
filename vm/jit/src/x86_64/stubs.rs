//! The crossings between Rust and compiled code.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::convention::argument_slot;
use super::machine_code::NULL_CHECK_SITE;
use crate::abi::{Outcome, Registers, Runtime, ThreadState};
use crate::ir::MethodId;

/// The addresses to which compiled code goes in order to enter the VM.
#[derive(Clone, Copy, Debug)]
pub struct Stubs {
    /// The entry of every method that has no compiled code.
    pub interpreter: usize,
    pub(super) slow_path: usize,
    pub(super) barrier: usize,
}

impl Stubs {
    pub fn of<R: Runtime>() -> Stubs {
        Stubs {
            interpreter: interpreter::<R> as *const () as usize,
            slow_path: slow_path::<R> as *const () as usize,
            barrier: barrier as *const () as usize,
        }
    }

    /// If the instruction at which `context` stopped is a null check, makes the thread take its slow path. `is_site`
    /// says whether compiled code has a site with this return address.
    ///
    /// # Safety
    /// `context` is that of a memory fault on this thread, and the signal's frame left the red zone alone.
    pub unsafe fn divert_fault(&self, context: &mut libc::ucontext_t, is_site: impl FnOnce(usize) -> bool) -> bool {
        let registers = &mut context.uc_mcontext.gregs;
        let return_address = registers[libc::REG_RIP as usize] + NULL_CHECK_SITE as i64;
        if !is_site(return_address as usize) {
            return false;
        }
        registers[libc::REG_RSP as usize] -= 8;
        // SAFETY: compiled code keeps nothing below its stack pointer.
        unsafe { (registers[libc::REG_RSP as usize] as *mut i64).write(return_address) };
        registers[libc::REG_RIP as usize] = self.slow_path as i64;
        true
    }
}

/// Repeats a line for each of `ARGUMENT_REGISTERS`, with its address in the thread's arguments.
macro_rules! for_each_argument {
    ($line:literal) => {
        concat!(
            ".set .Lslot, {arguments}\n.irp register, rdi, rsi, rdx, rcx, r8, r9, r10, rbx, r12, r13\n",
            $line,
            "\n.set .Lslot, .Lslot + 8\n.endr"
        )
    };
}

/// Repeats a line for each register but `rsp` and `r15`, with its offset in `Registers`.
macro_rules! for_each_register {
    ($general:literal, $float:literal) => {
        concat!(
            ".set .Lplace, 0\n.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14\n",
            ".if .Lplace != 32\n",
            $general,
            "\n.endif\n.set .Lplace, .Lplace + 8\n.endr\n",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14\n.set .Lplace, 128 + 8 * \\number\n",
            $float,
            "\n.endr"
        )
    };
}

/// Fills a `Registers` below the stack pointer, which `rbx` then points to, and aligns the stack. Keeps the flags.
macro_rules! save_registers {
    () => {
        concat!(
            "lea rsp, [rsp - {size}]\nsetc byte ptr [rsp + {threw}]\n",
            for_each_register!("mov [rsp + .Lplace], \\register", "vmovsd qword ptr [rsp + .Lplace], xmm\\number"),
            "\nlea rbx, [rsp + {size}]\nmov [rsp + 32], rbx\nmov rbx, rsp\nand rsp, -16"
        )
    };
}

macro_rules! restore_registers {
    () => {
        concat!(
            "mov rsp, rbx\nshr byte ptr [rsp + {threw}], 1\n",
            for_each_register!("mov \\register, [rsp + .Lplace]", "vmovsd xmm\\number, qword ptr [rsp + .Lplace]"),
            "\nmov rsp, [rsp + 32]"
        )
    };
}

/// Calls the code at `entry` with the thread's `arguments`.
///
/// # Safety
/// `entry` is the entry of `method` or of code for on-stack replacement, and the arguments are what it expects.
#[unsafe(naked)]
pub unsafe extern "C" fn call_compiled(thread: *const ThreadState, method: MethodId, entry: usize) -> Outcome {
    naked_asm!(
        ".irp register, rbp, rbx, r12, r13, r14, r15, rax\npush \\register\n.endr",
        "mov r15, rdi",
        "mov rax, rsi",
        "mov r11, rdx",
        for_each_argument!("mov \\register, [r15 + .Lslot]"),
        "call r11",
        "setc dl",
        ".irp register, rcx, r15, r14, r13, r12, rbx, rbp\npop \\register\n.endr",
        "ret",
        arguments = const argument_slot(0).offset,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn interpreter<R: Runtime>() {
    naked_asm!(
        for_each_argument!("mov [r15 + .Lslot], \\register"),
        "mov rdi, r15",
        "mov rsi, rax",
        "mov rdx, rsp",
        "push rax",
        "call {interpret}",
        "pop rcx",
        "shr dl, 1",
        "ret",
        arguments = const argument_slot(0).offset,
        interpret = sym R::interpret,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn slow_path<R: Runtime>() {
    naked_asm!(
        save_registers!(),
        "mov rdi, r15",
        "mov rsi, rbx",
        "call {slow_path}",
        restore_registers!(),
        "ret",
        size = const size_of::<Registers>(),
        threw = const offset_of!(Registers, threw),
        slow_path = sym R::slow_path,
    )
}

/// Calls the barrier's slow path whose address is in `r11`, with two arguments that it pops, and keeps every register.
#[unsafe(naked)]
unsafe extern "C" fn barrier() {
    naked_asm!(
        save_registers!(),
        "mov rdi, r15",
        "mov rsi, [rbx + {size} + 8]",
        "mov rdx, [rbx + {size} + 16]",
        "call r11",
        restore_registers!(),
        "ret 16",
        size = const size_of::<Registers>(),
        threw = const offset_of!(Registers, threw),
    )
}
