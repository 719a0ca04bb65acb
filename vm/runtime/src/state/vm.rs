//! What all the threads of a VM share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Instant, SystemTime};

use hashbrown::HashTable;
use heapsmith_classfile::{BasicType, Image};
use heapsmith_gc::{Heap, ReferenceFields};
use heapsmith_jit::Counting;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

use super::census::Census;
use super::monitor_table::MonitorTable;
use super::oracle::Oracle;
use super::safepoint::Safepoints;
use super::thread_list::Threads;
use super::turns::Turns;
use super::{CompiledTier, Event, Upcalls};
use crate::model::{Class, Constraints, Global, GlobalTable, Late, Loader, Metaspace, Method, Module};
use crate::options::Options;
use crate::release::Release;

/// The classes that the VM makes instances of all the time.
pub struct CoreClasses {
    pub object: &'static Class,
    pub class: &'static Class,
    pub string: &'static Class,
    pub primitives: [&'static Class; 9],
}

impl CoreClasses {
    pub fn primitive(&self, basic_type: BasicType) -> &'static Class {
        self.primitives[basic_type as usize]
    }
}

/// The strings of `String.intern` by hash, held weakly.
#[derive(Default)]
pub struct InternTable {
    pub entries: HashTable<(u64, Global)>,
    /// The length at which the entries of dead strings are next removed.
    pub purge_at: usize,
}

/// Those that are not permanent.
#[derive(Default)]
pub struct Metaspaces {
    pub live: Vec<&'static Metaspace>,
    /// Dead, and not freed yet.
    pub unlinked: Vec<&'static Metaspace>,
    /// Their metadata, after the last collection that was meant to free some.
    pub surviving_bytes: usize,
    pub unloaded_classes: u64,
}

pub struct Vm {
    pub options: Options,
    pub heap: Heap,
    pub upcalls: Upcalls,
    pub tier: &'static dyn CompiledTier,
    /// The time that all compilations have taken.
    pub compile_nanos: AtomicU64,
    /// Goes up in each pause for the closing of a shared arena.
    pub closed_arenas: AtomicU64,
    pub threads: Threads,
    pub safepoints: Safepoints,
    pub turns: Turns,
    pub started: (Instant, SystemTime),

    pub image: Image<'static>,
    pub release: &'static Release,
    pub boot_loader: &'static Loader,
    pub java_base: &'static Module,
    pub named_modules: Mutex<Vec<&'static Module>>,
    /// Where each package of the boot loader's unnamed module was first found.
    pub appended_packages: Mutex<FxHashMap<String, String>>,
    /// Every class, in the order of definition.
    pub classes: Mutex<Vec<&'static Class>>,
    /// Also held while a loader records a class.
    pub constraints: Mutex<Constraints>,
    pub metaspaces: Mutex<Metaspaces>,
    pub core: Late<CoreClasses>,
    /// Guards every class's change of initialisation state, and signals it.
    pub initialisation: (Mutex<()>, Condvar),
    /// The method-handle primitives, by name and erased descriptor.
    pub handle_primitives: Mutex<FxHashMap<(&'static str, String), &'static Method>>,

    pub globals: GlobalTable,
    /// Those of metaspaces and of compiled code: strong in a nursery collection, and weak in a full one.
    pub class_globals: GlobalTable,
    pub weak_globals: GlobalTable,
    pub interned: Mutex<InternTable>,
    pub census: Census,
    pub oracle: Option<Oracle>,
    pub monitors: MonitorTable,
    /// The head of the references that the collector has cleared and Java has not taken yet. A root.
    pub pending_references: AtomicUsize,
    pub references_pending: Event,
    pub reference_fields: Late<ReferenceFields>,
    /// The `ThreadGroup` of the main thread, and of those that join from outside.
    pub main_group: Late<Global>,
    /// Thrown when there is no room even for a new OutOfMemoryError.
    pub spare_out_of_memory: Late<Global>,
}

impl Vm {
    pub fn new(
        options: Options,
        heap: Heap,
        image: Image<'static>,
        release: &'static Release,
        upcalls: Upcalls,
        tier: &'static dyn CompiledTier,
    ) -> Vm {
        Vm {
            oracle: (options.counting == Counting::WithOracle).then(Default::default),
            options,
            heap,
            upcalls,
            tier,
            compile_nanos: AtomicU64::new(0),
            closed_arenas: AtomicU64::new(0),
            threads: Threads::default(),
            safepoints: Safepoints::default(),
            turns: Turns::new(),
            started: (Instant::now(), SystemTime::now()),
            image,
            release,
            constraints: Mutex::default(),
            boot_loader: Loader::new(None, Metaspace::new(true)),
            java_base: Box::leak(Box::new(Module::new(Some("java.base".into())))),
            named_modules: Mutex::default(),
            appended_packages: Mutex::default(),
            classes: Mutex::default(),
            core: Late::new(),
            initialisation: Default::default(),
            handle_primitives: Mutex::default(),
            globals: GlobalTable::default(),
            class_globals: GlobalTable::default(),
            metaspaces: Mutex::default(),
            weak_globals: GlobalTable::default(),
            interned: Mutex::default(),
            census: Default::default(),
            monitors: MonitorTable::default(),
            pending_references: AtomicUsize::new(0),
            references_pending: Event::default(),
            reference_fields: Late::new(),
            main_group: Late::new(),
            spare_out_of_memory: Late::new(),
        }
    }

    /// The event is made only if somebody observes it.
    #[inline]
    pub fn emit(&self, event: impl FnOnce() -> crate::events::Event) {
        if let Some(observer) = &self.options.observer {
            observer(event());
        }
    }

    /// A line of `-verbose:class`, in HotSpot's form.
    pub fn log_class(&self, tag: &str, message: std::fmt::Arguments) {
        if self.options.runtime.verbose_class {
            let uptime = self.started.0.elapsed().as_secs_f64();
            (self.options.class_log)(&format!("[{uptime:.3}s][info][class,{tag}] {message}\n"));
        }
    }

    /// The folder of the JDK's native libraries.
    pub fn library_folder(&self) -> PathBuf {
        self.options.jdk.join("lib")
    }
}
