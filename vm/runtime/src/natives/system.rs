//! `System`, `Runtime`, and what the JDK asks about the VM it runs on.

use super::table::{Unused, natives};
use crate::clocks::{millis_since_epoch, monotonic_nanos, nanos_since_epoch};
use crate::memory::copy_array;
use crate::model::Behaviour;
use crate::state::{Local, Result, Thread};

/// The library's methods that read the clock only to seed a generator or to salt a hash table.
const SEEDERS: [(&str, &str); 4] = [
    ("java/util/ImmutableCollections", "<clinit>"),
    ("java/util/Random", "<init>"),
    ("java/util/concurrent/ThreadLocalRandom", "<clinit>"),
    ("jdk/internal/util/random/RandomSupport", "initialSeed"),
];
const SEED: i64 = 0x5eed_1e55_c10c;

natives! {
    "java/lang/System" => {
        "registerNatives"(_) => ();
        "currentTimeMillis"(thread) => fixed_seed(thread).unwrap_or_else(|| millis_since_epoch());
        "nanoTime"(thread) => fixed_seed(thread).unwrap_or_else(|| monotonic_nanos());
        "identityHashCode"(thread, object: Option<Local>) => object.map(|object| thread.identity_hash(object) as i32);
        "arraycopy"(thread, source: Local, from: i32, target: Local, to: i32, count: i32) => {
            copy_array(source.get(thread), from, target.get(thread), to, count)?
        };
    }
    "java/lang/Runtime" => {
        "availableProcessors"(_, _: Unused) => crate::jni::processor_count();
        "freeMemory"(thread, _: Unused) => Some(thread.vm.heap.usage()).map(|usage| usage.committed.saturating_sub(usage.used) as i64);
        "totalMemory"(thread, _: Unused) => thread.vm.heap.usage().committed as i64;
        "maxMemory"(thread, _: Unused) => thread.vm.heap.usage().max as i64;
        "gc"(thread, _: Unused) => thread.collect();
    }
    "java/lang/Shutdown" => {
        "beforeHalt"(_) => ();
        "halt0"(thread, status: i32) => halt(thread, status);
    }
    "java/lang/Float" => {
        "floatToRawIntBits"(_, value: f32) => value.to_bits() as i32;
        "intBitsToFloat"(_, bits: i32) => f32::from_bits(bits as u32);
    }
    "java/lang/Double" => {
        "doubleToRawLongBits"(_, value: f64) => value.to_bits() as i64;
        "longBitsToDouble"(_, bits: i64) => f64::from_bits(bits as u64);
    }
    "java/lang/StrictMath" => {
        "sqrt"(_, value: f64) => value.sqrt();
    }
    "java/util/concurrent/atomic/AtomicLong" => {
        "VMSupportsCS8"(_) => true;
    }
    "jdk/internal/util/SystemProps$Raw" => {
        "vmProperties"(thread) => properties(thread)?;
    }
    "jdk/internal/misc/VM" => {
        "initialize"(_) => ();
        "getNanoTimeAdjustment"(_, seconds: i64) => nanos_after(seconds);
        "getRuntimeArguments"(thread) => thread.string_array(&thread.vm.options.vm_arguments)?;
    }
    // No class-data archive is ever mapped or written.
    "jdk/internal/misc/CDS" => {
        "isDumpingClassList0" | "isDumpingArchive0" | "isSharingEnabled0"(_) => false;
        "getCDSConfigStatus"(_) => 0_i32;
        "needsClassInitBarrier0"(_, _: Unused) => false;
        "getRandomSeedForDumping"(_) => 0_i64;
        "initializeFromArchive"(_, _: Unused) => ();
    }
    "jdk/internal/platform/CgroupMetrics" => {
        "isUseContainerSupport"(_) => true;
        "isContainerized0"(_) => false;
    }
    "jdk/internal/misc/PreviewFeatures" => {
        "isPreviewEnabled"(thread) => thread.vm.options.enable_preview;
    }
    // Without continuations, the JDK backs each virtual thread by a platform thread.
    "jdk/internal/vm/ContinuationSupport" | "jdk/internal/vm/ForeignLinkerSupport" => {
        "isSupported0"(_) => false;
    }
    "jdk/internal/vm/VMSupport" => {
        "getVMTemporaryDirectory"(_) => "/tmp";
    }
    "jdk/internal/vm/vector/VectorSupport" => {
        "registerNatives"(_) => ();
        "getMaxLaneCount"(_, _: Unused) => -1_i32;
        "getCPUFeatures"(_) => "";
    }
    "jdk/internal/perf/Perf" => {
        "registerNatives"(_) => ();
        "highResCounter"(thread, _: Unused) => thread.vm.started.0.elapsed().as_nanos() as i64;
        "highResFrequency"(_, _: Unused) => 1_000_000_000_i64;
        "createLong"(thread, _: Unused, _: Unused, _: i32, _: i32, value: i64) => {
            let counter: *mut i64 = Box::leak(Box::new(value));
            crate::jni::new_direct_buffer(thread, counter as usize, size_of::<i64>() as i32)?
        };
    }
    // No security manager can be installed, so every context is fully privileged.
    "java/security/AccessController" => {
        "getStackAccessControlContext" | "getInheritedAccessControlContext"(_) => None::<Local>;
        "getProtectionDomain"(thread, class: Local) => super::class::protection_domain(thread, class);
        "ensureMaterializedForStackWalk"(_, _: Unused) => ();
    }
}

