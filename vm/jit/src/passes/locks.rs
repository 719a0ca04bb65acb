//! Locks on real objects that need not be taken: those that the frame holds already, those on objects in the frame, and
//! those that it has only just released.

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, ControlFlow, Counter, Graph, Operation, StateValue, Type, Value};

/// An object, and whether its lock is elided.
type Level = (Value, bool);

/// The locks that are held at the start of each block, outermost first. `None` if paths that meet differ in that, as
/// they may once escape analysis has made a locked object real.
fn find_levels(graph: &Graph, flow: &ControlFlow, private: &FxHashSet<Value>) -> Option<Vec<Option<Vec<Level>>>> {
    let mut entries = vec![None; graph.blocks.len()];
    entries[Graph::ENTRY.index()] = Some(Vec::new());
    for &block in &flow.order {
        let mut levels = entries[block].clone()?;
        graph.blocks[block].nodes.iter().try_for_each(|&node| step(graph, private, &mut levels, node).map(drop))?;
        for successor in graph.blocks[block].terminator.successors() {
            (*entries[successor.index()].get_or_insert_with(|| levels.clone()) == levels).then_some(())?;
        }
    }
    Some(entries)
}

/// Moves past a node, and says whether it takes or releases an elided lock.
fn step(graph: &Graph, private: &FxHashSet<Value>, levels: &mut Vec<Level>, node: Value) -> Option<bool> {
    match (graph[node].operation, graph[node].inputs.first()) {
        (Operation::MonitorEnter, Some(&object)) => {
            let is_elided = private.contains(&object) || levels.iter().any(|level| level.0 == object);
            Some(levels.push_mut((object, is_elided)).1)
        }
        (Operation::MonitorExit, Some(&object)) => {
            Some(levels.remove(levels.iter().rposition(|level| level.0 == object)?).1)
        }
        _ => Some(false),
    }
}

/// Whether there are locks, and [`elide`] can tell which are held at each point.
pub fn can_elide(graph: &Graph, flow: &ControlFlow) -> bool {
    graph.placed_nodes().any(|(_, node)| graph[node].operation == Operation::MonitorEnter)
        && find_levels(graph, flow, &FxHashSet::default()).is_some()
}

/// No other thread can reach the `private` objects.
pub fn elide(graph: &mut Graph, flow: &ControlFlow, private: &FxHashSet<Value>) {
    let entries = find_levels(graph, flow, private).expect("the locks have been checked");
    for (block, mut levels) in
        flow.order.iter().map(|&block| (BlockId::at(block), entries[block].clone().unwrap_or_default()))
    {
        for node in graph.take_nodes(block) {
            if step(graph, private, &mut levels, node) == Some(true) {
                count(graph, block, node);
                continue;
            }
            let elided = levels.iter().filter(|level| level.1).map(|level| StateValue::Value(level.0));
            graph[node].snapshot.iter_mut().for_each(|snapshot| snapshot.elided_locks.extend(elided.clone()));
            if !coarsen(graph, block, node) {
                graph[block].nodes.push(node);
            }
        }
    }
}

fn count(graph: &mut Graph, block: BlockId, node: Value) {
    let site = graph.site_of(graph[node].inputs[0]).filter(|_| graph[node].operation == Operation::MonitorEnter);
    if let Some(counters) = site.and_then(|site| site.counters) {
        let address = graph.constant(Type::Long, counters as i64);
        graph.append(block, Operation::Count(Counter::LocksElided), Type::Void, &[address]);
    }
}

/// If the node takes a lock that the block has released, with nothing since that can stop or wait, keeps that lock.
fn coarsen(graph: &mut Graph, block: BlockId, node: Value) -> bool {
    if graph[node].operation != Operation::MonitorEnter {
        return false;
    }
    let is_barrier = |&earlier: &Value| {
        graph[earlier].snapshot.is_some()
            || matches!(graph[earlier].operation, Operation::MonitorEnter | Operation::MonitorExit)
    };
    let release = graph[block].nodes.iter().rposition(is_barrier).filter(|&position| {
        let earlier = &graph[graph[block].nodes[position]];
        earlier.operation == Operation::MonitorExit && earlier.inputs == graph[node].inputs
    });
    release.map(|position| graph[block].nodes.remove(position)).is_some()
}
