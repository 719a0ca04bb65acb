//! Memory for metadata.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bumpalo::Bump;
use parking_lot::Mutex;

/// The bytes in all arenas that are never dropped, and in all others.
static PERMANENT: AtomicUsize = AtomicUsize::new(0);
static UNLOADABLE: AtomicUsize = AtomicUsize::new(0);

/// The address and length of a slice, and the function that drops it.
type Destructor = (usize, usize, unsafe fn(usize, usize));

struct Contents {
    bump: Bump,
    destructors: Vec<Destructor>,
    bytes: usize,
    account: &'static AtomicUsize,
}

impl Contents {
    fn charge(&mut self, bytes: usize) {
        self.bytes += bytes;
        self.account.fetch_add(bytes, Relaxed);
    }
}

/// What it holds stays in place, and is dropped with it.
pub struct Arena(Mutex<Contents>);

impl Arena {
    pub fn new(is_permanent: bool) -> Arena {
        let account = if is_permanent { &PERMANENT } else { &UNLOADABLE };
        Arena(Mutex::new(Contents { bump: Bump::new(), destructors: Vec::new(), bytes: 0, account }))
    }

    pub fn total() -> usize {
        PERMANENT.load(Relaxed) + Arena::unloadable()
    }

    pub fn unloadable() -> usize {
        UNLOADABLE.load(Relaxed)
    }

    /// Counts memory that its contents own elsewhere.
    pub fn charge(&self, bytes: usize) {
        self.0.lock().charge(bytes);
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
        let kept = std::ptr::from_ref(contents.bump.alloc_slice_fill_iter(values));
        if std::mem::needs_drop::<T>() {
            contents.destructors.push((kept.cast::<T>() as usize, kept.len(), drop_slice::<T>));
        }
        contents.charge(kept.len() * size_of::<T>());
        // SAFETY: a bump arena never moves its contents, and this one is dropped only once nothing refers to them.
        unsafe { &*kept }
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
        self.account.fetch_sub(self.bytes, Relaxed);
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
