//! `MethodHandleNatives`: resolving a `MemberName` to a method or field.

use std::sync::atomic::{Ordering, fence};

use heapsmith_classfile::{BasicType, access};

use super::table::{Unused, natives};
use crate::loading::{MEMBER_TARGET, field_of, handle_primitive, method_of};
use crate::memory::{CALL_SITE_TARGET, KnownField, Object};
use crate::model::{Class, Dispatch, Field, Method};
use crate::state::error::{INCOMPATIBLE_CLASS_CHANGE, LINKAGE};
use crate::state::{Local, Result, Thread, Thrown, throw};

const MEMBER_NAME: &str = "java/lang/invoke/MemberName";
static CLASS: KnownField = KnownField::new(MEMBER_NAME, "clazz");
static NAME: KnownField = KnownField::new(MEMBER_NAME, "name");
static TYPE: KnownField = KnownField::new(MEMBER_NAME, "type");
static FLAGS: KnownField = KnownField::new(MEMBER_NAME, "flags");
static RESULT_TYPE: KnownField = KnownField::new("java/lang/invoke/MethodType", "rtype");
static PARAMETER_TYPES: KnownField = KnownField::new("java/lang/invoke/MethodType", "ptypes");

/// A member's flags are its access flags, these, and its kind of reference in the top byte.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const KIND_SHIFT: u32 = 24;

/// JVMS 5.4.3.5.
const GET_FIELD: i32 = 1;
const PUT_FIELD: i32 = 3;
const PUT_STATIC: i32 = 4;
const INVOKE_VIRTUAL: i32 = 5;
const INVOKE_STATIC: i32 = 6;
const INVOKE_SPECIAL: i32 = 7;
const INVOKE_INTERFACE: i32 = 9;

natives! {
    "java/lang/invoke/MethodHandleNatives" => {
        "registerNatives"(_) => ();
        "init"(thread, member: Local, reflected: Local) => init(thread, member, reflected.get(thread));
        "expand"(thread, member: Local) => name_method(thread, member, [&NAME, &TYPE], target(member.get(thread))?)?;
        "resolve"(thread, member: Local, _: Unused, _: i32, speculative: bool) => match resolve(thread, member) {
            Err(thrown) if speculative => thread.ignore(LINKAGE, thrown).map(|()| None)?,
            outcome => outcome.map(|()| Some(member))?,
        };
        "objectFieldOffset" | "staticFieldOffset"(thread, member: Local) => i64::from(target_field(member.get(thread))?.offset);
        "staticFieldBase"(thread, member: Local) => target_field(member.get(thread))?.class.statics.get(thread).keep();
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile"(thread, site: Local, target: Option<Local>) => {
            site.get(thread).field(&CALL_SITE_TARGET).set_local(target);
            fence(Ordering::SeqCst);
            thread.vm.tier.on_target_changed(thread, site)
        };
        // These two serve the library's assertions. The VM names no constants for it to compare.
        "getNamedCon"(_, _: i32, _: Unused) => 0_i32;
        "getMemberVMInfo"(thread, member: Local) => index_and_target(thread, member)?;
        "clearCallSiteContext"(_, _: Unused) => ();
    }
    // Only reflection reaches these, and the specification has it fail.
    "java/lang/invoke/MethodHandle" => {
        "invoke" | "invokeExact"(_, _: Unused, _: Unused) => {
            throw::<()>(crate::state::error::UNSUPPORTED_OPERATION, "cannot reflectively invoke MethodHandle")?
        };
    }
}

fn target<T>(member: Object) -> Result<&'static T> {
    // SAFETY: only this module writes the field, and the JDK asks for a field's offset only if it is a field.
    let target = unsafe { (member.field(&MEMBER_TARGET).get::<i64>() as *const T).as_ref() };
    target.ok_or_else(|| Thrown::new(crate::state::error::INTERNAL, "the member is not resolved"))
}

fn target_field(member: Object) -> Result<&'static Field> {
    target(member)
}

fn bind(thread: &Thread, member: Local, class: &Class, flags: i32, kind: i32, target: usize) {
    let member = member.get(thread);
    member.field(&CLASS).set_local(thread.mirror(class));
    member.field(&FLAGS).set(flags | kind << KIND_SHIFT);
    member.field(&MEMBER_TARGET).set(target as i64);
}

fn bind_field(thread: &Thread, member: Local, field: &'static Field, is_setter: bool) {
    let flags = i32::from(field.access) | IS_FIELD | if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    let kind = if is_setter { PUT_FIELD } else { GET_FIELD } + i32::from(field.is_static());
    bind(thread, member, field.class, flags, kind, std::ptr::from_ref(field) as usize);
}

