//! Copies a graph through the emitter, which simplifies it again with all that is now known.
//!
//! Unlike the parser, this pass sees whole loops: which phis are redundant, which values only rise or fall, and which
//! memory stays as it is. It drops what is dead, and inlines the calls whose targets have become known.

use crate::compilation::Compilation;
use crate::emit::{Emitter, Ended, Path, Reached};
use crate::host::Literal;
use crate::ir::{
    Binary, BlockId, Callee, Contents, ControlFlow, Graph, MethodId, OnException, Operation, Snapshot, Stamp, StateId,
    Terminator, Test, Type, Value,
};
use crate::parse::{Outlines, Scope, inline, result_type, should_inline, type_of};

pub struct Simplified<'a> {
    pub graph: Graph<'a>,
    pub inlined: bool,
}

struct Copier<'p, 'a, 'c> {
    old: &'p Graph<'a>,
    flow: &'p ControlFlow,
    emitter: Emitter<'a, 'c>,
    outlines: &'p mut Outlines,
    needed: Vec<bool>,
    /// For a redundant phi, the one value that it merges. For any other value, itself.
    originals: Vec<Value>,
    values: Vec<Option<Value>>,
    states: Vec<Option<StateId>>,
    /// The paths that have got to each block, and the old blocks from which they come.
    arrivals: Vec<Vec<(Path, BlockId)>>,
    /// The copy of each loop header.
    headers: Vec<Option<BlockId>>,
    inlined: bool,
}

pub fn simplify<'a>(
    compilation: &Compilation<'a, '_>,
    outlines: &mut Outlines,
    old: &Graph<'a>,
    flow: &ControlFlow,
) -> Simplified<'a> {
    let (emitter, parameters) = Emitter::new(compilation, &old.parameters, old.result);
    let mut copier = Copier {
        old,
        flow,
        emitter,
        outlines,
        needed: old.needed_values(),
        originals: find_originals(old),
        values: vec![None; old.nodes.len()],
        states: vec![None; old.states.len()],
        arrivals: vec![Vec::new(); old.blocks.len()],
        headers: vec![None; flow.loops.len()],
        inlined: false,
    };
    copier.emitter.graph.allocation_sites.extend_from_slice(&old.allocation_sites);
    for (&parameter, copy) in old[Graph::ENTRY].nodes.iter().zip(parameters) {
        copier.define(parameter, copy);
    }
    for &block in &old.order {
        let _ = copier.copy_block(block);
    }
    Simplified { graph: copier.emitter.graph, inlined: copier.inlined }
}

fn resolve(originals: &[Value], mut value: Value) -> Value {
    while originals[value.index()] != value {
        value = originals[value.index()];
    }
    value
}

fn find_originals(graph: &Graph) -> Vec<Value> {
    let mut originals: Vec<_> = (0..graph.nodes.len() as u32).map(Value).collect();
    let mut phis: Vec<_> = graph.order.iter().flat_map(|&block| graph[block].phis.iter().copied()).collect();
    loop {
        let count = phis.len();
        phis.retain(|&phi| {
            let mut inputs =
                graph[phi].inputs.iter().map(|&input| resolve(&originals, input)).filter(|&input| input != phi);
            let only = inputs.next().filter(|&first| inputs.all(|other| other == first));
            originals[phi.index()] = only.unwrap_or(phi);
            only.is_none()
        });
        if phis.len() == count {
            return originals;
        }
    }
}

impl<'a> Copier<'_, 'a, '_> {
    fn value(&mut self, old: Value) -> Value {
        let old = resolve(&self.originals, old);
        *self.values[old.index()].get_or_insert_with(|| match self.old[old].operation {
            Operation::Constant(bits) => self.emitter.literal(self.old[old].ty, Literal::Bits(bits)),
            Operation::Object(handle) => self.emitter.object(handle),
            other => unreachable!("v{} = {other} is used before it is defined", old.0),
        })
    }

    /// For a node whose stamp does not follow from its inputs.
    fn define(&mut self, old: Value, new: Value) {
        self.emitter.declare(new, self.old[old].stamp);
        self.emitter.graph[new].allocation_site = self.old[old].allocation_site;
        self.values[old.index()] = Some(new);
    }

    fn state(&mut self, old: StateId) -> StateId {
        if let Some(copy) = self.states[old.index()] {
            return copy;
        }
        let mut state = self.old[old].clone();
        state.caller = state.caller.map(|caller| self.state(caller));
        state.rename(&mut |value| self.value(value));
        *self.states[old.index()].insert(self.emitter.graph.add_state(state))
    }

