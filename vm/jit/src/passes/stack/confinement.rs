//! Which allocations are confined to the compiled frame.
//!
//! References that meet in a phi or a select form a *group*, which escapes as a whole. Each allocation has one place in
//! the frame, so one that is *carried*, whose object from one trip of a loop may be alive on the next, gets none.

use heapsmith_heap_layout::{ShapeKind, Storage};
use rustc_hash::FxHashMap;

use crate::bytecode::{Outlines, only_borrows};
use crate::compilation::Compilation;
use crate::ir::{
    BlockId, Call, Callee, Cause, ControlFlow, Escape, Graph, Operation, ShapeId, Terminator, Type, Value,
};
use crate::passes::reasons::escape_through;

#[derive(Default)]
struct Group {
    classes: Vec<ShapeId>,
    members: Vec<(BlockId, Value)>,
    carried: Vec<Value>,
    /// Whether objects from elsewhere flow in.
    is_mixed: bool,
    /// Whether locks on objects in the frame will be elided, and whether this group has any.
    may_lock: bool,
    is_locked: bool,
    escape: Option<Cause>,
}

#[derive(Default)]
pub struct Groups {
    parents: FxHashMap<Value, Value>,
    /// By leader, those that hold an allocation.
    groups: FxHashMap<Value, Group>,
}

/// The values that flow into a phi or a select of references.
fn merged<'g>(graph: &'g Graph, node: Value) -> &'g [Value] {
    match (graph[node].operation, graph[node].ty) {
        (Operation::Phi, Type::Reference) => &graph[node].inputs,
        (Operation::Select(_), Type::Reference) => &graph[node].inputs[2..],
        _ => &[],
    }
}

impl Groups {
    pub fn find(
        compilation: &Compilation,
        outlines: &mut Outlines,
        graph: &Graph,
        flow: &ControlFlow,
        allocations: &[(BlockId, Value)],
        elides_locks: bool,
    ) -> Groups {
        let mut groups = Groups::default();
        groups.form(graph, allocations, elides_locks);
        graph.order.iter().for_each(|&block| groups.check_block(compilation, outlines, graph, block));
        groups.find_carried(graph, flow);
        groups
    }

    fn form(&mut self, graph: &Graph, allocations: &[(BlockId, Value)], elides_locks: bool) {
        let nodes =
            || graph.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes).copied());
        let is_own = |value: Value| graph[value].operation.allocates() || !merged(graph, value).is_empty();
        for node in nodes() {
            merged(graph, node).iter().filter(|&&input| is_own(input)).for_each(|&input| self.unite(node, input));
        }
        for &(block, node) in allocations {
            let (group, class) = (self.groups.entry(self.leader(node)).or_default(), graph[node].allocated_class());
            group.may_lock = elides_locks;
            group.classes.push(class);
            group.members.push((block, node));
            if graph.is_excluded(node) {
                group.escape = Some((Escape::Excluded, None));
            } else if matches!(class.0.kind, ShapeKind::Weak(_)) {
                group.escape = Some((Escape::Weak, None));
            }
        }
        let is_foreign = |&input: &Value| !is_own(input) && graph.bits(input).is_none();
        for node in nodes().filter(|&node| merged(graph, node).iter().any(is_foreign)) {
            self.groups.entry(self.leader(node)).and_modify(|group| group.is_mixed = true);
        }
    }

    fn find_carried(&mut self, graph: &Graph, flow: &ControlFlow) {
        for (id, cycle) in flow.loops.iter().enumerate() {
            for &phi in &graph.blocks[cycle.header].phis {
                let Some(group) = self.confined(graph, phi) else { continue };
                let inside = group.members.iter().filter(|member| flow.contains(id, member.0.index()));
                group.carried.extend(inside.map(|member| member.1));
                if group.is_locked && !group.carried.is_empty() {
                    group.escape = Some((Escape::Carried, None));
                }
            }
        }
    }

    pub fn leader(&self, value: Value) -> Value {
        std::iter::successors(Some(value), |member| self.parents.get(member).copied()).last().unwrap_or(value)
    }

    fn unite(&mut self, first: Value, second: Value) {
        let (first, second) = (self.leader(first), self.leader(second));
        if first != second {
            self.parents.insert(first.max(second), first.min(second));
        }
    }

    pub fn escape(&self, allocation: Value) -> Option<Cause> {
        self.groups[&self.leader(allocation)].escape
    }

    pub fn is_locked(&self, allocation: Value) -> bool {
        self.groups[&self.leader(allocation)].is_locked
    }

    pub fn is_mixed(&self, allocation: Value) -> bool {
        self.groups[&self.leader(allocation)].is_mixed
    }

    pub fn is_carried(&self, allocation: Value) -> bool {
        self.groups[&self.leader(allocation)].carried.contains(&allocation)
    }

    /// The value's group, if that holds an allocation and has not escaped yet.
    fn confined(&mut self, graph: &Graph, value: Value) -> Option<&mut Group> {
        let leader = (graph[value].ty == Type::Reference).then(|| self.leader(value))?;
        self.groups.get_mut(&leader).filter(|group| group.escape.is_none())
    }

    fn check_block(&mut self, compilation: &Compilation, outlines: &mut Outlines, graph: &Graph, block: BlockId) {
        let mut place = None;
        for &node in &graph[block].nodes {
            place = graph.instruction_of(node).or(place);
            for (position, &input) in graph[node].inputs.iter().enumerate() {
                if let Some(group) = self.confined(graph, input) {
                    group.is_locked |= graph[node].operation == Operation::MonitorEnter;
                    let allowed = group.allows(compilation, outlines, graph, node, position);
                    group.escape = (!allowed).then(|| (escape_through(graph, compilation.host, node), place));
                }
            }
        }
        let (escape, value) = match graph[block].terminator {
            Terminator::Return(Some(value)) => (Escape::Returned, value),
            Terminator::Unwind(value) => (Escape::Thrown, value),
            _ => return,
        };
        self.confined(graph, value).into_iter().for_each(|group| group.escape = Some((escape, place)));
    }
}

impl Group {
    /// Whether a member may be this input of the node.
    fn allows(
        &self,
        compilation: &Compilation,
        outlines: &mut Outlines,
        graph: &Graph,
        node: Value,
        position: usize,
    ) -> bool {
        let host = compilation.host;
        match graph[node].operation {
            Operation::Load(_)
            | Operation::ArrayLength
            | Operation::ShapeOf
            | Operation::KeepAlive
            | Operation::Guard(..)
            | Operation::Select(_) => true,
            Operation::Store(_) => position == 0,
            Operation::Exchange(access) | Operation::CompareAndExchange(access) | Operation::FetchAndAdd(access) => {
                position == 0 && access.storage != Storage::Reference
            }
            Operation::MonitorEnter | Operation::MonitorExit => self.may_lock && !self.is_mixed,
            Operation::CallLeaf { only_borrows, .. } => only_borrows,
            Operation::Call(Call { callee, .. }) => {
                let local = graph[node].inputs[..position].iter().map(|&argument| graph[argument].ty.slots()).sum();
                self.classes.iter().all(|&class| {
                    let target = match callee {
                        Callee::Direct(target) => Some(target),
                        _ => host.select(class, callee).filter(|_| position == 0),
                    };
                    target.is_some_and(|target| only_borrows(host, outlines, target, local, class))
                })
            }
            _ => false,
        }
    }
}
