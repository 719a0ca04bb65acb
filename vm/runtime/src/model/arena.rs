//! Memory for one loader's metadata.

use std::ops::Deref;
use std::sync::OnceLock;

use bumpalo::Bump;
use parking_lot::Mutex;

/// What it holds stays in place for as long as the arena does, and is never dropped.
#[derive(Default)]
pub struct Arena(Mutex<Bump>);

impl Arena {
    pub fn keep<T>(&'static self, value: T) -> &'static T {
        let kept: *const T = self.0.lock().alloc(value);
        // SAFETY: a bump arena never moves its contents, and this one is neither reset nor dropped.
        unsafe { &*kept }
    }

    pub fn keep_all<T>(&'static self, values: Vec<T>) -> &'static [T] {
        let kept: *const [T] = self.0.lock().alloc_slice_fill_iter(values);
        // SAFETY: as in `keep`.
        unsafe { &*kept }
    }

    pub fn keep_str(&'static self, text: &str) -> &'static str {
        let kept: *const str = self.0.lock().alloc_str(text);
        // SAFETY: as in `keep`.
        unsafe { &*kept }
    }

    /// The bytes taken from the system.
    pub fn size(&self) -> usize {
        self.0.lock().allocated_bytes()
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
