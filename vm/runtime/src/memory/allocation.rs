//! New objects.

use std::ops::ControlFlow;

use heapsmith_heap_layout::{ObjectRef, Shape, ShapeKind};
use heapsmith_jit::Counting;
use heapsmith_jit::ir::{Counter, MethodId};

use crate::events::Event;
use crate::model::{Behaviour, Class};
use crate::state::census::Maker;
use crate::state::error::{NEGATIVE_ARRAY_SIZE, OUT_OF_MEMORY};
use crate::state::{JavaFrame, Local, Result, Thread, throw};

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
            ..0 => throw(NEGATIVE_ARRAY_SIZE, length.to_string()),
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
                        return Ok(object?);
                    }
                }
            }
            _ => throw(OUT_OF_MEMORY, "Requested array size exceeds VM limit"),
        }
    }

    /// An allocation is slow if it ends a buffer, which is as likely as the object is large. Samples grow rarer as a
    /// thread allocates more, so that they cost next to nothing.
    fn sample(&self, shape: &'static Shape, length: usize) {
        const INTERVALS: std::ops::RangeInclusive<u64> = 16 << 10..=16 << 20;
        let size = self.layout.size_for(shape, length);
        let (total, last) = (self.state.mutator.allocated_bytes() + size as u64, self.sampled_bytes.get());
        if total < last + (last / 256).clamp(*INTERVALS.start(), *INTERVALS.end())
            || size > self.vm.heap.settings().heap.max_bytes()
        {
            return;
        }
        self.sampled_bytes.set(total);
        let mut site = String::from("the VM");
        self.walk(|frame| {
            if frame.method.hints.hidden {
                return ControlFlow::Continue(());
            }
            site = frame.to_string();
            ControlFlow::Break(())
        });
        self.vm.emit(|| Event::AllocationSample {
            site,
            class: Class::of(shape).to_string(),
            size,
            weight: total - last,
        });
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

    /// Adds a new object to the census, at the innermost frame that has bytecode.
    #[cold]
    pub fn count(&self, object: ObjectRef, mut maker: Maker) {
        let mut site = None;
        self.walk(|JavaFrame { method, bci }| {
            if method.behaviour == Behaviour::Bytecode {
                site = Some((method, bci));
                return ControlFlow::Break(());
            }
            if maker == Maker::Vm && !method.hints.hidden {
                maker = Maker::Native(MethodId(method.address()));
            }
            ControlFlow::Continue(())
        });
        // SAFETY: the object has just been made.
        let (shape, bytes) = unsafe { (self.layout.shape_of(object), self.layout.size_of(object)) };
        let class = Class::of(shape);
        let counters = self.vm.census.counters(site.as_slice(), class, maker);
        for (counter, amount) in [(Counter::Executed, 1), (Counter::Heap, 1), (Counter::HeapBytes, bytes as u64)] {
            counters.add(counter, amount);
        }
        if let Some(oracle) = &self.vm.oracle {
            oracle.watch(self, object, Some(counters));
            let holds_statics = !std::ptr::eq(class.shape, shape);
            if holds_statics || class.name == "java/lang/Class" {
                oracle.hold(object);
            }
        }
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
        if let Some(length) = lengths.iter().find(|&&length| length < 0) {
            return throw(NEGATIVE_ARRAY_SIZE, length.to_string());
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
        for field in
            original.class().ancestry().flat_map(|class| class.fields.iter()).filter(|field| !field.is_static())
        {
            // SAFETY: the slot was just loaded from the same field.
            unsafe { copy.at(field).store(field.basic_type, original.at(field).load(field.basic_type)) };
        }
        Ok(kept)
    }
}
