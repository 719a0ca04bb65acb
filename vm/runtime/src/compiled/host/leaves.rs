//! The functions that compiled code calls without a frame: they neither throw nor reach a safepoint.

use heapsmith_heap_layout::{ObjectRef, Shape, ShapeKind};
use heapsmith_jit::Counting;
use heapsmith_jit::host::Leaf;

use crate::memory::{Object, copy_array, copy_unchecked};
use crate::model::{Class, Method, Site};
use crate::state::census::Counters;
use crate::state::{Thread, ThreadData};

pub fn address(leaf: Leaf) -> usize {
    (match leaf {
        Leaf::SelectMethod => select_method as *const (),
        Leaf::MayCatch => may_catch as *const (),
        Leaf::CopyBytes => copy_bytes as *const (),
        Leaf::CopyElements => copy_elements as *const (),
        Leaf::CloneArray => clone_array as *const (),
        Leaf::NewArray => new_array as *const (),
        Leaf::Fill => fill as *const (),
        Leaf::RecordType => record_type as *const (),
        Leaf::Mismatch => mismatch as *const (),
        Leaf::Enter => enter as *const (),
        Leaf::Leave => leave as *const (),
        Leaf::Watch => watch as *const (),
        Leaf::LookAt => look_at as *const (),
    }) as usize
}

extern "C" fn select_method(shape: &Shape, method: &'static Method) -> Option<&'static Method> {
    Class::of(shape).select(method)
}

extern "C" fn may_catch(shape: &Shape, method: &Method, index: i32) -> i32 {
    let name = method.class.file.pool.class_name(index as u16);
    Class::of(shape).ancestry().any(|class| Ok(class.name) == name).into()
}

unsafe extern "C" fn record_type(data: &'static ThreadData, site: &Site, object: u64) {
    // SAFETY: compiled code passes the running thread and a reference.
    match unsafe { Thread::from_data(data).object(object).map(Object::shape) } {
        Some(shape) => site.record_type(shape),
        None => site.record_null(),
    }
}

unsafe extern "C" fn copy_bytes(source: usize, from: usize, target: usize, to: usize, bytes: usize) {
    // SAFETY: compiled code has checked both ranges.
    unsafe { std::ptr::copy((source + from) as *const u8, (target + to) as *mut u8, bytes) }
}

unsafe extern "C" fn copy_elements(
    data: &'static ThreadData,
    source: u64,
    from: i32,
    target: u64,
    to: i32,
    count: i32,
) -> i32 {
    // SAFETY: compiled code passes the running thread.
    let thread = unsafe { Thread::from_data(data) };
    // SAFETY: and two references.
    let (Some(source), Some(target)) = (unsafe { thread.object(source) }, unsafe { thread.object(target) }) else {
        return 0;
    };
    let fits = |array: Object, start: i32| start as usize + count as usize <= array.length();
    let is_assignable = target.shape().is_array() && Class::is_subshape(source.shape(), target.shape());
    let is_plain = is_assignable && (from | to | count) >= 0 && fits(source, from) && fits(target, to);
    if !is_plain {
        // If an element does not fit, the native method copies those before it once more, and throws.
        return copy_array(source, from, target, to, count).is_ok().into();
    }
    // SAFETY: that has just been checked.
    unsafe { copy_unchecked(source, from as usize, target, to as usize, count as usize) };
    1
}

unsafe extern "C" fn fill(object: usize, offset: usize, bytes: usize, pattern: u64) {
    // SAFETY: compiled code has checked the range.
    let (range, pattern) =
        (unsafe { std::slice::from_raw_parts_mut((object + offset) as *mut u8, bytes) }, pattern.to_ne_bytes());
    if pattern == [pattern[0]; 8] {
        return range.fill(pattern[0]);
    }
    let (words, rest) = range.as_chunks_mut();
    words.fill(pattern);
    rest.iter_mut().zip(pattern).for_each(|(byte, value)| *byte = value);
}

/// Objects that are counted are left to the native methods, whose frames say where they are made.
fn try_allocate(thread: &ThreadData, shape: &'static Shape, length: usize) -> Option<ObjectRef> {
    (thread.vm.options.counting == Counting::Off)
        .then(|| thread.vm.heap.try_allocate(&thread.state.mutator, shape, length))?
}

extern "C" fn new_array(thread: &ThreadData, element: &Shape, length: i32) -> Option<ObjectRef> {
    try_allocate(thread, Class::of(element).array_class.get()?.shape, length.try_into().ok()?)
}

unsafe extern "C" fn clone_array(data: &'static ThreadData, original: u64) -> Option<ObjectRef> {
    // SAFETY: compiled code passes the running thread.
    let thread = unsafe { Thread::from_data(data) };
    // SAFETY: and a reference.
    let original = unsafe { thread.object(original) }.filter(|object| object.shape().is_array())?;
    let (heap, shape, length) = (&thread.vm.heap, original.shape(), original.length());
    let (paths, size, base) = (heap.fast_paths(), thread.layout.size_for(shape, length), shape.base_size as usize);
    let needs_no_barrier =
        shape.kind == ShapeKind::PrimitiveArray || paths.fresh_objects_skip_barriers && size <= paths.max_inline_size;
    let copy = needs_no_barrier.then(|| try_allocate(data, shape, length))??;
    // SAFETY: the two have one shape and length.
    unsafe { copy_bytes(original.raw().address().0, base, copy.address().0, base, length << shape.element_shift) };
    Some(copy)
}

unsafe extern "C" fn mismatch(
    first: usize,
    first_offset: usize,
    second: usize,
    second_offset: usize,
    bytes: usize,
) -> isize {
    const WORD: usize = size_of::<u64>();
    // SAFETY: the class library has checked both ranges.
    let [first, second] = [first + first_offset, second + second_offset]
        .map(|start| unsafe { std::slice::from_raw_parts(start as *const u8, bytes) });
    let difference_at = |start: usize| {
        let [one, other] =
            [first, second].map(|all| all[start..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word)));
        (one != other).then(|| start + (one ^ other).trailing_zeros() as usize / 8)
    };
    // The last word overlaps the one before it, so that no loop over single bytes follows.
    let found = match bytes.checked_sub(WORD) {
        Some(last) => (0..last).step_by(WORD).find_map(difference_at).or_else(|| difference_at(last)),
        None => (0..bytes).find(|&index| first[index] != second[index]),
    };
    found.map_or(-1, |index| index as isize)
}

extern "C" fn enter(thread: &ThreadData) {
    thread.vm.oracle.iter().for_each(|oracle| oracle.enter(thread));
}

unsafe extern "C" fn leave(thread: &ThreadData, result: Option<ObjectRef>) {
    // SAFETY: compiled code passes a reference.
    thread.vm.oracle.iter().for_each(|oracle| unsafe { oracle.leave(thread, result) });
}

extern "C" fn watch(thread: &ThreadData, object: ObjectRef, counters: Option<&'static Counters>) {
    thread.vm.oracle.iter().for_each(|oracle| oracle.watch(thread, object, counters));
}

unsafe extern "C" fn look_at(thread: &ThreadData, holder: Option<ObjectRef>, offset: usize) {
    if let Some((oracle, holder)) = thread.vm.oracle.as_ref().zip(holder) {
        // SAFETY: compiled code passes the slot of a store of a reference.
        unsafe { oracle.look_at(thread, holder, holder.address() + offset, 1) };
    }
}
