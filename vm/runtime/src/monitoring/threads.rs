//! What every thread is doing, at one moment.

use crate::lifecycle::{data_of, is_virtual, name_of};
use crate::loading::visible_frames;
use crate::memory::{KnownField, Object};
use crate::state::{JavaFrame, Local, Thread, ThreadData, WaitCounts};
use crate::sync::{Status, THREAD_STATUS};

const OWNABLE: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";
static PARK_BLOCKER: KnownField = KnownField::new("java/lang/Thread", "parkBlocker");
static EXCLUSIVE_OWNER: KnownField = KnownField::new(OWNABLE, "exclusiveOwnerThread");

pub struct ThreadReport {
    pub object: Local,
    pub id: i64,
    pub name: String,
    pub is_daemon: bool,
    pub status: i32,
    pub frames: Vec<JavaFrame>,
    /// The object that it wants to lock, waits on, or is parked for.
    pub blocker: Option<Local>,
    /// The thread that holds that.
    pub blocker_owner: Option<Local>,
    /// The objects whose monitors it holds.
    pub locks: Vec<Local>,
    pub counts: WaitCounts,
}

impl ThreadReport {
    /// Its `Thread.State`, and what it does with its blocker.
    pub fn state(&self) -> (&'static str, &'static str) {
        const STATES: [(Status, &str, &str); 6] = [
            (Status::Sleeping, "TIMED_WAITING (sleeping)", ""),
            (Status::Waiting, "WAITING (on object monitor)", "waiting on"),
            (Status::WaitingTimed, "TIMED_WAITING (on object monitor)", "waiting on"),
            (Status::Parked, "WAITING (parking)", "parking to wait for "),
            (Status::ParkedTimed, "TIMED_WAITING (parking)", "parking to wait for "),
            (Status::Blocked, "BLOCKED (on object monitor)", "waiting to lock"),
        ];
        STATES.iter().find(|state| state.0 as i32 == self.status).map_or(("RUNNABLE", ""), |state| (state.1, state.2))
    }

    /// The `java.util.concurrent` locks that each of these threads owns.
    pub fn synchronizers(thread: &mut Thread, reports: &[ThreadReport]) -> Vec<Vec<Local>> {
        // Only live objects may be handed to Java.
        thread.collect();
        let mut owned = vec![Vec::new(); reports.len()];
        thread.inspect_heap(&mut |pause, object| {
            let owner = exclusive_owner(object)
                .and_then(|owner| reports.iter().position(|report| report.object.get(pause.thread) == owner));
            owner.into_iter().for_each(|index| owned[index].push(object.keep()));
        });
        owned
    }
}

fn exclusive_owner(object: Object) -> Option<Object> {
    object.class().ancestry().any(|class| class.name == OWNABLE).then(|| object.field(&EXCLUSIVE_OWNER).reference())?
}

/// Of the platform threads that are alive.
pub fn report_threads(thread: &mut Thread) -> Vec<ThreadReport> {
    thread.stop_the_world(|thread, all| {
        let java = all.iter().filter_map(|&data| Some((data, thread.java_thread_of(data)?)));
        let mut reports = Vec::from_iter(
            java.filter(|&(_, object)| data_of(object).is_some() && !is_virtual(object))
                .map(|(data, object)| report(thread, data, object)),
        );
        for index in 0..reports.len() {
            let Some(blocker) = reports[index].blocker.map(|blocker| blocker.get(thread)) else { continue };
            let holder = reports.iter().find(|other| other.locks.iter().any(|lock| lock.get(thread) == blocker));
            reports[index].blocker_owner =
                holder.map(|holder| holder.object).or_else(|| exclusive_owner(blocker).map(Object::keep));
        }
        reports
    })
}

fn report(thread: &Thread, data: &ThreadData, object: Object) -> ThreadReport {
    let frames = visible_frames(data, |_| false);
    thread.keep_classes_of(&frames);
    let blocker = data.awaited.get().and_then(|awaited| data.peek(awaited)).map(|raw| thread.keep(raw));
    let mut locks = Vec::from_iter(data.thin_locked().chain(thread.vm.monitors.owned_by(data)));
    locks.sort();
    locks.dedup();
    ThreadReport {
        object: object.keep(),
        id: data.id.load(std::sync::atomic::Ordering::Relaxed),
        name: name_of(object),
        is_daemon: data.daemon.load(std::sync::atomic::Ordering::Relaxed),
        status: THREAD_STATUS.get(object).unwrap_or(0),
        frames,
        blocker: blocker.or_else(|| object.field(&PARK_BLOCKER).reference().map(Object::keep)),
        blocker_owner: None,
        locks: locks.into_iter().map(|raw| thread.keep(raw)).collect(),
        counts: data.wait_counts.get(),
    }
}

/// The threads in a cycle of waiting for monitors and, if asked, for `java.util.concurrent` locks.
pub fn deadlocked<'r>(
    thread: &Thread,
    reports: &'r [ThreadReport],
    with_synchronizers: bool,
) -> impl Iterator<Item = &'r ThreadReport> {
    let next = move |&report: &&ThreadReport| {
        let is_stuck =
            report.status == Status::Blocked as i32 || with_synchronizers && report.status == Status::Parked as i32;
        let owner = report.blocker_owner.filter(|_| is_stuck)?.get(thread);
        reports.iter().find(|other| other.object.get(thread) == owner)
    };
    reports.iter().filter(move |&start| {
        std::iter::successors(next(&start), next).take(reports.len()).any(|other| std::ptr::eq(other, start))
    })
}
