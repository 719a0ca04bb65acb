//! What single instructions have resolved and observed.
//!
//! Profiles are updated without synchronisation: a race loses a count, and nothing relies on them being exact.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use heapsmith_heap_layout::Shape;
use once_cell::race::OnceRef;

use super::Link;

/// One instruction that resolves something or is profiled.
#[derive(Default)]
pub struct Site {
    pub link: OnceRef<'static, Link>,
    /// The shapes of the first two classes of receivers, tested objects or stored elements, or zero.
    shapes: [AtomicU32; 2],
    /// For a branch: taken, and not taken. Otherwise: each of `shapes`, and all other classes.
    counts: [AtomicU32; 3],
    pub bci: u16,
    null_seen: AtomicBool,
}

#[inline(always)]
fn count(counter: &AtomicU32) {
    counter.store(counter.load(Relaxed).saturating_add(1), Relaxed);
}

impl Site {
    pub fn new(bci: u16) -> Site {
        Site { bci, ..Site::default() }
    }

    #[inline(always)]
    pub fn record_branch(&self, taken: bool) {
        count(&self.counts[usize::from(!taken)]);
    }

    #[inline(always)]
    pub fn record_type(&self, shape: &Shape) {
        let shape = shape.address().0 as u32;
        for (known, counter) in self.shapes.iter().zip(&self.counts) {
            match known.load(Relaxed) {
                0 => known.store(shape, Relaxed),
                other if other != shape => continue,
                _ => {}
            }
            return count(counter);
        }
        count(&self.counts[2]);
    }

    #[inline(always)]
    pub fn record_null(&self) {
        self.null_seen.store(true, Relaxed);
    }

    /// That of a branch's being taken, or with 1 of its not being taken.
    pub fn counter(&self, outcome: usize) -> &AtomicU32 {
        &self.counts[outcome]
    }

    /// How often the branch was taken, and how often not.
    pub fn branch_counts(&self) -> (u32, u32) {
        (self.counts[0].load(Relaxed), self.counts[1].load(Relaxed))
    }

    /// The first two shapes that were seen, with their counts.
    pub fn types(&self) -> impl Iterator<Item = (&'static Shape, u32)> {
        self.shapes.iter().zip(&self.counts).filter_map(|(shape, count)| {
            // SAFETY: `record_type` stores only the addresses of shapes.
            Some((unsafe { (shape.load(Relaxed) as usize as *const Shape).as_ref() }?, count.load(Relaxed)))
        })
    }

    /// The world is stopped.
    pub fn forget_types(&self, is_dead: impl Fn(&Shape) -> bool) {
        for (shape, count) in self.shapes.iter().zip(&self.counts) {
            // SAFETY: as in `types`.
            if unsafe { (shape.load(Relaxed) as usize as *const Shape).as_ref() }.is_some_and(&is_dead) {
                shape.store(0, Relaxed);
                self.counts[2].store(self.other_types().saturating_add(count.swap(0, Relaxed)), Relaxed);
            }
        }
    }

    pub fn other_types(&self) -> u32 {
        self.counts[2].load(Relaxed)
    }

    pub fn null_seen(&self) -> bool {
        self.null_seen.load(Relaxed)
    }
}

/// The profile of one switch.
pub struct SwitchTable {
    pub bci: u16,
    /// One for each case in the instruction's order, then one for the default.
    pub counts: Box<[AtomicU32]>,
}

impl SwitchTable {
    #[inline]
    pub fn record(&self, case: usize) {
        count(&self.counts[case]);
    }
}
