//! A method's bytecode, with what running it has resolved and observed.
//!
//! Profiles are updated without synchronisation: a race loses a count, and nothing relies on them being exact.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use heapsmith_classfile::{Code, Flow, FrameKinds};
use heapsmith_heap_layout::Shape;
use once_cell::race::OnceRef;

use super::{Class, Field, Global, Method};

/// What a symbolic reference resolved to.
#[derive(Clone, Copy)]
pub enum Link {
    /// For an instruction that allocates an array, the class of the array.
    Class(&'static Class),
    Field(&'static Field),
    /// For `invokespecial`, the method that it selects.
    Method(&'static Method),
    /// An `invokedynamic`, or a call of a signature-polymorphic method: a static call of `target` with the same
    /// arguments and then the appendix.
    Adapter {
        target: &'static Method,
        appendix: Option<Global>,
    },
    Object(Option<Global>),
    /// A dynamic constant of a primitive type, as an interpreter slot.
    Primitive(u64),
    /// Resolution threw this LinkageError, and always will.
    Failed(Global),
}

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

pub struct Body {
    pub code: Code<'static>,
    /// In the order of the bytecode.
    pub sites: &'static [Site],
    pub switches: &'static [SwitchTable],
    /// The addresses of the interpreter's two forms of the code, which it makes when it needs them.
    pub programs: [OnceLock<usize>; 2],
    flow: OnceLock<Box<Flow>>,
    /// For each bytecode index, whether an exception has come out of it, and whether a handler there has caught one.
    exceptions: OnceLock<Box<[[AtomicBool; 2]]>>,
}

impl Body {
    pub fn new(code: Code<'static>, sites: &'static [Site], switches: &'static [SwitchTable]) -> Body {
        Body { code, sites, switches, programs: Default::default(), flow: OnceLock::new(), exceptions: OnceLock::new() }
    }

    pub fn site(&self, bci: u16) -> Option<&'static Site> {
        let sites = self.sites;
        sites.binary_search_by_key(&bci, |site| site.bci).ok().map(|index| &sites[index])
    }

    pub fn switch(&self, bci: u16) -> Option<&'static SwitchTable> {
        self.switches.iter().find(|table| table.bci == bci)
    }

    /// The kinds of `method`'s slots before the instruction at `bci`, which has been reached.
    pub fn kinds_at(&self, method: &Method, bci: u16) -> FrameKinds {
        const RUNS: &str = "code that runs is well formed";
        let pool = &method.class.file.pool;
        let flow =
            self.flow.get_or_init(|| Flow::analyse(&self.code, pool, method.argument_kinds()).expect(RUNS).into());
        flow.kinds_at(&self.code, pool, bci).expect(RUNS)
    }

    fn exception_flags(&self, bci: u16) -> &[AtomicBool; 2] {
        &self.exceptions.get_or_init(|| self.code.bytes.iter().map(|_| Default::default()).collect())[usize::from(bci)]
    }

    pub fn record_throw(&self, bci: u16) {
        self.exception_flags(bci)[0].store(true, Relaxed);
    }

    pub fn record_catch(&self, handler_bci: u16) {
        self.exception_flags(handler_bci)[1].store(true, Relaxed);
    }

    pub fn has_thrown(&self, bci: u16) -> bool {
        self.exceptions.get().is_some_and(|flags| flags[usize::from(bci)][0].load(Relaxed))
    }

    pub fn has_caught(&self, handler_bci: u16) -> bool {
        self.exceptions.get().is_some_and(|flags| flags[usize::from(handler_bci)][1].load(Relaxed))
    }
}
