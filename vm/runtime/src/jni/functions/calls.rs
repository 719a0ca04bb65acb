//! Calling methods and constructors.

use heapsmith_classfile::BasicType;

use super::{Table, functions};
use crate::jni::entry::{Env, Handle, from_c};
use crate::jni::system_v::{AnyResult, VaList, variadic};
use crate::model::Method;
use crate::state::{Primitive, Result, Thread, Value};

type MethodId = &'static Method;

/// Each family has a variadic form, a `V` form and an `A` form for each of ten result types.
fn family(first: usize, form: usize) -> impl Iterator<Item = usize> {
    (0..10).map(move |result| first + 3 * result + form)
}

const NEW_OBJECT: usize = 28;
const VIRTUAL: usize = 34;
const NONVIRTUAL: usize = 64;
const STATIC: usize = 114;

functions! {
    [NEW_OBJECT + 2] => |env, class: Handle, method: MethodId, array: *const u64| new_object(env, class, method, Source::Array(array));
    family(VIRTUAL, 2) => |env, object: Handle, method: MethodId, array: *const u64| call(env, object, method, true, Source::Array(array));
    family(STATIC, 2) => |env, class: Handle, method: MethodId, array: *const u64| call(env, class, method, false, Source::Array(array));
    family(NONVIRTUAL, 2) => |env, object: Handle, _: Handle, method: MethodId, array: *const u64| {
        call(env, object, method, false, Source::Array(array))
    };
}

extern "C" fn new_object_v(env: Env, class: Handle, method: MethodId, list: &mut VaList) -> AnyResult {
    new_object(env, class, method, Source::List(list))
}

extern "C" fn call_v(env: Env, object: Handle, method: MethodId, list: &mut VaList) -> AnyResult {
    call(env, object, method, !method.is_static(), Source::List(list))
}

extern "C" fn nonvirtual_v(env: Env, object: Handle, _: Handle, method: MethodId, list: &mut VaList) -> AnyResult {
    call(env, object, method, false, Source::List(list))
}

variadic!(new_object_variadic, 3, "rcx", new_object_v);
variadic!(call_variadic, 3, "rcx", call_v);
variadic!(nonvirtual_variadic, 4, "r8", nonvirtual_v);

pub(super) fn fill_variadic(table: &mut Table) {
    table.set([NEW_OBJECT], new_object_variadic as _);
    table.set([NEW_OBJECT + 1], new_object_v as _);
    table.set(family(VIRTUAL, 0).chain(family(STATIC, 0)), call_variadic as _);
    table.set(family(VIRTUAL, 1).chain(family(STATIC, 1)), call_v as _);
    table.set(family(NONVIRTUAL, 0), nonvirtual_variadic as _);
    table.set(family(NONVIRTUAL, 1), nonvirtual_v as _);
}

enum Source<'a> {
    List(&'a mut VaList),
    /// Of `jvalue`s.
    Array(*const u64),
}

impl Source<'_> {
    fn next(&mut self, basic_type: BasicType) -> u64 {
        // SAFETY: C code passes an argument for each of the method's parameters.
        unsafe {
            match self {
                Source::List(list) if basic_type == BasicType::Float => {
                    (f64::from_bits(list.next(true)) as f32).to_slot()
                }
                Source::List(list) => list.next(basic_type == BasicType::Double),
                Source::Array(array) => std::mem::replace(array, array.add(1)).read(),
            }
        }
    }

    fn read(mut self, thread: &Thread, method: &Method, receiver: Option<Value>) -> Vec<Value> {
        let parameters = method.signature().parameters().map(BasicType::of);
        receiver
            .into_iter()
            .chain(parameters.map(|basic_type| from_c(thread, basic_type, self.next(basic_type))))
            .collect()
    }
}

fn call(env: Env, receiver: Handle, method: MethodId, dispatches: bool, source: Source) -> AnyResult {
    env.enter(|thread| -> Result<Value> {
        let receiver = (!method.is_static()).then(|| receiver.require(thread)).transpose()?;
        let arguments = source.read(thread, method, receiver.map(|receiver| receiver.keep().into()));
        if dispatches { thread.call_virtual(method, &arguments) } else { thread.call(method, &arguments) }
    })
}

fn new_object(env: Env, class: Handle, constructor: MethodId, source: Source) -> AnyResult {
    env.enter(|thread| {
        let object = thread.instantiate(class.class(thread)?)?;
        thread.call(constructor, &source.read(thread, constructor, Some(object.into()))).map(|_| object)
    })
}
