//! `gc.verify` catches the mistakes that it is there for.

use crate::{MIB, boot, churn, collect, node, root, settings};

#[test]
#[should_panic(expected = "the barrier missed the slot")]
fn a_store_without_the_barrier_is_caught() {
    let vm = boot(&settings("mark-compact", true, 4 * MIB));
    let thread = &vm.attach(2);
    node(thread, 1);
    collect(thread);
    let young = node(thread, 0);
    // SAFETY: a slot of a live object.
    unsafe { vm.heap.layout().store_reference(thread.slot(root(thread, 1), Some(0)), Some(young)) };
    churn(thread);
}

#[test]
#[should_panic(expected = "which is no object")]
fn a_reference_kept_outside_the_roots_is_caught() {
    let vm = boot(&settings("mark-compact", true, 4 * MIB));
    let thread = &vm.attach(2);
    node(thread, 1);
    let stale = node(thread, 0);
    collect(thread);
    thread.set(root(thread, 1), 0, Some(stale));
    collect(thread);
}
