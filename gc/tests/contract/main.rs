//! What every registered collector must do, on the test host. A new collector is put through this unasked.

mod behaviour;
mod capacity;
mod concurrency;
mod graphs;
mod references;
mod shadow;
mod verification;

use heapsmith_gc::collectors;
use heapsmith_gc::testing::{TestThread, TestVm};
use heapsmith_gc::{ByteSize, Cause, GcSettings, Heap, Settings};
use heapsmith_heap_layout::ObjectRef;

const MIB: usize = 1 << 20;

fn settings(collector: &str, generational: bool, max: usize) -> Settings {
    let mut settings = Settings::default();
    settings.gc.collector = collector.to_owned();
    settings.gc.generational = Some(generational);
    settings.gc.verify = true;
    settings.heap.max = Some(ByteSize(max));
    settings
}

/// Each variant of each collector that collects.
fn every_collector(max: usize) -> Vec<Settings> {
    let variants = collectors::variants().map(|(_, variant)| variant.gc).filter(|gc| gc.collector != "epsilon");
    let complete = |gc: GcSettings| Settings { gc: GcSettings { verify: true, ..gc }, ..settings("", false, max) };
    variants.map(complete).collect()
}

/// A failing test's output ends with the settings under which it failed.
fn boot(settings: &Settings) -> TestVm {
    println!("{settings:?}");
    TestVm::new(Heap::new(settings).expect("the settings are valid"))
}

fn collect(thread: &TestThread) {
    thread.vm.heap.collect(thread, Cause::Explicit);
}

/// Allocates garbage, in root 0, until there has been a collection.
fn churn(thread: &TestThread) {
    let before = thread.vm.heap.collections();
    while thread.vm.heap.collections() == before {
        thread.allocate(0, thread.vm.shapes.longs, 100).expect("garbage always fits");
    }
    thread.state.roots[0].set(None);
}

fn node(thread: &TestThread, root: usize) -> ObjectRef {
    thread.allocate(root, thread.vm.shapes.node, 0).expect("a node fits")
}

fn root(thread: &TestThread, index: usize) -> ObjectRef {
    thread.state.roots[index].get().expect("the root is set")
}

fn count_objects(thread: &TestThread) -> usize {
    let mut count = 0;
    thread.vm.heap.walk(thread, &mut |_| count += 1);
    count
}
