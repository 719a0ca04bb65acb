//! The primitives of method handles. With a constant handle they become direct calls, which can be inlined.

use heapsmith_heap_layout::Storage;

use crate::emit::Reached;
use crate::host::{Leaf, MethodInfo, Offset};
use crate::ir::{Callee, MethodId, Reason, Type, Value};
use crate::parse::{Candidate, Parser};

/// How a `linkTo` primitive finds the method that runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Static,
    Special,
    Dispatched,
}

impl Parser<'_, '_, '_> {
    pub(super) fn invoke_basic(&mut self, primitive: &MethodInfo, arguments: &[Value]) -> Reached {
        let form = self.emitter.load_at(arguments[0], Offset::FormOfHandle, Storage::Reference);
        let member = self.emitter.load_at(form, Offset::EntryOfForm, Storage::Reference);
        let target = self.emitter.load_at(member, Offset::TargetOfMember, Storage::I64);
        self.call_address(primitive, target, arguments)
    }

    pub(super) fn is_constant(&mut self, object: Value) -> Reached {
        let answer = self.emitter.int(self.emitter.handle(object).is_some().into());
        self.give(Some(answer))
    }

    /// The branch on this outcome is in code that many handles share, so the handle's own counts stand for its profile.
    pub(super) fn profiled_test(&mut self, outcome: Value, counters: Value) -> Reached {
        if self.emitter.compilation.profiles() {
            return Ok(());
        }
        let counts = self.emitter.handle(counters).and_then(|counters| self.emitter.host.outcomes(counters));
        let Some([failed, passed]) = counts.filter(|&counts| counts != [0, 0]) else { return self.give(Some(outcome)) };
        let (passes, [no, yes]) = (self.emitter.nonzero(outcome), [0, 1].map(|value| self.emitter.int(value)));
        if failed == 0 || passed == 0 {
            let (test, result) = if failed == 0 { (passes, yes) } else { (self.emitter.opposite(passes), no) };
            self.guard(test, Reason::HandleTest)?;
            return self.give(Some(result));
        }
        self.give_if(passes, passed as f32 / (passed as f32 + failed as f32), Some(yes))?;
        self.give(Some(no))
    }

    pub(super) fn link_to(
        &mut self,
        binding: Binding,
        Candidate { info: primitive, arguments, .. }: Candidate,
    ) -> Reached {
        let Some((&member, arguments)) = arguments.split_last() else { return Ok(()) };
        if binding != Binding::Static {
            self.check_not_null(arguments[0])?;
        }
        let target = self.emitter.load_at(member, Offset::TargetOfMember, Storage::I64);
        if binding != Binding::Dispatched {
            return self.call_address(primitive, target, arguments);
        }
        if let Some(address) = self.emitter.graph.bits(target) {
            return self.invoke_virtual(MethodId(address as usize), arguments, false);
        }
        let shape = self.emitter.shape_of(arguments[0]);
        let selected = self.call_leaf(Leaf::SelectMethod, true, Type::Long, &[shape, target]);
        let test = self.emitter.nonzero(selected);
        let [found, missing] = self.emitter.branch(test, 0.999);
        let _ = self.emitter.follow(found).and_then(|()| self.call_address(primitive, selected, arguments));
        // The VM's own version of the primitive throws the error.
        self.emitter.follow(missing)
    }

    fn call_address(&mut self, primitive: &MethodInfo, target: Value, arguments: &[Value]) -> Reached {
        match self.emitter.graph.bits(target) {
            Some(address) => self.invoke_direct(MethodId(address as usize), arguments),
            None => self.call(Callee::Indirect, primitive, &[arguments, &[target]].concat()),
        }
    }
}