/// `referenced` is the class that the method was looked up in.
pub(super) fn bind_method(
    thread: &Thread,
    member: Local,
    method: &'static Method,
    referenced: &'static Class,
    dispatches: bool,
) {
    let (kind, class) = match method.dispatch {
        _ if method.is_static() => (INVOKE_STATIC, method.class),
        _ if !dispatches || method.has(access::FINAL) => (INVOKE_SPECIAL, method.class),
        Dispatch::Direct => (INVOKE_SPECIAL, method.class),
        Dispatch::Virtual(_) => (INVOKE_VIRTUAL, method.class),
        Dispatch::Interface(_) if referenced.is_interface() => (INVOKE_INTERFACE, method.class),
        Dispatch::Interface(_) => (INVOKE_VIRTUAL, referenced),
    };
    bind(thread, member, class, member_flags(method), kind, method.address());
}

pub(super) fn member_flags(method: &Method) -> i32 {
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    i32::from(method.access) | sort | if method.hints.caller_sensitive { CALLER_SENSITIVE } else { 0 }
}

fn init(thread: &Thread, member: Local, reflected: Object) {
    if reflected.class().name == "java/lang/reflect/Field" {
        return bind_field(thread, member, field_of(reflected), false);
    }
    let method = method_of(reflected);
    // A signature-polymorphic method has no one type to resolve with, and Java deals with it.
    if !crate::loading::is_signature_polymorphic(method.class, method.name) {
        bind_method(thread, member, method, method.class, true);
    }
}

/// A field's offset and class. Or a method's index in its table, if the call dispatches, and the member itself.
fn index_and_target(thread: &mut Thread, member: Local) -> Result<Local> {
    let object = member.get(thread);
    let flags = object.field(&FLAGS).get::<i32>();
    let (index, target) = if flags & IS_FIELD != 0 {
        let field = target_field(object)?;
        (i64::from(field.offset), thread.mirror(field.class))
    } else {
        match (kind_in(flags), target::<Method>(object)?.dispatch) {
            (INVOKE_VIRTUAL | INVOKE_INTERFACE, Dispatch::Virtual(index) | Dispatch::Interface(index)) => {
                (index.into(), member)
            }
            _ => (-1, member),
        }
    };
    let parts = [thread.boxed(BasicType::Long, index.into())?, Some(target)];
    thread.array_from("java/lang/Object", parts, |_, part| Ok(part))
}

fn kind_in(flags: i32) -> i32 {
    flags >> KIND_SHIFT & 0xf
}

/// Fills in the name and the descriptor that a stack walk has left out.
pub(super) fn name_method(thread: &mut Thread, member: Local, fields: [&KnownField; 2], method: &Method) -> Result<()> {
    for (field, text) in fields.into_iter().zip([method.name, method.descriptor]) {
        if member.get(thread).field(field).reference().is_none() {
            let string = thread.intern_text(text)?;
            member.get(thread).field(field).set_local(string);
        }
    }
    Ok(())
}

/// Of a `MethodType`, a `Class`, or a string that is one already.
fn descriptor_of(member_type: Object) -> String {
    let of_class = |mirror: Object| mirror.mirrored().descriptor();
    match member_type.class().name {
        "java/lang/Class" => of_class(member_type),
        "java/lang/String" => member_type.text(),
        _ => {
            let parameters =
                member_type.field(&PARAMETER_TYPES).reference().into_iter().flat_map(Object::references).flatten();
            let result = member_type.field(&RESULT_TYPE).reference().map(of_class).unwrap_or_default();
            format!("({}){result}", parameters.map(of_class).collect::<String>())
        }
    }
}

/// `Lookup` checks access itself afterwards.
fn resolve(thread: &mut Thread, member: Local) -> Result<()> {
    let object = member.get(thread);
    if object.field(&MEMBER_TARGET).get::<i64>() != 0 {
        return Ok(());
    }
    let [class, name, member_type] =
        [&CLASS, &NAME, &TYPE].map(|field| object.field(field).reference().ok_or_else(Thrown::null_pointer));
    let (class, name, descriptor) = (class?.mirrored(), name?.text(), descriptor_of(member_type?));
    let flags = object.field(&FLAGS).get::<i32>();
    let kind = kind_in(flags);
    if flags & IS_FIELD != 0 {
        let field = thread.resolve_field(None, class, &name, &descriptor)?;
        bind_field(thread, member, field, matches!(kind, PUT_FIELD | PUT_STATIC));
        return Ok(());
    }
    let primitive = handle_primitive(thread.vm, class, &name, &descriptor);
    let method = primitive.map_or_else(|| thread.resolve_method(None, class, &name, &descriptor), Ok)?;
    if method.is_static() != (kind == INVOKE_STATIC) || kind == INVOKE_INTERFACE && !class.is_interface() {
        return throw(INCOMPATIBLE_CLASS_CHANGE, format!("{method} cannot be called in this way"));
    }
    bind_method(thread, member, method, class, matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE));
    Ok(())
}
