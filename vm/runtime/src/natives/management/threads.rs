//! `ThreadMXBean`.

use std::sync::atomic::Ordering::Relaxed;

use heapsmith_classfile::BasicType;

use crate::monitoring::{ThreadReport, deadlocked, report_threads};
use crate::natives::table::natives;
use crate::state::{Local, Result, Thread, ThreadData};

const INFO: &str = "java/lang/management/ThreadInfo";

natives! {
    "sun/management/ThreadImpl" => {
        "getThreads"(thread) => crate::natives::thread::all_threads(thread)?;
        "resetPeakThreadCount0"(thread) => thread.thread_list().reset_peak();
        "getThreadAllocatedMemory0"(thread, id: i64) => measure(thread, &[id], allocated_bytes)[0];
        "getThreadAllocatedMemory1"(thread, ids: Local, results: Local) => measure_all(thread, ids, results, allocated_bytes);
        "getTotalThreadAllocatedMemory"(thread) => thread.total_allocated_bytes() as i64;
        "getThreadTotalCpuTime0"(thread, id: i64) => measure(thread, &[id], cpu_nanos::<false>)[0];
        "getThreadTotalCpuTime1"(thread, ids: Local, results: Local) => measure_all(thread, ids, results, cpu_nanos::<false>);
        "getThreadUserCpuTime0"(thread, id: i64) => measure(thread, &[id], cpu_nanos::<true>)[0];
        "getThreadUserCpuTime1"(thread, ids: Local, results: Local) => measure_all(thread, ids, results, cpu_nanos::<true>);
        // Measuring costs nothing, so it goes on. The bean itself remembers that it is off.
        "setThreadCpuTimeEnabled0" | "setThreadAllocatedMemoryEnabled0"(_, _: bool) => ();
        "getThreadInfo1"(thread, ids: Local, depth: i32, results: Local) => {
            let infos = thread_infos(thread, Some(ids), [false; 2], depth)?.get(thread);
            crate::memory::copy_array(infos, 0, results.get(thread), 0, infos.length() as i32)?
        };
        "dumpThreads0"(thread, ids: Option<Local>, monitors: bool, synchronizers: bool, depth: i32) => {
            thread_infos(thread, ids, [monitors, synchronizers], depth)?
        };
        "findMonitorDeadlockedThreads0"(thread) => find_deadlock(thread, false)?;
        "findDeadlockedThreads0"(thread) => find_deadlock(thread, true)?;
    }
}

fn allocated_bytes(thread: &ThreadData) -> i64 {
    thread.state.mutator.allocated_bytes() as i64
}

fn cpu_nanos<const USER_ONLY: bool>(thread: &ThreadData) -> i64 {
    let (handle, mut clock) = (thread.native_handle.load(Relaxed) as libc::pthread_t, 0);
    // SAFETY: a listed thread's handle is valid once it is set.
    if handle == 0 || unsafe { libc::pthread_getcpuclockid(handle, &mut clock) } != 0 {
        return 0;
    }
    // Linux keeps the kind of a CPU clock in the two lowest bits of its id, and 1 is the time in user mode.
    crate::clocks::nanos_of(if USER_ONLY { clock & !3 | 1 } else { clock })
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

/// Of all threads, if there are no ids. A negative depth is no limit.
fn thread_infos(
    thread: &mut Thread,
    ids: Option<Local>,
    [monitors, synchronizers]: [bool; 2],
    depth: i32,
) -> Result<Local> {
    const UNKNOWN: i64 = -1;
    const CONSTRUCTOR: &str = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                               [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    let reports = report_threads(thread);
    let owned =
        if synchronizers { ThreadReport::synchronizers(thread, &reports) } else { vec![Vec::new(); reports.len()] };
    let chosen: Vec<Option<usize>> = match ids {
        Some(ids) => ids
            .get(thread)
            .elements::<i64>()
            .iter()
            .map(|&id| reports.iter().position(|report| report.id == id))
            .collect(),
        None => (0..reports.len()).map(Some).collect(),
    };
    thread.array_from(INFO, chosen, |thread, index| {
        let Some(index) = index else { return Ok(None) };
        let (report, objects) = (&reports[index], |thread: &mut Thread, all: &[Local]| {
            thread.array_from("java/lang/Object", all, |_, one| Ok(*one))
        });
        let locks = if monitors { &report.locks[..] } else { &[] };
        let arguments = [
            report.object.into(),
            report.status.into(),
            report.blocker.into(),
            report.blocker_owner.into(),
            report.counts.blocked.into(),
            UNKNOWN.into(),
            report.counts.waited.into(),
            UNKNOWN.into(),
            thread.stack_trace(report.frames.iter().copied().take(depth as usize).collect())?.into(),
            objects(thread, locks)?.into(),
            thread.new_primitive_array(BasicType::Int, &vec![UNKNOWN as i32; locks.len()])?.into(),
            objects(thread, &owned[index])?.into(),
        ];
        thread.construct(INFO, CONSTRUCTOR, &arguments).map(Some)
    })
}

fn find_deadlock(thread: &mut Thread, with_synchronizers: bool) -> Result<Option<Local>> {
    let reports = report_threads(thread);
    let stuck = Vec::from_iter(deadlocked(thread, &reports, with_synchronizers).map(|report| report.object));
    (!stuck.is_empty()).then(|| thread.array_from("java/lang/Thread", stuck, |_, object| Ok(object))).transpose()
}
