//! Vtables and itables (JVMS 5.4.5 and 5.4.6).
//!
//! A vtable has only methods of classes. A call that resolves to an interface's method goes through the itable, even
//! from `invokevirtual`.

use std::sync::atomic::Ordering::Relaxed;

use heapsmith_classfile::access;

use crate::model::{Behaviour, Class, Dispatch, Method};
use crate::state::error::INCOMPATIBLE_CLASS_CHANGE;
use crate::state::{Result, throw};

/// JVMS 5.4.5, but for names and descriptors.
fn can_override(class: &Class, inherited: &Method) -> bool {
    inherited.has(access::PUBLIC | access::PROTECTED) || class.shares_package_with(inherited.class)
}

/// Needs only the class's file, so that a class which is refused has taken no memory.
pub(super) fn check_overriding(class: &Class) -> Result<()> {
    let (pool, superclasses) = (&class.file.pool, class.ancestry().skip(1));
    if class.loader.is_boot() || class.is_interface() {
        return Ok(());
    }
    let is_binding = |old: &&Method| old.has(access::FINAL) && old.is_virtual() && can_override(class, old);
    let finals = Vec::from_iter(superclasses.flat_map(|class| class.methods.iter()).filter(is_binding));
    for member in class.file.methods.iter().filter(|member| member.access & (access::STATIC | access::PRIVATE) == 0) {
        let signature = (pool.utf8(member.name)?, pool.utf8(member.descriptor)?);
        if let Some(old) = finals.iter().find(|old| (old.name, old.descriptor) == signature) {
            return throw(INCOMPATIBLE_CLASS_CHANGE, format!("class {class} overrides final method {old}"));
        }
    }
    Ok(())
}

/// Gives the class its methods and tables. `entry` is for the stand-ins that an itable may need.
pub(super) fn link(class: &'static Class, mut methods: Vec<Method>, entry: usize) {
    let inherited = class.superclass.map_or(&[][..], |superclass| *superclass.vtable);
    let mut length = if class.is_interface() { 0 } else { inherited.len() as u32 };
    let mut next_index = || {
        length += 1;
        length - 1
    };
    let mut overridden = Vec::new();
    for (position, method) in methods.iter_mut().enumerate().filter(|(_, method)| method.is_virtual()) {
        if class.is_interface() {
            method.dispatch = Dispatch::Interface(next_index());
            continue;
        }
        for (index, old) in inherited.iter().enumerate() {
            if !method.matches(old) || !can_override(class, old) {
                continue;
            }
            overridden.push((index, position));
            method.dispatch = Dispatch::Virtual(index as u32);
        }
        if method.dispatch == Dispatch::Direct && (method.access | class.access) & access::FINAL == 0 {
            method.dispatch = Dispatch::Virtual(next_index());
        }
    }
    let methods = class.metaspace.arena.keep_all(methods);
    class.methods.set(methods);

    let mut table = inherited.to_vec();
    overridden.into_iter().for_each(|(index, position)| table[index] = &methods[position]);
    table.extend(
        methods.iter().filter(|m| matches!(m.dispatch, Dispatch::Virtual(index) if index as usize >= inherited.len())),
    );
    let vtable_length = table.len();

    let mut itable = Vec::new();
    if !class.has(access::INTERFACE | access::ABSTRACT) {
        for interface in class.all_interfaces.iter().rev() {
            let start = table.len();
            table.extend(interface.methods.iter().filter(|m| m.is_virtual()).map(|m| implementation(class, m, entry)));
            if table.len() > start {
                itable.push([interface.shape.address().0 as u32, start as u32]);
            }
        }
        // The class's own interfaces go first, because most calls are through those.
        itable.sort_by_key(|&[shape, _]| class.interfaces.iter().all(|own| own.shape.address().0 as u32 != shape));
    }
    itable.push([0, 0]);
    let table = class.metaspace.arena.keep_all(table);
    class.vtable.set(&table[..vtable_length]);
    class.shape.vm.vtable.store(table.as_ptr() as usize, Relaxed);
    class.shape.vm.itable.store(class.metaspace.arena.keep_all(itable).as_ptr() as usize, Relaxed);
}

/// What an instance of `class` runs for a method of one of its interfaces.
fn implementation(class: &'static Class, wanted: &'static Method, entry: usize) -> &'static Method {
    let stand_in = |behaviour| {
        let method = Method::new(class, wanted.name, wanted.descriptor, access::PUBLIC, behaviour, entry);
        class.metaspace.arena.keep(method.expect("the descriptor is another method's"))
    };
    let mut in_classes = class.ancestry().flat_map(|class| class.methods.iter());
    match in_classes.find(|method| method.matches(wanted) && method.is_virtual()) {
        Some(method) if method.has(access::PUBLIC) => method,
        Some(_) => stand_in(Behaviour::NotPublic),
        None => {
            let candidates = class.maximally_specific(wanted.name, wanted.descriptor);
            let mut defaults = candidates.iter().filter(|method| !method.has(access::ABSTRACT));
            match (defaults.next(), defaults.next()) {
                (Some(_), Some(_)) => stand_in(Behaviour::ConflictingDefaults),
                (only, _) => only.unwrap_or(&candidates[0]),
            }
        }
    }
}
