//! References to objects, as Rust code holds them.

use std::sync::atomic::{AtomicU64, Ordering};

use heapsmith_classfile::{BasicType, Kind};
use heapsmith_heap_layout::{Address, MarkWord, ObjectRef, Shape};

use crate::model::{Class, Global};
use crate::state::{Local, Thread, ThreadData, Value};

/// A bare reference, which is valid while the thread is borrowed and so cannot reach a safepoint.
#[derive(Clone, Copy)]
pub struct Object<'t> {
    pub(super) raw: ObjectRef,
    pub(super) thread: &'t ThreadData,
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Local {
    #[inline]
    pub fn get(self, thread: &Thread) -> Object<'_> {
        Object { raw: thread.peek(self).expect("a local is used inside its scope"), thread }
    }
}

impl Global {
    /// The object of a strong handle.
    #[inline]
    pub fn get(self, thread: &Thread) -> Object<'_> {
        Object { raw: self.peek().expect("a strong handle holds an object"), thread }
    }

    /// The object of a weak handle, unless it has died.
    pub fn get_weak(self, thread: &Thread) -> Option<Object<'_>> {
        let referent = self.peek();
        // SAFETY: it was just read from a weak root.
        unsafe { thread.vm.heap.weak_read(&thread.state.mutator, referent) };
        referent.map(|raw| Object { raw, thread })
    }
}

impl Thread {
    /// # Safety
    /// `slot` is zero, or the present address of an object.
    #[inline(always)]
    pub unsafe fn object(&self, slot: u64) -> Option<Object<'_>> {
        ObjectRef::at(Address(slot as usize)).map(|raw| Object { raw, thread: self })
    }

    /// # Safety
    /// `raw` is the present address of an object.
    #[inline(always)]
    pub unsafe fn object_at(&self, raw: ObjectRef) -> Object<'_> {
        Object { raw, thread: self }
    }

    /// The `java.lang.Thread` of this thread, or of another that is listed.
    pub fn java_thread_of(&self, thread: &ThreadData) -> Option<Object<'_>> {
        // SAFETY: the word is a root, and is set before anyone else can see the thread.
        unsafe { self.object(thread.state.java_thread.get() as u64) }
    }

    pub fn java_thread(&self) -> Object<'_> {
        self.java_thread_of(self).expect("a thread that runs Java code has its object")
    }

    /// The slot that stands for `value` until the next safepoint.
    #[inline]
    pub fn slot_of(&self, value: Value) -> u64 {
        match value {
            Value::Void | Value::Reference(None) => 0,
            Value::Single(slot) | Value::Double(slot) => slot,
            Value::Reference(Some(local)) => local.get(self).to_slot(),
        }
    }

    /// # Safety
    /// `slot` holds a value of this type.
    #[inline]
    pub unsafe fn value_of(&self, basic_type: BasicType, slot: u64) -> Value {
        match basic_type.kind() {
            None => Value::Void,
            Some(Kind::Int | Kind::Float) => Value::Single(slot),
            Some(Kind::Long | Kind::Double) => Value::Double(slot),
            // SAFETY: the caller's promise.
            Some(Kind::Reference) => unsafe { self.object(slot) }.map(Object::keep).into(),
        }
    }
}

impl<'t> Object<'t> {
    #[inline(always)]
    pub fn raw(self) -> ObjectRef {
        self.raw
    }

    #[inline(always)]
    pub fn to_slot(self) -> u64 {
        self.raw.address().0 as u64
    }

    #[inline]
    pub fn keep(self) -> Local {
        self.thread.keep(self.raw)
    }

    /// A strong handle, which lasts until it is removed from the VM's `globals`.
    pub fn keep_globally(self) -> Global {
        self.note_held();
        self.thread.vm.globals.add(self.raw)
    }

    /// Tells the oracle, if there is one, that the VM keeps a reference to the object outside the heap.
    pub fn note_held(self) {
        self.thread.vm.oracle.iter().for_each(|oracle| oracle.hold(self.raw));
    }

    #[inline(always)]
    pub fn shape(self) -> &'static Shape {
        // SAFETY: the reference is valid.
        unsafe { self.thread.layout.shape_of(self.raw) }
    }

    #[inline(always)]
    pub fn class(self) -> &'static Class {
        Class::of(self.shape())
    }

    /// Whether it holds the static fields of a class, and only passes for a plain `Object`.
    pub fn holds_statics(self) -> bool {
        !std::ptr::eq(self.shape(), self.class().shape)
    }

    #[inline(always)]
    pub fn is_instance_of(self, class: &Class) -> bool {
        Class::is_subshape(self.shape(), class.shape)
    }

    #[inline(always)]
    pub fn mark_word(self) -> &'t AtomicU64 {
        // SAFETY: the object stays in place while the thread is borrowed.
        unsafe { self.raw.mark_word() }
    }

    /// Never zero. `None` if a bias is in its place.
    pub fn identity_hash(self) -> Option<u32> {
        let assign = |mark| {
            (MarkWord(mark).hash() == 0).then(|| {
                // Marsaglia's xorshift. It never gives zero, but its upper 31 bits do once.
                let mut state = self.thread.hash_seed.get();
                state ^= state << 13;
                state ^= state >> 17;
                state ^= state << 5;
                self.thread.hash_seed.set(state);
                MarkWord(mark).with_hash((state >> 1).max(1)).0
            })
        };
        let _ = self.mark_word().fetch_update(Ordering::Relaxed, Ordering::Relaxed, assign);
        let mark = MarkWord(self.mark_word().load(Ordering::Relaxed));
        (mark.bias().is_none() && mark.hash() != 0).then_some(mark.hash())
    }
}
