//! What sets each collector apart.

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, channel};

use heapsmith_gc::testing::TestVm;
use heapsmith_gc::{ByteSize, CompressedMode, Effort, PauseReport, SlowPaths};
use heapsmith_heap_layout::Encoding;

use crate::capacity::{lengthen_chain, links};
use crate::{MIB, boot, churn, collect, count_objects, every_collector, node, root, settings};

pub fn subscribe(vm: &TestVm) -> Receiver<PauseReport> {
    let (sender, receiver) = channel();
    vm.heap.subscribe(move |report| _ = sender.send(report.clone()));
    receiver
}

#[test]
fn epsilon_runs_out_without_collecting() {
    let vm = boot(&settings("epsilon", false, 2 * MIB));
    let thread = &vm.attach(1);
    let arrays = std::iter::from_fn(|| thread.allocate(0, vm.shapes.longs, 126).ok()).count();
    collect(thread);
    assert!((2000..=2048).contains(&arrays));
    assert_eq!(vm.heap.collections(), 0);
}

#[test]
fn mark_compact_closes_the_gaps_in_order_and_mark_sweep_refills_them() {
    for (collector, moves) in [("mark-compact", true), ("mark-sweep", false)] {
        let vm = boot(&settings(collector, false, 2 * MIB));
        let thread = &vm.attach(3);
        let first = node(thread, 1);
        let dead = thread.allocate(0, vm.shapes.longs, 100).expect("it fits");
        let second = node(thread, 2);
        thread.state.roots[0].set(None);
        collect(thread);
        assert_eq!([root(thread, 1), root(thread, 2)], [first, if moves { dead } else { second }]);
        assert_eq!(vm.heap.usage().used, 2 * vm.shapes.node.base_size as usize);
        assert_eq!(node(thread, 0) == dead, !moves);
    }
}

#[test]
fn an_object_is_promoted_when_it_has_reached_the_tenuring_age() {
    let mut settings = settings("mark-compact", true, 8 * MIB);
    settings.gc.max_tenuring = Some(3);
    let vm = boot(&settings);
    let (reports, thread) = (subscribe(&vm), &vm.attach(2));
    thread.allocate(1, vm.shapes.longs, 1000).expect("it fits");
    (0..5).for_each(|_| churn(thread));
    let young = reports.try_iter().filter(|report| report.effort == Effort::Young);
    assert_eq!(Vec::from_iter(young.map(|report| report.work.promoted)), [0, 0, 0, 8016, 0]);
}

#[test]
fn eden_starts_large_shrinks_while_little_survives_and_grows_when_much_does() {
    let mut settings = settings("mark-compact", true, 256 * MIB);
    settings.heap.initial = settings.heap.max;
    settings.gc.verify = false;
    let vm = boot(&settings);
    let (reports, thread) = (subscribe(&vm), &vm.attach(2));
    let eden_of_next_collection = || {
        churn(thread);
        reports.try_iter().last().map(|report| report.before.used - report.after.used).expect("there was a collection")
    };
    let edens = [(); 16].map(|()| eden_of_next_collection());
    assert!(edens[0] > 32 * MIB && edens[15] < 16 * MIB, "{edens:?}");

    for _ in 0..100_000 {
        let link = node(thread, 0);
        thread.set(link, 0, thread.state.roots[1].replace(Some(link)));
    }
    eden_of_next_collection();
    assert!(eden_of_next_collection() > 2 * edens[15]);
}

#[test]
fn each_compressed_mode_can_be_forced_and_a_large_heap_is_scaled() {
    let encoding = |mode, max| {
        let mut settings = settings("mark-compact", true, 0);
        settings.heap.max = Some(ByteSize(max));
        settings.layout.compressed_mode = mode;
        boot(&settings).heap.layout().encoding
    };
    assert_eq!(encoding(CompressedMode::Unscaled, 4 * MIB), Encoding::Compressed { base: 0, shift: 0 });
    assert_eq!(encoding(CompressedMode::ZeroBased, 4 * MIB), Encoding::Compressed { base: 0, shift: 3 });
    assert!(matches!(encoding(CompressedMode::Based, 4 * MIB), Encoding::Compressed { base: 1.., shift: 3 }));
    assert!(matches!(encoding(CompressedMode::Auto, 4 << 30), Encoding::Compressed { shift: 3, .. }));
}

