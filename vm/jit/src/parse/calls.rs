//! Calls: finding their targets by exact classes, the class hierarchy and profiles.

use heapsmith_classfile::{InvokeKind, Kind, access};

use super::{Candidate, Parser, Scope, inline};
use crate::Bailout;
use crate::emit::{Decision, Reached};
use crate::host::{Leaf, Link, MethodInfo};
use crate::ir::{Callee, MethodId, Reason, Resume, Snapshot, Type, Value};

/// The share of a call site's receivers that earns a class a test of its own, though there are other classes.
const DOMINANT_SHARE: f32 = 0.3;

impl<'a> Parser<'_, 'a, '_> {
    /// Like all that follows from it, it leaves its outcome in `results`.
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Reached {
        let link = self.link()?;
        let signature = self.info.pool.signature(index).map_err(|_| self.fail(Bailout::UnusableCode))?;
        let receiver = kind.has_receiver().then_some(Kind::Reference);
        let mut slot = self.frame.top - signature.parameter_slots - usize::from(kind.has_receiver());
        self.frame.top = slot;
        let mut arguments = Vec::with_capacity(8);
        for kind in receiver.into_iter().chain(signature.parameter_kinds()) {
            arguments.push(self.frame.get(slot));
            slot += kind.slots();
        }
        if kind.has_receiver() {
            self.check_not_null(arguments[0])?;
        }
        match link {
            Link::Adapter { target, appendix } => {
                arguments.extend(appendix.map(|appendix| self.emitter.object(appendix)));
                self.invoke_direct(target, &arguments)
            }
            Link::Method(target) if matches!(kind, InvokeKind::Virtual | InvokeKind::Interface) => {
                self.invoke_virtual(target, &arguments, true)
            }
            Link::Method(target) => {
                if kind == InvokeKind::Static {
                    self.initialise(self.emitter.host.method(target).class)?;
                }
                self.invoke_direct(target, &arguments)
            }
            _ => Err(self.fail(Bailout::UnusableCode)),
        }
    }

    /// The receiver is not null. The instruction's type profile describes it if it is `profiled`.
    pub(super) fn invoke_virtual(&mut self, declared: MethodId, arguments: &[Value], profiled: bool) -> Reached {
        let host = self.emitter.host;
        let info = host.method(declared);
        let (callee, receiver) = (info.dispatch, arguments[0]);
        let stamp = self.emitter.stamp(receiver);
        let bound = match (callee, stamp.exact_class()) {
            (Callee::Direct(_), _) => Some(declared),
            _ if info.has(access::FINAL) => Some(declared),
            // Behind a cast that is bound to fail, the class need not have the method.
            (_, Some(class)) => host.select(class, callee).filter(|_| host.is_subtype(class, info.class)),
            (_, None) => {
                let narrower = stamp.class.filter(|&class| host.is_subtype(class, info.class));
                host.select_by_hierarchy(narrower.unwrap_or(info.class), callee)
            }
        };
        if let Some(target) = bound {
            return self.invoke_direct(target, arguments);
        }
        if profiled {
            self.invoke_by_profile(callee, arguments)?;
        }
        self.expand_virtual(Candidate { method: declared, info: &info, arguments })?;
        self.call(callee, &info, arguments)
    }

    /// Emits direct calls for the receivers that have been common, and continues for the others.
    fn invoke_by_profile(&mut self, callee: Callee, arguments: &[Value]) -> Reached {
        let host = self.emitter.host;
        let profile = self.profile_type(arguments[0]);
        let mut remaining = profile.classes.iter().map(|class| class.1 as f32).sum::<f32>() + profile.others as f32;
        let total = remaining;
        let complete = profile.others == 0 && !self.has_trapped(Reason::ReceiverType);
        for (rank, &(class, count)) in profile.classes.iter().enumerate() {
            let Some(target) = host.select(class, callee) else { break };
            if !complete && (count as f32) < DOMINANT_SHARE * total {
                break;
            }
            let test = self.emitter.has_class(arguments[0], class);
            let is_open = matches!(self.emitter.decide(test), Decision::Open(_));
            if complete && rank + 1 == profile.classes.len() && is_open {
                self.guard(test, Reason::ReceiverType)?;
                return self.invoke_direct(target, arguments);
            }
            let [matches, differs] = self.emitter.branch(test, (count as f32 / remaining.max(1.0)).min(0.999));
            let _ = self.emitter.follow(matches).and_then(|()| self.invoke_direct(target, arguments));
            self.emitter.follow(differs)?;
            remaining -= count as f32;
        }
        Ok(())
    }

    pub(super) fn invoke_direct(&mut self, method: MethodId, arguments: &[Value]) -> Reached {
        let call = Candidate { method, info: &self.emitter.host.method(method), arguments };
        self.expand(call)?;
        self.inline_or_call(call)
    }

    pub(super) fn inline_or_call(&mut self, call @ Candidate { method, info, arguments }: Candidate) -> Reached {
        let caller = self.in_call();
        if !call.is_worth_inlining(self.emitter, self.outlines, caller.frame) {
            return self.call(Callee::Direct(method), info, arguments);
        }
        if info.has(access::SYNCHRONIZED) {
            self.checkpoint();
        }
        let scope = Scope { caller: Some(caller), intercepts: self.intercepts() };
        let exits = inline(self.emitter, self.outlines, &scope, call);
        self.results.extend(exits.returns);
        let exception = self.emitter.join_values(exits.throws)?;
        Err(self.throw(exception))
    }

    pub(super) fn call_leaf(&mut self, leaf: Leaf, pure: bool, ty: Type, arguments: &[Value]) -> Value {
        self.checkpoint();
        self.emitter.call_leaf(leaf, pure, ty, arguments)
    }

    fn in_call(&mut self) -> Snapshot<'a> {
        let frame = self.state(Resume::InCall, self.frame.top);
        self.snapshot(frame)
    }

    /// A real call of a method that has the result of `declared`.
    pub(super) fn call(&mut self, callee: Callee, declared: &MethodInfo, arguments: &[Value]) -> Reached {
        if arguments.iter().any(|&argument| self.emitter.ty(argument) == Type::Reference) {
            self.checkpoint();
        }
        let (ty, state) = (declared.result_type(), self.in_call());
        let stamp = self.declared(declared.class, declared.signature().result);
        let parcel = self.expected_parcel(callee, stamp, state.frame);
        let mut result = self.emit_call((callee, parcel), ty, arguments, state, false);
        self.emitter.declare(result, stamp);
        if let Some(contents) = parcel {
            result = self.unpack(result, contents)?;
        }
        self.give(Some(result).filter(|_| ty != Type::Void))
    }
}
