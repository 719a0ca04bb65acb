//! Allocation sites, and the counting of what becomes of their objects when the host asks for that.
//!
//! A counted allocation has one more field, which holds the address of its site's counters. Escape analysis carries it
//! through merges like any other, so each object is counted for its own site wherever it is finally made.

use heapsmith_heap_layout::Storage;

use crate::compilation::Compilation;
use crate::host::Site;
use crate::ir::{
    Access, AllocationSite, Binary, BlockId, Counter, Escape, FieldSlot, Graph, Location, Operation, Order, Type,
    Unary, Value,
};

/// Gives each allocation that has no site yet one, and lists the sites of all.
pub fn register_sites(compilation: &Compilation, graph: &mut Graph) -> Vec<u32> {
    let placed = graph.order.iter().flat_map(|&block| graph[block].nodes.iter().map(move |&node| (block, node)));
    let allocations: Vec<_> = placed.filter(|&(_, node)| graph[node].operation.allocates()).collect();
    let site_of = |(block, node): (BlockId, Value)| {
        graph[node].allocation_site.unwrap_or_else(|| register(compilation, graph, block, node))
    };
    allocations.into_iter().map(site_of).collect()
}

fn register(compilation: &Compilation, graph: &mut Graph, block: BlockId, node: Value) -> u32 {
    let (Operation::New { shape, .. } | Operation::NewArray { shape, .. }, Some(snapshot)) =
        (graph[node].operation, &graph[node].snapshot)
    else {
        unreachable!("an allocation has a snapshot")
    };
    let context = || graph.frames(snapshot.frame).map(|frame| Site { method: frame.method, bci: frame.bci });
    // An object that came in a parcel has been counted by the method that sent it.
    let is_counted = compilation.counts() && !graph[node].operation.initial_fields().contains(&FieldSlot::CENSUS);
    let counters = is_counted.then(|| compilation.host.counters(&context().collect::<Vec<_>>(), shape));
    let site @ Site { method, bci } = context().next().expect("a snapshot has a frame");
    let excluded = &compilation.escape.exclude;
    let is_excluded = !excluded.is_empty() && excluded.contains(&compilation.host.method(site.method).place(bci));
    let escape = Some((if is_excluded { Escape::Excluded } else { Escape::Unanalysed }, None));
    let (leader, frequency) = (graph.allocation_sites.len() as u32, graph[block].frequency);
    let site = AllocationSite {
        method,
        bci,
        class: shape,
        frequency,
        remaining: frequency,
        escape,
        leader,
        on_stack: false,
        in_parcel: false,
        counters,
    };
    graph.allocation_sites.push(site);
    graph[node].allocation_site = Some(leader);

    if let Some(address) = counters {
        let address = graph.constant(Type::Long, address as i64);
        let fields = graph.list(graph[node].operation.initial_fields().iter().copied().chain([FieldSlot::CENSUS]));
        graph[node].operation.set_initial_fields(fields.into_bump_slice());
        graph[node].inputs.push(address);
        let count = graph.add_node(Operation::Count(Counter::Executed), Type::Void, &[address]);
        let position = graph[block].nodes.iter().position(|&other| other == node).expect("it is in its block");
        graph[block].nodes.insert(position + 1, count);
    }
    leader
}

/// Counts the allocations that remain, and turns all counting into atomic additions.
pub fn lower(compilation: &Compilation, graph: &mut Graph) {
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        for node in std::mem::replace(&mut graph.blocks[block.index()].nodes, bumpalo::vec![in graph.arena]) {
            if let Operation::Count(counter) = graph[node].operation {
                let one = graph.constant(Type::Long, 1);
                add(graph, block, counter, graph[node].inputs[0], one);
                continue;
            }
            graph[block].nodes.push(node);
            let mut fields = graph.list(graph[node].operation.initial_fields().iter().copied());
            let Some(position) = fields.iter().position(|&field| field == FieldSlot::CENSUS) else { continue };
            let input = graph[node].inputs.len() - fields.len() + position;
            let address = graph[node].inputs.remove(input);
            fields.remove(position);
            graph[node].operation.set_initial_fields(fields.into_bump_slice());
            let (one, bytes) = (graph.constant(Type::Long, 1), size_of(compilation, graph, block, node));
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
    let shape = match graph[allocation].operation {
        Operation::NewArray { shape, .. } => shape.0,
        Operation::New { shape, .. } => return graph.constant(Type::Long, shape.0.base_size.into()),
        _ => unreachable!("it allocates"),
    };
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
