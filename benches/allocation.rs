//! Allocation throughput of each collector under each strategy, on the test host and through the interpreter's path.
//!
//! Each thread keeps its last few hundred objects alive, so the time includes collections that have something to do.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use heapsmith_gc::collectors;
use heapsmith_gc::testing::TestVm;
use heapsmith_gc::{ByteSize, Heap, Settings, Strategy};

const HEAP: ByteSize = ByteSize(128 << 20);
const LIVE: usize = 256;
/// The objects that each thread allocates in one iteration.
const BATCH: usize = 4096;

/// Returns how many batches fitted, which is all of them unless the collector never frees.
fn allocate(vm: &TestVm, longs: usize, batches: u64) -> u64 {
    let thread = vm.attach(LIVE);
    let batch = |_: &u64| {
        thread.safepoint();
        (0..BATCH).all(|index| thread.allocate(index % LIVE, vm.shapes.longs, longs).is_ok())
    };
    (0..batches).take_while(batch).count() as u64
}

/// A heap that fills up is replaced, off the clock.
fn measure(vm: &mut TestVm, threads: usize, longs: usize, mut batches: u64) -> Duration {
    let mut total = Duration::ZERO;
    loop {
        let start = Instant::now();
        let done: u64 = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| allocate(vm, longs, batches))).collect();
            workers.into_iter().map(|worker| worker.join().expect("the thread ends normally")).sum()
        });
        total += start.elapsed();
        batches -= done / threads as u64;
        if batches == 0 {
            return total;
        }
        *vm = boot(vm.heap.settings());
    }
}

fn boot(settings: &Settings) -> TestVm {
    TestVm::new(Heap::new(settings).expect("the settings are valid"))
}

fn allocation(criterion: &mut Criterion) {
    for (load, threads, longs) in [("24 bytes", 1, 1), ("1 KiB", 1, 126), ("24 bytes on 4 threads", 4, 1)] {
        let mut group = criterion.benchmark_group(load);
        group.throughput(Throughput::Elements((threads * BATCH) as u64));
        group.sample_size(20).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(800));
        for (name, mut settings) in collectors::variants().filter(|(_, settings)| settings.gc.threads == 1) {
            (settings.heap.initial, settings.heap.max) = (Some(HEAP), Some(HEAP));
            for strategy in [Strategy::Tlab, Strategy::Cas, Strategy::Lock] {
                settings.allocation.strategy = strategy;
                let mut vm = boot(&settings);
                group.bench_function(BenchmarkId::new(&name, format!("{strategy:?}").to_lowercase()), |bencher| {
                    bencher.iter_custom(|batches| measure(&mut vm, threads, longs, batches));
                });
            }
        }
        group.finish();
    }
}

criterion_group!(benches, allocation);
criterion_main!(benches);
