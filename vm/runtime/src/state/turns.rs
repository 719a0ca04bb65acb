//! How a deterministic run keeps the class library's reference threads from racing with the program.
//!
//! The reference handler, the finalizer and the cleaners each have a *seat*. When a collection has found work for them,
//! the thread that collected waits while they take turns, one at a time and in a fixed order, until all are waiting
//! again. Outside such a *round* they run as soon as they are woken, so a program that waits for one never hangs.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Event, ThreadData};

/// A thread whose turn lasts longer is probably spinning until the program goes on, and loses its seat.
const LONGEST_TURN: Duration = Duration::from_secs(10);
/// A cleaner wakes once a minute to see whether it may end. The clearing of a reference tells it that too.
const CLEANER_NAP: std::ops::RangeInclusive<Duration> = Duration::from_secs(59)..=Duration::from_secs(60);

#[derive(Clone, Copy)]
enum Activity {
    Starting,
    Running,
    Awaiting(&'static Event),
    /// On a lock that the program holds.
    Blocked,
}

struct Table {
    /// By the address of the thread, oldest first.
    seats: Vec<(usize, Activity)>,
    is_in_round: bool,
}

pub struct Turns {
    table: Mutex<Table>,
    changed: Condvar,
}

impl Table {
    fn seat(&mut self, thread: &ThreadData) -> Option<&mut Activity> {
        self.seats.iter_mut().find(|seat| seat.0 == thread.address()).map(|seat| &mut seat.1)
    }
}

impl Turns {
    /// Booting is the start of a round, since the threads that it starts need classes that it is still initialising.
    pub fn new() -> Turns {
        Turns { table: Mutex::new(Table { seats: Vec::new(), is_in_round: true }), changed: Condvar::new() }
    }

    /// The thread has not begun to run. It starts with [`Turns::await_turn`].
    pub fn add(&self, thread: &ThreadData) {
        self.table.lock().seats.push((thread.address(), Activity::Starting));
    }

    pub fn remove(&self, thread: &ThreadData) {
        self.table.lock().seats.retain(|seat| seat.0 != thread.address());
        self.changed.notify_all();
    }

    /// Says whether the thread has a seat.
    fn end_turn(&self, thread: &ThreadData, next: Activity) -> bool {
        let is_seated =
            thread.vm.options.deterministic && self.table.lock().seat(thread).map(|seat| *seat = next).is_some();
        if is_seated {
            self.changed.notify_all();
        }
        is_seated
    }

    pub fn await_turn(&self, thread: &ThreadData) {
        let mut table = self.table.lock();
        self.changed.wait_while(&mut table, |table| {
            table.is_in_round && !matches!(table.seat(thread), None | Some(Activity::Running))
        });
        table.seat(thread).into_iter().for_each(|seat| *seat = Activity::Running);
    }

    /// [`Event::wait`], for a Java thread.
    pub fn await_event(&self, thread: &ThreadData, event: &'static Event, deadline: Option<Instant>) {
        if !self.end_turn(thread, Activity::Awaiting(event)) {
            return event.wait(deadline);
        }
        event.wait_until_set(deadline);
        self.await_turn(thread);
        event.take();
    }

    /// The timeout that a thread is to use in place of the one that it has asked `wait` or `park` for.
    pub fn timeout(&self, thread: &ThreadData, asked: Option<Duration>) -> Option<Duration> {
        let is_seated = || thread.vm.options.deterministic && self.table.lock().seat(thread).is_some();
        asked.filter(|asked| !(CLEANER_NAP.contains(asked) && is_seated()))
    }

    /// Runs `acquire`, which waits for a lock.
    pub fn await_lock(&self, thread: &ThreadData, acquire: impl FnOnce()) {
        let is_seated = self.end_turn(thread, Activity::Blocked);
        acquire();
        if is_seated {
            self.await_turn(thread);
        }
    }

    /// Runs `wake`, and then a round unless one is in progress.
    pub fn hold_round(&self, wake: impl FnOnce()) {
        let was_in_round = std::mem::replace(&mut self.table.lock().is_in_round, true);
        wake();
        if !was_in_round {
            self.finish_round();
        }
    }

    pub fn finish_round(&self) {
        let mut table = self.table.lock();
        let is_running = |seat: &(usize, Activity)| matches!(seat.1, Activity::Running);
        let is_ready = |seat: &&mut (usize, Activity)| match seat.1 {
            Activity::Starting => true,
            Activity::Awaiting(event) => event.is_set(),
            Activity::Running | Activity::Blocked => false,
        };
        loop {
            self.changed.wait_while_for(&mut table, |table| table.seats.iter().any(is_running), LONGEST_TURN);
            table.seats.retain(|seat| !is_running(seat));
            let Some(next) = table.seats.iter_mut().find(is_ready) else { break };
            next.1 = Activity::Running;
            self.changed.notify_all();
        }
        table.is_in_round = false;
        self.changed.notify_all();
    }
}
