//! The order of the passes.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use bumpalo::Bump;

use crate::compilation::{Bailout, Compilation, Sizes};
use crate::host::{Host, PLACEHOLDERS};
use crate::ir::{AllocationSite, ControlFlow, Graph, MethodId};
use crate::parse::{Outlines, parse};
use crate::passes::escape::{self, Outcome};
use crate::passes::{
    census, frequencies, initialising_stores, locks, loops, oracle, parcels, schedule, selects, simplify, stack,
    vectorise,
};
use crate::{Counting, EscapeSettings, JitSettings, Tier};

/// How often inlining and escape analysis take turns, at most.
const MOST_ROUNDS: u32 = PLACEHOLDERS as u32;

/// The graph that the back end takes.
pub struct Optimised<'a> {
    pub graph: Graph<'a>,
    /// If that one counts objects, the one that an ordinary run would have had.
    pub uncounted: Option<Graph<'a>>,
}

/// Compiles a method, or its remainder from the loop header at `osr_bci`.
pub fn optimise<'a>(
    arena: &'a Bump,
    host: &dyn Host,
    jit: &JitSettings,
    escape: &EscapeSettings,
    method: MethodId,
    osr_bci: Option<u16>,
    tier: Tier,
) -> Result<Optimised<'a>, Bailout> {
    let mut compilation = Compilation {
        arena,
        host,
        layout: host.layout(),
        tier,
        jit,
        escape,
        counting: Counting::Off,
        sizes: RefCell::new(Sizes::Actual),
        failure: Cell::new(None),
        uninlinable: Vec::new(),
        notes: None,
    };
    let mut outlines = Outlines::default();
    let mut uncounted = None;
    if host.counting() != Counting::Off {
        compilation.sizes.replace(Sizes::Recording(Vec::new()));
        uncounted = Some(compile(&mut compilation, &mut outlines, method, osr_bci)?);
        if let Sizes::Recording(sizes) = compilation.sizes.replace(Sizes::Actual) {
            compilation.sizes.replace(Sizes::Replaying(sizes.into_iter()));
        }
        (compilation.counting, compilation.uninlinable) = (host.counting(), Vec::new());
    }
    let name = (!jit.dump.is_empty()).then(|| host.method(method).full_name()).filter(|name| name.contains(&jit.dump));
    compilation.notes = name.as_ref().map(|_| RefCell::default());
    let graph = compile(&mut compilation, &mut outlines, method, osr_bci)?;
    if let Some((name, notes)) = name.zip(compilation.notes) {
        eprint!("=== {name}{}\n{}", osr_bci.map_or(String::new(), |bci| format!(" @{bci}")), notes.into_inner());
    }
    Ok(Optimised { graph, uncounted })
}

/// Starts again, without it, whenever an inlined method turns out to be unusable.
fn compile<'a>(
    compilation: &mut Compilation<'a, '_>,
    outlines: &mut Outlines,
    method: MethodId,
    osr_bci: Option<u16>,
) -> Result<Graph<'a>, Bailout> {
    loop {
        compilation.notes.as_ref().map(RefCell::take);
        let graph = parse(compilation, outlines, method, osr_bci)?;
        let graph = Pipeline::run(compilation, outlines, method, osr_bci.is_some(), graph);
        match compilation.failure.take() {
            Some((culprit, bailout)) if culprit == method => return Err(bailout),
            Some((culprit, _)) => compilation.uninlinable.push(culprit),
            None => return Ok(graph),
        }
    }
}

struct Pipeline<'p, 'a> {
    compilation: &'p Compilation<'a, 'p>,
    outlines: &'p mut Outlines,
    method: MethodId,
    /// Whether the code takes over an interpreted frame.
    starts_in_loop: bool,
    graph: Graph<'a>,
    flow: ControlFlow,
}

impl<'p, 'a> Pipeline<'p, 'a> {
    fn run(
        compilation: &'p Compilation<'a, 'p>,
        outlines: &'p mut Outlines,
        method: MethodId,
        starts_in_loop: bool,
        mut graph: Graph<'a>,
    ) -> Graph<'a> {
        let flow = graph.control_flow();
        let mut pipeline = Pipeline { compilation, outlines, method, starts_in_loop, graph, flow };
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
            self.notice_new_blocks();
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
            self.notice_new_blocks();
            locks::elide(&mut self.graph, &self.flow, &private);
        }
        if self.compilation.uses_parcels() && !self.starts_in_loop {
            parcels::offer(self.compilation, &mut self.graph, self.method);
        }
        if self.compilation.counting == Counting::WithOracle {
            oracle::report(self.compilation, &mut self.graph, self.starts_in_loop);
        }
        if self.compilation.counts() {
            census::lower(self.compilation, &mut self.graph);
        }
        if self.graph.blocks.len() > 1 {
            selects::convert(&mut self.graph);
            self.flow = self.graph.control_flow();
            if improves_loops && self.compilation.jit.vectorisation {
                vectorise::vectorise(&mut self.graph, &self.flow);
            }
            schedule::order_blocks(&mut self.graph, &self.flow);
        }
        self.report("final");
        self.graph.allocation_sites.iter().for_each(|site| self.compilation.note(|| self.verdict(site)));
    }

    fn notice_new_blocks(&mut self) {
        if self.graph.order.len() != self.flow.order.len() {
            self.flow = self.graph.control_flow();
        }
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
