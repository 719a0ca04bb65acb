//! A method's bytecode, with what running it has resolved and observed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use heapsmith_classfile::{Code, Flow, FrameKinds};

use super::{Method, Site, SwitchTable};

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
