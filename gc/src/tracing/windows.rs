//! Finding the objects that reach into parts of the mature space, such as its dirty cards.

use heapsmith_heap_layout::{Address, ObjectRef};

use crate::memory::{Bitmap, Region, prefetch};

/// How many windows ahead of the one in hand are fetched.
const LOOKAHEAD: usize = 4;
const CACHE_LINE: usize = 64;

/// Presents each window with every object that starts in it, and with the last one that starts before it.
///
/// The windows are short and in ascending order. `starts` has the first word of each object from `bottom` on.
#[inline(always)]
pub fn each_object_in(windows: &[Region], starts: &Bitmap, bottom: Address, mut visit: impl FnMut(ObjectRef, Region)) {
    // No search goes back further than the one before it started, however large an object is.
    let (mut searched, mut latest) = (bottom, None);
    for (index, &window) in windows.iter().enumerate() {
        if let Some(ahead) = windows.get(index + LOOKAHEAD) {
            (ahead.start.0 - CACHE_LINE..ahead.end.0).step_by(CACHE_LINE).for_each(|line| prefetch(Address(line)));
        }
        latest = starts.last_set(searched, window.start).or(latest);
        searched = window.start;
        let mut next = latest.unwrap_or_else(|| starts.next_set(window));
        while let Some(object) = ObjectRef::at(next).filter(|_| next < window.end) {
            visit(object, window);
            next = starts.next_set(Region { start: window.start.max(next + 8), end: window.end });
        }
    }
}
