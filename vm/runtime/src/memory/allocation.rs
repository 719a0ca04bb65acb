//! New objects.

use heapsmith_heap_layout::{ObjectRef, Shape, ShapeKind};
use heapsmith_jit::Counting;

use crate::model::Class;
use crate::state::census::Maker;
use crate::state::error::OUT_OF_MEMORY;
use crate::state::{Local, Result, Thread, Thrown, throw};

/// The longest array that HotSpot allows.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Thread {
    /// A zeroed object, whose address is good until the next safepoint. `length` counts only for an array.
    #[inline]
    pub fn allocate(&mut self, shape: &'static Shape, length: i32) -> Result<ObjectRef> {
        if (0..=MAX_ARRAY_LENGTH).contains(&length)
            && let Some(object) = self.vm.heap.try_allocate(&self.state.mutator, shape, length as usize)
        {
            return Ok(object);
        }
        self.allocate_slowly(shape, length)
    }

    #[inline(never)]
    fn allocate_slowly(&mut self, shape: &'static Shape, length: i32) -> Result<ObjectRef> {
        match length {
            ..0 => Err(Thrown::negative_length(length)),
            0..=MAX_ARRAY_LENGTH => {
                let thread = self.data();
                if thread.vm.options.observer.is_some() {
                    self.sample(shape, length as usize);
                }
                let heap = &thread.vm.heap;
                loop {
                    let object = heap.allocate(&thread.state.mutator, &self.as_host(), shape, length as usize);
                    let collections = heap.collections();
                    self.settle_references();
                    // The caller relies on an object that no collection has seen.
                    if object.is_err() || heap.collections() == collections {
                        return Ok(object.inspect(|_| self.set_short_of_heap(false))?);
                    }
                }
            }
            _ => throw(OUT_OF_MEMORY, "Requested array size exceeds VM limit"),
        }
    }

    /// As [`Thread::allocate`], for the VM's own code. The census counts the object for the Java code that runs.
    #[inline]
    pub fn allocate_local(&mut self, shape: &'static Shape, length: i32) -> Result<Local> {
        let object = self.allocate(shape, length)?;
        if self.vm.options.counting != Counting::Off {
            self.count(object, Maker::Vm);
        }
        Ok(self.keep(object))
    }

    /// An instance on which no constructor has run.
    pub fn new_object(&mut self, class: &'static Class) -> Result<Local> {
        self.allocate_local(class.shape, 0)
    }

    /// `class` is the class of the array.
    pub fn new_array(&mut self, class: &'static Class, length: i32) -> Result<Local> {
        self.allocate_local(class.shape, length)
    }

    /// An array of arrays, with the given lengths in its first dimensions.
    pub fn new_multi_array(&mut self, class: &'static Class, lengths: &[i32]) -> Result<Local> {
        if let Some(&length) = lengths.iter().find(|&&length| length < 0) {
            return Err(Thrown::negative_length(length));
        }
        let array = self.new_array(class, lengths[0])?;
        if let (Some(component), [length, inner @ ..]) = (class.component(), lengths)
            && !inner.is_empty()
        {
            for index in 0..*length as usize {
                self.scope(|thread| {
                    thread.new_multi_array(component, inner).map(|row| array.get(thread).element(index).set_local(row))
                })?;
            }
        }
        Ok(array)
    }

    /// A shallow copy with an identity of its own.
    pub fn clone_object(&mut self, original: Local) -> Result<Local> {
        let shape = original.get(self).shape();
        let length = if shape.is_array() { original.get(self).length() } else { 0 };
        let kept = self.allocate_local(shape, length as i32)?;
        let (original, copy) = (original.get(self), kept.get(self));
        if shape.is_array() {
            super::copy_array(original, 0, copy, 0, length as i32)?;
            return Ok(kept);
        }
        debug_assert_eq!(shape.kind, ShapeKind::Instance, "a reference object is not cloneable");
        for field in original.class().instance_fields() {
            // SAFETY: the slot was just loaded from the same field.
            unsafe { copy.at(field).store(field.basic_type, original.at(field).load(field.basic_type)) };
        }
        Ok(kept)
    }
}
