//! What the platform's MXBeans report about threads, classes and the VM.

use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

use heapsmith_classfile::BasicType;

use super::table::{Unused, natives};
use crate::state::{Local, Result, Thread, ThreadData};

const MANAGEMENT: &str = "sun/management/VMManagementImpl";

natives! {
    MANAGEMENT => {
        "getVersion0"(_) => "4.0";
        "initOptionalSupportFields"(thread) => declare_support(thread)?;
        "isThreadCpuTimeEnabled" | "isThreadAllocatedMemoryEnabled"(_, _: Unused) => true;
        "isThreadContentionMonitoringEnabled" | "getVerboseClass" | "getVerboseGC"(_, _: Unused) => false;
        "getProcessId"(_, _: Unused) => std::process::id() as i32;
        "getVmArguments0"(thread, _: Unused) => thread.string_array(&thread.vm.options.vm_arguments)?;
        "getStartupTime"(thread, _: Unused) => thread.vm.started.1.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
        "getUptime0"(thread, _: Unused) => thread.vm.started.0.elapsed().as_millis() as i64;
        "getAvailableProcessors"(_, _: Unused) => crate::jni::processor_count();
        "getTotalClassCount"(thread, _: Unused) => thread.vm.classes.lock().iter().filter(|class| class.file.this_class != 0).count() as i64;
        "getUnloadedClassCount"(_, _: Unused) => 0_i64;
        "getLiveThreadCount"(thread, _: Unused) => count_threads(thread, |_| true);
        "getDaemonThreadCount"(thread, _: Unused) => count_threads(thread, |data| data.daemon.load(Relaxed));
    }
    "sun/management/ThreadImpl" => {
        "getThreads"(thread) => super::thread::all_threads(thread)?;
        "getThreadAllocatedMemory0"(thread, id: i64) => measure(thread, &[id], allocated_bytes)[0];
        "getThreadAllocatedMemory1"(thread, ids: Local, results: Local) => measure_all(thread, ids, results, allocated_bytes);
        "getThreadTotalCpuTime0"(thread, id: i64) => measure(thread, &[id], cpu_nanos)[0];
        "getThreadTotalCpuTime1"(thread, ids: Local, results: Local) => measure_all(thread, ids, results, cpu_nanos);
    }
}

fn declare_support(thread: &mut Thread) -> Result<()> {
    let class = thread.load_class(thread.vm.boot_loader, MANAGEMENT)?;
    for name in ["currentThreadCpuTimeSupport", "otherThreadCpuTimeSupport", "threadAllocatedMemorySupport"] {
        let field = thread.resolve_field(None, class, name, "Z")?;
        thread.write(thread.static_field(field), BasicType::Boolean, true.into());
    }
    Ok(())
}

fn count_threads(thread: &mut Thread, counts: fn(&ThreadData) -> bool) -> i32 {
    thread.thread_list().live.iter().filter(|data| data.id.load(Relaxed) != 0 && counts(data)).count() as i32
}

fn allocated_bytes(thread: &ThreadData) -> i64 {
    thread.state.mutator.allocated_bytes() as i64
}

fn cpu_nanos(thread: &ThreadData) -> i64 {
    let (handle, mut clock) = (thread.native_handle.load(Relaxed) as libc::pthread_t, 0);
    // SAFETY: a listed thread's handle is valid once it is set.
    if handle != 0 && unsafe { libc::pthread_getcpuclockid(handle, &mut clock) } == 0 {
        crate::jni::nanos_of(clock)
    } else {
        0
    }
}

/// A figure for each thread, or -1 if it is not alive. The id zero is the current thread.
fn measure(thread: &mut Thread, ids: &[i64], figure: fn(&ThreadData) -> i64) -> Vec<i64> {
    if ids.iter().all(|&id| id == 0 || id == thread.id.load(Relaxed)) {
        return vec![figure(thread); ids.len()];
    }
    thread.stop_the_world(|_, threads| {
        ids.iter()
            .map(|&id| threads.iter().find(|data| data.id.load(Relaxed) == id).map_or(-1, |data| figure(data)))
            .collect()
    })
}

fn measure_all(thread: &mut Thread, ids: Local, results: Local, figure: fn(&ThreadData) -> i64) {
    let ids = ids.get(thread).elements().to_vec();
    let figures = measure(thread, &ids, figure);
    results.get(thread).fill_from(&figures);
}
