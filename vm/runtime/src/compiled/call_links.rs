//! Direct calls between compiled methods. Each goes straight to its callee's current code, or if there is none by way of
//! the callee's `entry`.

use std::sync::atomic::Ordering;

use heapsmith_jit::code_cache::Code;
use heapsmith_jit::x86_64::DirectCall;
use rustc_hash::FxHashMap;

use crate::model::Method;

pub struct CallLinks<T: 'static> {
    /// By callee: the calls in all code that has not been freed.
    callers: FxHashMap<usize, Vec<(&'static Code<T>, &'static DirectCall)>>,
}

impl<T> Default for CallLinks<T> {
    fn default() -> CallLinks<T> {
        CallLinks { callers: FxHashMap::default() }
    }
}

impl<T> CallLinks<T> {
    /// The code has not run yet.
    pub fn add(&mut self, code: &'static Code<T>) {
        for call in code.direct_calls() {
            self.callers.entry(call.callee.0).or_default().push((code, call));
            // SAFETY: the compilation keeps its callees loaded, and a `compiled` word is the entry of the method's code.
            unsafe { code.bind(call, entry_of(Method::from_address(call.callee.0))) };
        }
    }

    /// The method's `compiled` word has changed.
    pub fn update(&self, method: &Method) {
        for (code, call) in self.callers.get(&method.address()).into_iter().flatten() {
            // SAFETY: a `compiled` word is the entry of the method's code, and changes before that is freed.
            unsafe { code.bind(call, entry_of(method)) };
        }
    }

    pub fn remove(&mut self, is_dead: impl Fn(&Code<T>) -> bool) {
        self.callers.retain(|_, calls| {
            calls.retain(|(code, _)| !is_dead(code));
            !calls.is_empty()
        });
    }
}

fn entry_of(method: &Method) -> Option<usize> {
    Some(method.compiled.load(Ordering::Relaxed)).filter(|&entry| entry != 0)
}
