//! Branches round the accesses that are made only when a merged object is real.

use crate::host::Host;
use crate::ir::{BlockId, Condition, Graph, Operation, Terminator, Type, Value};

const REAL: f32 = 0.02;

/// A node that runs unless its first input is the placeholder.
#[derive(Clone, Copy)]
pub struct Conditional {
    pub node: Value,
    /// Of its result and of what stands for that otherwise.
    pub phi: Option<Value>,
}

/// The nodes are in the block, in this order.
pub fn branch_around(graph: &mut Graph, host: &dyn Host, mut block: BlockId, conditionals: &[Conditional]) {
    for &Conditional { node, phi } in conditionals {
        let frequency = graph[block].frequency;
        let [real, skip] = [REAL, 1.0 - REAL].map(|share| graph.add_block(share * frequency));
        let position = graph[block].nodes.iter().position(|&other| other == node).expect("the node is in the block");
        let rest = graph.split_block(block, position + 1);
        graph[real].nodes = graph[block].nodes.split_off(position);
        graph[rest].phis.extend(phi);

        let (left, right) =
            (graph[node].inputs[0], graph.add_node(Operation::Object(host.placeholder()), Type::Reference, &[]));
        let condition = Condition::NotEqual;
        graph.terminate(
            block,
            Terminator::Branch { condition, left, right, taken: real, not_taken: skip, probability: REAL },
        );
        graph.terminate(real, Terminator::Jump(rest));
        graph.terminate(skip, Terminator::Jump(rest));
        block = rest;
    }
}
