//! Putting off Ctrl-C and its like, for work before the VM starts that must tidy up after itself.

use std::sync::atomic::{AtomicI32, Ordering};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

/// The signals that ask a process to end.
pub const INTERRUPTS: [i32; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

static ARRIVED: AtomicI32 = AtomicI32::new(0);

/// While this lives an interrupt is only noted, and it takes effect when this is dropped. A child process gets the usual
/// actions, so Ctrl-C in a terminal still ends it at once.
pub struct DeferredInterrupts(Vec<(Signal, SigAction)>);

impl DeferredInterrupts {
    pub fn begin() -> std::io::Result<DeferredInterrupts> {
        extern "C" fn note(signal: i32) {
            ARRIVED.store(signal, Ordering::SeqCst);
        }
        let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
        let mut deferred = DeferredInterrupts(Vec::new());
        for number in INTERRUPTS.into_iter().filter(|&signal| !is_ignored(signal)) {
            let signal = Signal::try_from(number)?;
            // SAFETY: the handler only stores to an atomic.
            deferred.0.push((signal, unsafe { sigaction(signal, &action) }?));
        }
        Ok(deferred)
    }
}

impl Drop for DeferredInterrupts {
    fn drop(&mut self) {
        // SAFETY: each action was in place before.
        self.0.iter().for_each(|(signal, action)| _ = unsafe { sigaction(*signal, action) });
        if let signal @ 1.. = ARRIVED.swap(0, Ordering::SeqCst) {
            _ = signal_hook::low_level::raise(signal);
        }
    }
}

/// As after `nohup`.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
