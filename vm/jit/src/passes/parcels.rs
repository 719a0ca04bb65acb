//! Returning the fields of a new object to a caller that has not inlined the method, as in a recursion.
//!
//! Such a call is marked with the class that it expects. A method that is about to allocate an object only to return it
//! looks at the call that waits for it, and if the mark fits, builds the object in the thread's *parcel* instead.
//! Nothing else refers to that object, so the caller is free to copy it. Both sides decide as they run, so each may be
//! in any tier and be replaced at any time.

use heapsmith_heap_layout::Storage;

use super::in_place::{self, Room};
use crate::abi::Parcel;
use crate::compilation::Compilation;
use crate::ir::{Access, BlockId, Callee, Condition, Graph, Location, MethodId, Operation, Terminator, Type, Value};

/// The share of callers that is assumed to accept a parcel.
const ACCEPTED: f32 = 0.5;

pub fn offer(compilation: &Compilation, graph: &mut Graph, root: MethodId) {
    let returns = Vec::from_iter(graph.order.iter().filter_map(|&block| Some((block, returned_new(graph, block)?))));
    // Most calls of a recursive method are its own, so it would test in vain if those want real objects.
    let own_calls =
        graph.order.iter().flat_map(|&block| &graph[block].nodes).filter_map(|&node| match graph[node].operation {
            Operation::Call { callee, parcel, .. } if callee == Callee::Direct(root) => Some(parcel.is_some()),
            _ => None,
        });
    if !returns.is_empty() && own_calls.max() != Some(false) {
        returns.into_iter().for_each(|(block, object)| offer_at(compilation, graph, block, object));
    }
}

/// The object that the block allocates last of all and returns, if it fits a parcel.
fn returned_new(graph: &Graph, block: BlockId) -> Option<Value> {
    let Terminator::Return(Some(result)) = graph[block].terminator else { return None };
    let Operation::New { shape, .. } = graph[result].operation else { return None };
    let is_idle = |&&node: &&Value| {
        matches!(graph[node].operation, Operation::Count(_) | Operation::Checkpoint | Operation::Fence { full: false })
    };
    let is_last = graph[block].nodes.iter().rfind(|node| !is_idle(node)) == Some(&result);
    let is_excluded =
        graph[result].allocation_site.is_some_and(|site| graph.allocation_sites[site as usize].is_excluded());
    (is_last && !is_excluded && Parcel::can_hold(shape.0)).then_some(result)
}

fn offer_at(compilation: &Compilation, graph: &mut Graph, block: BlockId, object: Value) {
    let operation @ Operation::New { shape, .. } = graph[object].operation else { unreachable!("it is an instance") };
    let position = graph[block].nodes.iter().position(|&node| node == object).expect("it is in its block");
    let (refused, accepted) = (graph.split_block(block, position), graph.add_block(ACCEPTED * graph[block].frequency));
    graph[refused].frequency *= 1.0 - ACCEPTED;
    let counts = Vec::from_iter(
        graph[refused].nodes.iter().copied().filter(|&node| matches!(graph[node].operation, Operation::Count(_))),
    );
    graph[refused].nodes.retain(|node| !counts.contains(node));
    graph[block].nodes.extend(counts);
    let (left, right) =
        (graph.append(block, Operation::RefusesParcel(shape), Type::Long, &[]), graph.constant(Type::Long, 0));
    let (condition, probability) = (Condition::Equal, ACCEPTED);
    graph.terminate(
        block,
        Terminator::Branch { condition, left, right, taken: accepted, not_taken: refused, probability },
    );

    let parcel = graph.add_node(operation, Type::Reference, &graph[object].inputs.to_vec());
    let room = Room { bytes: shape.0.base_size as usize, limit: None };
    let (nodes, counters) = in_place::build(compilation, graph, parcel, Operation::Parcel, room);
    graph[accepted].nodes.extend(nodes);
    if let Some(counters) = counters {
        let access = Access::at(Parcel::CAPACITY as i32, Storage::I64, Location::Stack);
        graph.append(accepted, Operation::Store(access), Type::Void, &[parcel, counters]);
    }
    graph.terminate(accepted, Terminator::Return(Some(parcel)));

    let leader = graph[object].allocation_site;
    for site in graph.allocation_sites.iter_mut().filter(|site| Some(site.leader) == leader) {
        site.in_parcel = true;
    }
}
