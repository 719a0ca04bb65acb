//! A class's members as `java.lang.reflect` sees them, and calls through them.

use heapsmith_classfile::{BasicType, access};

use super::table::natives;
use crate::loading::{field_of, method_of};
use crate::memory::{KnownField, Object};
use crate::model::{Class, Method};
use crate::state::error::ILLEGAL_ARGUMENT;
use crate::state::{Local, Result, Thread, Thrown, Value, throw};

type Mirror = &'static Class;

const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

natives! {
    "java/lang/Class" => {
        "getDeclaredFields0"(thread, class: Mirror, only_public: bool) => {
            thread.link(class)?;
            let fields = class.fields.iter().filter(|field| !field.injected && (!only_public || field.access & access::PUBLIC != 0));
            thread.array_from("java/lang/reflect/Field", fields, Thread::reflect_field)?
        };
        "getDeclaredMethods0"(thread, class: Mirror, only_public: bool) => {
            thread.link(class)?;
            let methods = visible(class, only_public).filter(|method| !method.name.starts_with('<'));
            thread.array_from("java/lang/reflect/Method", methods, Thread::reflect_method)?
        };
        "getDeclaredConstructors0"(thread, class: Mirror, only_public: bool) => {
            thread.link(class)?;
            let constructors = visible(class, only_public).filter(|method| method.is_constructor());
            thread.array_from("java/lang/reflect/Constructor", constructors, Thread::reflect_method)?
        };
        "getRecordComponents0"(thread, class: Mirror) => record_components(thread, class)?;
    }
    "java/lang/reflect/Field" => {
        "getTypeAnnotationBytes0"(thread, this: Local) => {
            let field = field_of(this.get(thread));
            thread.attribute_bytes(field.class, field.attributes, TYPE_ANNOTATIONS)?
        };
    }
    "java/lang/reflect/Executable" => {
        "getTypeAnnotationBytes0"(thread, this: Local) => {
            let method = method_of(this.get(thread));
            thread.attribute_bytes(method.class, method.attributes, TYPE_ANNOTATIONS)?
        };
        "getParameters0"(thread, this: Local) => parameters(thread, this)?;
    }
    "jdk/internal/reflect/NativeMethodAccessorImpl" | "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" => {
        "invoke0"(thread, method: Local, receiver: Option<Local>, arguments: Option<Local>) => {
            invoke(thread, method_of(method.get(thread)), receiver, arguments)?
        };
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" | "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" => {
        "newInstance0"(thread, constructor: Local, arguments: Option<Local>) => {
            let constructor = method_of(constructor.get(thread));
            let object = thread.instantiate(constructor.class)?;
            invoke(thread, constructor, Some(object), arguments).map(|_| object)?
        };
    }
}

fn visible(class: Mirror, only_public: bool) -> impl Iterator<Item = &'static Method> {
    class.methods.iter().filter(move |method| !only_public || method.has(access::PUBLIC))
}

fn parameters(thread: &mut Thread, executable: Local) -> Result<Option<Local>> {
    const PARAMETER: &str = "java/lang/reflect/Parameter";
    let method = method_of(executable.get(thread));
    let pool = &method.class.file.pool;
    let Some(parameters) = method.attributes.method_parameters(pool)? else { return Ok(None) };
    let array =
        thread.array_from(PARAMETER, parameters.into_iter().zip(0..), |thread, ((name, flags), index): (_, i32)| {
            let name = (name != 0).then(|| thread.new_string(pool.utf8(name)?)).transpose()?;
            let arguments = [name.into(), i32::from(flags).into(), executable.into(), index.into()];
            thread.construct(PARAMETER, "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V", &arguments)
        });
    array.map(Some)
}

