//! The elements of arrays, one by one and in bulk.

use heapsmith_heap_layout::{Address, ShapeKind};

use super::{Object, Place};
use crate::model::Class;
use crate::state::error::{ARRAY_INDEX, ARRAY_STORE};
use crate::state::{Primitive, Result, Thrown, throw};

impl<'t> Object<'t> {
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.shape().is_array(), "{} is no array", self.class());
        // SAFETY: it is an array.
        unsafe { self.thread.layout.length_of(self.raw()) }
    }

    /// Where the element at `index` is, or would be.
    #[inline]
    pub fn element_address(self, index: usize) -> Address {
        let shape = self.shape();
        self.raw().address() + shape.base_size as usize + (index << shape.element_shift)
    }

    #[inline]
    pub fn checked_element(self, index: i32) -> Result<Place<'t>> {
        if index as usize >= self.length() {
            return Err(Thrown::out_of_bounds(index, self.length()));
        }
        // SAFETY: the index is in bounds.
        Ok(unsafe { self.offset(self.element_address(index as usize) - self.raw().address()) })
    }

    pub fn element(self, index: usize) -> Place<'t> {
        self.checked_element(index as i32).expect("the VM's own indices are in bounds")
    }

    /// The elements of an array of references.
    pub fn references(self) -> impl Iterator<Item = Option<Object<'t>>> {
        (0..self.length()).map(move |index| self.element(index).reference())
    }

    /// The contents of a primitive array, viewed as `T`s.
    #[inline]
    pub fn contents<T: Primitive>(self) -> *mut [T] {
        let shape = self.shape();
        assert_eq!(shape.kind, ShapeKind::PrimitiveArray);
        let count = (self.length() << shape.element_shift) / size_of::<T>();
        std::ptr::slice_from_raw_parts_mut(self.element_address(0).as_ptr(), count)
    }

    /// The contents of a primitive array that no other thread is changing.
    pub fn elements<T: Primitive>(self) -> &'t [T] {
        // SAFETY: the array stays in place while the thread is borrowed.
        unsafe { &*self.contents() }
    }

    /// Overwrites the start of a primitive array.
    pub fn fill_from<T: Primitive>(self, values: &[T]) {
        // SAFETY: as in `elements`.
        unsafe { (&mut *self.contents::<T>())[..values.len()].copy_from_slice(values) }
    }

    /// Runs `write`, which overwrites `count` adjacent references of this object, under the collector's barrier.
    ///
    /// # Safety
    /// `first` starts such a run.
    #[inline]
    pub unsafe fn write_references(self, first: Address, count: usize, write: impl FnOnce()) {
        let thread = self.thread;
        // SAFETY: the caller's promise.
        unsafe {
            thread
                .vm
                .heap
                .write_range(&thread.state.mutator, self.raw(), first, count, || self.watching(first, count, write))
        }
    }
}

/// `System.arraycopy`.
pub fn copy_array(source: Object, from: i32, target: Object, to: i32, count: i32) -> Result<()> {
    let (source_class, target_class) = (source.class(), target.class());
    let (Some(source_type), Some(target_type)) = (source_class.component(), target_class.component()) else {
        let (role, class) =
            if source.shape().is_array() { ("destination", target_class) } else { ("source", source_class) };
        return throw(ARRAY_STORE, format!("arraycopy: {role} type {class} is not an array"));
    };
    if source_type.basic_type() != target_type.basic_type() {
        let (source, target) = (element_name(source_type), element_name(target_type));
        return throw(ARRAY_STORE, format!("arraycopy: type mismatch: can not copy {source}[] into {target}[]"));
    }
    let ends = [("source", source, from), ("destination", target, to)];
    let outside = |which: &str, array: Object, index: i64| {
        let (name, length) = (element_name(source_type), array.length());
        throw(ARRAY_INDEX, format!("arraycopy: {which} index {index} out of bounds for {name}[{length}]"))
    };
    if let Some((role, array, start)) = ends.into_iter().find(|&(_, _, start)| start < 0) {
        return outside(role, array, start.into());
    }
    if count < 0 {
        return throw(ARRAY_INDEX, format!("arraycopy: length {count} is negative"));
    }
    let (from, to, count) = (from as usize, to as usize, count as usize);
    if let Some((role, array, start)) =
        ends.into_iter().find(|&(_, array, start)| start as usize + count > array.length())
    {
        return outside(&format!("last {role}"), array, start as i64 + count as i64);
    }

    if !source_type.is_subtype_of(target_type) {
        // SAFETY: both are arrays of references, and have those elements.
        let copied = unsafe { copy_while_assignable(source, from, target, to, count) };
        return if copied == count { Ok(()) } else { Err(element_mismatch(source_type, target_type)) };
    }
    // SAFETY: both have just been checked.
    unsafe { copy_unchecked(source, from, target, to, count) };
    Ok(())
}

/// # Safety
/// Both ranges are in bounds, and the target can hold any element of the source.
#[inline(always)]
pub unsafe fn copy_unchecked(source: Object, from: usize, target: Object, to: usize, count: usize) {
    let shape = target.shape();
    let element =
        |array: Object, index| array.raw().address() + (shape.base_size as usize + (index << shape.element_shift));
    let (first, bytes) = (element(target, to), count << shape.element_shift);
    // SAFETY: the caller's promise.
    unsafe {
        let copy = || std::ptr::copy(element(source, from).as_ptr::<u8>(), first.as_ptr(), bytes);
        match shape.kind {
            ShapeKind::ReferenceArray if count > 0 => target.write_references(first, count, copy),
            _ => copy(),
        }
    }
}

fn element_name(class: &Class) -> &'static str {
    match class.basic_type() {
        heapsmith_classfile::BasicType::Reference => "object array",
        primitive => primitive.name(),
    }
}

#[cold]
fn element_mismatch(source: &Class, target: &Class) -> Thrown {
    let cause = if target.is_subtype_of(source) {
        format!(
            "element type mismatch: can not cast one of the elements of {source}[] to the type of the destination array, {target}"
        )
    } else {
        format!("type mismatch: can not copy {source}[] into {target}[]")
    };
    Thrown::new(ARRAY_STORE, format!("arraycopy: {cause}"))
}

/// Stops at the first element that the target cannot hold, and returns how many it has copied.
///
/// # Safety
/// They are two arrays of references, which have those elements.
unsafe fn copy_while_assignable(source: Object, from: usize, target: Object, to: usize, count: usize) -> usize {
    let (layout, wanted) = (source.thread.layout, target.class().component().expect("it is an array").shape);
    let (from, to, mut copied) = (source.element_address(from), target.element_address(to), 0);
    // SAFETY: the caller's promise.
    unsafe {
        target.write_references(to, count, || {
            for offset in (0..count).map(|index| index * layout.reference_size()) {
                let element = layout.load_reference(from + offset);
                if element.is_some_and(|element| !Class::is_subshape(layout.shape_of(element), wanted)) {
                    break;
                }
                layout.store_reference(to + offset, element);
                copied += 1;
            }
        });
    }
    copied
}
