//! Finding the C function of a native method, and calling it.

use std::fmt::Write;

use heapsmith_classfile::{BasicType, Kind};

use super::entry::{Env, call_c, from_c, new_local};
use super::library::Library;
use super::system_v::{AnyResult, Arguments};
use crate::loading::in_source_form;
use crate::model::Method;
use crate::state::error::UNSATISFIED_LINK;
use crate::state::{Native, Result, Thread, throw};

/// Looks for the short name and then the long one, in `libjava` and the libraries of the method's loader.
pub fn link(thread: &mut Thread, method: &'static Method) -> Result<Native> {
    let short = format!("Java_{}_{}", mangle(method.class.name), mangle(method.name));
    let long = format!("{short}__{}", mangle(&method.signature().parameters().collect::<String>()));
    for name in [short, long] {
        let in_libjava = Library::java().filter(|_| method.class.loader.is_boot()).and_then(|java| java.symbol(&name));
        if let Some(function) = in_libjava.map_or_else(|| ask_loader(thread, method, &name), |found| Ok(Some(found)))? {
            return Ok(wrap(method, function));
        }
    }
    throw(UNSATISFIED_LINK, in_source_form(method.class, method.name, method.descriptor))
}

fn ask_loader(thread: &mut Thread, method: &Method, name: &str) -> Result<Option<usize>> {
    let mut arguments = vec![thread.loader_object(method.class.loader).into(), thread.new_string(name)?.into()];
    let mut descriptor = "(Ljava/lang/ClassLoader;Ljava/lang/String;)J";
    if thread.vm.release.find_native_takes_method {
        arguments.insert(1, thread.mirror(method.class).into());
        arguments.push(thread.new_string(method.name)?.into());
        descriptor = "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    }
    let address = thread.call_static("java/lang/ClassLoader", "findNative", descriptor, &arguments)?;
    Ok(Some(address.primitive::<i64>() as usize).filter(|&address| address != 0))
}

/// As "Resolving Native Method Names" in the JNI specification says.
fn mangle(name: &str) -> String {
    let mut mangled = String::new();
    for unit in name.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            Ok(letter) if letter.is_ascii_alphanumeric() => mangled.push(letter.into()),
            _ => write!(mangled, "_0{unit:04x}").expect("a string takes any text"),
        }
    }
    mangled
}

/// The native that calls a C function which implements `method`.
pub(super) fn wrap(method: &'static Method, function: usize) -> Native {
    let kinds: Vec<Kind> = method.argument_kinds().collect();
    Box::new(move |thread, mut slots| {
        let mut arguments = Arguments::default();
        arguments.push_integer(Env::of(thread).0 as u64);
        if method.is_static() {
            arguments.push_integer(new_local(Some(method.class.mirror.get(thread))).0 as u64);
        }
        for kind in &kinds {
            match kind {
                Kind::Int | Kind::Long => arguments.push_integer(slots[0]),
                Kind::Float | Kind::Double => arguments.push_float(slots[0]),
                // SAFETY: the slot is a reference.
                Kind::Reference => arguments.push_integer(new_local(unsafe { thread.object(slots[0]) }).0 as u64),
            }
            slots = &slots[kind.slots()..];
        }
        // SAFETY: the function implements the method.
        let AnyResult { integer, float } = unsafe { call_c(thread, function, &arguments) }?;
        let bits = match method.result {
            BasicType::Void => return Ok(0),
            BasicType::Float | BasicType::Double => float.to_bits(),
            _ => integer,
        };
        Ok(thread.slot_of(from_c(thread, method.result, bits)))
    })
}
