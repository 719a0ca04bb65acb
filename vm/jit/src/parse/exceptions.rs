//! Checks that throw, and the paths that exceptions take.
//!
//! A check is a guard until it has failed at its instruction, and then a branch to a routine that throws. Likewise an
//! exception out of a call, or into a handler, is left to the interpreter until there has been one.

use heapsmith_classfile::Kind;

use super::Parser;
use crate::bytecode::handlers_at;
use crate::emit::{Decision, Ended, Reached};
use crate::host::{Leaf, Routine};
use crate::ir::{Call, Callee, Contents, OnException, Reason, Resume, Site, Snapshot, StateValue, Test, Type, Value};

/// The probability that a check passes, though it has failed before.
const PASSING: f32 = 0.99;

impl<'a> Parser<'_, 'a, '_> {
    /// Continues if the test holds, and throws by `routine` if not.
    pub(super) fn check(&mut self, test: Test, reason: Reason, routine: Routine, arguments: &[Value]) -> Reached {
        if self.emitter.decide(test) == Decision::Known(true) {
            return Ok(());
        }
        if !self.has_trapped(reason) {
            return self.guard(test, reason);
        }
        let [passes, fails] = self.emitter.branch(test, PASSING);
        let _ = self.emitter.follow(fails).map(|()| self.call_routine(routine, Type::Void, arguments));
        self.emitter.follow(passes)
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Reached {
        if self.emitter.stamp(object).is_not_null() {
            return Ok(());
        }
        let test = self.emitter.nonzero(object);
        self.check(test, Reason::NullCheck, Routine::ThrowNullPointer, &[])
    }

    /// Pops a reference that must not be null.
    pub(super) fn pop_object(&mut self) -> Reached<Value> {
        let object = self.pop(Kind::Reference);
        self.check_not_null(object).map(|()| object)
    }

    /// Whether an exception at the current instruction concerns any frame of the compiled code.
    pub(super) fn intercepts(&self) -> bool {
        self.scope.intercepts
            || self.method_lock.is_some()
            || !self.frame.locks.is_empty()
            || handlers_at(self.outline.code, self.bci()).next().is_some()
    }

    pub(super) fn call_routine(&mut self, routine: Routine, ty: Type, arguments: &[Value]) -> Value {
        let (callee, state) = (Callee::Direct(self.emitter.host.routine(routine)), self.before());
        let throws = !matches!(routine, Routine::Link | Routine::NewMultiArray);
        self.emit_call((callee, None), ty, arguments, state, throws)
    }

    /// Emits a call and the path of its exceptions, and continues on the normal path.
    pub(super) fn emit_call(
        &mut self,
        (callee, parcel): (Callee, Option<Contents>),
        ty: Type,
        arguments: &[Value],
        state: Snapshot<'a>,
        throws: bool,
    ) -> Value {
        let on_exception = if !self.intercepts() {
            OnException::Unwind
        } else if throws || self.emitter.host.has_thrown(self.site()) || self.has_trapped(Reason::Exception) {
            OnException::Edge
        } else {
            OnException::Deoptimize
        };
        let (result, thrown) = self.emitter.call(Call { callee, on_exception, parcel }, ty, arguments, state);
        if let Some((path, exception)) = thrown {
            let normal = self.emitter.suspend();
            self.emitter.resume(path);
            self.throw(exception);
            self.emitter.resume(normal);
        }
        result
    }

    /// Takes an exception at the current instruction to its handler, or out of the method. The frame stays as it is.
    pub(super) fn throw(&mut self, exception: Value) -> Ended {
        let frame = self.frame.clone();
        let _ = self.find_handler(exception);
        self.frame = frame;
        Ended
    }

    fn find_handler(&mut self, exception: Value) -> Reached {
        let host = self.emitter.host;
        for handler in handlers_at(self.outline.code, self.bci()) {
            let class = (handler.catch_type != 0).then(|| host.catch_class(self.method, handler.catch_type));
            let [catches, passes] = match class {
                None => [Some(self.emitter.suspend()), None],
                Some(Some(class)) => {
                    let shape = self.emitter.shape(class);
                    let test = self.emitter.is_instance(exception, shape);
                    self.emitter.branch(test, 0.5)
                }
                Some(None) => {
                    let (method, index) =
                        (self.emitter.long(self.method.0 as i64), self.emitter.int(handler.catch_type.into()));
                    let shape = self.emitter.shape_of(exception);
                    let answer = self.emitter.call_leaf(Leaf::MayCatch, true, Type::Int, &[shape, method, index]);
                    let test = self.emitter.nonzero(answer);
                    self.emitter.branch(test, 0.0)
                }
            };
            if self.emitter.follow(catches).is_ok() {
                let has_run = host.has_caught(Site { method: self.method, bci: handler.handler });
                if class != Some(None) && (has_run || self.has_trapped(Reason::Exception)) {
                    self.frame.top = self.local_count();
                    self.push(exception);
                    self.jump(handler.handler);
                } else {
                    self.throw_in_interpreter(exception);
                }
            }
            self.emitter.follow(passes)?;
        }
        self.unlock_method()?;
        self.exits.throws.push((self.emitter.suspend(), exception));
        Ok(())
    }

    fn throw_in_interpreter(&mut self, exception: Value) -> Ended {
        let stack = self.local_count()..self.top_before;
        self.frame.slots[stack].fill(StateValue::Dead);
        let frame = self.state(Resume::Before, self.top_before);
        let state = self.snapshot(frame);
        self.emitter.throw_in_interpreter(exception, state)
    }
}
