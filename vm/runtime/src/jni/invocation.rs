//! The `JavaVM` that C code is given. Threads that the VM did not start cannot attach.

use std::sync::LazyLock;

use super::entry::Env;
use crate::state::ThreadData;

pub const FIRST_VERSION: i32 = 0x1_0001;
pub const OK: i32 = 0;
pub const FAILED: i32 = -1;
const DETACHED: i32 = -2;
const WRONG_VERSION: i32 = -3;

pub fn is_supported(version: i32) -> bool {
    matches!(version, FIRST_VERSION | 0x1_0002 | 0x1_0004 | 0x1_0006 | 0x1_0008)
        || version & 0xffff == 0 && matches!(version >> 16, 9 | 10 | 19..=21 | 24)
}

/// A `JavaVM *`.
pub fn java_vm() -> usize {
    static FUNCTIONS: LazyLock<[usize; 8]> = LazyLock::new(|| {
        let [refuse, attach, get_env] =
            [refuse as *const (), attach as _, get_env as _].map(|function| function as usize);
        [0, 0, 0, refuse, attach, refuse, get_env, attach]
    });
    static JAVA_VM: LazyLock<usize> = LazyLock::new(|| FUNCTIONS.as_ptr() as usize);
    std::ptr::from_ref(&*JAVA_VM) as usize
}

extern "C" fn refuse() -> i32 {
    FAILED
}

extern "C" fn attach(vm: usize, env: &mut Env) -> i32 {
    get_env(vm, env, FIRST_VERSION).max(FAILED)
}

extern "C" fn get_env(_: usize, env: &mut Env, version: i32) -> i32 {
    let (found, status) = match ThreadData::current() {
        None => (Env(0), DETACHED),
        Some(_) if !is_supported(version) => (Env(0), WRONG_VERSION),
        Some(thread) => (Env::of(thread), OK),
    };
    *env = found;
    status
}
