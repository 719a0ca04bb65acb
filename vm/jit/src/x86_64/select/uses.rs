//! How the graph uses each value, as far as selection cares.

use crate::ir::{Binary, Graph, Location, Node, Operation, StateId, Terminator, Type, Unary, Value};

pub struct Uses {
    /// It saturates, and a use in a snapshot counts as many.
    counts: Vec<u8>,
    /// Whether some use reads all 64 bits of an `Int`'s register.
    widened: Vec<bool>,
}

impl Uses {
    pub fn count(graph: &Graph) -> Uses {
        let mut uses = Uses { counts: vec![0; graph.nodes.len()], widened: vec![false; graph.nodes.len()] };
        let mut counted_states = vec![false; graph.states.len()];
        for block in graph.order.iter().map(|&block| &graph[block]) {
            for &value in block.phis.iter().chain(&block.nodes) {
                graph[value].inputs.iter().for_each(|&input| uses.add(input, 1));
                widened_inputs(&graph[value]).iter().for_each(|input| uses.widened[input.index()] = true);
                let is_new = |state: StateId| !std::mem::replace(&mut counted_states[state.index()], true);
                graph.visit_snapshot(value, is_new, |held| uses.add(held, u8::MAX));
            }
            block.terminator.inputs().for_each(|input| uses.add(input, 1));
        }
        uses
    }

    fn add(&mut self, value: Value, count: u8) {
        self.counts[value.index()] = self.counts[value.index()].saturating_add(count);
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.counts[value.index()] > 0
    }

    pub fn is_widened(&self, value: Value) -> bool {
        self.widened[value.index()]
    }

    /// Whether `value` should wait for the node after it, or if there is none for the terminator.
    pub fn waits(&self, graph: &Graph, value: Value, next: Option<Value>, terminator: &Terminator) -> bool {
        let (is_input, user) = match next {
            Some(next) => (graph[next].inputs.contains(&value), Some(graph[next].operation)),
            None => (matches!(terminator, Terminator::Branch { .. }) && terminator.inputs().any(|v| v == value), None),
        };
        let is_test = matches!(user, None | Some(Operation::Guard(..) | Operation::Select(_)));
        let folds = match graph[value].operation {
            Operation::Load(access) if access.location == Location::Referent => false,
            Operation::Load(_) | Operation::ArrayLength => is_test || matches!(user, Some(Operation::Binary(_))),
            Operation::ShapeOf | Operation::IsSubtype | Operation::Binary(Binary::And) => is_test,
            Operation::Binary(Binary::ShiftLeft) => user == Some(Operation::Binary(Binary::Add)),
            Operation::Binary(Binary::Add) => matches!(user, Some(Operation::Store(_))),
            _ => false,
        };
        folds && is_input && self.counts[value.index()] == 1
    }
}

fn widened_inputs<'n>(node: &'n Node) -> &'n [Value] {
    match node.operation {
        Operation::Phi if node.ty == Type::Int => &node.inputs,
        Operation::Unary(Unary::ZeroExtend) | Operation::NewArray { .. } => &node.inputs[..1],
        Operation::Load(access)
        | Operation::Store(access)
        | Operation::CompareAndExchange(access)
        | Operation::Exchange(access)
        | Operation::FetchAndAdd(access)
            if access.shift.is_some() =>
        {
            &node.inputs[1..2]
        }
        _ => &[],
    }
}
