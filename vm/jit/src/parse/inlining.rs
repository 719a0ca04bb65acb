//! Which calls are inlined.

use heapsmith_classfile::access;

use super::Candidate;
use crate::Tier;
use crate::bytecode::Outlines;
use crate::emit::Emitter;
use crate::host::InliningHint;
use crate::ir::{Snapshot, StateId, Value};

/// Where a method is parsed.
#[derive(Default)]
pub struct Scope<'a> {
    /// The state of the call, if the method is inlined.
    pub caller: Option<Snapshot<'a>>,
    /// Whether a frame around it has a handler or a lock.
    pub intercepts: bool,
}

/// A kind of call that is inlined.
struct Allowance {
    /// Of the callee's bytecode.
    bytes: usize,
    /// The least executions of the call for each entry to the compiled code.
    frequency: f32,
    /// The size of the graph at which the allowance ends.
    nodes: usize,
    depth: usize,
    /// The most machine code that the callee may have on its own.
    compiled_bytes: usize,
}

const ANY: usize = usize::MAX;
const FORCED: Allowance = Allowance { bytes: ANY, frequency: 0.0, nodes: 12_000, depth: 64, compiled_bytes: ANY };
const TRIVIAL: Allowance = Allowance { bytes: 10, frequency: 0.0, nodes: 8000, depth: 40, compiled_bytes: 1000 };
const SMALL: Allowance = Allowance { bytes: 35, frequency: 0.01, nodes: 3000, depth: 20, compiled_bytes: 1500 };
const HOT: Allowance = Allowance { bytes: 325, frequency: 0.2, nodes: 1500, depth: 15, compiled_bytes: 2500 };
/// For a call whose argument is a new object, which only inlining can keep off the heap.
const REVEALING: Allowance = Allowance { bytes: 800, frequency: 0.2, nodes: 3000, depth: 30, compiled_bytes: 6000 };

/// For a cold call that is given an object of a hot path. The frequency that counts is the allocation's.
const SHIELDING: Allowance = Allowance { bytes: 100, frequency: 0.0, nodes: 1500, depth: 20, compiled_bytes: 1500 };

/// How many frames of one method may be inlined into another of its frames.
const RECURSION: usize = 1;
/// The same for wrappers and adapters, which call that method of another object and so do come to an end.
const CHAIN: usize = 8;

/// Whether the graph is small enough to grow for the sake of speed.
pub(super) fn has_room(emitter: &Emitter) -> bool {
    emitter.size() < HOT.nodes
}

impl Candidate<'_> {
    /// `caller` is the state of the call.
    pub fn is_worth_inlining(self, emitter: &Emitter, outlines: &mut Outlines, caller: StateId) -> bool {
        let refusal = self.refusal(emitter, outlines, caller);
        emitter.compilation.note(|| {
            let (indent, bci) = (2 * emitter.graph.frames(caller).count(), emitter.graph[caller].bci);
            format!("{:indent$}@{bci} {}: {}", "", self.info.full_name(), refusal.unwrap_or("inlined"))
        });
        refusal.is_none()
    }

    fn refusal(self, emitter: &Emitter, outlines: &mut Outlines, caller: StateId) -> Option<&'static str> {
        let Candidate { method, info, arguments } = self;
        let (graph, compilation) = (&emitter.graph, emitter.compilation);
        let Some(code) = info.code else { return Some("native, or never run") };
        let hint = super::intrinsics::inlining_hint(info);
        if !compilation.jit.inlining || hint == InliningHint::Never || compilation.uninlinable.contains(&method) {
            return Some("not allowed");
        }
        let is_new = |&argument: &Value| graph[argument].operation.allocates();
        let (forced, reveals) = (hint == InliningHint::Always, arguments.iter().any(is_new));
        let is_chain =
            forced || !info.has(access::STATIC) && is_new(&arguments[0]) && code.bytes.len() <= 2 * SMALL.bytes;
        if graph.frames(caller).filter(|frame| frame.method == method).count()
            > if is_chain { CHAIN } else { RECURSION }
        {
            return Some("recursive");
        }
        let compiled_bytes = emitter.host.compiled_size(method).unwrap_or(0);
        let mut depth = graph.frames(caller).count();
        if (HOT.depth..FORCED.depth).contains(&depth) {
            // One call through a method handle may take a dozen frames that leave no code.
            depth -= graph
                .frames(caller)
                .filter(|frame| emitter.host.method(frame.method).hint == InliningHint::Always)
                .count();
        }
        let allows = |allowance: &Allowance| {
            code.bytes.len() <= allowance.bytes
                && emitter.frequency() >= allowance.frequency
                && emitter.size() < allowance.nodes
                && depth < allowance.depth
                && compiled_bytes <= allowance.compiled_bytes
        };
        let shields = |&argument: &Value| emitter.allocation_frequency(argument) >= Some(REVEALING.frequency);
        let is_worth_time = || {
            [SMALL, HOT].iter().any(allows)
                || reveals && allows(&REVEALING)
                || arguments.iter().any(shields) && allows(&SHIELDING)
        };
        if !(allows(&TRIVIAL) || forced && allows(&FORCED) || compilation.tier == Tier::Optimising && is_worth_time()) {
            return Some("too large or too cold");
        }
        outlines.of(method, code).is_none().then_some("unusable")
    }
}
