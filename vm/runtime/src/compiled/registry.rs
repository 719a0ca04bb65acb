//! The life of compiled code: it is installed, retired, perhaps invalidated, and at last freed.
//!
//! Retired code gets no new calls, but its frames run on. Invalid code has lost an assumption, so its frames deoptimize
//! as soon as they continue. Nobody reaches a safepoint while holding the registry, and code is freed only in a pause:
//! so a running thread may use code that it has found here until its next safepoint.

use std::ptr::NonNull;
use std::sync::atomic::Ordering;
use std::sync::{LazyLock, OnceLock};

use heapsmith_jit::code_cache::CodeCache;
use heapsmith_jit::x86_64::MachineCode;
use heapsmith_jit::{JitSettings, Tier};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call_links::CallLinks;
use super::host::Assumptions;
use super::log;
use super::unit::{Code, Origin, Unit};
use crate::model::{Class, Method};
use crate::state::{Thread, Vm};

/// How many bytes of retired code are worth a pause, unless that is more than a quarter of the cache.
const SWEEP_THRESHOLD: usize = 1 << 20;
/// How often a method is compiled again after a trap that the compiler knew of, before its code is left to trap.
const MAX_FUTILE_RETIREMENTS: u32 = 3;

#[derive(Clone, Copy, Default)]
pub enum Status {
    #[default]
    Interpreted,
    Queued,
    Compiling,
    Installed(&'static Code),
    Refused,
}

#[derive(Default)]
struct MethodRecord {
    units: Vec<((Option<u16>, Tier), Status)>,
    was_optimised: bool,
    futile_retirements: u32,
}

#[derive(Default)]
pub struct Registry {
    methods: FxHashMap<usize, MethodRecord>,
    /// By class: the code, retired or not, that depends on its subtypes.
    dependents: FxHashMap<usize, Vec<&'static Code>>,
    links: CallLinks<Origin>,
    retired: Vec<&'static Code>,
    retired_since_sweep: usize,
}

static CACHE: OnceLock<CodeCache<Origin>> = OnceLock::new();
static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

pub fn reserve_cache(capacity: usize) -> std::io::Result<()> {
    let cache = CodeCache::new(capacity)?;
    CACHE.get_or_init(|| cache);
    Ok(())
}

/// The code that contains this address.
#[inline]
pub fn code_at(address: usize) -> Option<&'static Code> {
    CACHE.get()?.find(address)
}

pub fn lock() -> MutexGuard<'static, Registry> {
    REGISTRY.lock()
}

impl Registry {
    fn record(&mut self, method: &Method) -> &mut MethodRecord {
        self.methods.entry(method.address()).or_default()
    }

    pub fn status(&mut self, unit: Unit) -> &mut Status {
        let units = &mut self.record(unit.method).units;
        let index = units.iter().position(|&(key, _)| key == (unit.loop_bci, unit.tier)).unwrap_or_else(|| {
            units.push(((unit.loop_bci, unit.tier), Status::Interpreted));
            units.len() - 1
        });
        &mut units[index].1
    }

    pub fn was_optimised(&mut self, method: &Method) -> bool {
        self.record(method).was_optimised
    }

    /// How many other loops of the unit's method have code or will get it.
    pub fn other_loops(&mut self, unit: Unit) -> u32 {
        let counts = |&&((bci, _), status): &&((Option<u16>, Tier), Status)| {
            bci.is_some() && bci != unit.loop_bci && !matches!(status, Status::Interpreted | Status::Refused)
        };
        self.record(unit.method).units.iter().filter(counts).count() as u32
    }

