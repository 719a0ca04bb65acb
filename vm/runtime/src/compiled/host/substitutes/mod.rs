//! Rust that compiled code calls in place of library methods: loops that it does with wider instructions, and natives
//! that are much shorter than the crossing to them.
//!
//! A substitute declines whatever the method would throw for, or answer differently from release to release. The method
//! then runs, so it must not matter what the substitute has written by then.

mod base64;
mod big_numbers;
mod ciphers;
mod digests;
mod mirrors;
mod text;

use heapsmith_jit::host::Substitute;

use crate::memory::Object;
use crate::model::{Method, elementary};
use crate::state::{Primitive, Thread, ThreadData};

/// A class, a name, a descriptor, and a function of the thread and the first five arguments.
type Table = &'static [(&'static str, &'static str, &'static str, Function)];
type Function = unsafe extern "C" fn(&'static ThreadData, u64, u64, u64, u64, u64) -> i64;

/// A method's name, one of its arguments, and the value below which its bytecode is done sooner than a call.
const LEAST_WORK: &[(&str, usize, i32)] = &[
    ("compareTo", 2, 24),
    ("compareValues", 2, 24),
    ("vectorizedHashCode", 2, 64),
    ("implMultiplyToLen", 3, 12),
    ("implSquareToLen", 1, 12),
    ("encodeBlock", 3, 24),
    ("decodeBlock", 3, 48),
    ("implCrypt", 3, 32),
    ("implEncrypt", 3, 32),
    ("implDecrypt", 3, 32),
    ("implECBEncrypt", 3, 32),
    ("implECBDecrypt", 3, 32),
];

/// `method` is the boot loader's.
pub fn find(method: &Method) -> Option<Substitute> {
    extern "C" fn fused_double(left: f64, right: f64, addend: f64) -> f64 {
        left.mul_add(right, addend)
    }
    extern "C" fn fused_float(left: f32, right: f32, addend: f32) -> f32 {
        left.mul_add(right, addend)
    }
    let numeric = |function: *const (), pure| Some(Substitute::Numeric { address: function as usize, pure });
    if let Some(function) = elementary(method.class.name, method.name) {
        return numeric(function as _, true);
    }
    match (method.class.name, method.name, method.descriptor) {
        ("java/lang/Math", "fma", "(DDD)D") => numeric(fused_double as _, true),
        ("java/lang/Math", "fma", "(FFF)F") => numeric(fused_float as _, true),
        ("java/lang/System", "nanoTime", _) => numeric(crate::clocks::monotonic_nanos as _, false),
        key => {
            let entry =
                [mirrors::TABLE, text::TABLE, digests::TABLE, big_numbers::TABLE, ciphers::TABLE, base64::TABLE]
                    .into_iter()
                    .flatten()
                    .find(|entry| (entry.0, entry.1, entry.2) == key)?;
            let least = LEAST_WORK.iter().find(|least| least.0 == method.name).map(|least| (least.1, least.2));
            Some(Substitute::Tentative { address: entry.3 as usize, least })
        }
    }
}

/// A type that a substitute can take. `None` declines the call: for null, and for a negative index or count.
trait Argument<'t>: Sized {
    /// # Safety
    /// The register holds an argument of this kind.
    unsafe fn from_register(thread: &'t Thread, register: u64) -> Option<Self>;
}

impl Argument<'_> for u32 {
    unsafe fn from_register(_: &Thread, register: u64) -> Option<u32> {
        Some(register as u32)
    }
}

impl Argument<'_> for u64 {
    unsafe fn from_register(_: &Thread, register: u64) -> Option<u64> {
        Some(register)
    }
}

impl Argument<'_> for usize {
    unsafe fn from_register(_: &Thread, register: u64) -> Option<usize> {
        usize::try_from(register as i32).ok()
    }
}

impl<'t> Argument<'t> for Object<'t> {
    unsafe fn from_register(thread: &'t Thread, register: u64) -> Option<Object<'t>> {
        // SAFETY: the caller's promise.
        unsafe { thread.object(register) }
    }
}

impl<'t, T: Primitive> Argument<'t> for &'t [T] {
    unsafe fn from_register(thread: &'t Thread, register: u64) -> Option<&'t [T]> {
        // SAFETY: the caller's promise.
        unsafe { thread.object(register) }.map(Object::elements)
    }
}

/// The library never passes an array that a substitute writes as another argument too.
impl<'t, T: Primitive> Argument<'t> for &'t mut [T] {
    unsafe fn from_register(thread: &'t Thread, register: u64) -> Option<&'t mut [T]> {
        // SAFETY: the caller's promise, and the array stays in place while the thread is borrowed.
        unsafe { thread.object(register).map(|array| &mut *array.contents()) }
    }
}

/// Makes a [`Table`] of entries `class name descriptor (argument: Type, ...) => result;`. A result is an `Option` of
/// anything that casts to the method's `int`.
macro_rules! substitutes {
    ($($class:literal $name:literal $descriptor:literal ($($argument:ident: $type:ty),*) => $result:expr;)*) => {
        &[$(($class, $name, $descriptor, {
            // Compiled code needs these anyway. They serve what is inlined here.
            #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,bmi2"))]
            unsafe extern "C" fn function(data: &'static $crate::state::ThreadData, a: u64, b: u64, c: u64, d: u64, e: u64) -> i64 {
                // SAFETY: compiled code passes the running thread.
                let thread = unsafe { $crate::state::Thread::from_data(data) };
                let mut registers = [a, b, c, d, e].into_iter().chain(data.state.arguments.0.iter().map(std::cell::Cell::get));
                let mut attempt = || {
                    // SAFETY: and the arguments that the descriptor says, which these types spell out.
                    $(let $argument: $type = unsafe { super::Argument::from_register(&thread, registers.next()?) }?;)*
                    $result
                };
                attempt().map_or(heapsmith_jit::host::Substitute::DECLINED, |result| i64::from(result as i32))
            }
            function
        })),*]
    };
}

use substitutes;

/// `count` elements from `start`.
fn part<T>(elements: &[T], start: usize, count: usize) -> Option<&[T]> {
    elements.get(start..start + count)
}

/// How many units pass the test before one fails it. They are tested many at a time, with no branch between them.
#[inline(always)]
fn count_while<T: Copy>(units: &[T], passes: impl Fn(T) -> bool) -> usize {
    const STRIDE: usize = 32;
    // Iterators' adapters are not always inlined, and then do not get the caller's wider instructions.
    let mut count = 0;
    for stride in units.as_chunks::<STRIDE>().0 {
        let mut all_pass = true;
        for &unit in stride {
            all_pass &= passes(unit);
        }
        if !all_pass {
            break;
        }
        count += STRIDE;
    }
    while count < units.len() && passes(units[count]) {
        count += 1;
    }
    count
}
