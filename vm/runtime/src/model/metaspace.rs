//! The metadata that lives and dies together: that of one loader, or of one hidden class that its loader does not keep.
//!
//! A metaspace that can be unloaded has an anchor on the heap, the loader or the hidden class's mirror. Its handles are
//! weak in a full collection, and their objects hang off the anchor. The anchor in turn is kept by every instance,
//! mirror and running method of its classes.

use std::sync::atomic::{AtomicBool, Ordering};

use heapsmith_heap_layout::Shape;
use parking_lot::Mutex;

use super::{Arena, Global, Late};

pub struct Metaspace {
    pub arena: Arena,
    /// Never unloaded.
    pub permanent: bool,
    pub anchor: Late<Global>,
    /// What is given back when it is unloaded.
    pub handles: Mutex<Vec<Global>>,
    pub shapes: Mutex<Vec<&'static Shape>>,
    abandoned: AtomicBool,
}

impl Metaspace {
    /// It stays until the VM's list of metaspaces frees it.
    pub fn new(permanent: bool) -> &'static Metaspace {
        let (arena, (handles, shapes, abandoned)) = (Arena::new(permanent), Default::default());
        Box::leak(Box::new(Metaspace { arena, permanent, anchor: Late::new(), handles, shapes, abandoned }))
    }

    /// For a hidden class that could not be defined.
    pub fn abandon(&self) {
        self.abandoned.store(self.anchor.if_set().is_none(), Ordering::Relaxed);
    }

    pub fn is_dead(&self) -> bool {
        self.anchor.if_set().map_or_else(|| self.abandoned.load(Ordering::Relaxed), |anchor| anchor.peek().is_none())
    }

    /// Makes instances of `shape` keep the anchor alive, which must be set by now.
    pub fn hold_by(&self, shape: &Shape) {
        shape.holder.store(self.anchor.if_set().map_or(0, |anchor| anchor.address()), Ordering::Release);
    }
}
