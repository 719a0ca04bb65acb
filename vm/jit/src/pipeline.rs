//! The order of the passes.

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
use rustc_hash::FxHashSet;

use crate::bytecode::Outlines;
use crate::compilation::{Bailout, Compilation, Sizes};
use crate::host::{Host, PLACEHOLDERS};
use crate::ir::{AllocationSite, ControlFlow, Graph, MethodId, Site};
use crate::parse::parse;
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
        frequencies::estimate(&mut self.graph, &self.flow);
        self.report("parse");
        if self.improves_loops() {
            self.simplify();
        }
        self.replace_scalars();
        if self.improves_loops() {
            self.optimise_loops();
        }
        schedule::remove_dead_nodes(&mut self.graph);
        initialising_stores::fold(&mut self.graph);
        self.place_objects();
        self.count_objects();
        self.finish_blocks();
        self.report("final");
        self.graph.allocation_sites.iter().for_each(|site| self.compilation.note(|| self.verdict(site)));
    }

    fn improves_loops(&self) -> bool {
        self.compilation.tier == Tier::Optimising && !self.flow.loops.is_empty()
    }

    /// Escape analysis, in turns with the inlining that it makes possible.
    fn replace_scalars(&mut self) {
        let settings = self.compilation.escape;
        if !(settings.analysis && (settings.scalar_replacement || settings.lock_elision)) {
            return;
        }
        for round in 0..MOST_ROUNDS {
            let outcome = escape::analyse(self.compilation, &mut self.graph, &self.flow, round);
            self.notice_new_blocks();
            self.report("escape analysis");
            if outcome == Outcome::Unchanged || !self.simplify() && outcome != Outcome::Revealing {
                break;
            }
        }
    }

    fn optimise_loops(&mut self) {
        let predicated = loops::optimise(self.compilation, &mut self.graph, &self.flow);
        self.report("loops");
        if predicated {
            self.simplify();
        }
    }

    /// Moves the objects that are left into the frame or the parcel, and drops the locks that then need not be taken.
    fn place_objects(&mut self) {
        let (compilation, settings) = (self.compilation, self.compilation.escape);
        census::register_sites(compilation, &mut self.graph);
        let elides_locks = settings.analysis && settings.lock_elision && locks::can_elide(&self.graph, &self.flow);
        let private = match settings.analysis && settings.stack_allocation && !compilation.profiles() {
            true => stack::allocate(compilation, self.outlines, &mut self.graph, &self.flow, self.method, elides_locks),
            false => FxHashSet::default(),
        };
        if elides_locks {
            self.notice_new_blocks();
            locks::elide(&mut self.graph, &self.flow, &private);
        }
        if compilation.uses_parcels() && !self.starts_in_loop {
            parcels::offer(compilation, &mut self.graph, self.method);
        }
    }

    fn count_objects(&mut self) {
        if self.compilation.counting == Counting::WithOracle {
            oracle::report(self.compilation, &mut self.graph, self.starts_in_loop);
        }
        if self.compilation.counts() {
            census::lower(self.compilation, &mut self.graph);
        }
    }

    fn finish_blocks(&mut self) {
        if self.graph.blocks.len() == 1 {
            return;
        }
        selects::convert(&mut self.graph);
        self.flow = self.graph.control_flow();
        if self.improves_loops() && self.compilation.jit.vectorisation {
            vectorise::vectorise(&mut self.graph, &self.flow);
        }
        schedule::mark_cold_blocks(&mut self.graph, &self.flow);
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
        let place = |Site { method, bci }| host.method(method).place(bci);
        let cause = match site.escape {
            None => String::new(),
            Some((escape, None)) => format!(", {escape:?}"),
            Some((escape, Some(near))) => format!(", {escape:?} near {}", place(near)),
        };
        format!("{:?}: {} at {}{cause}", site.fate(), host.class(site.class).name, place(site.instruction))
    }
}
