//! `java.lang.ref`.

use std::sync::atomic::Ordering;

use super::table::{Unused, natives};
use crate::memory::{KnownField, Object};
use crate::state::{Local, Thread};

static REFERENT: KnownField = KnownField::new("java/lang/ref/Reference", "referent");

natives! {
    "java/lang/ref/Finalizer" => {
        "isFinalizationEnabled"(_) => true;
        "reportComplete"(_, _: Unused) => ();
    }
    "java/lang/ref/Reference" | "java/lang/ref/PhantomReference" => {
        "getAndClearReferencePendingList"(thread) => take_pending_references(thread);
        "hasReferencePendingList"(thread) => has_pending_references(thread);
        "waitForReferencePendingList"(thread) => await_pending_references(thread);
        "refersTo0"(thread, this: Local, other: Option<Local>) => {
            this.get(thread).field(&REFERENT).reference() == other.map(|other| other.get(thread))
        };
        "clear0"(thread, this: Local) => this.get(thread).field(&REFERENT).set_reference(None);
    }
}

fn has_pending_references(thread: &Thread) -> bool {
    thread.vm.pending_references.load(Ordering::Relaxed) != 0
}

fn take_pending_references(thread: &Thread) -> Option<Local> {
    // SAFETY: the word is a root.
    unsafe { thread.object(thread.vm.pending_references.swap(0, Ordering::Relaxed) as u64) }.map(Object::keep)
}

fn await_pending_references(thread: &mut Thread) {
    let (vm, me) = (thread.vm, thread.data());
    while !has_pending_references(thread) {
        thread.blocking(|| vm.turns.await_event(me, &vm.references_pending, None));
    }
}
