//! Copies a graph through the emitter, which simplifies it again with all that is now known.
//!
//! Unlike the parser, this pass sees whole loops: which phis are redundant, which values only rise or fall, and which
//! memory stays as it is. It drops what is dead, and inlines the calls whose targets have become known.

mod calls;
mod phis;

use crate::bytecode::Outlines;
use crate::compilation::Compilation;
use crate::emit::{Decision, Emitter, Ended, Path, Reached};
use crate::host::Literal;
use crate::ir::{
    Access, Binary, BlockId, ControlFlow, Graph, Operation, Snapshot, Stamp, StateId, Terminator, Test, Value,
};
use phis::Originals;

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
    originals: Originals,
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
        originals: Originals::find(old),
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

impl<'a> Copier<'_, 'a, '_> {
    fn value(&mut self, old: Value) -> Value {
        let old = self.originals.of(old);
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
        phis.filter(|&phi| self.needed[phi.index()] && self.originals.of(phi) == phi).collect()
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
        let (first, next) = (self.emitter.stamp(initial), &self.old[self.originals.of(self.old[phi].inputs[1])]);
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
        let index = |access: Access| access.shift.map(|_| inputs[1]);
        match node.operation {
            Operation::Load(access) => {
                self.values[old.index()] =
                    Some(self.emitter.load(access, inputs[0], index(access), node.ty, node.stamp));
            }
            Operation::Store(access) => self.emitter.store(access, inputs[0], index(access), inputs[inputs.len() - 1]),
            Operation::Assume(access) => self.emitter.assume_field(access, inputs[0], inputs[1]),
            Operation::Guard(condition, reason) => {
                let test = Test(inputs[0], condition, inputs[1]);
                if self.emitter.decide(test) != Decision::Known(true) {
                    let state = self.snapshot(old);
                    self.emitter.guard(test, reason, state)?;
                }
            }
            Operation::Call(call) => self.copy_call(block, old, call, inputs)?,
            // A call may give the parcel, which is of the same class and yet no real object.
            Operation::Narrow(_)
                if self.old[old].stamp == self.emitter.graph[inputs[0]].stamp
                    && !matches!(self.emitter.graph[inputs[0]].operation, Operation::Call(_)) =>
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
