//! How Java threads and the VM begin and end.

use std::sync::atomic::{AtomicBool, Ordering};

use heapsmith_gc::Heap;

use crate::ending::{AllocationRow, Ending};
use crate::histogram::HistogramRow;
use crate::memory::{KnownField, Object, ThreadField};
use crate::options::Options;
use crate::state::error::OUT_OF_MEMORY;
use crate::state::{Local, Result, Thread, ThreadData, Thrown, throw};
use crate::sync::{Status, THREAD_STATUS};

const THREAD: &str = "java/lang/Thread";
const NORMAL_PRIORITY: i32 = 5;

/// The address of a live thread's `ThreadData`, or zero.
static EETOP: KnownField = KnownField::new(THREAD, "eetop");
static PRIORITY: ThreadField = ThreadField::new("priority");
static DAEMON: ThreadField = ThreadField::new("daemon");
static STACK_SIZE: ThreadField = ThreadField::new("stackSize");
static NAME: KnownField = KnownField::new(THREAD, "name");
static ID: KnownField = KnownField::new(THREAD, "tid");

/// The VM's side of a `java.lang.Thread` that is alive.
pub fn data_of(thread: Object) -> Option<&'static ThreadData> {
    // SAFETY: only this module writes the field, and a `ThreadData` is never freed.
    unsafe { (thread.field(&EETOP).get::<i64>() as *const ThreadData).as_ref() }
}

/// Whether it is a virtual thread, which the JDK has backed by a platform thread.
pub fn is_virtual(thread: Object) -> bool {
    thread.class().superclass.is_some_and(|superclass| superclass.name == "java/lang/BaseVirtualThread")
}

pub fn name_of(thread: Object) -> String {
    thread.field(&NAME).reference().map(Object::text).unwrap_or_default()
}

/// Whether it is one of the class library's threads that deal with cleared references.
fn serves_references(thread: Object) -> bool {
    match thread.class().name {
        "java/lang/ref/Reference$ReferenceHandler" | "java/lang/ref/Finalizer$FinalizerThread" => true,
        "jdk/internal/misc/InnocuousThread" => name_of(thread).contains("Cleaner"),
        _ => false,
    }
}

fn bind(object: Object, data: &ThreadData) {
    data.state.java_thread.set(object.to_slot() as usize);
    object.note_held();
    data.id.store(object.field(&ID).get(), Ordering::Relaxed);
    data.daemon.store(DAEMON.get(object).unwrap_or(true), Ordering::Relaxed);
    object.field(&EETOP).set(data.address() as i64);
}

fn unbind(object: Object, status: i32) {
    THREAD_STATUS.set(object, status);
    object.field(&EETOP).set(0_i64);
}

impl Thread {
    /// Gives the current thread a new `java.lang.Thread`, whose constructor needs it to have one already.
    pub fn become_java_thread(&mut self, group: Local, name: &str, is_daemon: bool) -> Result<()> {
        let class = self.boot_class(THREAD)?;
        let (object, name) = (self.new_object(class)?, self.new_string(name)?);
        PRIORITY.set(object.get(self), NORMAL_PRIORITY);
        bind(object.get(self), self);
        self.send(object, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &[group.into(), name.into()])?;
        DAEMON.set(object.get(self), is_daemon);
        bind(object.get(self), self);
        self.set_status(Status::Runnable);
        self.thread_list().count_java_thread();
        Ok(())
    }

    /// Does for a thread that Java did not start what `Thread.start` would.
    pub fn join_group(&mut self, group: Local, thread: Local) -> Result<()> {
        if !self.vm.release.thread_has_holder {
            self.send(group, "add", "(Ljava/lang/Thread;)V", &[thread.into()])?;
        }
        Ok(())
    }

