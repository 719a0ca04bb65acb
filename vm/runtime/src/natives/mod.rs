//! The native methods that touch the VM's insides. All others are left to the JDK's C libraries, through JNI.

mod assertions;
mod class;
mod class_loader;
mod constant_pool;
mod invoke;
mod libraries;
mod management;
mod module;
mod object;
mod reference;
mod reflect_array;
mod reflection;
mod signal;
mod stack_trace;
mod stack_walk;
mod system;
mod table;
mod thread;
mod unsafe_access;
mod unsafe_memory;

use self::table::Wanted;
use crate::jni;
use crate::model::{Method, elementary};
use crate::state::{Native, Result, Thread};

const TABLES: &[fn(&Wanted) -> Option<Native>] = &[
    assertions::find,
    class::find,
    class_loader::find,
    constant_pool::find,
    find_elementary,
    invoke::find,
    libraries::find,
    management::find,
    management::flags::find,
    management::memory::find,
    management::threads::find,
    module::find,
    object::find,
    reference::find,
    reflect_array::find,
    reflection::find,
    signal::find,
    stack_trace::find,
    stack_walk::find,
    system::find,
    thread::find,
    unsafe_access::find,
    unsafe_memory::find,
];

fn find_elementary(wanted: &Wanted) -> Option<Native> {
    let function = elementary(wanted.class, wanted.name)?;
    let second = if wanted.takes(&['D', 'D']) { 2 } else { 0 };
    Some(Box::new(move |_, slots| Ok(function(f64::from_bits(slots[0]), f64::from_bits(slots[second])).to_bits())))
}

/// Finds the implementation of a native method: the VM's own first, then a C function.
pub fn bind(thread: &mut Thread, method: &'static Method) -> Result<&'static Native> {
    let wanted = Wanted::new(method);
    let own = TABLES.iter().filter(|_| method.class.loader.is_boot()).find_map(|find| find(&wanted));
    Ok(method.bind(own.map_or_else(|| jni::link(thread, method), Ok)?))
}
