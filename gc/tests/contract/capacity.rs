//! Heaps that fill, grow and shrink, and structures that are very long or very wide.

use heapsmith_gc::testing::TestThread;
use heapsmith_gc::{ByteSize, Heap, Settings};
use heapsmith_heap_layout::{FieldLayout, ObjectRef, Shape, Storage};

use crate::{MIB, boot, churn, collect, count_objects, every_collector, node, root, settings};

/// Lengthens the chain in root 1 by nodes that each hold an array, and returns how many fitted.
pub fn lengthen_chain(thread: &TestThread, links: usize, longs: usize) -> usize {
    let (roots, shapes) = (&thread.state.roots, &thread.vm.shapes);
    let add = |_: &usize| {
        let link = thread.allocate(2, shapes.longs, longs).and_then(|_| thread.allocate(0, shapes.node, 0));
        link.inspect(|&link| {
            thread.set(link, 0, roots[1].replace(Some(link)));
            thread.set(link, 1, roots[2].take());
        })
        .is_ok()
    };
    (0..links).take_while(add).count()
}

pub fn links<'a>(thread: &'a TestThread) -> impl Iterator<Item = ObjectRef> + 'a {
    std::iter::successors(thread.state.roots[1].get(), |&link| thread.get(link, 0))
}

fn drop_roots(thread: &TestThread) {
    thread.state.roots.iter().for_each(|root| root.set(None));
}

#[test]
fn live_data_can_fill_the_heap_and_the_heap_recovers() {
    for settings in every_collector(8 * MIB) {
        // A collector that runs the whole heap itself may hold half of it in reserve, and a nursery besides.
        let takes_nursery =
            |other: &Settings| other.gc.collector == settings.gc.collector && other.gc.generational == Some(true);
        let (usable, most) = match settings.gc.collector.as_str() {
            "semispace" => (4 * MIB, 4 * MIB),
            _ if every_collector(8 * MIB).iter().any(takes_nursery) => (8 * MIB, 8 * MIB),
            _ => (7 * MIB / 2, 8 * MIB),
        };
        let vm = boot(&settings);
        let thread = &vm.attach(3);
        for longs in [10, 2_500, 10] {
            let link_size = vm.heap.layout().size_for(vm.shapes.longs, longs) + vm.shapes.node.base_size as usize;
            let held = lengthen_chain(thread, usize::MAX, longs) * link_size;
            assert!((usable / 100 * 97..=most).contains(&held), "{held} bytes fitted");
            drop_roots(thread);
        }
        assert!(thread.allocate(0, vm.shapes.longs, usable / 8 - 1024).is_ok());
        drop_roots(thread);
        assert!(thread.allocate(0, vm.shapes.longs, i32::MAX as usize).is_err());
    }
}

#[test]
fn the_heap_grows_with_its_live_data_and_shrinks_without_it() {
    for mut settings in every_collector(256 * MIB) {
        settings.heap.initial = Some(ByteSize(2 * MIB));
        let vm = boot(&settings);
        let thread = &vm.attach(3);
        (0..20).for_each(|_| churn(thread));
        assert_eq!(vm.heap.usage().committed, 2 * MIB);
        assert_eq!(lengthen_chain(thread, 1000, 1000), 1000);
        assert!((8 * MIB..64 * MIB).contains(&vm.heap.usage().committed));
        assert!(thread.allocate(0, vm.shapes.longs, 10 * MIB).is_ok());
        drop_roots(thread);
        (0..30).for_each(|_| collect(thread));
        assert!(vm.heap.usage().committed < 3 * MIB);
    }
}

#[test]
fn a_long_chain_and_a_wide_array_are_traced() {
    const COUNT: usize = 200_000;
    for mut settings in every_collector(64 * MIB) {
        settings.gc.verify = false;
        let vm = boot(&settings);
        let thread = &vm.attach(4);
        assert_eq!(lengthen_chain(thread, COUNT, 0), COUNT);
        thread.allocate(3, vm.shapes.references, COUNT).expect("the array fits");
        for index in 0..COUNT {
            let element = node(thread, 0);
            thread.set(root(thread, 3), index, Some(element));
        }
        churn(thread);
        collect(thread);
        assert_eq!(count_objects(thread), 3 * COUNT + 1);
    }
}

