//! Copying calls, and inlining those about which something has been learned.

use super::Copier;
use crate::emit::{Path, Reached};
use crate::ir::{BlockId, Call, Callee, MethodId, OnException, Snapshot, Terminator, Type, Value};
use crate::parse::{Candidate, Scope, inline};

impl<'a> Copier<'_, 'a, '_> {
    /// The method that a call runs, if something has been learned since it was last considered for inlining.
    fn bind(&self, call: Value, callee: Callee, inputs: &mut Vec<Value>) -> Option<MethodId> {
        match callee {
            Callee::Direct(target) => {
                let mut arguments = self.old[call].inputs.iter().zip(inputs.iter());
                let is_newly_fresh = |(&old, &new): (&Value, &Value)| {
                    !self.old[old].operation.allocates() && self.emitter.graph[new].operation.allocates()
                };
                arguments.any(is_newly_fresh).then_some(target)
            }
            Callee::Indirect => {
                let address = self.emitter.graph.bits(*inputs.last()?).filter(|&address| address != 0)?;
                inputs.pop();
                Some(MethodId(address as usize))
            }
            _ => {
                let target = self.emitter.host.select(self.emitter.stamp(inputs[0]).exact_class()?, callee)?;
                // Behind a cast that is bound to fail, the class may have any other method in that place.
                let info = self.emitter.host.method(target);
                let types = inputs.iter().map(|&input| self.emitter.ty(input));
                (info.argument_kinds().map(Type::from).eq(types) && info.result_type() == self.old[call].ty)
                    .then_some(target)
            }
        }
    }

    pub(super) fn copy_call(&mut self, block: BlockId, old: Value, call: Call, mut inputs: Vec<Value>) -> Reached {
        let (state, bound) = (self.snapshot(old), self.bind(old, call.callee, &mut inputs));
        if let Some(method) = bound {
            let candidate = Candidate { method, info: &self.emitter.host.method(method), arguments: &inputs };
            if candidate.is_worth_inlining(&self.emitter, self.outlines, state.frame) {
                return self.inline_call(block, old, call.on_exception, candidate, state);
            }
        }
        let call = Call { callee: bound.map_or(call.callee, Callee::Direct), ..call };
        let (result, thrown) = self.emitter.call(call, self.old[old].ty, &inputs, state);
        self.define(old, result);
        thrown.into_iter().for_each(|(path, exception)| self.arrive_at_handler(block, path, exception));
        Ok(())
    }

    fn inline_call(
        &mut self,
        block: BlockId,
        old: Value,
        on_exception: OnException,
        candidate: Candidate,
        state: Snapshot<'a>,
    ) -> Reached {
        self.inlined = true;
        let scope = Scope { caller: Some(state.clone()), intercepts: on_exception != OnException::Unwind };
        let exits = inline(&mut self.emitter, self.outlines, &scope, candidate);
        if let Ok(exception) = self.emitter.join_values(exits.throws) {
            match on_exception {
                OnException::Unwind => drop(self.emitter.terminate(Terminator::Unwind(exception))),
                OnException::Deoptimize => drop(self.emitter.throw_in_interpreter(exception, state)),
                OnException::Edge => {
                    let path = self.emitter.suspend();
                    self.arrive_at_handler(block, path, exception);
                }
            }
        }
        let (paths, results): (Vec<_>, Vec<_>) = exits.returns.into_iter().unzip();
        self.emitter.join(paths)?;
        if self.old[old].ty != Type::Void {
            let result = self.emitter.merge(&results.into_iter().flatten().collect::<Vec<_>>());
            self.emitter.learn(result, self.old[old].stamp);
            self.values[old.index()] = Some(result);
        }
        Ok(())
    }

    fn arrive_at_handler(&mut self, block: BlockId, path: Path, exception: Value) {
        let Terminator::Catch { handler, .. } = self.old[block].terminator else {
            unreachable!("the call has an edge")
        };
        self.values[self.old[handler].nodes[0].index()] = Some(exception);
        self.arrivals[handler.index()].push((path, block));
    }
}