fn halt(thread: &mut Thread, status: i32) {
    thread.halt(status)
}

/// What a deterministic run gives in place of the time, if the caller wants a seed.
fn fixed_seed(thread: &Thread) -> Option<i64> {
    if !thread.vm.options.deterministic {
        return None;
    }
    let caller = thread.find_frame(|method| method.behaviour != Behaviour::Native)?.method;
    SEEDERS.contains(&(caller.class.name, caller.name)).then_some(SEED)
}

/// The nanoseconds from a time to now, or -1 if they are more than 2^32 seconds apart.
fn nanos_after(epoch_seconds: i64) -> i64 {
    let nanos = i128::from(nanos_since_epoch()) - i128::from(epoch_seconds) * 1_000_000_000;
    if nanos.abs() / 1_000_000_000 >= 1 << 32 { -1 } else { nanos as i64 }
}

/// Keys and values in turn.
fn properties(thread: &mut Thread) -> Result<Local> {
    let vm = thread.vm;
    let (home, libraries) = (vm.options.jdk.to_string_lossy(), vm.library_folder());
    let search_path = std::env::var("LD_LIBRARY_PATH").map(|path| path + ":").unwrap_or_default()
        + "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";
    let mode = match vm.options.jit.mode {
        heapsmith_jit::Mode::Mixed => "mixed mode",
        heapsmith_jit::Mode::Interpreted => "interpreted mode",
        heapsmith_jit::Mode::Compiled => "compiled mode",
    };
    let own = [
        ("java.home", &*home),
        ("java.class.path", ""),
        ("java.library.path", &search_path),
        ("sun.boot.library.path", &libraries.to_string_lossy()),
        ("java.vm.name", "heapsmith"),
        ("java.vm.vendor", "heapsmith"),
        ("java.vm.version", env!("CARGO_PKG_VERSION")),
        ("java.vm.info", mode),
        ("java.vm.specification.name", "Java Virtual Machine Specification"),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", &vm.release.feature.to_string()),
        ("jdk.debug", "release"),
    ];
    let compiler =
        (vm.options.jit.mode != heapsmith_jit::Mode::Interpreted).then_some(("sun.management.compiler", "heapsmith"));
    let given = vm.options.properties.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let all = own.into_iter().chain(compiler).chain(given).chain([("java.security.manager", "disallow")]);
    thread.string_array(all.flat_map(|(key, value)| [key, value]))
}
