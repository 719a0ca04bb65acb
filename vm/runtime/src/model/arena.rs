//! Memory for metadata.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bumpalo::Bump;
use parking_lot::Mutex;

/// The bytes in all arenas.
static TOTAL: AtomicUsize = AtomicUsize::new(0);

/// The address and length of a slice, and the function that drops it.
type Destructor = (usize, usize, unsafe fn(usize, usize));

#[derive(Default)]
struct Contents {
    bump: Bump,
    destructors: Vec<Destructor>,
    bytes: usize,
}

/// What it holds stays in place, and is dropped with it.
#[derive(Default)]
pub struct Arena(Mutex<Contents>);

impl Arena {
    pub fn total() -> usize {
        TOTAL.load(Relaxed)
    }

    /// Counts memory that its contents own elsewhere.
    pub fn charge(&self, bytes: usize) {
        self.0.lock().bytes += bytes;
        TOTAL.fetch_add(bytes, Relaxed);
    }

    pub fn keep_all<T>(
        &'static self,
        values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> &'static [T] {
        unsafe fn drop_slice<T>(address: usize, length: usize) {
            // SAFETY: the entry was made below, for a slice of this type.
            unsafe { std::ptr::slice_from_raw_parts_mut(address as *mut T, length).drop_in_place() }
        }
        let contents = &mut *self.0.lock();
        let kept = contents.bump.alloc_slice_fill_iter(values);
        if std::mem::needs_drop::<T>() {
            contents.destructors.push((kept.as_ptr() as usize, kept.len(), drop_slice::<T>));
        }
        contents.bytes += size_of_val(kept);
        TOTAL.fetch_add(size_of_val(kept), Relaxed);
        // SAFETY: a bump arena never moves its contents, and this one is dropped only once nothing refers to them.
        unsafe { &*std::ptr::from_ref(kept) }
    }

    pub fn keep<T>(&'static self, value: T) -> &'static T {
        &self.keep_all([value])[0]
    }

    pub fn keep_str(&'static self, text: &str) -> &'static str {
        str::from_utf8(self.keep_all(text.bytes())).expect("a copy of a string")
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        // SAFETY: each slice is dropped once, and none of them looks at another as it goes.
        self.destructors.iter().for_each(|&(address, length, drop_slice)| unsafe { drop_slice(address, length) });
        TOTAL.fetch_sub(self.bytes, Relaxed);
    }
}

/// A part of a record that is filled in after the record has its address, and before anyone else sees it.
pub struct Late<T>(OnceLock<T>);

impl<T> Late<T> {
    pub const fn new() -> Late<T> {
        Late(OnceLock::new())
    }

    pub fn set(&self, value: T) {
        assert!(self.0.set(value).is_ok(), "a late part is set once");
    }

    pub fn if_set(&self) -> Option<&T> {
        self.0.get()
    }
}

impl<T> Deref for Late<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get().expect("a late part is set before it is used")
    }
}
