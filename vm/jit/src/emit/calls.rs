//! Nodes that may leave the compiled code: guards and calls.

use super::{Decision, Emitter, Ended, Path, Reached};
use crate::host::{Leaf, Routine};
use crate::ir::{Call, Callee, OnException, Operation, Reason, Snapshot, Stamp, Terminator, Test, Type, Value};

/// The share of a call's executions that is assumed to throw.
const THROWING: f32 = 0.001;

impl<'a> Emitter<'a, '_> {
    pub fn deoptimize(&mut self, reason: Reason, state: Snapshot<'a>) -> Ended {
        self.append_with(Operation::Deoptimize(reason), Type::Void, &[], state);
        Ended
    }

    /// Deoptimizes unless the test holds.
    pub fn guard(&mut self, test: Test, reason: Reason, state: Snapshot<'a>) -> Reached {
        match self.decide(test) {
            Decision::Known(true) => {}
            Decision::Known(false) => return Err(self.deoptimize(reason, state)),
            Decision::Open(test) => {
                self.append_with(Operation::Guard(test.1, reason), Type::Void, &[test.0, test.2], state);
                self.assume(test);
            }
        }
        Ok(())
    }

    /// Deoptimizes to `state`, and throws the exception at its instruction.
    pub fn throw_in_interpreter(&mut self, exception: Value, state: Snapshot<'a>) -> Ended {
        let callee = Callee::Direct(self.host.routine(Routine::Throw));
        self.call(
            Call { callee, on_exception: OnException::Deoptimize, parcel: None },
            Type::Void,
            &[exception],
            state,
        );
        Ended
    }

    pub fn call_leaf(&mut self, leaf: Leaf, pure: bool, ty: Type, arguments: &[Value]) -> Value {
        self.append(leaf.operation(self.host, pure), ty, arguments)
    }

    /// Gives the result, and with `OnException::Edge` the path of an exception and the exception.
    pub fn call(
        &mut self,
        call: Call,
        ty: Type,
        arguments: &[Value],
        state: Snapshot<'a>,
    ) -> (Value, Option<(Path, Value)>) {
        let result = self.append_with(Operation::Call(call), ty, arguments, state);
        if call.on_exception != OnException::Edge {
            return (result, None);
        }
        let (normal, handler) = (self.fork(1.0 - THROWING), self.fork(THROWING));
        self.terminate(Terminator::Catch { normal: normal.block, handler: handler.block });
        let exception = self.graph.append(handler.block, Operation::CaughtException, Type::Reference, &[]);
        self.graph[exception].stamp = Stamp::NOT_NULL;
        self.resume(normal);
        (result, Some((handler, exception)))
    }
}
