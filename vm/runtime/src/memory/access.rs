//! Every access of the runtime to an object, so that the collector's barriers are applied in one place.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use heapsmith_classfile::{BasicType, Kind};
use heapsmith_heap_layout::{Address, MarkWord, ObjectRef, Shape};

use crate::model::{Class, Field, Global};
use crate::state::{Local, Primitive, Thread, ThreadData, Value};

/// A field of a JDK class that the VM uses. Its offset is found in the first object that it is used on.
pub struct KnownField {
    class: &'static str,
    name: &'static str,
    offset: AtomicU32,
}

impl KnownField {
    pub const fn new(class: &'static str, name: &'static str) -> KnownField {
        KnownField { class, name, offset: AtomicU32::new(0) }
    }

    /// `class` is the field's class or a subclass.
    #[inline]
    pub fn offset_in(&self, class: &'static Class) -> u32 {
        match self.offset.load(Ordering::Relaxed) {
            0 => self.find(class),
            offset => offset,
        }
    }

    #[cold]
    fn find(&self, class: &'static Class) -> u32 {
        let owner = class.ancestry().find(|class| class.name == self.class);
        let field = owner.and_then(|owner| owner.fields.iter().find(|field| field.name == self.name));
        let offset = field.unwrap_or_else(|| panic!("{class} has no field {}.{}", self.class, self.name)).offset;
        self.offset.store(offset, Ordering::Relaxed);
        offset
    }
}

/// A bare reference, which is valid while the thread is borrowed and so cannot reach a safepoint.
#[derive(Clone, Copy)]
pub struct Object<'t> {
    raw: ObjectRef,
    thread: &'t ThreadData,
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

    /// A static field, whether or not its class is initialised.
    #[inline]
    pub fn static_field(&self, field: &Field) -> Place<'_> {
        field.class.statics.get(self).at(field)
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

    pub(super) fn thread(self) -> &'t ThreadData {
        self.thread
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

    /// Runs `write` where the oracle, if there is one, can see it.
    ///
    /// # Safety
    /// `write` overwrites `count` reference slots of this object, from `first`.
    #[inline(always)]
    pub(super) unsafe fn watching<T>(self, first: Address, count: usize, write: impl FnOnce() -> T) -> T {
        let look = || {
            if let Some(oracle) = &self.thread.vm.oracle {
                std::hint::cold_path();
                // SAFETY: the caller's promise.
                unsafe { oracle.look_at(self.thread, self.raw, first, count) };
            }
        };
        look();
        let result = write();
        look();
        result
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

    /// # Safety
    /// The object has a field or element at `offset`, and it is used with that one's type.
    #[inline(always)]
    pub unsafe fn offset(self, offset: usize) -> Place<'t> {
        Place { object: self, address: self.raw.address() + offset }
    }

    #[inline]
    pub fn field(self, field: &KnownField) -> Place<'t> {
        // SAFETY: the VM names a known field only on an instance of its class.
        unsafe { self.offset(field.offset_in(self.class()) as usize) }
    }

    #[inline]
    pub fn at(self, field: &Field) -> Place<'t> {
        debug_assert!(field.is_static() || self.is_instance_of(field.class));
        // SAFETY: verified code and the JDK's reflection name a field only on an instance of its class.
        unsafe { self.offset(field.offset as usize) }
    }
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Place<'t> {
    object: Object<'t>,
    address: Address,
}

impl<'t> Place<'t> {
    #[inline(always)]
    pub fn address(self) -> Address {
        self.address
    }

    #[inline(always)]
    pub fn get<T: Primitive>(self) -> T {
        // SAFETY: the place holds a `T`. The read is volatile because another thread may write meanwhile.
        unsafe { self.address.as_ptr::<T>().read_volatile() }
    }

    #[inline(always)]
    pub fn set<T: Primitive>(self, value: T) {
        // SAFETY: as in `get`.
        unsafe { self.address.as_ptr::<T>().write_volatile(value) }
    }

