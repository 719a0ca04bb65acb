//! Invalidating the code that has relied on something which is no longer true.

use std::fmt::Arguments;

use super::host::Binding;
use super::log;
use super::registry::{self, Registry};
use super::unit::Code;
use crate::model::Class;
use crate::state::{Local, Thread, Vm};

/// For the code that has relied on there being no class like this new one.
pub fn check_dependents(thread: &mut Thread, class: &'static Class) {
    if registry::lock().broken_by(class).is_empty() {
        return;
    }
    thread.stop_the_world(|thread, _| {
        let mut registry = registry::lock();
        for code in registry.broken_by(class) {
            // SAFETY: the world is stopped.
            unsafe { invalidate(thread.vm, &mut registry, code, format_args!("the new class {class}")) };
        }
    });
}

/// For the code that has relied on an earlier target of this call site.
pub fn check_bindings(thread: &mut Thread, site: Local) {
    if !Binding::may_exist(site.get(thread)) {
        return;
    }
    thread.stop_the_world(|thread, _| {
        let (mut registry, site) = (registry::lock(), site.get(thread));
        let is_broken = |code: &&Code| {
            !code.owner.is_invalid() && code.owner.assumptions.bindings.iter().any(|binding| binding.is_about(site))
        };
        for code in Vec::from_iter(registry.all_code().filter(is_broken)) {
            // SAFETY: the world is stopped.
            unsafe { invalidate(thread.vm, &mut registry, code, format_args!("a call site's new target")) };
        }
        Binding::note_broken(site);
    });
}

/// # Safety
/// The world is stopped.
unsafe fn invalidate(vm: &Vm, registry: &mut Registry, code: &'static Code, cause: Arguments) {
    log::note(vm, format_args!("invalidated {}, for {cause}", code.owner.unit));
    registry.retire(vm, code);
    code.owner.invalidate();
    // SAFETY: the caller's promise, and a thread resumes by way of the kernel or a locked instruction.
    unsafe { code.trap_returns() };
}
