//! A store of a reference into the frame must not take the collector's barrier, and one into the heap must.

use heapsmith_heap_layout::Storage;

use crate::ir::{Access, BlockId, Condition, Graph, Location, Operation, Terminator, Test, Type, Value};

/// The share of the stores, of those that test for it, that is assumed to go into one object in the frame.
const IN_FRAME: f32 = 0.8;

/// The allocations of one group that have a place in the frame.
pub struct InFrame {
    pub objects: Vec<Value>,
    /// Whether no object of the heap flows together with them.
    pub is_whole: bool,
}

/// `group_of` gives the objects in the frame that a value may be.
pub fn adapt<'g>(graph: &mut Graph, group_of: impl Fn(Value) -> Option<&'g InFrame>) {
    for block in graph.order.clone() {
        for position in (0..graph[block].nodes.len()).rev() {
            let node = graph[block].nodes[position];
            let Operation::Store(access) = graph[node].operation else { continue };
            let holder = graph[node].inputs[0];
            let Some(group) = group_of(holder).filter(|_| !graph[holder].operation.allocates()) else { continue };
            let without_barrier = Operation::Store(Access { location: Location::Stack, ..access });
            if group.is_whole || group.objects.contains(&holder) || access.storage != Storage::Reference {
                graph[node].operation = without_barrier;
            } else {
                branch_on_holder(graph, (block, position), &group.objects, without_barrier);
            }
        }
    }
}

/// Leaves the store at `position` to the holders that are none of the `objects`.
fn branch_on_holder<'a>(
    graph: &mut Graph<'a>,
    (mut block, position): (BlockId, usize),
    objects: &[Value],
    without_barrier: Operation<'a>,
) {
    let rest = graph.split_block(block, position + 1);
    let store = graph[block].nodes.pop().expect("the store is last");
    let inputs = graph[store].inputs.to_vec();
    for &object in objects {
        let [taken, not_taken] =
            [IN_FRAME, 1.0 - IN_FRAME].map(|share| graph.add_block(share * graph[block].frequency));
        // The object need not have been made on this path, so its address is computed anew.
        let address = graph.append(block, graph[object].operation, Type::Reference, &[]);
        graph.branch(block, Test(inputs[0], Condition::Equal, address), [taken, not_taken], IN_FRAME);
        graph.append(taken, without_barrier, Type::Void, &inputs);
        graph.terminate(taken, Terminator::Jump(rest));
        block = not_taken;
    }
    graph[block].nodes.push(store);
    graph.terminate(block, Terminator::Jump(rest));
}
