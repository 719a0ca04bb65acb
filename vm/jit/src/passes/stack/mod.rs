//! Stack allocation: an object that needs an address, and dies with the compiled frame, becomes part of that frame.
//!
//! Such an object is never stored anywhere, so only frames refer to it. The VM traces it from them, and copies it to
//! the heap if its own frame deoptimizes.

mod confinement;
mod stores;

use rustc_hash::{FxHashMap, FxHashSet};

use super::in_place::{self, Room};
use crate::bytecode::Outlines;
use crate::compilation::Compilation;
use crate::ir::{
    BlockId, Callee, Cause, ControlFlow, Counter, Escape, Graph, MethodId, Operation, Reason, Type, Value,
};
use confinement::Groups;
use stores::InFrame;

/// The bytes of objects in a frame that calls nothing, in one that makes calls, and in one that calls its own method.
const LEAF_BUDGET: usize = 2048;
const CALLER_BUDGET: usize = 512;
const RECURSIVE_BUDGET: usize = 128;
/// The bytes that are set aside for an array whose length has no useful bound.
const UNBOUNDED_ARRAY: usize = 256;

/// Of an allocation, compared with the commonest one whose objects its own merge with.
const SELDOM: f32 = 0.2;

/// Gives the objects in the frame that are locked. There are none unless the caller `elides_locks`.
pub fn allocate(
    compilation: &Compilation,
    outlines: &mut Outlines,
    graph: &mut Graph,
    flow: &ControlFlow,
    root: MethodId,
    elides_locks: bool,
) -> FxHashSet<Value> {
    let mut allocations = graph.allocations();
    if allocations.is_empty() {
        return FxHashSet::default();
    }
    let groups = Groups::find(compilation, outlines, graph, flow, &allocations, elides_locks);
    let (budget, mut in_frame) = (budget(graph, root), FxHashMap::default());
    allocations.sort_by(|first, second| graph[second.0].frequency.total_cmp(&graph[first.0].frequency));
    for &(_, first) in &allocations {
        let leader = groups.leader(first);
        let members = Vec::from_iter(allocations.iter().copied().filter(|other| groups.leader(other.1) == leader));
        if members[0].1 == first {
            in_frame.extend(place_group(compilation, graph, &groups, members, budget).map(|placed| (leader, placed)));
        }
    }
    if in_frame.is_empty() {
        return FxHashSet::default();
    }
    stores::adapt(graph, |object| in_frame.get(&groups.leader(object)));
    let locked = graph.nodes.iter().filter(|node| node.operation == Operation::MonitorEnter).map(|node| node.inputs[0]);
    locked.filter(|&object| in_frame.contains_key(&groups.leader(object))).collect()
}

fn budget(graph: &Graph, root: MethodId) -> usize {
    let budgets = graph.placed_nodes().filter_map(|(_, node)| match graph[node].operation {
        Operation::Call(call) if call.callee == Callee::Direct(root) => Some(RECURSIVE_BUDGET),
        Operation::Call(_) => Some(CALLER_BUDGET),
        _ => None,
    });
    budgets.min().unwrap_or(LEAF_BUDGET)
}

/// Puts in the frame those of a group's allocations that can go there. The commonest is the first.
fn place_group(
    compilation: &Compilation,
    graph: &mut Graph,
    groups: &Groups,
    mut members: Vec<(BlockId, Value)>,
    budget: usize,
) -> Option<InFrame> {
    let (first, count) = (members[0].1, members.len());
    if let Some(escape) = groups.escape(first) {
        record(graph, &members, Err(escape));
        return None;
    }
    let carried = Vec::from_iter(members.extract_if(.., |member| groups.is_carried(member.1)));
    record(graph, &carried, Err((Escape::Carried, None)));
    // Arrays that are seldom made, as when a buffer grows, can stay on the heap and leave their room.
    let least = SELDOM * graph[members.first()?.0].frequency;
    if !groups.is_locked(first) {
        members.retain(|&(block, node)| graph[block].frequency >= least || !graph[node].allocated_class().0.is_array());
    }
    let rooms = find_rooms(compilation, graph, &members, budget);
    record(graph, &members, rooms.as_ref().map(drop).map_err(|&escape| escape));
    members.iter().zip(rooms.ok()?).for_each(|(&(block, node), room)| place(compilation, graph, block, node, room));
    let is_whole = members.len() == count && !groups.is_mixed(first);
    Some(InFrame { objects: members.iter().map(|member| member.1).collect(), is_whole })
}

/// Notes for the members' sites that they are in the frame, or why not.
fn record(graph: &mut Graph, members: &[(BlockId, Value)], outcome: Result<(), Cause>) {
    let sites = Vec::from_iter(members.iter().filter_map(|member| graph[member.1].allocation_site));
    for site in graph.allocation_sites.iter_mut().filter(|site| sites.contains(&site.leader)) {
        site.on_stack = outcome.is_ok();
        site.escape = site.escape.map(|old| match outcome {
            Err((escape, place)) if !old.0.outlives_frame() => (escape, place.or(old.1)),
            _ => old,
        });
    }
}

fn find_rooms(
    compilation: &Compilation,
    graph: &Graph,
    members: &[(BlockId, Value)],
    budget: usize,
) -> Result<Vec<Room>, Cause> {
    let mut rooms = Vec::new();
    for &(_, allocation) in members {
        let (node, shape) = (&graph[allocation], graph[allocation].allocated_class());
        let longest = if shape.0.is_array() { graph[node.inputs[0]].stamp.high.max(0) as usize } else { 0 };
        let bytes = compilation.layout.size_for(shape.0, longest);
        if bytes <= budget || !shape.0.is_array() || graph.bits(node.inputs[0]).is_some() {
            rooms.push(Room { bytes, limit: None });
            continue;
        }
        if graph.instruction_of(allocation).is_some_and(|site| compilation.host.has_trapped(site, Reason::Predicate)) {
            return Err((Escape::TooLarge, None));
        }
        rooms.push(Room {
            bytes: UNBOUNDED_ARRAY,
            limit: Some((UNBOUNDED_ARRAY - shape.0.base_size as usize) >> shape.0.element_shift),
        });
    }
    let fits = graph.object_bytes + rooms.iter().map(|room| room.bytes).sum::<usize>() <= budget;
    if fits { Ok(rooms) } else { Err((Escape::TooLarge, None)) }
}

fn place(compilation: &Compilation, graph: &mut Graph, block: BlockId, object: Value, room: Room) {
    let address = Operation::StackAddress(graph.object_bytes as u32);
    graph.object_bytes += room.bytes;
    let (mut nodes, counters) = in_place::build(compilation, graph, object, address, room);
    nodes.extend(counters.map(|counters| graph.add_node(Operation::Count(Counter::Stack), Type::Void, &[counters])));
    let position = graph.position_in(block, object);
    graph[block].nodes.splice(position..=position, nodes);
}
