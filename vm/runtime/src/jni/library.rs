//! Native libraries. They stay loaded until the process ends.

use std::path::Path;
use std::sync::OnceLock;

use libloading::os::unix::{Library as Loaded, RTLD_LAZY};

use super::invocation::FIRST_VERSION;
use super::system_v::Arguments;
use crate::state::error::UNSATISFIED_LINK;
use crate::state::{Result, Thread, throw};

static JAVA: OnceLock<Library> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    pub fn open(path: &Path) -> std::result::Result<Library, String> {
        // SAFETY: running the library's initialisers is what the program asked for.
        let loaded = unsafe { Loaded::open(Some(path), RTLD_LAZY) };
        loaded.map(|loaded| Library(loaded.into_raw() as usize)).map_err(|error| error.to_string())
    }

    /// Opens `libjava`, which no Java code asks for.
    pub(super) fn open_java(folder: &Path) -> std::result::Result<(), String> {
        Library::open(&folder.join("libjava.so")).map(|java| _ = JAVA.set(java))
    }

    pub(super) fn java() -> Option<Library> {
        JAVA.get().copied()
    }

    pub fn handle(self) -> usize {
        self.0
    }

    /// # Safety
    /// `handle` came from [`Library::handle`], or is one of `dlsym`'s own.
    pub unsafe fn from_handle(handle: usize) -> Library {
        Library(handle)
    }

    pub fn symbol(self, name: &str) -> Option<usize> {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: the handle is open, and the name is terminated.
        Some(unsafe { libc::dlsym(self.0 as *mut _, name.as_ptr()) } as usize).filter(|&address| address != 0)
    }

    /// Calls `JNI_OnLoad` if there is one, and gives the version of JNI that the library needs.
    pub fn announce_load(self, thread: &mut Thread, path: &str) -> Result<i32> {
        let Some(on_load) = self.symbol("JNI_OnLoad") else { return Ok(FIRST_VERSION) };
        let mut arguments = Arguments::default();
        arguments.push_integer(super::invocation::java_vm(thread.vm) as u64);
        // SAFETY: `JNI_OnLoad` takes the `JavaVM` and a null.
        match unsafe { super::entry::call_c(thread, on_load, &arguments) }?.integer as i32 {
            version if super::invocation::is_supported(version) => Ok(version),
            version => throw(UNSATISFIED_LINK, format!("unsupported JNI version {version:#010X} required by {path}")),
        }
    }
}
