//! The order of the passes.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use bumpalo::Bump;

use crate::compilation::{Bailout, Compilation};
use crate::host::Host;
use crate::ir::{AllocationSite, ControlFlow, Graph, MethodId};
use crate::parse::{Outlines, parse};
use crate::passes::escape::{self, Outcome};
use crate::passes::{census, frequencies, initialising_stores, locks, loops, schedule, selects, simplify, stack};
use crate::{EscapeSettings, JitSettings, Tier};

/// How often inlining and escape analysis take turns, at most.
const MOST_ROUNDS: u32 = 4;

/// Compiles a method, or its remainder from the loop header at `osr_bci`, to the graph that the back end takes.
pub fn optimise<'a>(
    arena: &'a Bump,
    host: &dyn Host,
    jit: &JitSettings,
    escape: &EscapeSettings,
    method: MethodId,
    osr_bci: Option<u16>,
    tier: Tier,
) -> Result<Graph<'a>, Bailout> {
    let name = (!jit.dump.is_empty()).then(|| host.method(method).full_name()).filter(|name| name.contains(&jit.dump));
    let notes = name.as_ref().map(|_| RefCell::default());
    let mut compilation = Compilation {
        arena,
        host,
        layout: host.layout(),
        tier,
        jit,
        escape,
        counts: host.counts_allocations(),
        failure: Cell::new(None),
        uninlinable: Vec::new(),
        notes,
    };
    let mut outlines = Outlines::default();
    loop {
        let graph = parse(&compilation, &mut outlines, method, osr_bci)?;
        let graph = Pipeline::run(&compilation, &mut outlines, method, graph);
        let notes = compilation.notes.as_ref().map(RefCell::take);
        match compilation.failure.take() {
            Some((culprit, bailout)) if culprit == method => return Err(bailout),
            Some((culprit, _)) => compilation.uninlinable.push(culprit),
            None => {
                if let Some((name, notes)) = name.zip(notes) {
                    eprint!("=== {name}{}\n{notes}", osr_bci.map_or(String::new(), |bci| format!(" @{bci}")));
                }
                return Ok(graph);
            }
        }
    }
}

struct Pipeline<'p, 'a> {
    compilation: &'p Compilation<'a, 'p>,
    outlines: &'p mut Outlines,
    method: MethodId,
    graph: Graph<'a>,
    flow: ControlFlow,
}

impl<'p, 'a> Pipeline<'p, 'a> {
    fn run(
        compilation: &'p Compilation<'a, 'p>,
        outlines: &'p mut Outlines,
        method: MethodId,
        mut graph: Graph<'a>,
    ) -> Graph<'a> {
        let flow = graph.control_flow();
        let mut pipeline = Pipeline { compilation, outlines, method, graph, flow };
        if compilation.failure.get().is_none() {
            pipeline.run_passes();
        }
        pipeline.graph
    }

    fn run_passes(&mut self) {
        let settings = self.compilation.escape;
        let improves_loops = self.compilation.tier == Tier::Optimising;
        frequencies::estimate(&mut self.graph, &self.flow);
        self.report("parse");
        if improves_loops && !self.flow.loops.is_empty() {
            self.simplify();
        }
        for round in
            (0..MOST_ROUNDS).filter(|_| settings.analysis && (settings.scalar_replacement || settings.lock_elision))
        {
            let outcome = escape::analyse(self.compilation, &mut self.graph, &self.flow, round);
            if self.graph.order.len() != self.flow.order.len() {
                self.flow = self.graph.control_flow();
            }
            self.report("escape analysis");
            if outcome == Outcome::Unchanged || !self.simplify() && outcome != Outcome::Revealing {
                break;
            }
        }
        if improves_loops && !self.flow.loops.is_empty() {
            let predicated = loops::optimise(self.compilation, &mut self.graph, &self.flow);
            self.report("loops");
            if predicated {
                self.simplify();
            }
        }
        schedule::remove_dead_nodes(&mut self.graph);
        initialising_stores::fold(&mut self.graph);
        census::register_sites(self.compilation, &mut self.graph);
        let elides_locks = settings.analysis && settings.lock_elision && locks::can_elide(&self.graph, &self.flow);
        let mut private = Default::default();
        if settings.analysis && settings.stack_allocation && !self.compilation.profiles() {
            private = stack::allocate(
                self.compilation,
                self.outlines,
                &mut self.graph,
                &self.flow,
                self.method,
                elides_locks,
            );
        }
        if elides_locks {
            locks::elide(&mut self.graph, &self.flow, &private);
        }
        if self.compilation.counts {
            census::lower(self.compilation, &mut self.graph);
        }
        if self.graph.blocks.len() > 1 {
            selects::convert(&mut self.graph);
            self.flow = self.graph.control_flow();
            schedule::order_blocks(&mut self.graph, &self.flow);
        }
        self.report("final");
        self.graph.allocation_sites.iter().for_each(|site| self.compilation.note(|| self.verdict(site)));
    }

    /// Says whether it inlined a call.
    fn simplify(&mut self) -> bool {
        for turn in 0..MOST_ROUNDS {
            let mut simplified = simplify::simplify(self.compilation, self.outlines, &self.graph, &self.flow);
            if self.compilation.failure.get().is_some() {
                return false;
            }
            self.flow = simplified.graph.control_flow();
            self.graph = simplified.graph;
            frequencies::estimate(&mut self.graph, &self.flow);
            self.report("simplify");
            if !simplified.inlined {
                return turn > 0;
            }
        }
        true
    }

    fn report(&self, pass: &str) {
        self.compilation.note(|| format!("--- {pass}\n{}", self.graph));
        if self.compilation.jit.verify
            && let Err(defect) = self.graph.verify()
        {
            panic!("{} after {pass}: {defect}\n{}", self.compilation.host.method(self.method).full_name(), self.graph);
        }
    }

    fn verdict(&self, site: &AllocationSite) -> String {
        let host = self.compilation.host;
        let place = |method, bci| host.method(method).place(bci);
        let mut line =
            format!("{:?}: {} at {}", site.fate(), host.class(site.class).name, place(site.method, site.bci));
        if let Some((escape, at)) = site.escape {
            let _ = write!(
                line,
                ", {escape:?}{}",
                at.map_or(String::new(), |(method, bci)| format!(" near {}", place(method, bci)))
            );
        }
        line
    }
}
