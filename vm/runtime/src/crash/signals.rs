//! The signals that a fault raises, on Linux on x86-64.

use std::io;

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use super::{Cause, Crash, report};
use crate::compiled::{Spot, divert_null_check, skip_lost_access};

const FATAL: [Signal; 5] = [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGABRT];
const REPORT_STACK_SIZE: usize = 4 << 20;

/// With these handled, a write to a closed pipe or past the limit on a file's size simply fails. Unlike a signal that is
/// ignored, one that is handled has its usual action again in a child process.
const HARMLESS: [Signal; 2] = [Signal::SIGPIPE, Signal::SIGXFSZ];

pub fn catch_fatal_signals() -> io::Result<()> {
    extern "C" fn disregard(_: i32) {}
    let action = SigAction::new(SigHandler::Handler(disregard), SaFlags::SA_RESTART, SigSet::empty());
    // SAFETY: the handler does nothing.
    HARMLESS.into_iter().try_for_each(|signal| unsafe { sigaction(signal, &action) }.map(drop))?;

    let flags = SaFlags::SA_ONSTACK | SaFlags::SA_NODEFER;
    let action = SigAction::new(SigHandler::SigAction(on_signal), flags, SigSet::empty());
    // SAFETY: the handler returns only after changing the context of an access to memory, which holds no lock.
    Ok(FATAL.into_iter().try_for_each(|signal| unsafe { sigaction(signal, &action) }.map(drop))?)
}

extern "C" fn on_signal(signal: i32, information: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the kernel passes the details and the context of a signal on this thread.
    let (information, context) = unsafe { (&*information, &mut *context.cast::<libc::ucontext_t>()) };
    // SAFETY: a positive code says that a fault raised the signal, and no process sent it.
    let address = (information.si_code > 0).then(|| unsafe { information.si_addr() } as usize);
    // SAFETY: each is that kind of fault, on this thread.
    let is_dealt_with = unsafe {
        match (signal, address) {
            (libc::SIGSEGV, Some(address)) => divert_null_check(address, context),
            (libc::SIGBUS, _) => information.si_code == libc::BUS_ADRERR && skip_lost_access(context),
            _ => false,
        }
    };
    if is_dealt_with {
        return;
    }
    let [instruction, stack] = [libc::REG_RIP, libc::REG_RSP].map(|at| context.uc_mcontext.gregs[at as usize] as usize);
    report(|| Crash { cause: address.map_or(Cause::Sent, Cause::Fault), signal, spot: Spot { instruction, stack } })
}

/// A handler's own stack is far too small for reading debugging information. An unwinder still finds the old one.
pub fn continue_on_a_new_stack(work: extern "C" fn() -> !) -> ! {
    #[unsafe(naked)]
    unsafe extern "C" fn switch(top: *mut u8, work: extern "C" fn() -> !) -> ! {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "mov rsp, rdi",
            "call rsi",
            "ud2",
            ".cfi_endproc",
        )
    }
    let Ok(mut stack) = memmap2::MmapMut::map_anon(REPORT_STACK_SIZE) else { work() };
    // SAFETY: the mapping is page-aligned, and is never unmapped since nothing returns.
    unsafe { switch(stack.as_mut_ptr_range().end, work) }
}

fn restore_default(signal: i32) {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

pub fn end_process_after(seconds: u32) {
    restore_default(libc::SIGALRM);
    nix::unistd::alarm::set(seconds);
}

/// So that the parent sees the signal, and the system can dump the core.
pub fn die_of(signal: i32) -> ! {
    [signal, libc::SIGABRT].into_iter().for_each(restore_default);
    _ = signal_hook::low_level::raise(signal);
    std::process::abort()
}