    #[inline(always)]
    fn wrap(self, raw: Option<ObjectRef>) -> Option<Object<'t>> {
        raw.map(|raw| Object { raw, thread: self.object.thread })
    }

    #[inline(always)]
    pub fn reference(self) -> Option<Object<'t>> {
        // SAFETY: the place holds a reference.
        self.wrap(unsafe { self.object.thread.layout.load_reference(self.address) })
    }

    /// Reads the referent of a weak reference.
    pub fn referent(self) -> Option<Object<'t>> {
        let (referent, thread) = (self.reference(), self.object.thread);
        // SAFETY: it was just read from a weak reference.
        unsafe { thread.vm.heap.weak_read(&thread.state.mutator, referent.map(Object::raw)) };
        referent
    }

    /// Runs `write`, which may store `value` here, between the write barrier's hooks.
    #[inline(always)]
    fn with_barriers<T>(self, value: Option<ObjectRef>, write: impl FnOnce() -> T) -> T {
        let Object { raw, thread } = self.object;
        // SAFETY: this is a reference slot of the object.
        unsafe {
            thread.vm.heap.before_write(&thread.state.mutator, raw, self.address, value);
            let result = self.object.watching(self.address, 1, write);
            thread.vm.heap.after_write(&thread.state.mutator, raw, self.address, value);
            result
        }
    }

    #[inline(always)]
    pub fn set_reference(self, value: Option<Object<'t>>) {
        let value = value.map(Object::raw);
        // SAFETY: the place holds a reference.
        self.with_barriers(value, || unsafe { self.object.thread.layout.store_reference(self.address, value) });
    }

    /// Stores the object of a local, or null.
    pub fn set_local(self, value: impl Into<Option<Local>>) {
        self.set_reference(self.wrap(value.into().and_then(|local| self.object.thread.peek(local))));
    }

    /// Gives what was there before.
    pub fn compare_exchange_reference(
        self,
        expected: Option<Object<'t>>,
        new: Option<Object<'t>>,
    ) -> Option<Object<'t>> {
        let layout = &self.object.thread.layout;
        let [expected_bits, new_bits] = [expected, new].map(|value| layout.encode(value.map(Object::raw)));
        let order = Ordering::SeqCst;
        // SAFETY: the place holds a reference of this width.
        let before = self.with_barriers(new.map(Object::raw), || unsafe {
            if layout.reference_size() == 4 {
                let word = AtomicU32::from_ptr(self.address.as_ptr());
                word.compare_exchange(expected_bits as u32, new_bits as u32, order, order).unwrap_or_else(|found| found)
                    as usize
            } else {
                let word = AtomicU64::from_ptr(self.address.as_ptr());
                word.compare_exchange(expected_bits as u64, new_bits as u64, order, order).unwrap_or_else(|found| found)
                    as usize
            }
        });
        self.wrap(layout.decode(before))
    }

    /// The value as an interpreter slot.
    #[inline(always)]
    pub fn load(self, basic_type: BasicType) -> u64 {
        match basic_type {
            BasicType::Boolean => self.get::<u8>().to_slot(),
            BasicType::Byte => self.get::<i8>().to_slot(),
            BasicType::Char => self.get::<u16>().to_slot(),
            BasicType::Short => self.get::<i16>().to_slot(),
            BasicType::Int | BasicType::Float => self.get::<i32>().to_slot(),
            BasicType::Long | BasicType::Double => self.get::<i64>().to_slot(),
            BasicType::Reference | BasicType::Void => self.reference().map_or(0, Object::to_slot),
        }
    }

    /// # Safety
    /// `slot` holds a value of this type.
    #[inline(always)]
    pub unsafe fn store(self, basic_type: BasicType, slot: u64) {
        match basic_type {
            BasicType::Boolean => self.set(slot as u8 & 1),
            BasicType::Byte => self.set(slot as u8),
            BasicType::Char | BasicType::Short => self.set(slot as u16),
            BasicType::Int | BasicType::Float => self.set(slot as i32),
            BasicType::Long | BasicType::Double => self.set(slot as i64),
            BasicType::Reference | BasicType::Void => {
                self.set_reference(self.wrap(ObjectRef::at(Address(slot as usize))))
            }
        }
    }
}

impl Thread {
    /// The value in `place`, which has this type.
    pub fn read(&self, place: Place, basic_type: BasicType) -> Value {
        // SAFETY: the slot was just loaded as that type.
        unsafe { self.value_of(basic_type, place.load(basic_type)) }
    }

    pub fn write(&self, place: Place, basic_type: BasicType, value: Value) {
        assert_eq!(matches!(value, Value::Reference(_)), basic_type == BasicType::Reference);
        // SAFETY: a reference comes from a local, and any bits will do for a primitive.
        unsafe { place.store(basic_type, self.slot_of(value)) }
    }
}
