//! Branches round the accesses and returns that are made only when a merged object is real.

use crate::ir::{BlockId, Condition, Graph, ObjectHandle, Operation, Terminator, Test, Type, Value};

/// The share of the runs in which the object is assumed to be real.
const REAL: f32 = 0.02;

/// A node that runs unless its first input is the placeholder.
#[derive(Clone, Copy)]
pub struct Conditional {
    pub node: Value,
    /// Of its result and of what stands for that otherwise.
    pub phi: Option<Value>,
}

/// The nodes are in the block, in this order.
pub fn branch_around(graph: &mut Graph, placeholder: ObjectHandle, mut block: BlockId, conditionals: &[Conditional]) {
    for &Conditional { node, phi } in conditionals {
        let frequency = graph[block].frequency;
        let [real, skip] = [REAL, 1.0 - REAL].map(|share| graph.add_block(share * frequency));
        let position = graph.position_in(block, node);
        let rest = graph.split_block(block, position + 1);
        graph[real].nodes = graph[block].nodes.split_off(position);
        graph[rest].phis.extend(phi);

        test_reality(graph, placeholder, block, graph[node].inputs[0], [real, skip]);
        graph.terminate(real, Terminator::Jump(rest));
        graph.terminate(skip, Terminator::Jump(rest));
        block = rest;
    }
}

/// Returns the `alternative` if it is real, and otherwise goes on with the block's nodes from `position`.
pub fn return_if_real(
    graph: &mut Graph,
    placeholder: ObjectHandle,
    block: BlockId,
    (alternative, position): (Value, usize),
) {
    let (rest, real) = (graph.split_block(block, position), graph.add_block(REAL * graph[block].frequency));
    test_reality(graph, placeholder, block, alternative, [real, rest]);
    graph.terminate(real, Terminator::Return(Some(alternative)));
}

fn test_reality(graph: &mut Graph, placeholder: ObjectHandle, block: BlockId, object: Value, sides: [BlockId; 2]) {
    let placeholder = graph.add_node(Operation::Object(placeholder), Type::Reference, &[]);
    graph.branch(block, Test(object, Condition::NotEqual, placeholder), sides, REAL);
}
