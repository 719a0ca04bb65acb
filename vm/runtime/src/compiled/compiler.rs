//! Compiling: the queue, the thread that serves it, and one compilation from bytecode to installed code.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::{Duration, Instant};

use bumpalo::Bump;
use heapsmith_jit::ir::{MethodId, Operation};
use heapsmith_jit::x86_64::{Entry, Target, generate};
use heapsmith_jit::{Mode, Optimised, Tier, Tiers};
use parking_lot::{Condvar, Mutex};

use super::history::CodeSummary;
use super::registry::{self, Status};
use super::unit::{Origin, Unit, budget};
use super::{frames, history, host, log};
use crate::state::error::OUT_OF_MEMORY;
use crate::state::{Result, Thread, throw};

/// Enough of an arena for most methods.
const FIRST_CHUNK: usize = 60 << 10;
const STACK_SIZE: usize = 16 << 20;
/// The longest that a thread waits, at one time, for a compilation that another has begun.
const PATIENCE: Duration = Duration::from_millis(1);

thread_local! {
    static IN_HAND: Cell<Option<Unit>> = const { Cell::new(None) };
}

/// What the current thread is compiling.
pub fn unit_in_hand() -> Option<Unit> {
    IN_HAND.get()
}

pub struct Compiler {
    target: Target,
    started: AtomicBool,
    /// The quick units come first. It may hold units that some thread has compiled meanwhile.
    queue: Mutex<VecDeque<Unit>>,
    queued: Condvar,
    /// Signalled, with the registry, when a compilation ends.
    finished: Condvar,
}

impl Compiler {
    pub fn new(target: Target) -> Compiler {
        Compiler {
            target,
            started: false.into(),
            queue: Mutex::default(),
            queued: Condvar::new(),
            finished: Condvar::new(),
        }
    }

    pub fn has_started(&self) -> bool {
        self.started.load(Ordering::Relaxed)
    }

    pub fn start(&'static self, thread: &mut Thread) -> Result<()> {
        self.started.store(true, Ordering::Relaxed);
        let settings = &thread.vm.options.jit;
        if settings.mode == Mode::Compiled || !settings.background {
            return Ok(());
        }
        let spawned = thread
            .add_thread(STACK_SIZE, |_, _| {})
            .and_then(|new| new.spawn("compiler".into(), |thread| self.serve(thread)));
        spawned
            .map(drop)
            .or_else(|error| throw(OUT_OF_MEMORY, format!("unable to start the compiler's thread: {error}")))
    }

    fn serve(&self, thread: &mut Thread) {
        loop {
            thread.blocking(|| self.queued.wait_while(&mut self.queue.lock(), |queue| queue.is_empty()));
            // Only while the thread runs is the unit's class sure to be loaded still.
            let next = self.queue.lock().pop_front();
            if let Some(unit) = next.filter(|&unit| claim(unit, |status| matches!(status, Status::Queued))) {
                self.compile(thread, unit);
            }
        }
    }

    pub fn forget_dead(&self) {
        self.queue.lock().retain(|unit| !unit.method.class.metaspace.is_dead());
    }

    /// Has the unit compiled in the background, unless that has been asked before.
    pub fn request(&self, unit: Unit) {
        if let status @ Status::Interpreted = registry::lock().status(unit) {
            *status = Status::Queued;
            let queue = &mut self.queue.lock();
            let place = queue.partition_point(|other| other.tier == Tier::Quick || unit.tier == Tier::Optimising);
            queue.insert(place, unit);
            self.queued.notify_one();
        }
    }

    /// Compiles the unit on this thread, or waits a little for the thread that is doing so.
    pub fn demand(&self, thread: &mut Thread, unit: Unit) {
        if claim(unit, |status| matches!(status, Status::Interpreted | Status::Queued)) {
            return self.compile(thread, unit);
        }
        let is_busy = |registry: &mut registry::Registry| matches!(registry.status(unit), Status::Compiling);
        if is_busy(&mut registry::lock()) {
            thread.blocking(|| self.finished.wait_while_for(&mut registry::lock(), is_busy, PATIENCE));
        }
    }

    fn compile(&self, thread: &mut Thread, unit: Unit) {
        let (vm, began) = (thread.vm, Instant::now());
        let outer = IN_HAND.replace(Some(unit));
        let outcome = thread.scope(|thread| self.translate(thread, &Bump::with_capacity(FIRST_CHUNK), unit));
        IN_HAND.set(outer);
        let (has_failed, duration) = (outcome.is_err(), began.elapsed());
        vm.compile_nanos.fetch_add(duration.as_nanos() as u64, Ordering::Relaxed);
        match outcome {
            Ok(bytes) => {
                vm.emit(|| crate::Event::Compiled { method: unit.to_string(), bytes, duration });
                log::note(vm, format_args!("compiled {unit}: {bytes} bytes in {} us", duration.as_micros()))
            }
            Err(cause) => {
                *registry::lock().status(unit) = Status::Refused;
                log::note(vm, format_args!("cannot compile {unit}: {cause}"));
            }
        }
        self.finished.notify_all();
        if registry::lock().is_worth_sweeping(&vm.options.jit, has_failed) {
            frames::sweep_code(thread);
        }
    }

    /// Returns the size of the installed code.
    fn translate(&self, thread: &mut Thread, arena: &Bump, unit: Unit) -> std::result::Result<usize, String> {
        let (vm, epoch) = (thread.vm, history::epoch());
        let (Optimised { graph, uncounted }, assumptions) =
            host::optimise(thread, arena, unit.method, unit.loop_bci, unit.tier)
                .map_err(|bailout| bailout.to_string())?;
        // The optimising tier could add nothing to one block with no call.
        let calls = graph.nodes.iter().any(|node| matches!(node.operation, Operation::Call { .. }));
        let is_provisional =
            unit.tier == Tier::Quick && vm.options.jit.tiers == Tiers::Both && (calls || graph.order.len() > 1);
        let budget = is_provisional.then(|| Box::new(AtomicI32::new(budget(&vm.options.jit))));
        let entry = match unit.loop_bci {
            Some(_) => Entry::Loop,
            None => Entry::Call {
                method: MethodId(unit.method.address()),
                budget: budget.as_ref().map(|budget| budget.as_ptr() as usize),
            },
        };
        let machine_code = thread.blocking(|| generate(&graph, &self.target, entry)).map_err(|error| {
            assumptions.handles.iter().for_each(|&handle| vm.class_globals.remove(handle));
            format!("register allocation failed: {error}")
        })?;
        let installed = registry::lock().install(thread, machine_code, Origin::new(unit, epoch, assumptions, budget));
        let code = installed.ok_or_else(log::cache_is_full)?;
        log::publish(vm, unit, code.bytes());
        let bytes = code.bytes().len();
        if unit.loop_bci.is_none() && unit.tier == Tier::Optimising {
            let plain = uncounted.and_then(|graph| thread.blocking(|| generate(&graph, &self.target, entry)).ok());
            let parcel = graph.nodes.iter().find_map(|node| match node.operation {
                Operation::RefusesParcel(contents) => Some(contents),
                _ => None,
            });
            history::record_code(unit.method, CodeSummary { bytes: plain.map_or(bytes, |code| code.size()), parcel });
        }
        Ok(bytes)
    }
}

/// Takes on the unit's compilation, if its status is one that `is_free`.
fn claim(unit: Unit, is_free: impl FnOnce(Status) -> bool) -> bool {
    let mut registry = registry::lock();
    let status = registry.status(unit);
    let claimed = is_free(*status);
    if claimed {
        *status = Status::Compiling;
    }
    claimed
}
