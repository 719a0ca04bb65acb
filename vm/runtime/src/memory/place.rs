//! Every access of the runtime to a field or an element, so that the collector's barriers are applied in one place.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::{Address, ObjectRef};

use super::{KnownField, Object};
use crate::model::Field;
use crate::state::{Local, Primitive, Thread, Value};

impl<'t> Object<'t> {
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
    /// A static field, whether or not its class is initialised.
    #[inline]
    pub fn static_field(&self, field: &Field) -> Place<'_> {
        field.class.statics.get(self).at(field)
    }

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
