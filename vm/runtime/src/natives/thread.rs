//! `Thread`.

use super::table::{Unused, natives};
use crate::lifecycle::data_of;
use crate::loading::visible_frames;
use crate::memory::Object;
use crate::state::{Local, Result, Thread};

natives! {
    "java/lang/Thread" => {
        "registerNatives" | "clearInterruptEvent"(_) => ();
        "currentThread"(thread) => thread.java_thread().keep();
        "yield"(thread) => thread.blocking(std::thread::yield_now);
        "sleep"(thread, millis: i64) => thread.sleep(super::object::timeout(millis)?)?;
        "start0"(thread, this: Local) => thread.start_thread(this, run)?;
        "isAlive"(thread, this: Local) => data_of(this.get(thread)).is_some();
        "holdsLock"(thread, object: Local) => thread.holds_lock(object.get(thread));
        "interrupt0"(thread, this: Local) => interrupt(this.get(thread));
        "getThreads"(thread) => all_threads(thread)?;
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
    let alive: Vec<_> = objects.filter(|&object| data_of(object).is_some()).map(Object::keep).collect();
    drop(list);
    thread.array_from("java/lang/Thread", alive, |_, object| Ok(object))
}

fn stack_traces(thread: &mut Thread, threads: Local) -> Result<Local> {
    let traces = thread.stop_the_world(|thread, _| {
        let trace = |target: Option<Object>| target.and_then(data_of).map(|data| visible_frames(data, |_| false));
        threads.get(thread).references().map(trace).collect::<Vec<_>>()
    });
    thread.array_from("[Ljava/lang/StackTraceElement;", traces, |thread, frames| {
        frames.map(|frames| thread.stack_trace(frames)).transpose()
    })
}
