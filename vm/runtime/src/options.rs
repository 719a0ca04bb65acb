//! What a VM is started with.

use std::path::PathBuf;

use heapsmith_gc::ByteSize;
use heapsmith_jit::{Counting, EscapeSettings, JitSettings};
use serde::{Deserialize, Serialize};

use crate::blueprint::Blueprint;
use crate::ending::ExitHook;

/// The `[runtime]` table of a configuration.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuntimeSettings {
    /// Checks the format and verifies the bytecode of classes outside the boot loader.
    pub verify: bool,
    /// Checks and verifies the boot loader's classes too.
    pub verify_boot_classes: bool,
    /// Writes a line to `log.class_output` for each class that is loaded or unloaded.
    pub verbose_class: bool,
    /// A method, as `Class.name`. It is never compiled, and each instruction that it runs is written to standard error
    /// with the locals and operand stack that it finds.
    pub trace: String,
    /// The most memory that class metadata may take.
    pub max_metaspace: Option<ByteSize>,
    /// `@Contended` counts only in the JDK's own classes.
    pub restrict_contended: bool,
    /// An object's lock is reserved for the first thread that takes it.
    pub biased_locking: bool,
    /// The first `OutOfMemoryError` for the heap or metaspace writes a heap dump.
    pub heap_dump_on_out_of_memory: bool,
    /// The dump's file or folder. Otherwise it is `java_pidN.hprof` in the working directory.
    pub heap_dump_path: Option<PathBuf>,
    /// The JDK's tools, such as `jps` and `jmap`, can see the VM.
    pub attach: bool,
}

impl Default for RuntimeSettings {
    fn default() -> RuntimeSettings {
        RuntimeSettings {
            verify: true,
            verify_boot_classes: false,
            verbose_class: false,
            trace: String::new(),
            max_metaspace: None,
            restrict_contended: true,
            biased_locking: false,
            heap_dump_on_out_of_memory: false,
            heap_dump_path: None,
            attach: true,
        }
    }
}

/// The code whose `main` runs.
#[derive(Clone, Debug)]
pub enum Main {
    Class(String),
    Jar(String),
    /// `module` or `module/class`.
    Module(String),
    /// None: the class is loaded, and its layout is reported.
    Describe(String, fn(&Blueprint)),
    /// None: the VM starts, prints its version and ends.
    Version,
}

/// Which classes an `-ea` or `-da` option is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AssertionScope {
    /// All but the boot loader's.
    Application,
    /// The boot loader's.
    System,
    /// A package and those inside it, with dots. The empty name is the unnamed package.
    Package(String),
    Class(String),
}

/// What only the launcher knows of a run that has crashed.
pub struct CrashNotes {
    /// A line for each table.
    pub settings: Vec<String>,
    pub command_with_verification: String,
}

pub struct Options {
    /// The home of a JDK.
    pub jdk: PathBuf,
    pub main: Main,
    pub arguments: Vec<String>,
    /// System properties, `java.class.path` and `jdk.module.*` among them. Later ones win.
    pub properties: Vec<(String, String)>,
    /// Whether each scope has assertions enabled. Later ones win.
    pub assertions: Vec<(AssertionScope, bool)>,
    /// What `RuntimeMXBean.getInputArguments` gives.
    pub vm_arguments: Vec<String>,
    /// The bytes of stack of a thread that does not ask for its own size.
    pub stack_size: usize,
    /// Whether classes may use the preview features of the JDK's release.
    pub enable_preview: bool,
    /// Prints the version before running the program.
    pub show_version: bool,
    pub counting: Counting,
    /// Seeds the class library's salts, and lets its reference threads run only while the program waits.
    pub deterministic: bool,
    pub runtime: RuntimeSettings,
    pub jit: JitSettings,
    pub escape: EscapeSettings,
    pub observer: Option<crate::events::Observer>,
    /// Takes each line of `runtime.verbose_class`, with its line break.
    pub class_log: Box<dyn Fn(&str) + Send + Sync>,
    /// Runs once, just before the process ends.
    pub at_exit: ExitHook,
    pub crash_notes: Box<dyn Fn() -> CrashNotes + Send + Sync>,
}

impl Options {
    /// A smaller stack size is raised to this one.
    pub const MIN_STACK_SIZE: usize = 128 << 10;
    pub const DEFAULT_STACK_SIZE: usize = 1 << 20;
}
