//! Stack allocation: an object that needs an address, and dies with the compiled frame, becomes part of that frame.
//!
//! Such an object is never stored anywhere, so only frames refer to it. The VM traces it from them, and copies it to
//! the heap if its own frame deoptimizes.

mod confinement;
mod stores;

use rustc_hash::{FxHashMap, FxHashSet};

use super::in_place::{self, Room};
use crate::compilation::Compilation;
use crate::host::Site;
use crate::ir::{BlockId, Callee, ControlFlow, Counter, Escape, Graph, MethodId, Operation, Reason, Type, Value};
use crate::parse::Outlines;
use confinement::Groups;
use stores::InFrame;

/// The bytes of objects in a frame that calls nothing, in one that makes calls, and in one that calls its own method.
const BUDGETS: [usize; 3] = [2048, 512, 128];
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
    let placed = || graph.order.iter().flat_map(|&block| graph[block].nodes.iter().map(move |&node| (block, node)));
    let mut allocations: Vec<_> = placed().filter(|&(_, node)| graph[node].operation.allocates()).collect();
    if allocations.is_empty() {
        return FxHashSet::default();
    }
    let recursion = |(_, node)| match graph[node as Value].operation {
        Operation::Call { callee, .. } => 1 + usize::from(callee == Callee::Direct(root)),
        _ => 0,
    };
    let budget = BUDGETS[placed().map(recursion).max().unwrap_or(0)];
    let groups = Groups::find(compilation, outlines, graph, flow, &allocations, elides_locks);
    allocations.sort_by(|first, second| graph[second.0].frequency.total_cmp(&graph[first.0].frequency));

    let mut in_frame = FxHashMap::default();
    for &(_, first) in &allocations {
        let mut members: Vec<_> =
            allocations.iter().filter(|other| groups.leader(other.1) == groups.leader(first)).collect();
        if members[0].1 != first {
            continue;
        }
        if let Some(escape) = groups.escape(first) {
            record(graph, &members, Err(escape));
            continue;
        }
        let count = members.len();
        let carried = Vec::from_iter(members.extract_if(.., |member| groups.is_carried(member.1)));
        record(graph, &carried, Err((Escape::Carried, None)));
        // Arrays that are seldom made, as when a buffer grows, can stay on the heap and leave their room.
        if let Some(commonest) = members.first().filter(|_| !groups.is_locked(first)) {
            let least = SELDOM * graph[commonest.0].frequency;
            let is_array = |node: Value| matches!(graph[node].operation, Operation::NewArray { .. });
            members.retain(|member| graph[member.0].frequency >= least || !is_array(member.1));
        }
        let rooms = find_rooms(compilation, graph, &members, budget);
        record(graph, &members, rooms.as_ref().map(drop).map_err(|&escape| escape));
        if let Some(rooms) = rooms.ok().filter(|rooms| !rooms.is_empty()) {
            members.iter().zip(rooms).for_each(|(&&(block, node), room)| place(compilation, graph, block, node, room));
            let is_whole = members.len() == count && !groups.is_mixed(first);
            in_frame.insert(
                groups.leader(first),
                InFrame { objects: members.iter().map(|member| member.1).collect(), is_whole },
            );
        }
    }
    if in_frame.is_empty() {
        return FxHashSet::default();
    }
    stores::adapt(graph, |object| in_frame.get(&groups.leader(object)));
    let locked = graph.nodes.iter().filter(|node| node.operation == Operation::MonitorEnter).map(|node| node.inputs[0]);
    locked.filter(|&object| in_frame.contains_key(&groups.leader(object))).collect()
}

/// Notes for the members' sites that they are in the frame, or why not.
fn record(graph: &mut Graph, members: &[&(BlockId, Value)], outcome: Result<(), confinement::Verdict>) {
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
    members: &[&(BlockId, Value)],
    budget: usize,
) -> Result<Vec<Room>, confinement::Verdict> {
    let mut rooms = Vec::new();
    for &&(_, node) in members {
        let node = &graph[node];
        let (Operation::New { shape, .. } | Operation::NewArray { shape, .. }) = node.operation else {
            unreachable!("it allocates")
        };
        let longest = if shape.0.is_array() { graph[node.inputs[0]].stamp.high.max(0) as usize } else { 0 };
        let bytes = compilation.layout.size_for(shape.0, longest);
        if bytes <= budget || !shape.0.is_array() || graph.bits(node.inputs[0]).is_some() {
            rooms.push(Room { bytes, limit: None });
            continue;
        }
        let frame = &graph[node.snapshot.as_ref().expect("an allocation has a snapshot").frame];
        if compilation.host.has_trapped(Site { method: frame.method, bci: frame.bci }, Reason::Predicate) {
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
    let position = graph[block].nodes.iter().position(|&node| node == object).expect("it is in its block");
    graph[block].nodes.splice(position..=position, nodes);
}
