//! Class loaders and their modules.

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, Global, Late, Metaspace};

pub struct Loader {
    /// The `java.lang.ClassLoader`, or `None` for the boot loader.
    pub object: Option<Global>,
    pub metaspace: &'static Metaspace,
    /// The classes that this loader has defined, or has been asked for and got from another.
    pub classes: Mutex<FxHashMap<&'static str, &'static Class>>,
    /// The named module of each package, by its name with slashes.
    pub packages: Mutex<FxHashMap<String, &'static Module>>,
    pub unnamed_module: Module,
}

impl Loader {
    pub fn new(object: Option<Global>, metaspace: &'static Metaspace) -> &'static Loader {
        metaspace.arena.keep(Loader {
            object,
            metaspace,
            classes: Mutex::default(),
            packages: Mutex::default(),
            unnamed_module: Module::new(None),
        })
    }

    pub fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    pub fn loaded(&self, name: &str) -> Option<&'static Class> {
        self.classes.lock().get(name).copied()
    }
}

/// The other end of a module's read or export.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Audience {
    Everyone,
    Unnamed,
    /// The address of a module.
    One(usize),
}

impl Audience {
    /// Its module has not been freed yet.
    pub fn is_dead(&self) -> bool {
        // SAFETY: the pause that finds a module dead removes every audience that names it.
        matches!(*self, Audience::One(module) if unsafe { &*(module as *const Module) }.is_dead())
    }
}

pub struct Module {
    pub name: Option<String>,
    pub version: Late<String>,
    pub location: Late<String>,
    /// The `java.lang.Module`. Those of the boot loader arrive after its first classes.
    pub object: Late<Global>,
    pub reads: Mutex<FxHashSet<Audience>>,
    /// By package, with slashes.
    pub exports: Mutex<FxHashMap<String, Vec<Audience>>>,
}

impl Module {
    pub fn new(name: Option<String>) -> Module {
        let (reads, exports) = Default::default();
        Module { name, version: Late::new(), location: Late::new(), object: Late::new(), reads, exports }
    }

    pub fn audience(&self) -> Audience {
        Audience::One(std::ptr::from_ref(self) as usize)
    }

    pub fn is_dead(&self) -> bool {
        self.object.if_set().is_some_and(|object| object.peek().is_none())
    }

    fn is_in(&self, audience: &Audience) -> bool {
        *audience == Audience::Everyone
            || *audience == self.audience()
            || *audience == Audience::Unnamed && self.name.is_none()
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || other.name.as_deref() == Some("java.base")
            || self.reads.lock().iter().any(|read| other.is_in(read))
    }

    pub fn exports_to(&self, package: &str, other: &Module) -> bool {
        self.name.is_none() || self.exports.lock().get(package).is_some_and(|to| to.iter().any(|to| other.is_in(to)))
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.name {
            Some(name) => write!(formatter, "module {name}"),
            None => formatter.write_str("unnamed module"),
        }
    }
}