fn record_components(thread: &mut Thread, class: Mirror) -> Result<Option<Local>> {
    const COMPONENT: &str = "java/lang/reflect/RecordComponent";
    static FIELDS: [KnownField; 7] = {
        const fn field(name: &'static str) -> KnownField {
            KnownField::new(COMPONENT, name)
        }
        [
            field("clazz"),
            field("name"),
            field("type"),
            field("accessor"),
            field("signature"),
            field("annotations"),
            field("typeAnnotations"),
        ]
    };
    let pool = &class.file.pool;
    let Some(components) = class.file.attributes.record_components(pool)? else { return Ok(None) };
    let array = thread.array_from(COMPONENT, components, |thread, component| {
        let (name, descriptor) = (pool.utf8(component.name)?, pool.utf8(component.descriptor)?);
        let component_type = thread.load_type(class.loader, descriptor)?;
        let values = [
            Some(thread.mirror(class)),
            Some(thread.intern_text(name)?),
            Some(thread.mirror(component_type)),
            class
                .declared_method(name, &format!("(){descriptor}"))
                .map(|accessor| thread.reflect_method(accessor))
                .transpose()?,
            thread.generic_signature(class, component.attributes)?,
            thread.attribute_bytes(class, component.attributes, "RuntimeVisibleAnnotations")?,
            thread.attribute_bytes(class, component.attributes, TYPE_ANNOTATIONS)?,
        ];
        let object = thread.construct(COMPONENT, "()V", &[])?;
        FIELDS.iter().zip(values).for_each(|(field, value)| object.get(thread).field(field).set_local(value));
        Ok(object)
    });
    array.map(Some)
}

fn invoke(
    thread: &mut Thread,
    method: &'static Method,
    receiver: Option<Local>,
    boxed: Option<Local>,
) -> Result<Option<Local>> {
    thread.initialise(method.class)?;
    let mut arguments = Vec::new();
    if !method.is_static() {
        if !receiver.ok_or_else(Thrown::null_pointer)?.get(thread).is_instance_of(method.class) {
            return throw(ILLEGAL_ARGUMENT, "object is not an instance of declaring class");
        }
        arguments.push(receiver.into());
    }
    let boxed: Vec<_> = boxed
        .iter()
        .flat_map(|array| array.get(thread).references())
        .map(|element| element.map(Object::keep))
        .collect();
    if boxed.len() != method.signature().parameters().count() {
        return throw(ILLEGAL_ARGUMENT, "wrong number of arguments");
    }
    for (descriptor, argument) in method.signature().parameters().zip(boxed) {
        let wanted = thread.load_type(method.class.loader, descriptor)?;
        arguments.push(convert_argument(thread, argument, wanted)?);
    }
    let result =
        if method.is_static() { thread.call(method, &arguments) } else { thread.call_virtual(method, &arguments) };
    let value = result.map_err(|thrown| {
        let cause = thread.catch(thrown);
        thread.wrap("java/lang/reflect/InvocationTargetException", cause)
    })?;
    thread.boxed(method.result, value)
}

/// Checks an object against a reference type, or unboxes and widens it to a primitive one.
pub(super) fn convert_argument(thread: &Thread, argument: Option<Local>, wanted: &Class) -> Result<Value> {
    let converted = match (wanted.basic_type(), argument) {
        (BasicType::Reference, _) => {
            argument.is_none_or(|object| object.get(thread).is_instance_of(wanted)).then(|| argument.into())
        }
        (_, None) => return Err(Thrown::plain(ILLEGAL_ARGUMENT)),
        (wanted, Some(boxed)) => thread.unbox(boxed).and_then(|(found, value)| widen(value, found, wanted)),
    };
    converted.ok_or_else(|| Thrown::new(ILLEGAL_ARGUMENT, "argument type mismatch"))
}

/// A widening primitive conversion (JLS 5.1.2), or `None` if there is none.
pub(super) fn widen(value: Value, from: BasicType, to: BasicType) -> Option<Value> {
    use BasicType::*;
    Some(match (from, to) {
        _ if from == to => value,
        (Byte, Short) | (Byte | Short | Char, Int) => value,
        (Byte | Short | Char | Int, Long) => i64::from(value.primitive::<i32>()).into(),
        (Byte | Short | Char | Int, Float) => (value.primitive::<i32>() as f32).into(),
        (Byte | Short | Char | Int, Double) => f64::from(value.primitive::<i32>()).into(),
        (Long, Float) => (value.primitive::<i64>() as f32).into(),
        (Long, Double) => (value.primitive::<i64>() as f64).into(),
        (Float, Double) => f64::from(value.primitive::<f32>()).into(),
        _ => return None,
    })
}
