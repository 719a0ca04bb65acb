//! Concurrent cycles. With `Pacing::Allocation` their steps fall among the mutator's on a schedule that the seed fixes.

use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use heapsmith_gc::testing::TestThread;
use heapsmith_gc::{ByteSize, Cause, Effort, MarkingBarrier, Pacing, PauseReport, Settings};
use heapsmith_heap_layout::{Shape, Strength};

use crate::behaviour::subscribe;
use crate::capacity::lengthen_chain;
use crate::graphs::run_one_thread;
use crate::{MIB, boot, churn, collect, count_objects, node, root, settings};

/// Cycles follow each other with no rest, and objects are promoted at once.
fn each_barrier(pacing: Pacing) -> [Settings; 2] {
    [MarkingBarrier::Snapshot, MarkingBarrier::IncrementalUpdate].map(|barrier| {
        let mut settings = settings("cms", true, 16 * MIB);
        (settings.gc.barrier, settings.gc.pacing, settings.gc.occupancy) = (Some(barrier), Some(pacing), Some(0));
        (settings.heap.nursery, settings.gc.max_tenuring) = (Some(ByteSize(MIB / 4)), Some(0));
        settings
    })
}

fn has_phase(report: &PauseReport, name: &str) -> bool {
    report.phases.iter().chain(&report.concurrent_phases).any(|&(phase, _)| phase == name)
}

#[test]
fn a_graph_survives_cycles_that_run_while_it_changes() {
    for mut settings in [Pacing::Allocation, Pacing::Thread].into_iter().flat_map(each_barrier) {
        for seed in 40..44 {
            settings.gc.max_tenuring = Some(seed as u8 % 2);
            run_one_thread(&settings, seed, 60_000);
        }
    }
}

/// Swaps the arrays of a long chain's nodes, so that the marker keeps meeting a node whose array has just gone to one that
/// it has passed.
#[test]
fn objects_that_move_behind_the_marker_are_not_lost() {
    const LINKS: usize = 20_000;
    for settings in [Pacing::Allocation, Pacing::Thread].into_iter().flat_map(each_barrier) {
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(4));
        let roots = &thread.state.roots;
        lengthen_chain(thread, LINKS, 4);
        let mut cycles = 0;
        while cycles < 4 {
            let next = roots[3].get().and_then(|link| thread.get(link, 0)).unwrap_or_else(|| root(thread, 1));
            let (first, arrays) = (root(thread, 1), [root(thread, 1), next].map(|link| thread.get(link, 1)));
            thread.set(first, 1, arrays[1]);
            thread.set(next, 1, arrays[0]);
            roots[3].set(Some(next));
            thread.allocate(0, vm.shapes.longs, 30).expect("garbage fits");
            for report in reports.try_iter() {
                assert_eq!(report.effort, Effort::Young);
                cycles += usize::from(has_phase(&report, "sweep"));
            }
        }
        roots[0].set(None);
        collect(thread);
        assert_eq!(count_objects(thread), 2 * LINKS);
    }
}

/// Whether a pause soon reports the phase, with no full collection.
fn churn_through(thread: &TestThread, reports: &Receiver<PauseReport>, phase: &str) -> bool {
    reports.try_iter().count();
    let pauses = std::iter::repeat_with(|| churn(thread)).flat_map(|()| reports.try_iter());
    pauses.inspect(|report| assert_eq!(report.effort, Effort::Young)).take(1000).any(|report| has_phase(&report, phase))
}

