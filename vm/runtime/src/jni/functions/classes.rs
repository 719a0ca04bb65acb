//! Classes, their members, and the fields and locks of objects.

use std::sync::atomic::{Ordering, fence};

use heapsmith_classfile::BasicType;

use super::functions;
use crate::jni::entry::{Handle, Utf, from_c};
use crate::jni::invocation::{FAILED, OK, java_vm};
use crate::jni::system_v::AnyResult;
use crate::loading::{Definition, field_of, method_of};
use crate::memory::{CLASS_MODULE, Object, Place};
use crate::model::{Behaviour, Class, Field, Loader, Method};
use crate::state::error::{NO_SUCH_FIELD, NO_SUCH_METHOD};
use crate::state::{Local, Result, Thread, Thrown, Value};

/// A `JNINativeMethod`.
#[repr(C)]
struct Registration {
    name: Utf,
    descriptor: Utf,
    function: usize,
}

functions! {
    // GetVersion
    [4] => |env| AnyResult::new(env.data().vm.release.jni_version as u64);
    // DefineClass
    [5] => |env, name: Utf, loader: Handle, bytes: *const u8, length: i32| env.enter(|thread| define(thread, name, loader, bytes, length));
    // FindClass
    [6] => |env, name: Utf| env.enter(|thread| find_class(thread, &name.text()?));
    // FromReflectedMethod
    [7] => |env, method: Handle| env.enter(|thread| Ok(id(method_of(method.require(thread)?))));
    // FromReflectedField
    [8] => |env, field: Handle| env.enter(|thread| Ok(id(field_of(field.require(thread)?))));
    // ToReflectedMethod
    [9] => |env, _: Handle, method: &'static Method| env.enter(|thread| thread.reflect_method(method));
    // GetSuperclass
    [10] => |env, class: Handle| env.enter(|thread| {
        let class = class.class(thread)?;
        Ok(class.superclass.filter(|_| !class.is_interface()).map(|superclass| thread.mirror(superclass)))
    });
    // IsAssignableFrom
    [11] => |env, class: Handle, other: Handle| env.enter(|thread| Ok(class.class(thread)?.is_subtype_of(other.class(thread)?)));
    // ToReflectedField
    [12] => |env, _: Handle, field: &'static Field| env.enter(|thread| thread.reflect_field(field));
    // AllocObject
    [27] => |env, class: Handle| env.enter(|thread| thread.instantiate(class.class(thread)?));
    // GetObjectClass
    [31] => |env, object: Handle| env.enter(|thread| Ok(thread.mirror(object.require(thread)?.class())));
    // IsInstanceOf
    [32] => |env, object: Handle, class: Handle| env.enter(|thread| {
        class.class(thread).map(|class| object.object(thread).is_none_or(|object| object.is_instance_of(class)))
    });
    // GetMethodID
    [33] => |env, class: Handle, name: Utf, descriptor: Utf| env.enter(|thread| method_id(thread, class, name, descriptor, false));
    // GetStaticMethodID
    [113] => |env, class: Handle, name: Utf, descriptor: Utf| env.enter(|thread| method_id(thread, class, name, descriptor, true));
    // GetFieldID
    [94] => |env, class: Handle, name: Utf, descriptor: Utf| env.enter(|thread| field_id(thread, class, name, descriptor, false));
    // GetStaticFieldID
    [144] => |env, class: Handle, name: Utf, descriptor: Utf| env.enter(|thread| field_id(thread, class, name, descriptor, true));
    // Get<Type>Field, GetStatic<Type>Field
    (95..=103).chain(145..=153) => |env, object: Handle, field: &Field| env.enter(|thread| get_field(thread, object, field));
    // Set<Type>Field, SetStatic<Type>Field
    (104..=112).chain(154..=162) => |env, object: Handle, field: &Field, integer: u64, float: f64| env.enter(|thread| {
        let bits = if matches!(field.basic_type, BasicType::Float | BasicType::Double) { float.to_bits() } else { integer };
        thread.write(place(thread, object, field)?, field.basic_type, from_c(thread, field.basic_type, bits));
        if field.is_volatile() {
            fence(Ordering::SeqCst);
        }
        Ok(())
    });
    // RegisterNatives
    [215] => |env, class: Handle, methods: *const Registration, count: i32| env.enter_or(FAILED.into(), |thread| {
        // SAFETY: C code passes that many.
        (0..count as usize).try_for_each(|index| register(class.class(thread)?, unsafe { &*methods.add(index) }))
    });
    // UnregisterNatives
    [216] => |env, class: Handle| env.enter(|thread| {
        class.class(thread).map(|class| class.methods.iter().for_each(|method| method.native.store(0, Ordering::Release)))
    });
    // MonitorEnter
    [217] => |env, object: Handle| env.enter_or(FAILED.into(), |thread| object.require(thread).map(Object::keep).map(|object| thread.lock(object)));
    // MonitorExit
    [218] => |env, object: Handle| env.enter_or(FAILED.into(), |thread| thread.unlock(object.require(thread)?));
    // GetJavaVM
    [219] => |env, vm: &mut usize| {
        *vm = java_vm(env.data().vm);
        AnyResult::new(OK as u64)
    };
    // IsVirtualThread
    [234] => |env, object: Handle| env.enter(|thread| Ok(object.object(thread).is_some_and(crate::lifecycle::is_virtual)));
    // GetModule
    [233] => |env, class: Handle| env.enter(|thread| Ok(class.require(thread)?.field(&CLASS_MODULE).reference().map(Object::keep)));
}

