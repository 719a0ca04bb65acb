//! `Class`, apart from its members.

use heapsmith_classfile::BasicType;

use super::table::{Unused, natives};
use crate::memory::{KnownField, Object, SIGNERS};
use crate::model::Class;
use crate::state::error::{CLASS_NOT_FOUND, LINKAGE};
use crate::state::{Local, Result, Thread, Thrown};

type Mirror = &'static Class;

natives! {
    "java/lang/Class" => {
        "registerNatives"(_) => ();
        "forName0"(thread, name: String, initialise: bool, loader: Option<Local>, _: Unused) => for_name(thread, &name, initialise, loader)?;
        "getPrimitiveClass"(thread, name: String) => thread.vm.core.primitives.into_iter().find(|class| class.name == name);
        "isInstance"(thread, class: Mirror, object: Option<Local>) => object.is_some_and(|object| object.get(thread).is_instance_of(class));
        "isAssignableFrom"(_, class: Mirror, other: Mirror) => other.is_subtype_of(class);
        "isInterface"(_, class: Mirror) => class.is_interface();
        "isArray"(_, class: Mirror) => class.component().is_some();
        "isPrimitive"(_, class: Mirror) => class.basic_type() != BasicType::Reference;
        "isHidden"(_, class: Mirror) => class.hidden && class.component().is_none();
        "isRecord0"(_, class: Mirror) => class.is_record();
        "initClassName"(thread, class: Mirror) => init_name(thread, class)?;
        "getSuperclass"(_, class: Mirror) => class.superclass.filter(|_| !class.is_interface());
        "getInterfaces0"(thread, class: Mirror) => thread.mirror_array(class.interfaces.iter().copied())?;
        "getModifiers"(_, class: Mirror) => i32::from(class.modifiers());
        "getClassAccessFlagsRaw0"(_, class: Mirror) => i32::from(if class.has_file() { class.access } else { 0 });
        "getClassFileVersion0"(thread, class: Mirror) => match class.innermost() {
            class if class.has_file() => i32::from(class.file.minor_version) << 16 | i32::from(class.file.major_version),
            _ => i32::from(thread.vm.release.class_version()),
        };
        "getSigners"(thread, mirror: Local) => {
            mirror.get(thread).field(&SIGNERS).reference().map(Object::keep).map(|signers| thread.clone_object(signers)).transpose()?
        };
        "setSigners"(thread, mirror: Local, signers: Option<Local>) => mirror.get(thread).field(&SIGNERS).set_local(signers);
        "getProtectionDomain0"(thread, mirror: Local) => protection_domain(thread, mirror);
        "getEnclosingMethod0"(thread, class: Mirror) => enclosing_method(thread, class)?;
        "getDeclaringClass0"(thread, class: Mirror) => {
            class.as_inner_class().filter(|entry| entry.outer != 0).map(|entry| thread.resolve_class(class, entry.outer)).transpose()?
        };
        "getSimpleBinaryName0"(_, class: Mirror) => class.as_inner_class().and_then(|entry| class.file.pool.utf8(entry.name).ok());
        "getDeclaredClasses0"(thread, class: Mirror) => declared_classes(thread, class)?;
        "getGenericSignature0"(thread, class: Mirror) => thread.generic_signature(class, class.file.attributes)?;
        "getRawAnnotations"(thread, class: Mirror) => thread.attribute_bytes(class, class.file.attributes, "RuntimeVisibleAnnotations")?;
        "getRawTypeAnnotations"(thread, class: Mirror) => thread.attribute_bytes(class, class.file.attributes, "RuntimeVisibleTypeAnnotations")?;
        "getNestHost0"(thread, class: Mirror) => thread.nest_host(class)?;
        "getNestMembers0"(thread, class: Mirror) => nest_members(thread, class)?;
        "getPermittedSubclasses0"(thread, class: Mirror) => {
            listed_classes(thread, class, "PermittedSubclasses")?.map(|classes| thread.mirror_array(classes)).transpose()?
        };
    }
    "jdk/internal/reflect/Reflection" => {
        "getClassAccessFlags"(_, class: Mirror) => i32::from(class.access);
        "areNestMates"(thread, first: Mirror, second: Mirror) => thread.nest_host(first)? == thread.nest_host(second)?;
    }
    "java/io/ObjectStreamClass" => {
        "hasStaticInitializer"(_, class: Mirror) => class.declared_method("<clinit>", "()V").is_some();
    }
}

fn for_name(thread: &mut Thread, name: &str, initialise: bool, loader: Option<Local>) -> Result<Mirror> {
    let internal = name.replace('.', "/");
    let found = if name.contains('/') { None } else { thread.find_class(thread.loader_of(loader), &internal)? };
    let class = found.ok_or_else(|| Thrown::new(CLASS_NOT_FOUND, internal))?;
    if initialise {
        thread.initialise(class)?;
    }
    Ok(class)
}

fn init_name(thread: &mut Thread, class: Mirror) -> Result<Local> {
    static NAME: KnownField = KnownField::new("java/lang/Class", "name");
    let name = thread.intern_text(&class.to_string())?;
    thread.mirror(class).get(thread).field(&NAME).set_local(name);
    Ok(name)
}

pub(super) fn protection_domain(thread: &Thread, mirror: Local) -> Option<Local> {
    mirror.get(thread).protection_domain().reference().map(Object::keep)
}

/// The class, and the method's name and descriptor if there is one.
fn enclosing_method(thread: &mut Thread, class: Mirror) -> Result<Option<Local>> {
    let pool = &class.file.pool;
    let Some((outer, method)) = class.file.attributes.enclosing_method(pool)? else { return Ok(None) };
    let outer = thread.resolve_class(class, outer)?;
    let mut parts = [Some(thread.mirror(outer)), None, None];
    if method != 0 {
        let (name, descriptor) = pool.name_and_type(method)?;
        (parts[1], parts[2]) = (Some(thread.intern_text(name)?), Some(thread.intern_text(descriptor)?));
    }
    thread.array_from("java/lang/Object", parts, |_, part| Ok(part)).map(Some)
}

fn declared_classes(thread: &mut Thread, class: Mirror) -> Result<Local> {
    let pool = &class.file.pool;
    let members = class
        .file
        .attributes
        .inner_classes(pool)?
        .into_iter()
        .filter(|entry| pool.class_name(entry.outer) == Ok(class.name));
    let classes: Result<Vec<_>> = members.map(|entry| thread.resolve_class(class, entry.inner)).collect();
    thread.mirror_array(classes?)
}

/// The classes in an attribute that can be loaded.
fn listed_classes(thread: &mut Thread, class: Mirror, attribute: &str) -> Result<Option<Vec<Mirror>>> {
    let Some(indices) = class.file.attributes.indices(&class.file.pool, attribute)? else { return Ok(None) };
    let mut classes = Vec::new();
    for index in indices {
        match thread.resolve_class(class, index) {
            Ok(listed) => classes.push(listed),
            Err(thrown) => thread.ignore(LINKAGE, thrown)?,
        }
    }
    Ok(Some(classes))
}

fn nest_members(thread: &mut Thread, class: Mirror) -> Result<Local> {
    let host = thread.nest_host(class)?;
    let mut members = vec![host];
    for member in listed_classes(thread, host, "NestMembers")?.unwrap_or_default() {
        if thread.nest_host(member)? == host {
            members.push(member);
        }
    }
    thread.mirror_array(members)
}
