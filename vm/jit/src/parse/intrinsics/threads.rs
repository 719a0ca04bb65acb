//! Intrinsics about the running thread and its frames.

use heapsmith_heap_layout::Storage;

use crate::emit::Reached;
use crate::host::Offset;
use crate::ir::{Access, Location, Operation, Type, Value};
use crate::parse::Parser;

impl Parser<'_, '_, '_> {
    pub(super) fn current_thread(&mut self) -> Reached {
        let thread = self.emitter.pure(Operation::CurrentThread, Type::Reference, &[]);
        self.give(Some(thread))
    }

    pub(super) fn scoped_value_cache(&mut self) -> Reached {
        let (thread, ty) = (self.emitter.pure(Operation::CurrentThread, Type::Reference, &[]), Type::Reference);
        let access = Access::at(self.emitter.host.offset(Offset::CacheOfThread), Storage::Reference, Location::Any);
        let cache = self.emitter.load(access, thread, None, ty, self.declared(self.info.class, "[Ljava/lang/Object;"));
        self.give(Some(cache))
    }

    /// Handles a caller that is one of the inlined frames.
    pub(super) fn caller_class(&mut self) -> Reached {
        let (host, frame) = (self.emitter.host, self.before().frame);
        let caller = self.emitter.graph.frames(frame).skip(1).find(|frame| !host.passes_calls_on(frame.method));
        let Some(caller) = caller.map(|frame| frame.method) else { return Ok(()) };
        let mirror = self.emitter.object(host.class(host.method(caller).class).mirror);
        self.give(Some(mirror))
    }

    pub(super) fn fence(&mut self, full: bool) -> Reached {
        self.emitter.append(Operation::Fence { full }, Type::Void, &[]);
        self.give(None)
    }

    pub(super) fn keep_alive(&mut self, object: Value) -> Reached {
        if self.emitter.graph.bits(object).is_none() {
            self.checkpoint();
            self.emitter.append(Operation::KeepAlive, Type::Void, &[object]);
        }
        self.give(None)
    }
}