    /// Starts a system thread that runs `work` as the given `java.lang.Thread`.
    pub fn start_thread(
        &mut self,
        object: Local,
        work: impl FnOnce(&mut Thread) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let stack_size = match STACK_SIZE.get::<i64>(object.get(self)).unwrap_or(0) {
            ..=0 => self.vm.options.stack_size,
            asked => asked as usize,
        };
        let name = name_of(object.get(self)).replace('\0', "");
        let turns = (self.vm.options.deterministic && serves_references(object.get(self))).then_some(&self.vm.turns);
        let added = self.add_thread(stack_size.max(Options::MIN_STACK_SIZE), |thread, data| {
            bind(object.get(thread), data);
            THREAD_STATUS.set(object.get(thread), Status::Runnable as i32);
        });
        let spawned = added.and_then(|new| {
            let data = new.data;
            turns.inspect(|turns| turns.add(data));
            let run = move |thread: &mut Thread| {
                turns.inspect(|turns| thread.blocking(|| turns.await_turn(data)));
                let outcome = thread.scope(work);
                thread.end_java_thread(outcome.err());
                turns.inspect(|turns| turns.remove(data));
            };
            new.spawn(name, run).inspect_err(|_| {
                turns.inspect(|turns| turns.remove(data));
                self.discard_thread(data);
            })
        });
        turns.inspect(|turns| self.blocking(|| turns.hold_round(|| {})));
        spawned.map(drop).or_else(|error| {
            unbind(object.get(self), 0);
            throw(OUT_OF_MEMORY, format!("unable to create native thread: {error}"))
        })
    }

    /// Starts a daemon of the VM's own in the system thread group.
    pub fn start_daemon(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Thread) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        const GROUP: &str = "()Ljava/lang/ThreadGroup;";
        let mut group = self.send(self.java_thread().keep(), "getThreadGroup", GROUP, &[])?.object()?;
        while let Some(parent) = self.send(group, "getParent", GROUP, &[])?.reference() {
            group = parent;
        }
        let name = self.new_string(name)?;
        let object =
            self.construct(THREAD, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &[group.into(), name.into()])?;
        DAEMON.set(object.get(self), true);
        self.join_group(group, object)?;
        self.start_thread(object, work)
    }

    /// Reports an uncaught exception, and wakes those who wait for the current thread to end.
    pub fn end_java_thread(&mut self, uncaught: Option<Thrown>) {
        let object = self.java_thread().keep();
        let call = |thread: &mut Thread, name, descriptor, arguments: &[_]| {
            let method = thread.boot_class(THREAD)?.declared_method(name, descriptor).expect("the JDK declares it");
            thread.call(method, arguments)
        };
        if let Some(exception) = uncaught.map(|thrown| self.catch(thrown))
            && let Err(second) =
                call(self, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V", &[object.into(), exception.into()])
        {
            let second = self.catch(second);
            let name = name_of(object.get(self));
            crate::notice!(
                "\nException: {} thrown from the UncaughtExceptionHandler in thread \"{name}\"",
                second.get(self).class()
            );
        }
        // The thread ends whether or not it manages to leave its group.
        if call(self, "exit", "()V", &[object.into()]).is_err() {
            self.state.exception.set(0);
        }
        self.lock(object);
        unbind(object.get(self), Status::Terminated as i32);
        self.notify(object.get(self), usize::MAX).and_then(|()| self.unlock(object.get(self))).expect("just locked");
    }

    /// Ends the process.
    pub fn halt(&mut self, status: i32) -> ! {
        static HALTING: AtomicBool = AtomicBool::new(false);
        while HALTING.swap(true, Ordering::SeqCst) {
            self.blocking(std::thread::park);
        }
        let vm = self.vm;
        (vm.options.at_exit)(self);
        (vm.upcalls.before_exit)();
        std::process::exit(status)
    }
}

impl Ending for Thread {
    fn heap(&self) -> &Heap {
        &self.vm.heap
    }

    fn allocated_bytes(&mut self) -> u64 {
        self.total_allocated_bytes()
    }

    fn histogram(&mut self) -> Vec<HistogramRow> {
        Thread::histogram(self)
    }

    fn allocation_sites(&self) -> Vec<AllocationRow> {
        self.vm.census.rows(self.vm.oracle.is_some())
    }
}
