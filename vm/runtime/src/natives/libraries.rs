//! Loading native libraries.

use super::table::{Unused, natives};
use crate::jni;
use crate::memory::KnownField;
use crate::state::error::UNSATISFIED_LINK;
use crate::state::{Local, Result, Thread, throw};

const LIBRARY: &str = "jdk/internal/loader/NativeLibraries$NativeLibraryImpl";
static HANDLE: KnownField = KnownField::new(LIBRARY, "handle");
static JNI_VERSION: KnownField = KnownField::new(LIBRARY, "jniVersion");

natives! {
    "jdk/internal/loader/NativeLibraries" => {
        "findBuiltinLib"(_, _: Unused) => None::<Local>;
        "load"(thread, library: Local, path: String, _: bool, is_jni: bool) => load(thread, library, &path, is_jni, true)?;
        "load"(thread, library: Local, path: String, _: bool, is_jni: bool, must: bool) => load(thread, library, &path, is_jni, must)?;
        "findEntry0"(thread, library: Local, name: String) => {
            // SAFETY: only `load` writes the handle.
            unsafe { jni::Library::from_handle(library.get(thread).field(&HANDLE).get::<i64>() as usize) }.symbol(&name).map(|address| address as i64)
        };
    }
}

fn load(thread: &mut Thread, object: Local, path: &str, is_jni: bool, must_succeed: bool) -> Result<bool> {
    let library = match thread.blocking(|| jni::Library::open(path.as_ref())) {
        Ok(library) => library,
        Err(cause) if must_succeed => return throw(UNSATISFIED_LINK, format!("{path}: {cause}")),
        Err(_) => return Ok(false),
    };
    if is_jni {
        let version = library.announce_load(thread, path)?;
        object.get(thread).field(&JNI_VERSION).set(version);
    }
    object.get(thread).field(&HANDLE).set(library.handle() as i64);
    Ok(true)
}