#[test]
fn a_fixed_nursery_is_divided_by_the_survivor_ratio_and_large_objects_go_past_it() {
    let mut settings = settings("mark-compact", true, 20 * MIB);
    (settings.heap.mature_ratio, settings.gc.survivor_ratio) = (Some(1), Some(3));
    settings.gc.pretenure_size = Some(ByteSize(8016));
    let vm = boot(&settings);
    let thread = &vm.attach(1);
    assert_eq!(Vec::from_iter(vm.heap.spaces().iter().map(|space| space.committed / MIB)), [12, 6, 2]);
    for longs in [1000, 1001].repeat(50) {
        let array = thread.allocate(0, vm.shapes.longs, longs).expect("it fits");
        assert_eq!(vm.heap.spaces()[0].extent.contains(array.address()), longs > 1000);
    }
}

#[test]
fn mark_sweep_compacts_only_to_avoid_running_out() {
    for (generational, compacts) in [(false, true), (true, true), (false, false)] {
        let mut settings = settings("mark-sweep", generational, 4 * MIB);
        settings.gc.compact_fragments = Some(compacts);
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(3));
        lengthen_chain(thread, usize::MAX, 1000);
        links(thread).for_each(|link| thread.set(link, 1, None));
        collect(thread);
        reports.try_iter().count();
        assert!(thread.allocate(0, vm.shapes.longs, 1000).is_ok());
        assert_eq!(reports.try_iter().count(), 0);
        assert_eq!(thread.allocate(0, vm.shapes.longs, 3 * MIB / 8).is_ok(), compacts);
    }
}

#[test]
fn helper_threads_take_a_share_of_evacuation_and_of_marking() {
    let mut settings = settings("mark-compact", true, 128 * MIB);
    settings.heap.initial = settings.heap.max;
    (settings.gc.threads, settings.gc.verify) = (2, false);
    let vm = boot(&settings);
    let (reports, thread) = (subscribe(&vm), &vm.attach(2));
    let mut shared = Vec::new();
    // Whether a helper gets any work in one pause is up to the scheduler, so each pause outlasts a time slice.
    for _ in 0..200 {
        thread.allocate(1, vm.shapes.references, 600_000).expect("it fits");
        for index in 0..600_000 {
            let element = node(thread, 0);
            thread.set(root(thread, 1), index, Some(element));
        }
        churn(thread);
        collect(thread);
        assert_eq!(count_objects(thread), 600_001);
        shared.extend(reports.try_iter().filter(|report| report.work.by_helpers > 0).map(|report| report.effort));
        if shared.contains(&Effort::Young) && shared.contains(&Effort::Full) {
            return;
        }
    }
    panic!("helpers took part only in {shared:?}");
}

#[test]
fn immix_evacuates_the_sparse_blocks_of_a_fragmented_heap() {
    for generational in [false, true] {
        let vm = boot(&settings("immix", generational, 16 * MIB));
        let (reports, thread) = (subscribe(&vm), &vm.attach(3));
        let blocks_in_use = || HashSet::<usize>::from_iter(links(thread).map(|link| link.address().0 >> 15)).len();
        lengthen_chain(thread, 128_000, 0);
        collect(thread);
        let kept = Vec::from_iter(links(thread).step_by(32));
        for (index, &link) in kept.iter().enumerate() {
            thread.set(link, 0, kept.get(index + 1).copied());
        }
        collect(thread);
        let before = blocks_in_use();
        for _ in 0..4 {
            // New data takes free blocks, and sets the headroom aside as it does.
            thread.allocate(0, vm.shapes.longs, 100_000).expect("it fits");
            let young = node(thread, 2);
            thread.set(root(thread, 1), 2, Some(young));
            collect(thread);
        }
        assert!(blocks_in_use() < before / 4, "{} blocks of {before}", blocks_in_use());
        assert_eq!(links(thread).count(), 4000);
        assert!(reports.try_iter().all(|report| report.phases.iter().all(|&(name, _)| name != "compact")));
    }
}

