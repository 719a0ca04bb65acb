//! Handles, and the ways into C code and from there back into the VM.

use std::ffi::{CStr, c_char};
use std::num::NonZeroU32;
use std::sync::OnceLock;

use heapsmith_classfile::{BasicType, mutf8};

use super::system_v::{AnyResult, Arguments};
use crate::memory::Object;
use crate::model::{Class, Global};
use crate::state::{Local, Primitive, Result, Thread, ThreadData, Thrown, Value};

/// The address of the function table, whose functions lie above this module.
pub(super) static FUNCTIONS: OnceLock<usize> = OnceLock::new();

/// A `JNIEnv *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(pub usize);

/// A `jobject`: zero, a local's index, or a global's address, with its `jobjectRefType` in the two lowest bits.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Handle(pub usize);

#[derive(Clone, Copy)]
pub enum HandleKind {
    Null,
    Local(Local),
    Global(Global),
    Weak(Global),
}

impl Handle {
    pub fn new(kind: HandleKind) -> Handle {
        Handle(match kind {
            HandleKind::Null => 0,
            HandleKind::Local(local) => (local.0.get() as usize) << 2 | 1,
            HandleKind::Global(global) => global.address() | 2,
            HandleKind::Weak(global) => global.address() | 3,
        })
    }

    pub fn kind(self) -> HandleKind {
        // SAFETY: C code passes back only handles that it was given.
        let global = || unsafe { Global::from_address(self.0 & !3) };
        match self.0 & 3 {
            1 => {
                NonZeroU32::new((self.0 >> 2) as u32).map_or(HandleKind::Null, |index| HandleKind::Local(Local(index)))
            }
            2 => HandleKind::Global(global()),
            3 => HandleKind::Weak(global()),
            _ => HandleKind::Null,
        }
    }

    pub fn object(self, thread: &Thread) -> Option<Object<'_>> {
        match self.kind() {
            HandleKind::Null => None,
            HandleKind::Local(local) => Some(local.get(thread)),
            HandleKind::Global(global) => Some(global.get(thread)),
            HandleKind::Weak(global) => global.get_weak(thread),
        }
    }

    pub fn local(self, thread: &Thread) -> Option<Local> {
        self.object(thread).map(Object::keep)
    }

    pub fn require(self, thread: &Thread) -> Result<Object<'_>> {
        self.object(thread).ok_or_else(Thrown::null_pointer)
    }

    pub fn class(self, thread: &Thread) -> Result<&'static Class> {
        self.require(thread).map(Object::mirrored)
    }
}

impl Env {
    const OFFSET: usize = std::mem::offset_of!(ThreadData, jni_functions);

    pub fn of(thread: &ThreadData) -> Env {
        Env(thread.address() + Self::OFFSET)
    }

    pub fn data(self) -> &'static ThreadData {
        // SAFETY: C code passes back the `JNIEnv` that it was given.
        unsafe { &*((self.0 - Self::OFFSET) as *const ThreadData) }
    }

    /// Runs `work` as the running thread, with whatever exception is pending left in place.
    pub fn attend<T>(self, work: impl FnOnce(&mut Thread) -> T) -> T {
        let data = self.data();
        if data.critical_regions.get() == 0 {
            data.start_running();
        }
        // SAFETY: the thread is running, and the Rust code below the C frames holds no bare reference.
        let result = work(&mut unsafe { Thread::from_data(data) });
        if data.critical_regions.get() == 0 {
            data.stop_running();
        }
        result
    }

    /// Runs `work`, and gives its result to C. If it throws, the exception becomes pending and the result is `failure`.
    pub fn enter_or<T: Into<Value>>(self, failure: i64, work: impl FnOnce(&mut Thread) -> Result<T>) -> AnyResult {
        self.attend(|thread| {
            let (bits, is_reference) = thread.scope(|thread| {
                let earlier = (thread.state.exception.get() != 0).then(|| thread.catch(Thrown::Pending));
                match work(thread).map(Into::into) {
                    Ok(value) => {
                        if let Some(exception) = earlier.filter(|_| thread.state.exception.get() == 0) {
                            thread.rethrow(exception);
                        }
                        (thread.slot_of(value), matches!(value, Value::Reference(_)))
                    }
                    Err(thrown) => {
                        thread.make_pending(thrown);
                        (failure as u64, false)
                    }
                }
            });
            // SAFETY: nothing has collected since the slot was read.
            AnyResult::new(if is_reference { new_local(unsafe { thread.object(bits) }).0 as u64 } else { bits })
        })
    }

    pub fn enter<T: Into<Value>>(self, work: impl FnOnce(&mut Thread) -> Result<T>) -> AnyResult {
        self.enter_or(0, work)
    }
}

pub fn new_local(object: Option<Object>) -> Handle {
    Handle::new(object.map_or(HandleKind::Null, |object| HandleKind::Local(object.keep())))
}

/// C defines only as many bits of a value as its type has.
pub fn from_c(thread: &Thread, basic_type: BasicType, bits: u64) -> Value {
    match basic_type {
        BasicType::Boolean => bool::from_slot(bits).into(),
        BasicType::Byte => i8::from_slot(bits).into(),
        BasicType::Char => u16::from_slot(bits).into(),
        BasicType::Short => i16::from_slot(bits).into(),
        BasicType::Int | BasicType::Float => Value::Single(bits),
        BasicType::Long | BasicType::Double => Value::Double(bits),
        BasicType::Reference | BasicType::Void => Handle(bits as usize).local(thread).into(),
    }
}

/// A C string in modified UTF-8. Plain UTF-8 is taken too, since C code often passes it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Utf(pub *const c_char);

impl Utf {
    pub fn units(self) -> Option<Vec<u16>> {
        // SAFETY: C code passes null or a terminated string.
        let bytes = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })?.to_bytes();
        Some(mutf8::decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).encode_utf16().collect()))
    }

    pub fn text(self) -> Result<String> {
        self.units().map(|units| String::from_utf16_lossy(&units)).ok_or_else(Thrown::null_pointer)
    }
}

/// Makes the thread's [`Env`] usable.
pub(super) fn offer_functions(thread: &Thread) {
    thread.jni_functions.set(*FUNCTIONS.get().expect("the interface starts before any C code runs"));
}

/// Runs C code, which counts as stopped and may leave an exception pending.
///
/// # Safety
/// `function` takes these arguments.
pub(super) unsafe fn call_c(thread: &mut Thread, function: usize, arguments: &Arguments) -> Result<AnyResult> {
    offer_functions(thread);
    let frames = thread.jni_frames.borrow().len();
    thread.jni_frames.borrow_mut().push(thread.local_count());
    // SAFETY: the caller's promise.
    let result = thread.blocking(|| unsafe { arguments.call(function) });
    thread.jni_frames.borrow_mut().truncate(frames);
    if thread.state.exception.get() == 0 { Ok(result) } else { Err(Thrown::Pending) }
}
