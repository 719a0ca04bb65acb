//! `Thread`.

use std::sync::atomic::AtomicI64;
use std::time::Duration;

use super::table::{Unused, natives};
use crate::lifecycle::{data_of, is_virtual};
use crate::loading::visible_frames;
use crate::memory::{Object, SCOPED_VALUE_CACHE};
use crate::state::{JavaFrame, Local, Result, Thread};

/// The counter from which Java takes the ids of all threads but the first ones.
static NEXT_ID: AtomicI64 = AtomicI64::new(4);

natives! {
    "java/lang/Thread" => {
        "registerNatives" | "clearInterruptEvent"(_) => ();
        "currentThread" | "currentCarrierThread"(thread) => thread.java_thread().keep();
        "yield" | "yield0"(thread) => thread.blocking(std::thread::yield_now);
        "sleep"(thread, millis: i64) => thread.sleep(super::object::timeout(millis)?)?;
        "sleep0" | "sleepNanos0"(thread, nanos: i64) => thread.sleep(Duration::from_nanos(nanos.max(0) as u64))?;
        "getNextThreadIdOffset"(_) => NEXT_ID.as_ptr() as i64;
        "scopedValueCache"(thread) => thread.java_thread().field(&SCOPED_VALUE_CACHE).reference().map(Object::keep);
        "setScopedValueCache"(thread, cache: Option<Local>) => thread.java_thread().field(&SCOPED_VALUE_CACHE).set_local(cache);
        // Java asks for them only after the VM has dropped them, which this one never does.
        "findScopedValueBindings"(_) => None::<Local>;
        "ensureMaterializedForStackWalk"(_, _: Unused) => ();
        "getStackTrace0"(thread, this: Local) => {
            let frames = thread.stop_the_world(|thread, _| frames_of(thread, this.get(thread)));
            frames.map(|frames| thread.stack_trace(frames)).transpose()?
        };
        "start0"(thread, this: Local) => thread.start_thread(this, run)?;
        "isAlive"(thread, this: Local) => data_of(this.get(thread)).is_some();
        "holdsLock"(thread, object: Local) => thread.holds_lock(object.get(thread));
        "interrupt0"(thread, this: Local) => interrupt(this.get(thread));
        "getThreads" | "getAllThreads"(thread) => all_threads(thread)?;
        "dumpThreads"(thread, threads: Local) => stack_traces(thread, threads)?;
        // The system's scheduler is told neither.
        "setPriority0"(_, _: Unused, _: i32) => ();
        "setNativeName"(_, _: Unused, _: Unused) => ();
    }
}

fn run(thread: &mut Thread) -> Result<()> {
    thread.send(thread.java_thread().keep(), "run", "()V", &[]).map(drop)
}

/// Java has set the flag already.
fn interrupt(target: Object) {
    if let Some(target) = data_of(target) {
        target.wakeup.signal();
        target.permit.signal();
    }
}

pub(super) fn all_threads(thread: &mut Thread) -> Result<Local> {
    let list = thread.thread_list();
    let objects = list.live.iter().filter_map(|data| thread.java_thread_of(data));
    let alive: Vec<_> =
        objects.filter(|&object| data_of(object).is_some() && !is_virtual(object)).map(Object::keep).collect();
    drop(list);
    thread.array_from("java/lang/Thread", alive, |_, object| Ok(object))
}

/// The world is stopped.
fn frames_of(thread: &Thread, target: Object) -> Option<Vec<JavaFrame>> {
    data_of(target).map(|data| visible_frames(data, |_| false)).inspect(|frames| drop(thread.keep_classes_of(frames)))
}

fn stack_traces(thread: &mut Thread, threads: Local) -> Result<Local> {
    let traces = thread.stop_the_world(|thread, _| {
        Vec::from_iter(threads.get(thread).references().map(|target| frames_of(thread, target?)))
    });
    thread.array_from("[Ljava/lang/StackTraceElement;", traces, |thread, frames| {
        frames.map(|frames| thread.stack_trace(frames)).transpose()
    })
}
