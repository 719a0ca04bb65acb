//! The `JavaVM` that C code is given, through which its own threads can join the VM.

use std::sync::{LazyLock, OnceLock};

use super::entry::{Env, Handle, Utf, offer_functions};
use crate::state::{NewThread, Result, Thread, ThreadData, Vm};

pub const FIRST_VERSION: i32 = 0x1_0001;
pub const OK: i32 = 0;
pub const FAILED: i32 = -1;
const DETACHED: i32 = -2;
const WRONG_VERSION: i32 = -3;

pub fn is_supported(version: i32) -> bool {
    matches!(version, FIRST_VERSION | 0x1_0002 | 0x1_0004 | 0x1_0006 | 0x1_0008)
        || version & 0xffff == 0 && matches!(version >> 16, 9 | 10 | 19..=21 | 24)
}

#[repr(C)]
struct JavaVm {
    functions: &'static [usize; 8],
    vm: &'static Vm,
}

/// A `JavaVMAttachArgs`.
#[repr(C)]
struct Attachment {
    version: i32,
    name: Utf,
    group: Handle,
}

/// A `JavaVM *`.
pub fn java_vm(vm: &'static Vm) -> usize {
    static FUNCTIONS: LazyLock<[usize; 8]> = LazyLock::new(|| {
        let functions = [destroy as *const (), attach::<false> as _, detach as _, get_env as _, attach::<true> as _];
        std::array::from_fn(|index| index.checked_sub(3).map_or(0, |index| functions[index] as usize))
    });
    static JAVA_VM: OnceLock<JavaVm> = OnceLock::new();
    std::ptr::from_ref(JAVA_VM.get_or_init(|| JavaVm { functions: &FUNCTIONS, vm })) as usize
}

/// Only the launcher ends the VM.
extern "C" fn destroy() -> i32 {
    FAILED
}

extern "C" fn get_env(_: &JavaVm, env: &mut Env, version: i32) -> i32 {
    let (found, status) = match ThreadData::current() {
        None => (Env(0), DETACHED),
        Some(_) if !is_supported(version) => (Env(0), WRONG_VERSION),
        Some(thread) => (Env::of(thread), OK),
    };
    *env = found;
    status
}

extern "C" fn attach<const AS_DAEMON: bool>(java_vm: &JavaVm, env: &mut Env, attachment: Option<&Attachment>) -> i32 {
    if ThreadData::current().is_none() {
        let Ok(mut thread) = NewThread::adopt(java_vm.vm, stack_left()) else { return FAILED };
        if thread.scope(|thread| introduce(thread, attachment, AS_DAEMON)).is_err() {
            thread.leave();
            return FAILED;
        }
        offer_functions(&thread);
        thread.stop_running();
    }
    get_env(java_vm, env, FIRST_VERSION)
}

fn introduce(thread: &mut Thread, attachment: Option<&Attachment>, is_daemon: bool) -> Result<()> {
    let name =
        attachment.and_then(|attachment| attachment.name.text().ok()).unwrap_or_else(|| "Attached thread".into());
    let group = attachment
        .and_then(|attachment| attachment.group.local(thread))
        .unwrap_or_else(|| thread.vm.main_group.get(thread).keep());
    thread.become_java_thread(group, &name, is_daemon)?;
    thread.join_group(group, thread.java_thread().keep())
}

extern "C" fn detach() -> i32 {
    let Some(data) = ThreadData::current() else { return OK };
    if !data.stack.frames().is_empty() {
        return FAILED;
    }
    data.start_running();
    // SAFETY: the thread is running, and has no Rust frames of the VM's below this one.
    let mut thread = unsafe { Thread::from_data(data) };
    thread.release_all_locks();
    thread.end_java_thread((data.state.exception.get() != 0).then_some(crate::state::Thrown::Pending));
    thread.leave();
    OK
}

/// The bytes below the caller on the current thread's stack.
fn stack_left() -> usize {
    let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are initialised by the first call, and destroyed after their use.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return 0;
        }
        libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    &raw const size as usize - lowest as usize
}
