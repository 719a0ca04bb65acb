//! Returning the fields of a new object to a caller that has not inlined the method, as in a recursion.
//!
//! Such a call is marked with what it expects. A method that is about to allocate an object only to return it
//! looks at the call that waits for it, and if the mark fits, builds the object in the thread's *parcel* instead.
//! Nothing else refers to that object, so the caller is free to copy it. Both sides decide as they run, so each may be
//! in any tier and be replaced at any time.

use heapsmith_heap_layout::Storage;

use super::in_place::{self, Room};
use crate::abi::Parcel;
use crate::compilation::Compilation;
use crate::ir::{
    Access, BlockId, Callee, Condition, Contents, Graph, Location, MethodId, Operation, Terminator, Test, Type, Value,
};

/// The share of callers that is assumed to accept a parcel.
const ACCEPTED: f32 = 0.5;

pub fn offer(compilation: &Compilation, graph: &mut Graph, root: MethodId) {
    let returns = Vec::from_iter(graph.order.iter().filter_map(|&block| returned_new(compilation, graph, block)));
    // Most calls of a recursive method are its own, so it would test in vain if those want real objects.
    let own_calls = graph.placed_nodes().filter_map(|(_, node)| match graph[node].operation {
        Operation::Call(call) if call.callee == Callee::Direct(root) => Some(call.parcel.is_some()),
        _ => None,
    });
    if !returns.is_empty() && own_calls.max() != Some(false) {
        returns.into_iter().for_each(|returned| offer_at(compilation, graph, returned));
    }
}

/// The object that the block allocates last of all and returns, if it fits a parcel.
fn returned_new(compilation: &Compilation, graph: &Graph, block: BlockId) -> Option<(BlockId, Value, Contents)> {
    let Terminator::Return(Some(result)) = graph[block].terminator else { return None };
    let contents = match graph[result].operation {
        Operation::New { shape, .. } => Contents::new(&compilation.layout, shape, 0)?,
        Operation::NewArray { shape, .. } => {
            Contents::new(&compilation.layout, shape, graph.bits(graph[result].inputs[0])?)?
        }
        _ => return None,
    };
    let is_idle = |node: Value| {
        matches!(graph[node].operation, Operation::Count(_) | Operation::Checkpoint | Operation::Fence { full: false })
    };
    let is_last = graph[block].nodes.iter().rfind(|&&node| !is_idle(node)) == Some(&result);
    (is_last && !graph.is_excluded(result)).then_some((block, result, contents))
}

fn offer_at(compilation: &Compilation, graph: &mut Graph, (block, object, contents): (BlockId, Value, Contents)) {
    let position = graph.position_in(block, object);
    let (refused, accepted) = (graph.split_block(block, position), graph.add_block(ACCEPTED * graph[block].frequency));
    graph[refused].frequency *= 1.0 - ACCEPTED;
    let counts = Vec::from_iter(
        graph[refused].nodes.iter().copied().filter(|&node| matches!(graph[node].operation, Operation::Count(_))),
    );
    graph[refused].nodes.retain(|node| !counts.contains(node));
    graph[block].nodes.extend(counts);
    let refuses = graph.append(block, Operation::RefusesParcel(contents), Type::Long, &[]);
    let accepts = Test(refuses, Condition::Equal, graph.constant(Type::Long, 0));
    graph.branch(block, accepts, [accepted, refused], ACCEPTED);

    let inputs = graph[object].inputs.clone();
    let parcel = graph.add_node(graph[object].operation, Type::Reference, &inputs);
    let room = Room { bytes: compilation.layout.size_for(contents.class.0, contents.length.into()), limit: None };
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