    fn snapshot(&mut self, node: Value) -> Snapshot<'a> {
        let mut snapshot = self.old[node].snapshot.clone().expect("such a node has a snapshot");
        snapshot.frame = self.state(snapshot.frame);
        snapshot.rename(&mut |value| self.value(value));
        snapshot
    }

    fn kept_phis(&self, block: BlockId) -> Vec<Value> {
        let phis = self.old[block].phis.iter().copied();
        phis.filter(|&phi| self.needed[phi.index()] && self.originals[phi.index()] == phi).collect()
    }

    fn copy_block(&mut self, block: BlockId) -> Reached {
        let old = self.old;
        if block != Graph::ENTRY {
            self.enter(block)?;
        }
        for &node in &old[block].nodes {
            if self.needed[node.index()] && self.values[node.index()].is_none() {
                self.copy_node(block, node)?;
            }
        }
        Err(self.copy_terminator(block))
    }

    fn enter(&mut self, block: BlockId) -> Reached {
        let old = self.old;
        let (paths, sources): (Vec<_>, Vec<_>) = std::mem::take(&mut self.arrivals[block.index()]).into_iter().unzip();
        self.emitter.join(paths)?;
        let predecessors = &old[block].predecessors;
        if let Some(id) = self.flow.headed_by(block.index()) {
            let trips = old[block].frequency / old[predecessors[0]].frequency;
            self.headers[id] = Some(self.emitter.open_loop(trips, &old.clobbers_of_loop(self.flow, id)));
            for phi in self.kept_phis(block) {
                let initial = self.value(old[phi].inputs[0]);
                self.values[phi.index()] = Some(self.emitter.loop_phi(initial, self.loop_stamp(phi, initial)));
            }
            return Ok(());
        }
        for phi in self.kept_phis(block) {
            let edges = predecessors.iter().zip(&old[phi].inputs).filter(|edge| sources.contains(edge.0));
            let mut edges: Vec<_> = edges.collect();
            edges.sort_by_key(|edge| self.flow.position(edge.0.index()));
            let inputs: Vec<_> = edges.into_iter().map(|edge| self.value(*edge.1)).collect();
            let merged = self.emitter.merge(&inputs);
            self.emitter.learn(merged, old[phi].stamp);
            self.values[phi.index()] = Some(merged);
        }
        Ok(())
    }

    /// What holds of a loop's phi on entry and after every trip.
    fn loop_stamp(&self, phi: Value, initial: Value) -> Stamp {
        let (first, next) = (self.emitter.stamp(initial), &self.old[resolve(&self.originals, self.old[phi].inputs[1])]);
        let mut stamp = self.emitter.union(first, next.stamp);
        // A sum has a narrower range than its type only if it cannot overflow.
        if next.operation == Operation::Binary(Binary::Add) && next.stamp != Stamp::of(next.ty) && next.inputs[0] == phi
        {
            let step = self.old[next.inputs[1]].stamp;
            if step.low >= 0 {
                stamp.low = first.low;
            } else if step.high <= 0 {
                stamp.high = first.high;
            }
        }
        stamp
    }

    fn copy_node(&mut self, block: BlockId, old: Value) -> Reached {
        let node = &self.old[old];
        let inputs: Vec<_> = node.inputs.iter().map(|&input| self.value(input)).collect();
        let index = |access: crate::ir::Access| access.shift.map(|_| inputs[1]);
        match node.operation {
            Operation::Load(access) => {
                self.values[old.index()] =
                    Some(self.emitter.load(access, inputs[0], index(access), node.ty, node.stamp));
            }
            Operation::Store(access) => self.emitter.store(access, inputs[0], index(access), inputs[inputs.len() - 1]),
            Operation::Assume(access) => self.emitter.assume_field(access, inputs[0], inputs[1]),
            Operation::Guard(condition, reason) => {
                let test = Test(inputs[0], condition, inputs[1]);
                if self.emitter.decide(test) != crate::emit::Decision::Known(true) {
                    let state = self.snapshot(old);
                    self.emitter.guard(test, reason, state)?;
                }
            }
            Operation::Call { callee, on_exception, parcel } => {
                self.copy_call(block, old, (callee, on_exception, parcel), inputs)?
            }
            Operation::Narrow(_)
                if self.old[old].stamp == self.emitter.graph[inputs[0]].stamp
                    && !matches!(self.emitter.graph[inputs[0]].operation, Operation::Call { .. }) =>
            {
                self.values[old.index()] = Some(inputs[0])
            }
            operation if operation.is_pure() => {
                self.values[old.index()] = Some(self.emitter.pure(operation, node.ty, &inputs))
            }
            operation => {
                let copy = match node.snapshot.as_ref().map(|_| self.snapshot(old)) {
                    Some(state) => self.emitter.append_with(operation, node.ty, &inputs, state),
                    None => self.emitter.append(operation, node.ty, &inputs),
                };
                self.define(old, copy);
            }
        }
        Ok(())
    }

    /// The method that a call runs, if something has been learned since it was last considered for inlining.
    fn bind(&self, call: Value, callee: Callee, inputs: &mut Vec<Value>) -> Option<MethodId> {
        match callee {
            Callee::Direct(target) => {
                let mut arguments = self.old[call].inputs.iter().zip(inputs);
                let is_newly_fresh = |(&old, &mut new)| {
                    !self.old[old as Value].operation.allocates()
                        && self.emitter.graph[new as Value].operation.allocates()
                };
                arguments.any(is_newly_fresh).then_some(target)
            }
            Callee::Indirect => {
                let address = self.emitter.graph.bits(*inputs.last()?).filter(|&address| address != 0)?;
                inputs.pop();
                Some(MethodId(address as usize))
            }
            _ => {
                let target = self.emitter.host.select(self.emitter.stamp(inputs[0]).exact_class()?, callee)?;
                // Behind a cast that is bound to fail, the class may have any other method in that place.
                let info = self.emitter.host.method(target);
                let types = inputs.iter().map(|&input| self.emitter.ty(input));
                (info.argument_kinds().map(type_of).eq(types) && result_type(&info) == self.old[call].ty)
                    .then_some(target)
            }
        }
    }

    fn copy_call(
        &mut self,
        block: BlockId,
        old: Value,
        (callee, on_exception, parcel): (Callee, OnException, Option<Contents>),
        mut inputs: Vec<Value>,
    ) -> Reached {
        let (state, bound) = (self.snapshot(old), self.bind(old, callee, &mut inputs));
        if let Some(target) = bound {
            let info = self.emitter.host.method(target);
            if should_inline(&self.emitter, self.outlines, state.frame, target, &info, &inputs) {
                return self.inline_call(block, old, on_exception, (target, &inputs), state);
            }
        }
        let callee = bound.map_or(callee, Callee::Direct);
        let (result, thrown) = self.emitter.call((callee, on_exception, parcel), self.old[old].ty, &inputs, state);
        self.define(old, result);
        thrown.into_iter().for_each(|(path, exception)| self.arrive_at_handler(block, path, exception));
        Ok(())
    }

    fn inline_call(
        &mut self,
        block: BlockId,
        old: Value,
        on_exception: OnException,
        (target, arguments): (MethodId, &[Value]),
        state: Snapshot<'a>,
    ) -> Reached {
        self.inlined = true;
        let scope = Scope { caller: Some(state.clone()), intercepts: on_exception != OnException::Unwind };
        let exits = inline(&mut self.emitter, self.outlines, &scope, target, arguments);
        if let Ok(exception) = self.emitter.join_values(exits.throws) {
            match on_exception {
                OnException::Unwind => drop(self.emitter.terminate(Terminator::Unwind(exception))),
                OnException::Deoptimize => drop(self.emitter.throw_in_interpreter(exception, state)),
                OnException::Edge => {
                    let path = self.emitter.suspend();
                    self.arrive_at_handler(block, path, exception);
                }
            }
        }
        let (paths, results): (Vec<_>, Vec<_>) = exits.returns.into_iter().unzip();
        self.emitter.join(paths)?;
        if self.old[old].ty != Type::Void {
            let result = self.emitter.merge(&results.into_iter().flatten().collect::<Vec<_>>());
            self.emitter.learn(result, self.old[old].stamp);
            self.values[old.index()] = Some(result);
        }
        Ok(())
    }

    fn arrive_at_handler(&mut self, block: BlockId, path: Path, exception: Value) {
        let Terminator::Catch { handler, .. } = self.old[block].terminator else {
            unreachable!("the call has an edge")
        };
        self.values[self.old[handler].nodes[0].index()] = Some(exception);
        self.arrivals[handler.index()].push((path, block));
    }

    fn copy_terminator(&mut self, block: BlockId) -> Ended {
        let old = self.old;
        let (paths, targets): (Vec<_>, Vec<_>) = match old[block].terminator {
            Terminator::Jump(target) | Terminator::Catch { normal: target, .. } => {
                let id = self.flow.headed_by(target.index());
                if let Some(header) = id.and_then(|id| self.headers[id]) {
                    let next: Vec<_> =
                        self.kept_phis(target).iter().map(|&phi| self.value(old[phi].inputs[1])).collect();
                    return self.emitter.close_loop(header, &next);
                }
                self.arrivals[target.index()].push((self.emitter.suspend(), block));
                return Ended;
            }
            Terminator::Branch { condition, left, right, taken, not_taken, probability } => {
                let test = Test(self.value(left), condition, self.value(right));
                (self.emitter.branch(test, probability).into(), vec![taken, not_taken])
            }
            Terminator::Switch { key, ref cases, default } => {
                let mut targets: Vec<_> = old[block].terminator.successors().collect();
                targets.sort_unstable();
                targets.dedup();
                let choice = |target| targets.partition_point(|&other| other < target);
                let cases: Vec<_> = cases.iter().map(|&(key, target)| (key, choice(target))).collect();
                let weights: Vec<_> = targets.iter().map(|&target| old[target].frequency).collect();
                let key = self.value(key);
                (self.emitter.switch(key, &cases, choice(default), &weights), targets)
            }
            Terminator::Return(value) => {
                let value = value.map(|value| self.value(value));
                return self.emitter.terminate(Terminator::Return(value));
            }
            Terminator::Unwind(exception) => {
                let exception = self.value(exception);
                return self.emitter.terminate(Terminator::Unwind(exception));
            }
            Terminator::Unreachable => return Ended,
        };
        for (path, target) in paths.into_iter().zip(targets) {
            self.arrivals[target.index()].extend(path.map(|path| (path, block)));
        }
        Ended
    }
}
