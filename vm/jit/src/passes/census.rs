//! Allocation sites, and the counting of what becomes of their objects when the host asks for that.
//!
//! A counted allocation has one more field, which holds the address of its site's counters. Escape analysis carries it
//! through merges like any other, so each object is counted for its own site wherever it is finally made.

use heapsmith_heap_layout::Storage;

use crate::compilation::Compilation;
use crate::ir::{
    Access, AllocationId, AllocationSite, Binary, BlockId, Counter, Escape, FieldSlot, FrameState, Graph, Location,
    Operation, Order, Type, Unary, Value,
};

/// Gives each allocation that has no site yet one, and lists the sites of all.
pub fn register_sites(compilation: &Compilation, graph: &mut Graph) -> Vec<AllocationId> {
    let site_of = |graph: &mut Graph, (block, node): (BlockId, Value)| {
        graph[node].allocation_site.unwrap_or_else(|| register(compilation, graph, block, node))
    };
    graph.allocations().into_iter().map(|allocation| site_of(graph, allocation)).collect()
}

fn register(compilation: &Compilation, graph: &mut Graph, block: BlockId, node: Value) -> AllocationId {
    let frame = graph[node].snapshot.as_ref().expect("an allocation has a snapshot").frame;
    let (class, instruction) = (graph[node].allocated_class(), graph[frame].site());
    // An object that came in a parcel has been counted by the method that sent it.
    let counters = (compilation.counts() && graph[node].counters().is_none())
        .then(|| compilation.host.counters(&Vec::from_iter(graph.frames(frame).map(FrameState::site)), class));
    let excluded = &compilation.escape.exclude;
    let is_excluded =
        !excluded.is_empty() && excluded.contains(&compilation.host.method(instruction.method).place(instruction.bci));
    let (id, frequency) = (AllocationId::at(graph.allocation_sites.len()), graph[block].frequency);
    graph.allocation_sites.push(AllocationSite {
        instruction,
        class,
        frequency,
        remaining: frequency,
        escape: Some((if is_excluded { Escape::Excluded } else { Escape::Unanalysed }, None)),
        leader: id,
        on_stack: false,
        in_parcel: false,
        counters,
    });
    graph[node].allocation_site = Some(id);
    counters.inspect(|&address| start_counting(graph, block, node, address));
    id
}

fn start_counting(graph: &mut Graph, block: BlockId, node: Value, counters: usize) {
    let address = graph.constant(Type::Long, counters as i64);
    let values = Vec::from_iter(graph[node].initial_values().chain([(FieldSlot::CENSUS, address)]));
    graph.set_initial_values(node, &values);
    let count = graph.add_node(Operation::Count(Counter::Executed), Type::Void, &[address]);
    let position = graph.position_in(block, node);
    graph[block].nodes.insert(position + 1, count);
}

/// Counts the allocations that remain, and turns all counting into atomic additions.
pub fn lower(compilation: &Compilation, graph: &mut Graph) {
    let one = graph.constant(Type::Long, 1);
    for block in graph.order.clone() {
        for node in graph.take_nodes(block) {
            if let Operation::Count(counter) = graph[node].operation {
                add(graph, block, counter, graph[node].inputs[0], one);
                continue;
            }
            graph[block].nodes.push(node);
            let Some(address) = graph[node].counters() else { continue };
            let values = Vec::from_iter(graph[node].initial_values().filter(|&(field, _)| field != FieldSlot::CENSUS));
            graph.set_initial_values(node, &values);
            let bytes = size_of(compilation, graph, block, node);
            add(graph, block, Counter::Heap, address, one);
            add(graph, block, Counter::HeapBytes, address, bytes);
        }
    }
}

fn add(graph: &mut Graph, block: BlockId, counter: Counter, address: Value, amount: Value) {
    let access = Access { order: Order::Volatile, ..Access::at(8 * counter as i32, Storage::I64, Location::Any) };
    graph.append(block, Operation::FetchAndAdd(access), Type::Long, &[address, amount]);
}

fn size_of(compilation: &Compilation, graph: &mut Graph, block: BlockId, allocation: Value) -> Value {
    let shape = graph[allocation].allocated_class().0;
    if !shape.is_array() {
        return graph.constant(Type::Long, shape.base_size.into());
    }
    let alignment = compilation.layout.alignment as i64;
    let length = graph.append(block, Operation::Unary(Unary::ZeroExtend), Type::Long, &[graph[allocation].inputs[0]]);
    let steps = [
        (Binary::Multiply, 1 << shape.element_shift),
        (Binary::Add, i64::from(shape.base_size) + alignment - 1),
        (Binary::And, -alignment),
    ];
    steps.into_iter().fold(length, |size, (binary, constant)| {
        let constant = graph.constant(Type::Long, constant);
        graph.append(block, Operation::Binary(binary), Type::Long, &[size, constant])
    })
}