fn id<T>(member: &'static T) -> i64 {
    std::ptr::from_ref(member) as i64
}

fn define(thread: &mut Thread, name: Utf, loader: Handle, bytes: *const u8, length: i32) -> Result<Local> {
    let (loader, name) = (thread.loader_of(loader.local(thread)), name.text().ok());
    // SAFETY: C code passes that many bytes.
    let bytes = unsafe { std::slice::from_raw_parts(bytes, length.max(0) as usize) }.to_vec();
    let class = thread.define(Definition { name: name.as_deref(), ..Definition::new(loader, bytes) })?;
    Ok(thread.mirror(class))
}

/// That of the running native method, or in `JNI_OnLoad` that of the class which is loading the library.
/// On a thread with no Java frames, the application's.
fn calling_loader(thread: &mut Thread) -> Result<&'static Loader> {
    const LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";
    let Some(mut caller) = thread.find_frame(|_| true).map(|frame| frame.method.class) else {
        return thread.system_loader().map(|system| thread.loader_of(Some(system)));
    };
    if caller.name == LIBRARIES {
        let mirror = thread.call_static(LIBRARIES, "getFromClass", "()Ljava/lang/Class;", &[])?.reference();
        caller = mirror.map_or(caller, |mirror| mirror.get(thread).mirrored());
    }
    Ok(caller.loader)
}

fn find_class(thread: &mut Thread, name: &str) -> Result<Local> {
    let loader = calling_loader(thread)?;
    let class = thread.load_class(loader, name)?;
    thread.initialise(class).map(|()| thread.mirror(class))
}

fn initialised(thread: &mut Thread, class: Handle) -> Result<&'static Class> {
    let class = class.class(thread)?;
    thread.initialise(class).map(|()| class)
}

fn method_id(thread: &mut Thread, class: Handle, name: Utf, descriptor: Utf, is_static: bool) -> Result<i64> {
    let (class, name) = (initialised(thread, class)?, name.text()?);
    let method = thread.resolve_method(None, class, &name, &descriptor.text()?).ok();
    method.filter(|method| method.is_static() == is_static).map(id).ok_or_else(|| Thrown::new(NO_SUCH_METHOD, name))
}

fn field_id(thread: &mut Thread, class: Handle, name: Utf, descriptor: Utf, is_static: bool) -> Result<i64> {
    let (class, name) = (initialised(thread, class)?, name.text()?);
    let field = class.find_field(&name, &descriptor.text()?);
    field.filter(|field| field.is_static() == is_static).map(id).ok_or_else(|| Thrown::new(NO_SUCH_FIELD, name))
}

fn place<'t>(thread: &'t Thread, object: Handle, field: &Field) -> Result<Place<'t>> {
    Ok(if field.is_static() { thread.static_field(field) } else { object.require(thread)?.at(field) })
}

fn get_field(thread: &Thread, object: Handle, field: &Field) -> Result<Value> {
    let place = place(thread, object, field)?;
    Ok(if field.is_referent() {
        place.referent().map(Object::keep).into()
    } else {
        thread.read(place, field.basic_type)
    })
}

fn register(class: &'static Class, registration: &Registration) -> Result<()> {
    let (name, descriptor) = (registration.name.text()?, registration.descriptor.text()?);
    let method = class.find_method(&name, &descriptor).filter(|method| method.behaviour == Behaviour::Native);
    let method =
        method.ok_or_else(|| Thrown::new(NO_SUCH_METHOD, format!("{class}.{name}{descriptor} is no native method")))?;
    method.bind(crate::jni::downcall::wrap(method, registration.function));
    Ok(())
}
