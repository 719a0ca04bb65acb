//! What has happened to compiled code so far, which the next compilation learns from.

use std::sync::LazyLock;

use heapsmith_jit::ir::{Contents, Reason};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::model::{Class, Method};

#[derive(Default)]
struct History {
    /// By method, bytecode index and reason: how many different traps there had been before.
    traps: FxHashMap<(usize, u16, Reason), usize>,
    trap_count: usize,
    /// By method.
    latest_code: FxHashMap<usize, CodeSummary>,
}

/// What its callers' compilations want to know of a method's optimised code.
#[derive(Clone, Copy)]
pub struct CodeSummary {
    /// Without any that count objects.
    pub bytes: usize,
    /// What it can hand over in a parcel.
    pub parcel: Option<Contents>,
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

pub fn record_code(method: &Method, summary: CodeSummary) {
    HISTORY.write().latest_code.insert(method.address(), summary);
}

pub fn latest_code(method: &Method) -> Option<CodeSummary> {
    HISTORY.read().latest_code.get(&method.address()).copied()
}

/// The dead classes have not been freed yet.
pub fn forget_dead_classes() {
    // SAFETY: the keys are the addresses of methods.
    let is_alive = |method| !unsafe { Method::from_address(method) }.class.metaspace.is_dead();
    let history = &mut *HISTORY.write();
    history.traps.retain(|key, _| is_alive(key.0));
    history.latest_code.retain(|&method, code| {
        is_alive(method) && code.parcel.is_none_or(|contents| !Class::of(contents.class.0).metaspace.is_dead())
    });
}
