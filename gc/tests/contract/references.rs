//! Soft, weak, final and phantom references.

use std::sync::atomic::Ordering;

use heapsmith_gc::testing::TestThread;
use heapsmith_heap_layout::{ObjectRef, Shape, Strength};

use crate::{MIB, boot, churn, collect, count_objects, every_collector, node, root};

const REFERENT: usize = 1;
const NEXT: usize = 1;

/// Puts in root `index` a reference to the object in root `REFERENT`.
fn refer(thread: &TestThread, index: usize, strength: Strength) {
    let reference = thread.allocate(index, thread.vm.shapes.weak[strength as usize], 0).expect("a reference fits");
    thread.set(reference, 0, Some(root(thread, REFERENT)));
}

fn referent(thread: &TestThread, index: usize) -> Option<ObjectRef> {
    thread.get(root(thread, index), 0)
}

fn assert_pending(thread: &TestThread, indices: &[usize]) {
    let (mut pending, mut expected) = (thread.take_pending(), Vec::from_iter(indices.iter().map(|&i| root(thread, i))));
    pending.sort();
    expected.sort();
    assert_eq!(pending, expected);
}

#[test]
fn a_dying_object_loses_its_weak_then_its_final_then_its_phantom_references() {
    let [weak, last, phantom] = [2, 3, 4];
    for (settings, collection) in
        every_collector(4 * MIB).iter().flat_map(|each| [(each, churn as fn(&TestThread)), (each, collect)])
    {
        let vm = boot(settings);
        let thread = &vm.attach(5);
        // Only a full collection covers what has been promoted.
        let is_promoted = || vm.heap.spaces().iter().any(|space| space.name == "mature" && space.used > 0);
        let collection = |thread| if is_promoted() { collect(thread) } else { collection(thread) };
        node(thread, REFERENT);
        thread.state.weak_roots[0].set(Some(root(thread, REFERENT)));
        refer(thread, weak, Strength::Weak);
        refer(thread, last, Strength::Final);
        refer(thread, phantom, Strength::Phantom);

        collection(thread);
        assert_pending(thread, &[]);
        assert_eq!([weak, last, phantom].map(|index| referent(thread, index)), [Some(root(thread, REFERENT)); 3]);

        thread.state.roots[REFERENT].set(None);
        collection(thread);
        assert_pending(thread, &[weak, last]);
        assert_eq!(referent(thread, weak), None);
        assert_eq!(thread.get(root(thread, last), NEXT), Some(root(thread, last)));

        collection(thread);
        assert_pending(thread, &[]);
        let resurrected = referent(thread, last);
        assert!(resurrected.is_some());
        assert_eq!([referent(thread, phantom), thread.state.weak_roots[0].get()], [resurrected; 2]);

        thread.set(root(thread, last), 0, None);
        collection(thread);
        assert_pending(thread, &[phantom]);
        assert_eq!([referent(thread, phantom), thread.state.weak_roots[0].get()], [None; 2]);
    }
}

#[test]
fn a_soft_referent_stays_until_memory_runs_out_and_shields_weak_references() {
    let [soft, weak] = [2, 3];
    for settings in every_collector(4 * MIB) {
        let vm = boot(&settings);
        let thread = &vm.attach(4);
        node(thread, REFERENT);
        refer(thread, soft, Strength::Soft);
        refer(thread, weak, Strength::Weak);
        thread.state.roots[REFERENT].set(None);
        churn(thread);
        collect(thread);
        assert!(referent(thread, soft).is_some());
        assert_eq!(referent(thread, weak), referent(thread, soft));

        assert!(thread.allocate(0, vm.shapes.longs, MIB).is_err());
        assert_eq!([referent(thread, soft), referent(thread, weak)], [None; 2]);
        assert_pending(thread, &[soft, weak]);
    }
}

#[test]
fn an_instance_keeps_what_its_shape_holds() {
    for settings in every_collector(4 * MIB) {
        let vm = boot(&settings);
        let thread = &vm.attach(3);
        let shape = Shape::instance(16, Vec::new(), None).expect("there is room");
        let word = &thread.state.holders[0];
        shape.holder.store(word.as_ptr() as usize, Ordering::Relaxed);
        thread.allocate(1, shape, 0).expect("it fits");
        collect(thread);
        let (held, child) = (node(thread, 2), node(thread, 0));
        thread.set(held, 0, Some(child));
        word.set(thread.state.roots[2].take());
        thread.state.roots[0].set(None);
        for collection in [collect, churn, collect] {
            collection(thread);
            assert!(word.get().and_then(|held| thread.get(held, 0)).is_some());
        }
        thread.state.roots[1].set(None);
        collect(thread);
        assert_eq!((word.get(), count_objects(thread)), (None, 0));
        // SAFETY: its only instance is gone.
        unsafe { shape.release() };
    }
}
