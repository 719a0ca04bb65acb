//! Makes compiled code tell the VM's oracle what the interpreter does: the start and the end of its frame, each object
//! that it puts on the heap, and each reference that it stores there. It runs after every decision has been made.

use heapsmith_heap_layout::Storage;

use crate::compilation::Compilation;
use crate::host::Leaf;
use crate::ir::{
    Access, Binary, BlockId, Call, Graph, Location, OnException, Operation, Terminator, Type, Unary, Value,
};

/// Code that `starts_in_loop` goes on with a frame that the interpreter has begun.
pub fn report(compilation: &Compilation, graph: &mut Graph, starts_in_loop: bool) {
    graph.order.clone().into_iter().for_each(|block| add_exception_edges(graph, block));
    for block in graph.order.clone() {
        let mut nodes = graph.take_nodes(block);
        if block == Graph::ENTRY && !starts_in_loop {
            let parameters = nodes.iter().take_while(|&&node| matches!(graph[node].operation, Operation::Parameter(_)));
            let count = parameters.count();
            graph[block].nodes.extend(nodes.drain(..count));
            call(compilation, graph, block, Leaf::Enter, &[]);
        }
        nodes.into_iter().for_each(|node| append_reported(compilation, graph, block, node));
        let result = match graph[block].terminator {
            Terminator::Return(Some(value)) | Terminator::Unwind(value) if graph[value].ty == Type::Reference => value,
            Terminator::Return(_) => graph.constant(Type::Reference, 0),
            _ => continue,
        };
        call(compilation, graph, block, Leaf::Leave, &[result]);
    }
}

/// Gives a path of its own to each exception that would leave the frame straight from a call.
fn add_exception_edges(graph: &mut Graph, block: BlockId) {
    for position in (0..graph[block].nodes.len()).rev() {
        let node = graph[block].nodes[position];
        if let Operation::Call(Call { on_exception: on_exception @ OnException::Unwind, .. }) =
            &mut graph[node].operation
        {
            *on_exception = OnException::Edge;
            let (normal, handler) = (graph.split_block(block, position + 1), graph.add_block(0.0));
            graph.terminate(block, Terminator::Catch { normal, handler });
            let exception = graph.append(handler, Operation::CaughtException, Type::Reference, &[]);
            graph.terminate(handler, Terminator::Unwind(exception));
        }
    }
}

fn append_reported(compilation: &Compilation, graph: &mut Graph, block: BlockId, node: Value) {
    let (operation, inputs) = (graph[node].operation, graph[node].inputs.to_vec());
    let slot = match operation {
        Operation::Store(access) | Operation::Exchange(access) | Operation::CompareAndExchange(access)
            if access.storage == Storage::Reference
                && access.location != Location::Stack
                && graph[inputs[0]].ty == Type::Reference =>
        {
            Some([inputs[0], offset_of(graph, block, access, &inputs)])
        }
        _ => None,
    };
    slot.inspect(|slot| call(compilation, graph, block, Leaf::LookAt, slot));
    graph[block].nodes.push(node);
    slot.inspect(|slot| call(compilation, graph, block, Leaf::LookAt, slot));
    graph[node].counters().inspect(|&counters| call(compilation, graph, block, Leaf::Watch, &[node, counters]));
}

fn offset_of(graph: &mut Graph, block: BlockId, access: Access, inputs: &[Value]) -> Value {
    let offset = graph.constant(Type::Long, access.offset.into());
    let Some(shift) = access.shift else { return offset };
    let index = match graph.bits(inputs[1]) {
        Some(index) => graph.constant(Type::Long, index),
        None if graph[inputs[1]].ty == Type::Long => inputs[1],
        None => graph.append(block, Operation::Unary(Unary::ZeroExtend), Type::Long, &[inputs[1]]),
    };
    let shift = graph.constant(Type::Int, shift.into());
    let scaled = graph.append(block, Operation::Binary(Binary::ShiftLeft), Type::Long, &[index, shift]);
    graph.append(block, Operation::Binary(Binary::Add), Type::Long, &[scaled, offset])
}

fn call(compilation: &Compilation, graph: &mut Graph, block: BlockId, leaf: Leaf, inputs: &[Value]) {
    graph.append(block, leaf.operation(compilation.host, false), Type::Void, inputs);
}
