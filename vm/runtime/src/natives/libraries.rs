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
        "load"(thread, library: Local, path: String, _: bool, last: bool) => {
            // The last argument was first whether the library is for JNI, and later whether a failure throws.
            let only_jni = library.get(thread).class().fields.iter().all(|field| field.name != "isJNI");
            load(thread, library, &path, only_jni || last, !only_jni || last)?
        };
        "load"(thread, library: Local, path: String, _: bool, is_jni: bool, must: bool) => load(thread, library, &path, is_jni, must)?;
        "findEntry0"(thread, library: Local, name: String) => symbol(library.get(thread).field(&HANDLE).get(), &name);
        // The library stays mapped, since classes of other loaders may be using it.
        "unload"(_, _: Unused, _: bool, _: i64) => ();
        "unload"(_, _: Unused, _: bool, _: bool, _: i64) => ();
    }
    "jdk/internal/loader/NativeLibrary" => {
        "findEntry0"(_, handle: i64, name: String) => symbol(handle, &name);
    }
}

fn symbol(handle: i64, name: &str) -> i64 {
    // SAFETY: the JDK passes back a handle that `load` gave it.
    unsafe { jni::Library::from_handle(handle as usize) }.symbol(name).unwrap_or(0) as i64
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
