//! Stack allocation: an object that needs an address, and dies with the compiled frame, becomes part of that frame.
//!
//! Such an object is never stored anywhere, so only frames refer to it. The VM traces it from them, and copies it to
//! the heap if its own frame deoptimizes.

mod confinement;

use heapsmith_heap_layout::ShapeKind;
use rustc_hash::FxHashSet;

use super::in_place::{self, Room};
use crate::compilation::Compilation;
use crate::host::Site;
use crate::ir::{
    BlockId, Callee, ControlFlow, Counter, Escape, Graph, Location, MethodId, Operation, Reason, Type, Value,
};
use crate::parse::Outlines;
use confinement::Groups;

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

    let mut on_stack = Vec::new();
    for &(_, first) in &allocations {
        let mut members: Vec<_> =
            allocations.iter().filter(|other| groups.leader(other.1) == groups.leader(first)).collect();
        if members[0].1 != first {
            continue;
        }
        // Arrays of numbers take no barriers, so those that are seldom made can stay on the heap and leave their room.
        let holds_numbers = |node: Value| matches!(graph[node].operation, Operation::NewArray { shape, .. } if shape.0.kind == ShapeKind::PrimitiveArray);
        if members.iter().all(|member| holds_numbers(member.1)) && !groups.is_locked(first) {
            let least = SELDOM * graph[members[0].0].frequency;
            members.retain(|member| graph[member.0].frequency >= least);
        }
        let rooms = groups.escape(first).map_or_else(|| find_rooms(compilation, graph, &members, budget), Err);
        let sites = Vec::from_iter(members.iter().filter_map(|member| graph[member.1].allocation_site));
        for site in graph.allocation_sites.iter_mut().filter(|site| sites.contains(&site.leader)) {
            site.on_stack = rooms.is_ok();
            site.escape = site.escape.map(|old| match rooms {
                Err((escape, place)) if !old.0.outlives_frame() => (escape, place.or(old.1)),
                _ => old,
            });
        }
        if let Ok(rooms) = rooms {
            members.iter().zip(rooms).for_each(|(&&(block, node), room)| place(compilation, graph, block, node, room));
            on_stack.push(groups.leader(first));
        }
    }
    let mut locked = FxHashSet::default();
    for node in graph.nodes.iter_mut().filter(|_| !on_stack.is_empty()) {
        match (&mut node.operation, node.inputs.first().filter(|&&object| on_stack.contains(&groups.leader(object)))) {
            (Operation::Store(access), Some(_)) => access.location = Location::Stack,
            (Operation::MonitorEnter, Some(&object)) => drop(locked.insert(object)),
            _ => {}
        }
    }
    locked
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
