//! Finding the objects that reach into parts of the mature space, such as its dirty cards.

use heapsmith_heap_layout::{Address, ObjectRef};

use crate::memory::{Bitmap, Region, prefetch};

/// How many windows ahead of the one in hand are fetched.
const LOOKAHEAD: usize = 8;
/// How far before such a window the header that reaches into it is looked for.
const REACH: usize = 2 << 10;

/// Presents each window with every object that starts in it, and with the last one that starts before it.
///
/// The windows are short and in ascending order. `starts` has the first word of each object from `bottom` on.
#[inline(always)]
pub fn each_object_in(windows: &[Region], starts: &Bitmap, bottom: Address, mut visit: impl FnMut(ObjectRef, Region)) {
    // No search goes back further than the one before it started, however large an object is.
    let (mut searched, mut latest) = (bottom, None);
    for (index, &window) in windows.iter().enumerate() {
        windows.get(index + 2 * LOOKAHEAD).inspect(|ahead| starts.prefetch(ahead.start));
        if let Some(ahead) = windows.get(index + LOOKAHEAD) {
            starts
                .last_set(bottom.max(Address(ahead.start.0 - REACH)), ahead.start)
                .inspect(|&header| prefetch(header + 8));
            ahead.prefetch();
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
