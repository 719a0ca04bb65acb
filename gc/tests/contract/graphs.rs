//! Seeded random graphs come through collections unchanged.

use heapsmith_gc::{ByteSize, CompressedMode, LayoutSettings, Settings, Strategy, Zeroing};

use crate::shadow::{ROOTS, Shadow};
use crate::{MIB, boot, collect, count_objects, every_collector};

fn every_layout() -> Vec<LayoutSettings> {
    let default = LayoutSettings::default;
    vec![
        default(),
        LayoutSettings { compressed_mode: CompressedMode::ZeroBased, alignment: 16, ..default() },
        LayoutSettings { compressed_mode: CompressedMode::Based, ..default() },
        LayoutSettings { compressed_class_pointers: false, ..default() },
        LayoutSettings { compact_headers: true, ..default() },
        LayoutSettings { compressed_oops: false, alignment: 64, ..default() },
        LayoutSettings { compressed_oops: false, compressed_class_pointers: false, ..default() },
        LayoutSettings { compressed_oops: false, compact_headers: true, ..default() },
    ]
}

pub fn run_one_thread(settings: &Settings, seed: u64, steps: usize) {
    let vm = boot(settings);
    let thread = vm.attach(ROOTS);
    let mut shadow = Shadow::new(&thread, seed);
    for _ in 0..steps {
        let before = vm.heap.collections();
        shadow.step(true);
        if vm.heap.collections() != before {
            shadow.compare(false);
            thread.take_pending();
        }
    }
    assert!(vm.heap.collections() > 2, "the run is long enough to collect");
    collect(&thread);
    shadow.compare(true);
    thread.take_pending();
    collect(&thread);
    assert_eq!(count_objects(&thread), shadow.strongly_reachable().len(), "a full collection leaves no garbage");
    assert_eq!(thread.state.mutator.allocated_bytes(), shadow.allocated);
}

#[test]
fn a_graph_survives_every_collector_in_every_layout() {
    for collector in every_collector(4 * MIB) {
        for (seed, layout) in every_layout().into_iter().enumerate() {
            run_one_thread(&Settings { layout, ..collector.clone() }, seed as u64, 60_000);
        }
    }
}

#[test]
fn a_graph_survives_stress_under_every_strategy() {
    for mut settings in every_collector(4 * MIB) {
        for (seed, strategy) in [(20, Strategy::Tlab), (21, Strategy::Cas), (22, Strategy::Lock)] {
            settings.allocation.strategy = strategy;
            settings.gc.stress = ByteSize(16 << 10);
            settings.gc.max_tenuring = settings.gc.generational.filter(|&young| young).map(|_| seed as u8 - 20);
            run_one_thread(&settings, seed, 10_000);
        }
    }
}

#[test]
fn threads_that_allocate_together_keep_their_graphs_and_count_their_bytes() {
    for mut settings in every_collector(8 * MIB) {
        for (strategy, zeroing) in [
            (Strategy::Tlab, Zeroing::Bulk),
            (Strategy::Cas, Zeroing::Bulk),
            (Strategy::Cas, Zeroing::Object),
            (Strategy::Lock, Zeroing::Bulk),
        ] {
            (settings.allocation.strategy, settings.allocation.zeroing) = (strategy, zeroing);
            let vm = boot(&settings);
            let eden = vm.heap.spaces().into_iter().find(|space| space.name == "eden");
            let least_freed = eden.map_or(2 * MIB, |eden| (2 * MIB).min(eden.committed / 5 * 4)) as u64;
            let run = |seed| {
                let thread = vm.attach(ROOTS);
                let mut shadow = Shadow::new(&thread, seed);
                for _ in 0..25_000 {
                    shadow.step(false);
                    thread.safepoint();
                }
                shadow.compare(false);
                shadow.allocated
            };
            let allocated: u64 = std::thread::scope(|scope| {
                let threads = [30, 31, 32, 33].map(|seed| scope.spawn(move || run(seed)));
                threads.into_iter().map(|thread| thread.join().expect("the thread passed")).sum()
            });
            assert_eq!(vm.heap.allocated_bytes(&vm.attach(0)), allocated);
            // One collection frees at least a quarter of this heap or most of eden, however many threads asked for it.
            assert!((1..=allocated / least_freed).contains(&vm.heap.collections()));
        }
    }
}
