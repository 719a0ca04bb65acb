//! Loop-invariant code motion.
//!
//! The graph does not say which checks a load depends on. So a value that a check still in the loop has tested is
//! *pinned*, and nothing moves that reads from a pinned value: it might fault, or give something of another type.

use rustc_hash::FxHashSet;

use super::LoopEditor;
use crate::ir::{BlockId, Clobber, Condition, Location, Operation, Order, Test, Value};

struct Hoisting {
    clobbers: Vec<Clobber>,
    pinned: FxHashSet<Value>,
    /// The index and the array of each range check that has moved.
    in_bounds: Vec<(Value, Value)>,
}

impl LoopEditor<'_, '_> {
    pub(super) fn hoist_invariants(&mut self) {
        let clobbers = self.graph.clobbers_of_loop(self.flow, self.id);
        let mut hoisting = Hoisting { clobbers, pinned: FxHashSet::default(), in_bounds: Vec::new() };
        for block in self.flow.body(self.id).iter().copied().map(BlockId::at) {
            let (is_warm, predicate) = (self.is_warm(block), self.predicate_from(block));
            let mut nodes = self.graph.take_nodes(block);
            nodes.retain(|&node| {
                let is_invariant = is_warm && self.graph[node].inputs.iter().all(|&input| self.is_invariant(input));
                match (self.graph[node].operation, &self.graph[node].inputs[..]) {
                    (Operation::Guard(condition, _), &[left, right])
                        if let Some(reason) = predicate.filter(|_| is_invariant) =>
                    {
                        if condition == Condition::Below && self.graph[right].operation == Operation::ArrayLength {
                            hoisting.in_bounds.push((left, self.graph[right].inputs[0]));
                        }
                        self.add_predicate(Test(left, condition, right), reason);
                        return false;
                    }
                    (Operation::Guard(..), inputs) => inputs.iter().for_each(|&input| self.pin(&mut hoisting, input)),
                    _ if is_invariant && self.can_move(&hoisting, node) => {
                        self.graph[self.preheader].nodes.push(node);
                        self.homes[node.index()] = self.preheader;
                        return false;
                    }
                    _ => {}
                }
                true
            });
            self.graph[block].nodes = nodes;
            self.graph[block].terminator.inputs().for_each(|input| self.pin(&mut hoisting, input));
        }
    }

    fn pin(&self, hoisting: &mut Hoisting, value: Value) {
        let node = &self.graph[value];
        if hoisting.pinned.insert(value) && matches!(node.operation, Operation::ShapeOf | Operation::IsSubtype) {
            node.inputs.iter().for_each(|&input| self.pin(hoisting, input));
        }
    }

    /// A select counts as pinned, since the emitter turns a test of it into a test of what it chooses by.
    fn is_free(&self, hoisting: &Hoisting, value: Value) -> bool {
        !hoisting.pinned.contains(&value) && !matches!(self.graph[value].operation, Operation::Select(_))
    }

    /// The node's inputs are invariant.
    fn can_move(&self, hoisting: &Hoisting, node: Value) -> bool {
        let inputs = &self.graph[node].inputs;
        match self.graph[node].operation {
            Operation::Load(access) => {
                let is_inside_object = match access.location {
                    Location::Immutable | Location::Field(_) => true,
                    Location::Element => access.shift.is_some() && hoisting.in_bounds.contains(&(inputs[1], inputs[0])),
                    Location::Any | Location::Referent | Location::Stack => false,
                };
                is_inside_object
                    && self.is_free(hoisting, inputs[0])
                    && access.order == Order::Plain
                    && !hoisting.clobbers.iter().any(|clobber| clobber.reaches(&access))
            }
            Operation::ArrayLength | Operation::ShapeOf | Operation::IsSubtype => {
                inputs.iter().all(|&input| self.is_free(hoisting, input))
            }
            operation => operation.is_pure() && !operation.needs_checks(),
        }
    }
}
