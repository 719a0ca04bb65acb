//! Implicit null checks: the fault of an access through null becomes the slow path of its site.

use std::io;
use std::sync::OnceLock;

use heapsmith_jit::side_tables::SiteKind;

use super::{crossings, registry};

const NULL_PAGE: usize = 4096;

/// What would have handled faults otherwise.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

pub fn catch_null_checks() -> io::Result<()> {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the type that `SA_SIGINFO` calls for.
    unsafe {
        let [mut action, mut previous] = std::mem::zeroed::<[libc::sigaction; 2]>();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        if libc::sigaction(libc::SIGSEGV, &action, &mut previous) != 0 {
            return Err(io::Error::last_os_error());
        }
        PREVIOUS.get_or_init(|| previous);
    }
    Ok(())
}

unsafe extern "C" fn on_fault(signal: i32, information: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    let is_null_check = |address| {
        let site = registry::code_at(address).and_then(|code| code.site_at(address));
        site.is_some_and(|site| matches!(site.kind(), SiteKind::Trap(_)))
    };
    // SAFETY: the kernel passes the details and the context of a memory fault on this thread.
    unsafe {
        if (information.si_addr() as usize) < NULL_PAGE && crossings::stubs().divert_fault(context, is_null_check) {
            return;
        }
        let instruction = context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
        if let Some(code) = registry::code_at(instruction) {
            eprintln!("heapsmith: a memory fault at {instruction:#X}, in the compiled code of {}", code.owner.unit);
        }
        // The instruction faults again, and that is the end.
        libc::sigaction(signal, PREVIOUS.get().map_or(&std::mem::zeroed(), |previous| previous), std::ptr::null_mut());
    }
}