#[test]
fn a_cycle_clears_weak_roots_and_keeps_what_the_shapes_of_young_and_new_objects_hold() {
    for mut settings in each_barrier(Pacing::Allocation) {
        settings.gc.max_tenuring = Some(2);
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(4));
        let (state, shape) = (&thread.state, Shape::instance(16, Vec::new(), None).expect("there is room"));
        shape.holder.store(state.holders[0].as_ptr() as usize, Ordering::Relaxed);
        lengthen_chain(thread, 5000, 100);
        state.holders[0].set(Some(node(thread, 2)));
        state.weak_roots[0].set(Some(node(thread, 3)));
        state.weak_roots[1].set(Some(root(thread, 1)));
        collect(thread);
        reports.try_iter().count();

        // Each instance lives for three pauses, so there is always one, young or just promoted.
        state.roots[3].set(None);
        thread.allocate(2, shape, 0).expect("it fits");
        let mut cycles = 0;
        for pause in 0.. {
            churn(thread);
            if pause % 3 == 0 {
                thread.allocate(2, shape, 0).expect("it fits");
            }
            cycles += reports.try_iter().filter(|report| has_phase(report, "remark")).count();
            if cycles == 6 {
                break;
            }
        }
        assert!(state.holders[0].get().is_some());
        assert_eq!([0, 1].map(|index| state.weak_roots[index].get()), [None, Some(root(thread, 1))]);

        state.roots[2].set(None);
        assert!(churn_through(thread, &reports, "initial mark") && churn_through(thread, &reports, "remark"));
        assert_eq!(state.holders[0].get(), None);
    }
}

#[test]
fn the_program_runs_while_the_collectors_thread_marks_and_sweeps() {
    for settings in each_barrier(Pacing::Thread) {
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(3));
        lengthen_chain(thread, 20_000, 4);
        let mut cycle = Vec::new();
        while !cycle.last().is_some_and(|report| has_phase(report, "sweep")) {
            churn(thread);
            cycle.extend(reports.try_iter());
        }
        let concurrent = Vec::from_iter(cycle.iter().flat_map(|report| &report.concurrent_phases).map(|phase| phase.0));
        assert!(concurrent.contains(&"mark") && concurrent.contains(&"sweep"));
        assert!(cycle.iter().flat_map(|report| &report.phases).all(|phase| !["mark", "sweep"].contains(&phase.0)));
        assert!(cycle.iter().any(|report| report.concurrent_cpu_time > Duration::ZERO));
    }
}

#[test]
fn a_cycle_frees_mature_garbage_and_clears_weak_references_with_no_full_pause() {
    for settings in each_barrier(Pacing::Allocation) {
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(5));
        let churn_through = |thread, phase| churn_through(thread, &reports, phase);
        lengthen_chain(thread, 5000, 100);
        for (reference, referent) in [(3, 1), (4, 2)] {
            node(thread, 2);
            let weak = thread.allocate(reference, vm.shapes.weak[Strength::Weak as usize], 0).expect("it fits");
            thread.set(weak, 0, Some(root(thread, referent)));
        }
        assert!(churn_through(thread, "sweep") && churn_through(thread, "initial mark"));

        // One referent is dropped for good. The other is held only weakly when a cycle starts, and is then read.
        thread.state.roots[2].set(None);
        assert!(churn_through(thread, "initial mark"));
        let hidden = thread.get(root(thread, 4), 0);
        // SAFETY: it was just read from a weak reference.
        unsafe { vm.heap.weak_read(&thread.state.mutator, hidden) };
        thread.state.roots[2].set(hidden);
        thread.state.roots[1].set(None);
        assert!(hidden.is_some() && churn_through(thread, "remark") && churn_through(thread, "remark"));
        assert_eq!([3, 4].map(|index| thread.get(root(thread, index), 0)), [None, hidden]);
        assert_eq!(thread.take_pending(), [root(thread, 3)]);
        assert!(vm.heap.usage().used < MIB);
    }
}

#[test]
fn a_cycle_that_cannot_keep_up_ends_in_a_compaction_that_says_so() {
    for settings in each_barrier(Pacing::Allocation) {
        let vm = boot(&settings);
        let (reports, thread) = (subscribe(&vm), &vm.attach(3));
        lengthen_chain(thread, 10_000, 100);
        while !reports.try_iter().last().is_some_and(|report| has_phase(&report, "initial mark")) {
            churn(thread);
        }
        thread.state.roots[1].set(None);
        assert!(thread.allocate(0, vm.shapes.longs, 12 * MIB / 8).is_ok());
        let report = reports.try_iter().last().expect("there was a pause");
        assert_eq!((report.cause, has_phase(&report, "compact")), (Cause::ConcurrentModeFailure, true));
    }
}
