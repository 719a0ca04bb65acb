//! Resolving and initialising what an instruction names.

use heapsmith_classfile::access;
use heapsmith_heap_layout::Storage;

use super::Parser;
use crate::Bailout;
use crate::emit::Reached;
use crate::host::{FieldInfo, INITIALISED, Link, Offset, Routine};
use crate::ir::{Access, Condition, Location, Operation, Reason, ShapeId, Test, Type};

impl Parser<'_, '_, '_> {
    /// What the current instruction has resolved to. If it has not, the interpreter resolves it.
    pub(super) fn link(&mut self) -> Reached<Link> {
        self.emitter.host.link(self.site()).ok_or_else(|| {
            // Then resolution has failed, and compiled code should throw its error.
            if self.has_trapped(Reason::Unresolved) {
                self.call_link_routine();
            }
            self.deoptimize(Reason::Unresolved)
        })
    }

    fn call_link_routine(&mut self) {
        let arguments = [self.emitter.long(self.method.0 as i64), self.emitter.int(self.bci().into())];
        self.call_routine(Routine::Link, Type::Void, &arguments);
    }

    pub(super) fn linked_class(&mut self) -> Reached<ShapeId> {
        let Link::Class(class) = self.link()? else { return Err(self.fail(Bailout::UnusableCode)) };
        Ok(class)
    }

    pub(super) fn linked_field(&mut self) -> Reached<FieldInfo> {
        let Link::Field(field) = self.link()? else { return Err(self.fail(Bailout::UnusableCode)) };
        Ok(field)
    }

    /// Continues once the class is initialised, or is being initialised by the running thread.
    pub(super) fn initialise(&mut self, class: ShapeId) -> Reached {
        let host = self.emitter.host;
        if host.class(class).is_initialised {
            return Ok(());
        }
        let callers = self.scope.caller.iter().flat_map(|caller| self.emitter.graph.frames(caller.frame));
        let running = callers.map(|frame| host.method(frame.method)).chain([self.info]);
        if running.into_iter().any(|method| method.class == class && method.has(access::STATIC)) {
            return Ok(());
        }
        if !self.has_trapped(Reason::Unresolved) {
            return Err(self.deoptimize(Reason::Unresolved));
        }
        // Once the class is ready, the code is worth making again without the call.
        let shape = self.emitter.shape(class);
        let (record, access) =
            (self.emitter.record_of(shape), Access::at(host.offset(Offset::StateOfRecord), Storage::U8, Location::Any));
        let state = self.emitter.append(Operation::Load(access), Type::Int, &[record]);
        let unready = Test(state, Condition::NotEqual, self.emitter.int(INITIALISED.into()));
        self.guard(unready, Reason::Unresolved)?;
        self.call_link_routine();
        Ok(())
    }
}
