//! Folds the stores that follow an allocation into it, so that they need neither zeroing before nor barriers.

use heapsmith_heap_layout::ShapeKind;

use crate::ir::{FieldSlot, Graph, Location, Operation, Order, Value};

pub fn fold(graph: &mut Graph) {
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        let mut nodes = std::mem::replace(&mut graph.blocks[block.index()].nodes, bumpalo::vec![in graph.arena]);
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
    let (Operation::New { shape, fields } | Operation::NewArray { shape, fields }) = graph[object].operation else {
        return 1;
    };
    let mut fields = graph.list(fields.iter().copied());
    let (mut at, mut next) = (position, position + 1);
    while let Some(node) =
        nodes.get(next).map(|&node| &graph[node]).filter(|_| !matches!(shape.0.kind, ShapeKind::Weak(_)))
    {
        match (node.operation, &node.inputs[..]) {
            (Operation::Store(access), &[base, value]) if base == object && value != object => {
                let field = FieldSlot { offset: access.offset as u32, storage: access.storage };
                if access.order != Order::Plain || access.location == Location::Any || fields.contains(&field) {
                    break;
                }
                fields.push(field);
                graph[object].inputs.push(value);
                nodes.remove(next);
                nodes[at..next].rotate_left(1);
                at = next - 1;
            }
            (operation, inputs) if operation.is_removable() && !inputs.contains(&object) => next += 1,
            _ => break,
        }
    }
    graph[object].operation.set_initial_fields(fields.into_bump_slice());
    at - position + 1
}