    /// `None` if the cache is full. Code whose assumptions have failed meanwhile is retired at once.
    pub fn install(&mut self, thread: &Thread, machine_code: MachineCode, origin: Origin) -> Option<&'static Code> {
        let (vm, unit, handles) = (thread.vm, origin.unit, origin.assumptions.handles.clone());
        let Some(code) = CACHE.get()?.install(machine_code, origin) else {
            handles.into_iter().for_each(|handle| vm.class_globals.remove(handle));
            return None;
        };
        *self.status(unit) = Status::Installed(code);
        let Assumptions { dependencies, bindings, .. } = &code.owner.assumptions;
        let is_late = unit.tier == Tier::Quick && unit.loop_bci.is_none() && self.was_optimised(unit.method);
        if is_late
            || !dependencies.iter().all(|dependency| dependency.holds())
            || !bindings.iter().all(|binding| binding.confirm(thread))
        {
            self.set_aside(code);
            return Some(code);
        }
        for dependency in dependencies {
            let dependents = self.dependents.entry(dependency.class.address()).or_default();
            if !dependents.last().is_some_and(|&last| std::ptr::eq(last, code)) {
                dependents.push(code);
            }
        }
        self.links.add(code);
        if unit.loop_bci.is_none() {
            if unit.tier == Tier::Optimising {
                self.record(unit.method).was_optimised = true;
                if let Status::Installed(quick) = *self.status(Unit { tier: Tier::Quick, ..unit }) {
                    self.set_aside(quick);
                }
            }
            unit.method.loop_trips.store(0, Ordering::Relaxed);
            unit.method.entry.store(code.entry(), Ordering::Release);
            unit.method.compiled.store(code.entry(), Ordering::Release);
            self.links.update(unit.method);
        }
        Some(code)
    }

    /// Retires code that has trapped. If the compiler `knew` of the trap, compiling again probably changes nothing.
    pub fn retire_after_trap(&mut self, vm: &Vm, code: &'static Code, knew: bool) {
        if code.owner.bears_trap() {
            return;
        }
        if knew && self.is_current(code) {
            let futile = &mut self.record(code.owner.unit.method).futile_retirements;
            if *futile == MAX_FUTILE_RETIREMENTS {
                return;
            }
            *futile += 1;
        }
        self.retire(vm, code);
    }

    fn is_current(&mut self, code: &Code) -> bool {
        matches!(*self.status(code.owner.unit), Status::Installed(current) if std::ptr::eq(current, code))
    }

    /// Retires current code that no method's entry leads to, or soon will.
    fn set_aside(&mut self, code: &'static Code) {
        *self.status(code.owner.unit) = Status::Interpreted;
        self.retired.push(code);
        self.retired_since_sweep += code.bytes().len();
    }

    pub fn retire(&mut self, vm: &Vm, code: &'static Code) {
        if !self.is_current(code) {
            return;
        }
        let Unit { method, loop_bci, .. } = code.owner.unit;
        self.set_aside(code);
        // The interpreter runs for a while, so that the profile takes in what has changed.
        method.loop_trips.store(vm.options.jit.osr_threshold / 2, Ordering::Relaxed);
        if loop_bci.is_none() {
            method.calls.store(0, Ordering::Relaxed);
            method.compiled.store(0, Ordering::Release);
            method.entry.store(vm.tier.interpreter_entry(), Ordering::Release);
            self.links.update(method);
        }
    }

    /// The valid code that has relied on something that `class` makes false.
    pub fn broken_by(&self, class: &'static Class) -> Vec<&'static Code> {
        let mut broken = Vec::new();
        for supertype in class.ancestry().skip(1) {
            let is_broken = |code: &&&Code| {
                let mut dependencies = code.owner.assumptions.dependencies.iter();
                !code.owner.is_invalid()
                    && dependencies.any(|assumed| assumed.class == supertype && !assumed.admits(class))
            };
            broken.extend(self.dependents.get(&supertype.address()).into_iter().flatten().filter(is_broken));
        }
        broken
    }

    /// Installed or retired.
    pub fn all_code(&self) -> impl Iterator<Item = &'static Code> {
        let statuses = self.methods.values().flat_map(|record| &record.units);
        let installed =
            statuses.filter_map(|unit| if let Status::Installed(code) = unit.1 { Some(code) } else { None });
        installed.chain(self.retired.iter().copied())
    }

    /// Retires the code that has lost the object of a handle, and says whether there was any. No frame runs such code.
    pub fn retire_orphans(&mut self, vm: &Vm) -> bool {
        let is_orphan = |code: &&Code| code.owner.assumptions.handles.iter().any(|handle| handle.peek().is_none());
        let orphans = Vec::from_iter(self.all_code().filter(is_orphan));
        orphans.iter().for_each(|code| self.retire(vm, code));
        !orphans.is_empty()
    }

    /// Their code has been swept.
    pub fn forget_dead_classes(&mut self) {
        // SAFETY: the keys are the addresses of methods and classes, and the dead ones have not been freed yet.
        unsafe {
            self.methods.retain(|&method, _| !Method::from_address(method).class.metaspace.is_dead());
            self.dependents.retain(|&class, _| !Class::from_address(class).metaspace.is_dead());
        }
    }

    /// After a failed compilation, which may have lacked room, any retired code is worth freeing.
    pub fn is_worth_sweeping(&self, settings: &JitSettings, after_failure: bool) -> bool {
        self.retired_since_sweep >= if after_failure { 1 } else { SWEEP_THRESHOLD.min(settings.code_cache.0 / 4) }
    }

    /// Frees the retired code whose entry is not in `running`.
    ///
    /// # Safety
    /// The world is stopped, and `running` has the entry of the code of every frame.
    pub unsafe fn sweep(&mut self, vm: &Vm, running: &FxHashSet<usize>) {
        self.retired_since_sweep = 0;
        let dead: Vec<_> = self.retired.extract_if(.., |code| !running.contains(&code.entry())).collect();
        let entries: FxHashSet<_> = dead.iter().map(|code| code.entry()).collect();
        self.dependents.values_mut().for_each(|dependents| dependents.retain(|code| !entries.contains(&code.entry())));
        self.links.remove(|code| entries.contains(&code.entry()));
        log::note(vm, format_args!("freed {} retired methods", dead.len()));
        for code in dead {
            for &handle in code.owner.handles() {
                // SAFETY: the code has read this weak root with no barrier, and no later pause can ask about it.
                unsafe { vm.heap.weak_read(&Default::default(), handle.peek()) };
                vm.class_globals.remove(handle);
            }
            // SAFETY: no frame runs the code, and the registry has just forgotten it.
            unsafe { CACHE.get().expect("it holds the code").remove(NonNull::from(code)) };
        }
    }
}
