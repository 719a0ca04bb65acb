//! The VM's records of classes, fields and methods, in the compiler's terms.

use heapsmith_classfile::access;
use heapsmith_jit::host::{ClassInfo, FieldInfo, INITIALISED, InliningHint, MethodInfo, Offset};
use heapsmith_jit::ir::{Callee, MethodId, ObjectHandle, ShapeId};
use memoffset::offset_of;

use crate::loading::{ENTRY_OF_FORM, FORM_OF_HANDLE, MEMBER_TARGET};
use crate::memory::{CLASS_RECORD, COMPONENT_TYPE, SCOPED_VALUE_CACHE};
use crate::model::{Behaviour, Class, ClassKind, Dispatch, Field, Initialisation, Method, storage_of};
use crate::state::Vm;

pub fn method_of(id: MethodId) -> &'static Method {
    // SAFETY: the compiler has each id from the VM, directly or in a resolved `MemberName`.
    unsafe { Method::from_address(id.0) }
}

pub fn class_of(id: ShapeId) -> &'static Class {
    Class::of(id.0)
}

pub fn describe_method(method: &'static Method) -> MethodInfo {
    let class = method.class;
    let hint = match method.hints {
        hints if hints.dont_inline => InliningHint::Never,
        hints if hints.force_inline || hints.lambda_form => InliningHint::Always,
        _ => InliningHint::None,
    };
    MethodInfo {
        class: ShapeId(class.shape),
        class_name: class.name,
        name: method.name,
        descriptor: method.descriptor,
        access: method.access,
        trusted: class.loader.is_boot(),
        hint,
        code: method.body.get().filter(|_| method.behaviour == Behaviour::Bytecode).map(|body| &body.code),
        pool: &class.file.pool,
        dispatch: match method.dispatch {
            Dispatch::Direct => Callee::Direct(MethodId(method.address())),
            Dispatch::Virtual(index) => Callee::Virtual { index },
            Dispatch::Interface(index) => Callee::Interface { interface: ShapeId(class.shape), index },
        },
    }
}

pub fn describe_class(class: &'static Class) -> ClassInfo {
    let (is_primitive, innermost) = (matches!(class.kind, ClassKind::Primitive(_)), class.innermost());
    ClassInfo {
        name: class.name,
        is_interface: class.is_interface(),
        is_primitive,
        is_leaf: innermost.has(access::FINAL) || matches!(innermost.kind, ClassKind::Primitive(_)),
        is_concrete: class.has_file() && !class.has(access::INTERFACE | access::ABSTRACT),
        is_initialised: class.is_initialised(),
        has_finalizer: class.has_finalizer,
        element: class.component().map(|component| (ShapeId(component.shape), component.basic_type())),
        array: class.array_class.get().map(|array| ShapeId(array.shape)),
        mirror: ObjectHandle(class.mirror.address()),
    }
}

/// A loop that calls through a mutable call site has to see a new target, though the field is not declared volatile.
pub fn is_call_target(field: &Field) -> bool {
    (field.name, field.class.name) == ("target", "java/lang/invoke/CallSite")
}

/// Whether the field keeps the value that its class's initialiser or constructor gave it. The core of the class library
/// is closed to reflection, and changes a few of its own final fields.
pub fn never_changes(field: &Field) -> bool {
    let class = field.class;
    let is_core = || {
        class.loader.is_boot()
            && (matches!(class.package(), "java/lang" | "java/lang/invoke" | "sun/invoke/util")
                || class.name.starts_with("jdk/internal/foreign/")
                || class.package() == "java/util/concurrent/atomic" && class.name.contains("FieldUpdater$"))
    };
    let is_exception =
        || matches!((class.name, field.name), ("java/lang/System", "in" | "out" | "err")) || is_call_target(field);
    field.is_final() && (field.is_trusted_final() || is_core()) && !is_exception()
}

/// Leaves out where a static field is.
pub fn describe_field(field: &'static Field) -> FieldInfo {
    FieldInfo {
        holder: ShapeId(field.class.shape),
        descriptor: field.descriptor,
        offset: field.offset,
        storage: storage_of(field.basic_type),
        statics: None,
        is_final: field.is_final(),
        is_immutable: !field.is_static() && never_changes(field),
        is_volatile: field.is_volatile() || is_call_target(field),
        is_referent: field.is_referent(),
    }
}

const _: () = assert!(Initialisation::Done as u8 == INITIALISED);

pub fn offset(vm: &Vm, offset: Offset) -> i32 {
    let field = match offset {
        Offset::ShapeOfRecord => return offset_of!(Class, shape) as i32,
        Offset::FinalizerOfRecord => return offset_of!(Class, has_finalizer) as i32,
        Offset::AccessOfRecord => return offset_of!(Class, access) as i32,
        Offset::SuperclassOfRecord => return offset_of!(Class, superclass) as i32,
        Offset::StateOfRecord => return offset_of!(Class, initialisation) as i32,
        Offset::ComponentOfMirror => &COMPONENT_TYPE,
        Offset::RecordOfMirror => &CLASS_RECORD,
        Offset::CacheOfThread => &SCOPED_VALUE_CACHE,
        Offset::TargetOfMember => &MEMBER_TARGET,
        Offset::FormOfHandle => &FORM_OF_HANDLE,
        Offset::EntryOfForm => &ENTRY_OF_FORM,
    };
    field.offset_in(vm.boot_loader.loaded(field.class_name()).expect("code that uses the field has run")) as i32
}
