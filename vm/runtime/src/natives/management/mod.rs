//! What the platform's MXBeans report.

pub(super) mod memory;
pub(super) mod threads;

use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

use super::table::{Unused, natives};
use crate::monitoring::dump_heap;
use crate::state::{Thread, ThreadData, Thrown};

const MANAGEMENT: &str = "sun/management/VMManagementImpl";
/// The optional parts that the VM has.
const SUPPORTED: [&str; 6] = [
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
    "com/sun/management/internal/HotSpotDiagnostic" => {
        "dumpHeap0"(thread, _: Unused, file: String, only_live: bool) => {
            dump_heap(thread, file.as_ref(), only_live).map(drop).map_err(|failure| Thrown::new("java/io/IOException", failure))?
        };
    }
    // HotSpot's flags cannot be read through this bean.
    "com/sun/management/internal/Flag" => {
        "initialize"(_) => ();
        "getInternalFlagCount"(_) => 0_i32;
        "getAllFlagNames"(thread) => thread.string_array([""; 0])?;
        "getFlags"(_, _: Unused, _: Unused, _: i32) => 0_i32;
    }
}

fn count_threads(thread: &mut Thread, counts: fn(&ThreadData) -> bool) -> i32 {
    thread.thread_list().java_threads().filter(|data| counts(data)).count() as i32
}
