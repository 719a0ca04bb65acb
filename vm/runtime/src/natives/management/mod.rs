//! What the platform's MXBeans report.

pub(super) mod flags;
pub(super) mod memory;
pub(super) mod threads;

use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

use super::table::{Unused, natives};
use crate::monitoring::dump_heap;
use crate::state::error::UNSUPPORTED_OPERATION;
use crate::state::{Result, Thread, ThreadData, Thrown, throw};

const MANAGEMENT: &str = "sun/management/VMManagementImpl";
/// The optional parts that the VM has.
const SUPPORTED: [&str; 7] = [
    "compTimeMonitoringSupport",
    "currentThreadCpuTimeSupport",
    "otherThreadCpuTimeSupport",
    "threadAllocatedMemorySupport",
    "objectMonitorUsageSupport",
    "synchronizerUsageSupport",
    "gcNotificationSupport",
];

natives! {
    MANAGEMENT => {
        "getVersion0"(_) => "4.0";
        "initOptionalSupportFields"(thread) => SUPPORTED.iter().try_for_each(|name| thread.set_static(MANAGEMENT, name, "Z", true.into()))?;
        "isThreadCpuTimeEnabled" | "isThreadAllocatedMemoryEnabled"(_, _: Unused) => true;
        "isThreadContentionMonitoringEnabled" | "getVerboseGC"(_, _: Unused) => false;
        "getVerboseClass"(thread, _: Unused) => thread.vm.options.runtime.verbose_class;
        "getTotalCompileTime"(thread, _: Unused) => (thread.vm.compile_nanos.load(Relaxed) / 1_000_000) as i64;
        "getProcessId"(_, _: Unused) => std::process::id() as i32;
        "getVmArguments0"(thread, _: Unused) => thread.string_array(&thread.vm.options.vm_arguments)?;
        "getStartupTime"(thread, _: Unused) => thread.vm.started.1.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
        "getUptime0"(thread, _: Unused) => thread.vm.started.0.elapsed().as_millis() as i64;
        "getAvailableProcessors"(_, _: Unused) => crate::jni::processor_count();
        "getTotalClassCount"(thread, _: Unused) => {
            let loaded = thread.vm.classes.lock().iter().filter(|class| class.has_file()).count() as i64;
            loaded + thread.vm.metaspaces.lock().unloaded_classes as i64
        };
        "getUnloadedClassCount"(thread, _: Unused) => thread.vm.metaspaces.lock().unloaded_classes as i64;
        "getLiveThreadCount"(thread, _: Unused) => count_threads(thread, |_| true);
        "getDaemonThreadCount"(thread, _: Unused) => count_threads(thread, |data| data.daemon.load(Relaxed));
        "getPeakThreadCount"(thread, _: Unused) => thread.thread_list().peak_java_threads as i32;
        "getTotalThreadCount"(thread, _: Unused) => thread.thread_list().started_java_threads as i64;
    }
    "sun/management/MemoryImpl" => {
        "setVerboseGC"(_, _: Unused, wanted: bool) => keep_log(wanted, false)?;
    }
    "sun/management/ClassLoadingImpl" => {
        "setVerboseClass"(thread, wanted: bool) => keep_log(wanted, thread.vm.options.runtime.verbose_class)?;
    }
    "com/sun/management/internal/HotSpotDiagnostic" => {
        "dumpHeap0"(thread, _: Unused, file: String, only_live: bool) => {
            dump_heap(thread, file.as_ref(), only_live).map(drop).map_err(|failure| Thrown::new("java/io/IOException", failure))?
        };
    }
}

fn keep_log(wanted: bool, is_on: bool) -> Result<()> {
    if wanted == is_on { Ok(()) } else { throw(UNSUPPORTED_OPERATION, "heapsmith chooses its logs when it starts") }
}

fn count_threads(thread: &mut Thread, counts: fn(&ThreadData) -> bool) -> i32 {
    thread.thread_list().java_threads().filter(|data| counts(data)).count() as i32
}