#[test]
fn a_nursery_too_large_to_promote_falls_back_on_a_full_collection() {
    for mut settings in every_collector(16 * MIB).into_iter().filter(|each| each.gc.generational == Some(true)) {
        settings.heap.nursery = Some(ByteSize(15 * MIB));
        let vm = boot(&settings);
        let reports = crate::behaviour::subscribe(&vm);
        let thread = &vm.attach(3);
        assert_eq!(lengthen_chain(thread, 10_000, 100), 10_000);
        churn(thread);
        assert_eq!(reports.try_recv().map(|report| report.cause), Ok(heapsmith_gc::Cause::PromotionFailure));
        collect(thread);
        assert_eq!(count_objects(thread), 20_000);
    }
}

#[test]
fn contradictory_settings_name_the_key_to_change() {
    type Change = fn(&mut Settings);
    let changes: [(Change, &str); 8] = [
        (|settings| settings.gc.collector = "mark-swep".into(), "gc.collector"),
        (|settings| settings.gc.generational = Some(true), "gc.generational"),
        (|settings| settings.gc.threads = 0, "gc.threads"),
        (|settings| settings.heap.nursery = Some(ByteSize(MIB)), "heap.nursery"),
        (|settings| settings.heap.initial = Some(ByteSize(9 * MIB)), "heap.initial"),
        (|settings| settings.heap.max = Some(ByteSize(1024)), "heap.max"),
        (|settings| settings.heap.max = Some(ByteSize(33 << 30)), "heap.max"),
        (|settings| settings.layout.alignment = 12, "layout.alignment"),
    ];
    for (change, key) in changes {
        let mut settings = settings("epsilon", false, 8 * MIB);
        change(&mut settings);
        assert_eq!(Heap::new(&settings).err().map(|error| error.key), Some(key));
    }
}

#[test]
fn every_field_of_a_large_instance_is_traced() {
    for (settings, count) in every_collector(4 * MIB).iter().flat_map(|each| [61, 62, 400].map(|count| (each, count))) {
        let vm = boot(settings);
        let (thread, layout) = (&vm.attach(2), vm.heap.layout());
        let mut fields = FieldLayout::new(*layout);
        let offsets = fields.place(&vec![Storage::Reference; count]);
        let shape = Shape::instance(fields.instance_size(), fields.reference_runs(None), None).expect("there is room");
        thread.allocate(1, shape, 0).expect("it fits");
        for offset in offsets {
            let (value, holder) = (node(thread, 0), root(thread, 1));
            // SAFETY: a field of a live object.
            unsafe { thread.store(holder, holder.address() + offset as usize, Some(value)) };
        }
        churn(thread);
        collect(thread);
        assert_eq!(count_objects(thread), count + 1);
    }
}

/// Compaction updates fields in another way when the heap is this large.
#[test]
fn references_all_over_a_large_heap_follow_their_targets() {
    const NODES: usize = 100_000;
    for threads in [1, 3] {
        let mut settings = settings("mark-compact", false, 600 * MIB);
        (settings.heap.initial, settings.gc.threads, settings.gc.verify) = (settings.heap.max, threads, false);
        let vm = boot(&settings);
        let thread = &vm.attach(2);
        thread.allocate(1, vm.shapes.references, NODES).expect("it fits");
        let nth = |index: usize| thread.get(root(thread, 1), index % NODES);
        for index in 0..NODES {
            if index % 1000 == 0 {
                thread.allocate(0, vm.shapes.longs, 700_000).expect("it fits");
            }
            thread.set(root(thread, 1), index, Some(node(thread, 0)));
        }
        let edges =
            (0..NODES).flat_map(|index| [(index, 0, index * 7919), (index, 1, index + 1), (index, 2, index * 31)]);
        edges.clone().for_each(|(from, field, to)| thread.set(nth(from).expect("it was set"), field, nth(to)));
        assert!(vm.heap.collections() == 0 && vm.heap.usage().used > 512 * MIB);
        collect(thread);
        assert!(
            edges.into_iter().all(|(from, field, to)| nth(from).and_then(|node| thread.get(node, field)) == nth(to))
        );
    }
}
