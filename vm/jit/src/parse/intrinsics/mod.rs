//! Library methods that the compiler knows better than their bytecode, or that have none.
//!
//! An expansion finishes the call on the paths that it can handle. If it returns with the path still open, the call is
//! made, or inlined, as any other.

mod arrays;
mod classes;
mod handles;
mod numbers;
mod objects;
mod table;
mod threads;
mod unsafe_access;

use std::ops::Index;

use super::{Candidate, Parser};
use crate::emit::Reached;
use crate::host::{InliningHint, MethodInfo, Substitute};
use crate::ir::{Condition, Operation, Test, Type, Value};

type Expansion = fn(&mut Parser, Candidate) -> Reached;

#[derive(Clone, Copy)]
enum Intrinsic {
    Expand(Expansion),
    /// Even when `jit.intrinsics` is off.
    AlwaysExpand(Expansion),
    /// Its bytecode is always inlined.
    Inline,
}

/// To an expansion, a call is mostly its arguments.
impl Index<usize> for Candidate<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.arguments[index]
    }
}

pub(super) fn inlining_hint(method: &MethodInfo) -> InliningHint {
    match table::find(method) {
        Some(Intrinsic::Inline) => InliningHint::Always,
        _ => method.hint,
    }
}

impl Parser<'_, '_, '_> {
    pub(super) fn expand(&mut self, call: Candidate) -> Reached {
        match (table::find(call.info), self.emitter.compilation.jit.intrinsics) {
            (Some(Intrinsic::Expand(expansion)), true) | (Some(Intrinsic::AlwaysExpand(expansion)), _) => {
                expansion(self, call)
            }
            (None, true) if call.info.trusted => self.call_substitute(call),
            _ => Ok(()),
        }
    }

    /// Before a call that has to dispatch.
    pub(super) fn expand_virtual(&mut self, call: Candidate) -> Reached {
        let is_hash_code = (call.info.class_name, call.info.name) == ("java/lang/Object", "hashCode");
        if is_hash_code && self.emitter.compilation.jit.intrinsics { self.inherited_hash(call) } else { Ok(()) }
    }

    fn call_substitute(&mut self, Candidate { method, info, arguments }: Candidate) -> Reached {
        let Some(substitute) = self.emitter.host.substitute(method) else { return Ok(()) };
        let ty = info.result_type();
        let call =
            |address, takes_thread, pure| Operation::CallLeaf { address, takes_thread, pure, only_borrows: true };
        match substitute {
            Substitute::Numeric { address, pure } => {
                let result = self.emitter.append(call(address, false, pure), ty, arguments);
                self.give(Some(result))
            }
            Substitute::Tentative { address, least } => {
                self.checkpoint();
                let [worthwhile, slight] = match least {
                    Some((index, least)) => {
                        let test = Test(arguments[index], Condition::GreaterOrEqual, self.emitter.int(least));
                        self.emitter.branch(test, 0.2)
                    }
                    None => [Some(self.emitter.suspend()), None],
                };
                let declined = self
                    .emitter
                    .follow(worthwhile)
                    .and_then(|()| self.attempt(call(address, true, false), ty, arguments));
                let declined = declined.ok().map(|()| self.emitter.suspend());
                self.emitter.join(declined.into_iter().chain(slight).collect())
            }
        }
    }

    /// Continues if the substitute declines.
    fn attempt(&mut self, call: Operation<'static>, ty: Type, arguments: &[Value]) -> Reached {
        let answer = self.emitter.append(call, Type::Long, arguments);
        let is_done = Test(answer, Condition::NotEqual, self.emitter.long(Substitute::DECLINED));
        let result = match ty {
            Type::Void => None,
            Type::Reference => arguments.iter().copied().rfind(|&argument| self.emitter.ty(argument) == ty),
            _ => Some(self.emitter.convert(ty, answer)),
        };
        self.give_if(is_done, 0.999, result)
    }
}
