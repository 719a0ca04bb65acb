//! `gc.verify` catches collectors that are broken on purpose, and programs that break the rules.

use std::panic::{AssertUnwindSafe, catch_unwind};

use heapsmith_gc::barriers::{AnyBarrier, NoBarrier};
use heapsmith_gc::collector::Collector;
use heapsmith_gc::collectors::{Entry, Recipe, remembering};
use heapsmith_gc::memory::Region;
use heapsmith_gc::sizing::Sizing;
use heapsmith_gc::spaces::{BumpSpace, Request};
use heapsmith_gc::testing::{TestThread, TestVm};
use heapsmith_gc::tracing::Format;
use heapsmith_gc::{Heap, Pause, RootScope, SpaceUsage};
use heapsmith_heap_layout::{Address, ObjectRef};

use crate::{MIB, boot, churn, collect, node, root, settings};

/// The tutorial's collector, with no barrier to fill its remembered set.
struct Forgetful(Box<dyn Collector>);

impl Collector for Forgetful {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        self.0.allocate(request)
    }

    fn collect(&mut self, pause: &mut Pause) {
        self.0.collect(pause);
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        self.0.spaces()
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }

    fn barrier(&self) -> Box<dyn AnyBarrier> {
        Box::new(NoBarrier)
    }

    fn remembers(&self, slot: Address, target: ObjectRef) -> bool {
        self.0.remembers(slot, target)
    }
}

/// Moves all objects up by a mebibyte, and brings every slot up to date but for the first `MISSED` roots.
struct Shifting<const MISSED: usize>(BumpSpace);

impl<const MISSED: usize> Collector for Shifting<MISSED> {
    fn allocate(&mut self, request: Request) -> Option<Region> {
        self.0.allocate(request, self.0.occupied().start + MIB)
    }

    fn collect(&mut self, pause: &mut Pause) {
        let (layout, from) = (pause.layout, self.0.occupied());
        let moved = |object: ObjectRef| ObjectRef::at(object.address() + MIB);
        self.0 = BumpSpace::at(from.start + MIB);
        self.0.set_top(from.end + MIB);
        // SAFETY: the world is stopped, and the heap has room.
        unsafe {
            from.copy_to(from.start + MIB);
            self.0.occupied().walk(&layout, |object| {
                layout.scan(object, layout.shape_of(object), |slots| {
                    layout.each_target(slots, |slot, target| layout.store_reference(slot, moved(target)));
                });
            });
        }
        let mut roots = 0..;
        pause.update_roots(RootScope::All, Address(0), |object| {
            moved(object).filter(|_| roots.next() >= Some(MISSED)).unwrap_or(object)
        });
    }

    fn spaces(&self) -> Vec<SpaceUsage> {
        vec![SpaceUsage::dense("heap", self.0.occupied(), MIB)]
    }

    fn capacity(&self) -> usize {
        MIB
    }
}

fn boot_with(build: fn(Region, Sizing) -> Box<dyn Collector>) -> TestVm {
    let entry = Entry::new("broken", Recipe::Complete(build), &[]);
    TestVm::new(Heap::with_collector(&settings(entry.name, false, 4 * MIB), entry).expect("the settings are valid"))
}

/// What `gc.verify` says in the collection.
fn complaint(thread: &TestThread, collection: fn(&TestThread)) -> String {
    let panic = catch_unwind(AssertUnwindSafe(|| collection(thread))).expect_err("the fault is caught");
    *panic.downcast().expect("it has a message")
}

#[test]
fn a_collector_that_misses_a_barrier_is_caught_with_the_slot_and_a_path_to_it() {
    let vm = boot_with(|heap, sizing| Box::new(Forgetful(remembering::build(heap, sizing))));
    let thread = &vm.attach(3);
    let (outer, inner) = (node(thread, 1), node(thread, 2));
    thread.set(outer, 0, Some(inner));
    thread.state.roots[2].set(None);
    collect(thread);
    let (young, outer) = (node(thread, 0), root(thread, 1));
    let inner = thread.get(outer, 0).expect("it was set");
    thread.set(inner, 2, Some(young));

    let [slot, young, inner, outer] = [thread.slot(inner, Some(2)), young.address(), inner.address(), outer.address()];
    let expected = [
        format!("the barrier missed the slot at {:#x}, which holds {:#x}", slot.0, young.0),
        format!("in {:#x}", inner.0),
        format!("held by {:#x}", outer.0),
        "held by a root".to_owned(),
    ];
    let complaint = complaint(thread, churn);
    assert_eq!(complaint.lines().count(), expected.len(), "{complaint}");
    assert!(complaint.lines().zip(expected).all(|(line, part)| line.contains(&part)), "{complaint}");
}

#[test]
fn a_collector_that_misses_a_root_is_caught_with_the_root() {
    let sound = boot_with(|heap, _| Box::new(Shifting::<0>(BumpSpace::at(heap.start))));
    let broken = boot_with(|heap, _| Box::new(Shifting::<1>(BumpSpace::at(heap.start))));
    let [sound, broken] = [&sound, &broken].map(|vm| vm.attach(2));
    for thread in [&sound, &broken] {
        thread.set(node(thread, 0), 0, Some(node(thread, 1)));
    }
    collect(&sound);
    assert_eq!(sound.get(root(&sound, 0), 0), Some(root(&sound, 1)));

    let (slot, stale) = (broken.state.roots[0].as_ptr() as usize, root(&broken, 0).address().0);
    let expected = format!("after collection 1 (Full): the root at {slot:#x} holds {stale:#x}, which is no object");
    assert!(complaint(&broken, collect).ends_with(&expected));
}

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

#[test]
#[should_panic(expected = "which is no object")]
fn a_reference_from_the_heap_to_an_object_in_a_frame_is_caught() {
    let mut settings = settings("mark-compact", true, 4 * MIB);
    settings.layout.compressed_oops = false;
    let vm = boot(&settings);
    let thread = &vm.attach(2);
    let (layout, holder) = (vm.heap.layout(), node(thread, 1));
    let mut frame = [0_u64; 16];
    let in_frame = ObjectRef::at(Address(frame.as_mut_ptr() as usize));
    // SAFETY: the frame has room for the header, and the slot is one of a live object.
    unsafe {
        layout.write_header(in_frame.unwrap(), layout.shape_of(holder), 0);
        layout.store_reference(thread.slot(holder, Some(0)), in_frame);
    }
    collect(thread);
}
