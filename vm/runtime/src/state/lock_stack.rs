//! The objects that a thread holds by thin locks, in the form that compiled code pushes and pops.

use heapsmith_gc::{RootSlot, RootVisitor};
use heapsmith_heap_layout::{Address, ObjectRef};

use super::ThreadData;

/// Marks an entry whose object has an earlier entry too.
const RECURSIVE: usize = 1;

impl ThreadData {
    /// The entries in use. Only this thread changes them, or a collector while it is stopped.
    #[allow(clippy::mut_from_ref)]
    fn thin_locks(&self) -> &mut [usize] {
        // SAFETY: no other reference to the vector outlives a method of this file.
        let storage = unsafe { &mut *self.lock_storage.get() };
        let used = (self.state.lock_top.get() - storage.as_ptr() as usize) / size_of::<usize>();
        &mut storage[1..used]
    }

    /// Gives the lock stack room for `capacity` entries, of which the first `used` are kept.
    pub(super) fn resize_lock_stack(&self, used: usize, capacity: usize) {
        // SAFETY: as in `thin_locks`.
        let storage = unsafe { &mut *self.lock_storage.get() };
        storage.resize(1 + capacity, 0);
        self.state.lock_top.set(storage[1 + used..].as_mut_ptr() as usize);
        self.state.lock_end.set(storage.as_mut_ptr_range().end as usize);
    }

    #[inline]
    pub fn push_thin_lock(&self, object: ObjectRef, recursive: bool) {
        if self.state.lock_top.get() == self.state.lock_end.get() {
            let used = self.thin_locks().len();
            self.resize_lock_stack(used, 2 * used);
        }
        let top = self.state.lock_top.get();
        // SAFETY: the top is below the end.
        unsafe { Address(top).write(object.address().0 | usize::from(recursive)) };
        self.state.lock_top.set(top + size_of::<usize>());
    }

    /// Removes the newest entry for `object`, and says whether it was the last one. `None` if there is none.
    #[inline]
    pub fn pop_thin_lock(&self, object: ObjectRef) -> Option<bool> {
        let locks = self.thin_locks();
        let index = locks.iter().rposition(|entry| entry & !RECURSIVE == object.address().0)?;
        let last = locks[index] & RECURSIVE == 0;
        if index + 1 < locks.len() {
            locks.copy_within(index + 1.., index);
        }
        self.state.lock_top.set(self.state.lock_top.get() - size_of::<usize>());
        Some(last)
    }

    /// Marks all entries for `object` but the first as recursive, which a biased lock does not bother with. Says
    /// whether there are any. The thread is the current one, or is stopped.
    pub fn renumber_thin_lock(&self, object: ObjectRef) -> bool {
        let mut entries = self.thin_locks().iter_mut().filter(|entry| **entry & !RECURSIVE == object.address().0);
        let is_held = entries.next().is_some();
        entries.for_each(|entry| *entry |= RECURSIVE);
        is_held
    }

    /// The thread is the current one, or is stopped.
    pub fn thin_locked(&self) -> impl DoubleEndedIterator<Item = ObjectRef> {
        self.thin_locks().iter().filter_map(|entry| ObjectRef::at(Address(entry & !RECURSIVE)))
    }

    pub fn has_thin_lock(&self, object: ObjectRef) -> bool {
        self.thin_locked().rev().any(|locked| locked == object)
    }

    /// # Safety
    /// The world is stopped.
    pub(super) unsafe fn visit_thin_locks(&self, visitor: &mut dyn RootVisitor) {
        for entry in self.thin_locks() {
            let mark = *entry & RECURSIVE;
            *entry &= !RECURSIVE;
            // SAFETY: without its mark the entry is a reference. The visitor is done with the slot when it returns.
            unsafe { visitor.visit(RootSlot::Wide(Address(std::ptr::from_mut(entry) as usize))) };
            *entry |= mark;
        }
    }
}
