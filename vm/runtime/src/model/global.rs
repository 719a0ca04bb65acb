//! References from the VM's own data into the heap.
//!
//! A table remembers which of its slots may hold a young object, so that a nursery pause looks at those alone.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use heapsmith_gc::{RootScope, RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, ObjectRef};
use parking_lot::Mutex;

#[derive(Default)]
#[repr(C)]
struct Slot {
    object: AtomicUsize,
    listed_as_young: AtomicBool,
}

/// A word that stays in place and that collections keep up to date.
#[derive(Clone, Copy)]
pub struct Global(&'static Slot);

impl Global {
    /// Valid until the next safepoint.
    #[inline(always)]
    pub fn peek(self) -> Option<ObjectRef> {
        ObjectRef::at(Address(self.0.object.load(Relaxed)))
    }

    /// The address of the word.
    pub fn address(self) -> usize {
        std::ptr::from_ref(self.0) as usize
    }

    /// # Safety
    /// `address` came from [`Global::address`].
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> Global {
        // SAFETY: the caller's promise; slots are never freed.
        Global(unsafe { &*(address as *const Slot) })
    }
}

#[derive(Default)]
struct Slots {
    chunks: Vec<&'static [Slot]>,
    free: Vec<&'static Slot>,
    young: Vec<&'static Slot>,
}

#[derive(Default)]
pub struct GlobalTable(Mutex<Slots>);

impl GlobalTable {
    const CHUNK_LENGTH: usize = 512;

    /// The caller is running, so that no collection can move `object` meanwhile.
    pub fn add(&self, object: ObjectRef) -> Global {
        let slots = &mut *self.0.lock();
        if slots.free.is_empty() {
            let chunk = Vec::from_iter((0..Self::CHUNK_LENGTH).map(|_| Slot::default())).leak();
            slots.chunks.push(chunk);
            slots.free.extend(chunk.iter().rev());
        }
        let slot = slots.free.pop().expect("a chunk was just added");
        slot.object.store(object.address().0, Relaxed);
        if !slot.listed_as_young.swap(true, Relaxed) {
            slots.young.push(slot);
        }
        Global(slot)
    }

    /// Nobody uses `global` afterwards.
    pub fn remove(&self, global: Global) {
        global.0.object.store(0, Relaxed);
        self.0.lock().free.push(global.0);
    }

    /// The world is stopped.
    pub fn visit(&self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        let Slots { chunks, young, .. } = &mut *self.0.lock();
        let mut visit = |slot: &&'static Slot| {
            if Global(slot).peek().is_some() {
                // SAFETY: the slot holds a reference.
                unsafe { visitor.visit(RootSlot::Wide(Address(Global(slot).address()))) };
            }
            let is_young = Global(slot).peek().is_some_and(|object| visitor.is_young(object));
            slot.listed_as_young.store(is_young, Relaxed);
            is_young
        };
        match scope {
            RootScope::Young => young.retain(&mut visit),
            RootScope::All => *young = chunks.iter().copied().flatten().filter(visit).collect(),
        }
    }
}