#[test]
fn the_slow_path_counts_buffers_and_their_waste() {
    let mut settings = settings("epsilon", false, 4 * MIB);
    settings.allocation.tlab_size = Some(ByteSize(4096));
    let vm = boot(&settings);
    let thread = &vm.attach(1);
    // Four of the first fill a buffer but for 32 bytes. The last is more than half a buffer.
    for longs in [125; 8].into_iter().chain([300]) {
        thread.allocate(0, vm.shapes.longs, longs).expect("it fits");
    }
    assert_eq!(vm.heap.slow_paths(), SlowPaths { refills: 2, direct: 1, retries: 0, waste: 32 });
}

#[test]
fn a_buffer_is_kept_while_more_than_the_waste_limit_is_left() {
    for (fraction, refills, direct) in [(4, 2, 0), (8, 1, 1)] {
        let mut settings = settings("epsilon", false, 4 * MIB);
        settings.allocation.tlab_size = Some(ByteSize(4096));
        settings.allocation.tlab_waste_fraction = Some(fraction);
        let vm = boot(&settings);
        let thread = &vm.attach(1);
        // Three of them leave 1,000 bytes.
        (0..4).for_each(|_| _ = thread.allocate(0, vm.shapes.longs, 127));
        assert_eq!((vm.heap.slow_paths().refills, vm.heap.slow_paths().direct), (refills, direct));
    }
}

#[test]
fn every_collector_reports_its_work_its_time_and_its_tables() {
    for mut settings in every_collector(16 * MIB) {
        settings.gc.verify = false;
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(3));
        thread.allocate(0, vm.shapes.longs, 10_000).expect("it fits");
        lengthen_chain(thread, 1000, 10);
        collect(thread);
        let report = reports.try_iter().last().expect("there was a pause");
        let live = 1000 * (vm.heap.layout().size_for(vm.shapes.longs, 10) + vm.shapes.node.base_size as usize);
        assert_eq!(if report.work.marked > 0 { report.work.marked } else { report.work.copied }, live);
        assert!(report.before.used - report.after.used > 70_000);
        assert!(!report.phases.is_empty() && !report.cpu_time.is_zero());
        let least_tables = if report.work.marked > 0 { report.after.committed / 64 } else { 0 };
        assert!((least_tables..report.after.committed / 16).contains(&report.side_table_bytes));
    }
}

#[test]
fn freed_memory_is_poisoned_on_request() {
    for (mut settings, poison) in
        every_collector(4 * MIB).into_iter().flat_map(|each| [(each.clone(), true), (each, false)])
    {
        (settings.gc.verify, settings.gc.poison) = (false, Some(poison));
        let vm = boot(&settings);
        let thread = &vm.attach(1);
        let dead = thread.allocate(0, vm.shapes.longs, 1000).expect("it fits");
        let element = thread.slot(dead, Some(500));
        thread.state.roots[0].set(None);
        collect(thread);
        // SAFETY: the heap's range stays mapped.
        assert_eq!(unsafe { element.read::<u8>() }, if poison { 0xdb } else { 0 });
    }
}

#[test]
fn the_nursery_steps_aside_while_objects_outlive_it_and_returns_afterwards() {
    let mut settings = settings("mark-compact", true, 48 * MIB);
    settings.gc.verify = false;
    let vm = boot(&settings);
    let (reports, thread) = (subscribe(&vm), &vm.attach(6000));
    let young_share = |lifetime: usize| {
        for index in 0..400_000 {
            thread.allocate(index % lifetime, vm.shapes.longs, 200).expect("it fits");
        }
        let efforts = Vec::from_iter(reports.try_iter().map(|report| report.effort));
        100 * efforts.iter().filter(|&&effort| effort == Effort::Young).count() / efforts.len()
    };
    assert!(young_share(6000) < 50);
    thread.state.roots.iter().for_each(|root| root.set(None));
    young_share(1);
    assert_eq!(young_share(1), 100);
}
