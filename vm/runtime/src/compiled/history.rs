//! What has happened to compiled code so far, which the next compilation learns from.

use std::sync::LazyLock;

use heapsmith_jit::ir::Reason;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::model::Method;

#[derive(Default)]
struct History {
    /// By method, bytecode index and reason: how many different traps there had been before.
    traps: FxHashMap<(usize, u16, Reason), usize>,
    trap_count: usize,
    /// The bytes of each method's latest code.
    code_sizes: FxHashMap<usize, usize>,
}

static HISTORY: LazyLock<RwLock<History>> = LazyLock::new(RwLock::default);

/// A point in the history of traps.
#[derive(Clone, Copy)]
pub struct Epoch(usize);

pub fn epoch() -> Epoch {
    Epoch(HISTORY.read().trap_count)
}

/// Returns whether a compilation that began at `compiled` already knew of this trap.
pub fn record_trap(method: &Method, bci: u16, reason: Reason, compiled: Epoch) -> bool {
    let History { traps, trap_count, .. } = &mut *HISTORY.write();
    *traps.entry((method.address(), bci, reason)).or_insert_with(|| std::mem::replace(trap_count, *trap_count + 1))
        < compiled.0
}

pub fn has_trapped(method: &Method, bci: u16, reason: Reason) -> bool {
    HISTORY.read().traps.contains_key(&(method.address(), bci, reason))
}

pub fn record_code_size(method: &Method, bytes: usize) {
    HISTORY.write().code_sizes.insert(method.address(), bytes);
}

pub fn code_size(method: &Method) -> Option<usize> {
    HISTORY.read().code_sizes.get(&method.address()).copied()
}

/// The dead classes have not been freed yet.
pub fn forget_dead_classes() {
    // SAFETY: the keys are the addresses of methods.
    let is_alive = |method| !unsafe { Method::from_address(method) }.class.metaspace.is_dead();
    let history = &mut *HISTORY.write();
    history.traps.retain(|key, _| is_alive(key.0));
    history.code_sizes.retain(|&method, _| is_alive(method));
}
