//! The rare and bulky parts of operations. They stay out of line, so that the loop keeps its variables in registers.

use heapsmith_heap_layout::Shape;

use crate::memory::Object;
use crate::model::Class;
use crate::state::census::Maker;
use crate::state::{Primitive, Result, Thread};

/// # Safety
/// `result` is a reference or zero.
#[cold]
#[inline(never)]
pub unsafe fn tell_oracle(thread: &Thread, enters: bool, result: u64) {
    let oracle = thread.vm.oracle.as_ref().expect("only then are methods watched");
    // SAFETY: the caller's promise.
    if enters { oracle.enter(thread) } else { unsafe { oracle.leave(thread, thread.object(result).map(Object::raw)) } }
}

#[cold]
#[inline(never)]
pub fn new_counted(thread: &mut Thread, shape: &'static Shape, length: i32) -> Result<u64> {
    let object = thread.allocate(shape, length)?;
    thread.count(object, Maker::Interpreter);
    Ok(object.address().0 as u64)
}

#[inline(never)]
pub fn new_multi_array(thread: &mut Thread, class: &'static Class, lengths: &[u64]) -> Result<u64> {
    let lengths: Vec<i32> = lengths.iter().copied().map(i32::from_slot).collect();
    thread.scope(|thread| thread.new_multi_array(class, &lengths).map(|array| array.get(thread).to_slot()))
}

/// # Safety
/// `object` is a reference.
#[inline(never)]
pub unsafe fn lock_slowly(thread: &mut Thread, object: u64) {
    // SAFETY: the caller's promise.
    thread.scope(|thread| thread.lock(unsafe { thread.object(object) }.expect("checked for null").keep()));
}
