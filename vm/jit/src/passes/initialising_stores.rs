//! Folds the stores that follow an allocation into it, so that they need neither zeroing before nor barriers.

use heapsmith_heap_layout::ShapeKind;

use crate::ir::{FieldSlot, Graph, Location, Operation, Order, Value};

pub fn fold(graph: &mut Graph) {
    for block in graph.order.clone() {
        let mut nodes = graph.take_nodes(block);
        let mut position = 0;
        while position < nodes.len() {
            position += absorb(graph, &mut nodes, position);
        }
        graph[block].nodes = nodes;
    }
}

/// If an allocation is at `position`, moves it down over its stores. Gives how many nodes are done with.
fn absorb(graph: &mut Graph, nodes: &mut bumpalo::collections::Vec<Value>, position: usize) -> usize {
    let object = nodes[position];
    if !graph[object].operation.allocates() || matches!(graph[object].allocated_class().0.kind, ShapeKind::Weak(_)) {
        return 1;
    }
    let mut values = Vec::from_iter(graph[object].initial_values());
    let (mut at, mut next) = (position, position + 1);
    while let Some(node) = nodes.get(next).map(|&node| &graph[node]) {
        match (node.operation, &node.inputs[..]) {
            (Operation::Store(access), &[base, value]) if base == object && value != object => {
                let field = FieldSlot { offset: access.offset as u32, storage: access.storage };
                let is_set = values.iter().any(|&(other, _)| other == field);
                if access.order != Order::Plain || access.location == Location::Any || is_set {
                    break;
                }
                values.push((field, value));
                nodes.remove(next);
                nodes[at..next].rotate_left(1);
                at = next - 1;
            }
            (operation, inputs) if operation.is_removable() && !inputs.contains(&object) => next += 1,
            _ => break,
        }
    }
    graph.set_initial_values(object, &values);
    at - position + 1
}
