//! `ClassLoader`.

use super::table::{Unused, natives};
use crate::loading::Definition;
use crate::model::Class;
use crate::state::error::ARRAY_INDEX;
use crate::state::{Local, Result, Thread, Thrown};

/// The flags of `defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

type Nullable = Option<Local>;

natives! {
    "java/lang/ClassLoader" => {
        "registerNatives"(_) => ();
        "defineClass0"(
            thread, loader: Nullable, lookup: &'static Class, name: Option<String>, bytes: Local, start: i32, length: i32,
            domain: Nullable, initialise: bool, flags: i32, class_data: Nullable
        ) => {
            let name = internal_name(name);
            let mut definition = definition(thread, loader, name.as_deref(), domain, part_of(thread, bytes, start, length)?);
            definition.hidden = flags & HIDDEN != 0;
            definition.weak = flags & (HIDDEN | STRONG) == HIDDEN;
            definition.trusted |= flags & VM_ANNOTATIONS != 0;
            definition.nest_host = (flags & NESTMATE != 0).then(|| thread.nest_host(lookup)).transpose()?;
            definition.class_data = class_data;
            let class = thread.define(definition)?;
            if initialise { thread.initialise(class) } else { thread.link(class) }.map(|()| class)?
        };
        "defineClass1"(thread, loader: Nullable, name: Option<String>, bytes: Local, start: i32, length: i32, domain: Nullable, _: Unused) => {
            define(thread, loader, name, domain, part_of(thread, bytes, start, length)?)?
        };
        "defineClass2"(thread, loader: Nullable, name: Option<String>, buffer: Local, start: i32, length: i32, domain: Nullable, _: Unused) => {
            let address = crate::jni::buffer_address(buffer.get(thread)) + start as usize;
            // SAFETY: Java passes the remaining bytes of a direct buffer.
            define(thread, loader, name, domain, unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) }.to_vec())?
        };
        "findBootstrapClass"(thread, name: Option<String>) => {
            internal_name(name).map(|name| thread.find_class(thread.vm.boot_loader, &name)).transpose()?
        };
        "findLoadedClass0"(thread, loader: Local, name: Option<String>) => {
            internal_name(name).and_then(|name| thread.loader_of(Some(loader)).loaded(&name))
        };
    }
    "jdk/internal/misc/Unsafe" => {
        "defineClass0"(thread, _: Unused, name: Option<String>, bytes: Local, start: i32, length: i32, loader: Nullable, domain: Nullable) => {
            define(thread, loader, name, domain, part_of(thread, bytes, start, length)?)?
        };
    }
}

fn internal_name(name: Option<String>) -> Option<String> {
    name.map(|name| name.replace('.', "/"))
}

fn part_of(thread: &Thread, array: Local, start: i32, length: i32) -> Result<Vec<u8>> {
    let part = array.get(thread).elements().get(start as usize..).and_then(|rest| rest.get(..length as usize));
    part.map(<[u8]>::to_vec).ok_or_else(|| Thrown::plain(ARRAY_INDEX))
}

fn definition<'a>(
    thread: &Thread,
    loader: Nullable,
    name: Option<&'a str>,
    protection_domain: Nullable,
    bytes: Vec<u8>,
) -> Definition<'a> {
    let loader = thread.loader_of(loader);
    Definition { name, protection_domain, ..Definition::new(loader, bytes) }
}

fn define(
    thread: &mut Thread,
    loader: Nullable,
    name: Option<String>,
    domain: Nullable,
    bytes: Vec<u8>,
) -> Result<&'static Class> {
    thread.define(definition(thread, loader, internal_name(name).as_deref(), domain, bytes))
}
