//! Stack allocation: an object that needs an address, and dies with the compiled frame, becomes part of that frame.
//!
//! Such an object is never stored anywhere, so only frames refer to it. The VM traces it from them, and copies it to
//! the heap if its own frame deoptimizes.

mod confinement;

use heapsmith_heap_layout::{ClassPointer, Layout, ShapeKind, Storage};

use rustc_hash::FxHashSet;

use crate::compilation::Compilation;
use crate::host::{Leaf, Site};
use crate::ir::{
    Access, Binary, BlockId, Callee, Condition, ControlFlow, Counter, Escape, FieldSlot, Graph, Location, MethodId,
    Operation, Reason, Type, Unary, Value,
};
use crate::parse::Outlines;
use confinement::Groups;

/// The bytes of objects in a frame that calls nothing, in one that makes calls, and in one that calls its own method.
const BUDGETS: [usize; 3] = [2048, 512, 128];
/// The bytes that are set aside for an array whose length has no useful bound.
const UNBOUNDED_ARRAY: usize = 256;
/// The most bytes that are cleared by a store for each word.
const MOST_CLEARED_INLINE: usize = 128;

/// Of an allocation, compared with the commonest one whose objects its own merge with.
const SELDOM: f32 = 0.2;

/// The room that one allocation gets.
struct Room {
    bytes: usize,
    /// The greatest length that fits, if the array may be longer.
    limit: Option<usize>,
}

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

/// The nodes that take the place of one allocation.
struct Replacement<'r, 'a> {
    graph: &'r mut Graph<'a>,
    object: Value,
    nodes: Vec<Value>,
}

impl<'a> Replacement<'_, 'a> {
    fn add(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        *self.nodes.push_mut(self.graph.add_node(operation, ty, inputs))
    }

    fn store(&mut self, offset: usize, storage: Storage, value: Value) {
        self.add(
            Operation::Store(Access::at(offset as i32, storage, Location::Stack)),
            Type::Void,
            &[self.object, value],
        );
    }

    fn store_constant(&mut self, offset: usize, storage: Storage, bits: i64) {
        let value = self.graph.constant(Type::stored_as(storage), bits);
        self.store(offset, storage, value);
    }
}

fn place(compilation: &Compilation, graph: &mut Graph, block: BlockId, object: Value, room: Room) {
    let (Operation::New { shape, fields } | Operation::NewArray { shape, fields }) = graph[object].operation else {
        unreachable!("it allocates")
    };
    let (layout, inputs, snapshot) =
        (&compilation.layout, graph[object].inputs.to_vec(), graph[object].snapshot.take());
    graph[object].operation = Operation::StackAddress(graph.object_bytes as u32);
    graph[object].inputs.clear();
    graph.object_bytes += room.bytes;

    let mut new = Replacement { graph, object, nodes: Vec::new() };
    if let Some(limit) = room.limit {
        let limit = new.graph.constant(Type::Int, limit as i64);
        let guard =
            new.add(Operation::Guard(Condition::BelowOrEqual, Reason::Predicate), Type::Void, &[inputs[0], limit]);
        new.graph[guard].snapshot = snapshot;
    }
    new.nodes.push(object);
    if room.bytes <= MOST_CLEARED_INLINE {
        (8..room.bytes).step_by(8).for_each(|offset| new.store_constant(offset, Storage::I64, 0));
    } else {
        let [start, mut bytes] =
            [shape.0.base_size as usize, room.bytes - 8].map(|bytes| new.graph.constant(Type::Long, bytes as i64));
        if room.limit.is_some() {
            let (length, shift) =
                (new.add(Operation::Unary(Unary::ZeroExtend), Type::Long, &[inputs[0]]), shape.0.element_shift);
            let shift = new.graph.constant(Type::Int, shift.into());
            bytes = new.add(Operation::Binary(Binary::ShiftLeft), Type::Long, &[length, shift]);
        }
        let start = if room.limit.is_some() { start } else { new.graph.constant(Type::Long, 8) };
        let address = compilation.host.leaf(Leaf::Fill);
        let zero = new.graph.constant(Type::Long, 0);
        new.add(
            Operation::CallLeaf { address, takes_thread: false, pure: false },
            Type::Void,
            &[object, start, bytes, zero],
        );
    }
    new.store_constant(0, Storage::I64, layout.fresh_mark(shape.0).0 as i64);
    if layout.class_pointer != ClassPointer::InMarkWord {
        let storage = if layout.class_pointer == ClassPointer::Wide { Storage::I64 } else { Storage::I32 };
        new.store_constant(Layout::CLASS_POINTER_OFFSET, storage, shape.0.address().0 as i64);
    }
    if shape.0.is_array() {
        new.store(layout.length_offset(), Storage::I32, inputs[0]);
    }
    for (&field, &value) in fields.iter().zip(&inputs[inputs.len() - fields.len()..]) {
        match field {
            FieldSlot::CENSUS => drop(new.add(Operation::Count(Counter::Stack), Type::Void, &[value])),
            _ => new.store(field.offset as usize, field.storage, value),
        }
    }
    let (nodes, position) =
        (new.nodes, graph[block].nodes.iter().position(|&node| node == object).expect("it is in its block"));
    graph[block].nodes.splice(position..=position, nodes);
}
