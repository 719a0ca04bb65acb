//! Checks the invariants that passes rely on.

use super::{BlockId, ControlFlow, Graph, Operation, StateValue, Type, Value};

struct Verifier<'g, 'a> {
    graph: &'g Graph<'a>,
    flow: ControlFlow,
    /// The block of each value that has been passed.
    homes: Vec<Option<BlockId>>,
}

impl Graph<'_> {
    /// Names the first defect.
    pub fn verify(&self) -> Result<(), String> {
        let successors = |block: usize| self.blocks[block].terminator.successors().map(BlockId::index);
        let flow = ControlFlow::analyse(self.blocks.len(), 0, successors).map_err(|cycle| format!("{cycle:?}"))?;
        let order: Vec<_> = flow.order.iter().copied().map(BlockId::at).collect();
        let mut verifier = Verifier { graph: self, flow, homes: vec![None; self.nodes.len()] };
        order.iter().try_for_each(|&block| verifier.block(block).map_err(|defect| format!("{block}: {defect}")))
    }
}

impl Verifier<'_, '_> {
    fn block(&mut self, id: BlockId) -> Result<(), String> {
        let graph = self.graph;
        let block = &graph[id];
        for &value in block.phis.iter().chain(&block.nodes) {
            if graph[value].operation != Operation::Phi {
                self.node(value, id).map_err(|defect| format!("v{}: {defect}", value.0))?;
            }
            if self.homes[value.index()].replace(id).is_some() {
                return Err(format!("v{} is placed twice", value.0));
            }
        }
        block.terminator.inputs().try_for_each(|input| self.available(input, id))?;
        for successor in block.terminator.successors() {
            let predecessors = &graph[successor].predecessors;
            let edge =
                predecessors.iter().position(|&other| other == id).ok_or(format!("{successor} lacks the edge"))?;
            if predecessors.len() > 1 && block.terminator.successors().count() > 1 {
                return Err(format!("the edge to {successor} is critical"));
            }
            for &phi in &graph[successor].phis {
                let inputs = &graph[phi].inputs;
                if inputs.len() != predecessors.len() || graph[inputs[edge]].ty != graph[phi].ty {
                    return Err(format!("the inputs of v{} do not fit", phi.0));
                }
                self.available(inputs[edge], id)?;
            }
        }
        Ok(())
    }

    fn node(&self, value: Value, block: BlockId) -> Result<(), String> {
        use Operation::*;
        let node = &self.graph[value];
        node.inputs.iter().try_for_each(|&input| self.available(input, block))?;
        if matches!(node.operation, Guard(..) | Select(_) | Compare { .. })
            && self.graph[node.inputs[0]].ty != self.graph[node.inputs[1]].ty
        {
            return Err("it compares values of two types".into());
        }
        let Some(snapshot) = &node.snapshot else {
            let needs_one =
                matches!(node.operation, Guard(..) | Deoptimize(_) | Poll | Call(_)) || node.operation.allocates();
            return if needs_one { Err("it has no snapshot".into()) } else { Ok(()) };
        };
        snapshot.own_values().try_for_each(|value| self.available(value, block))?;
        let fields = snapshot.objects.iter().flat_map(|object| object.fields.iter().map(|field| field.1));
        let slots = self.graph.frames(snapshot.frame).flat_map(|frame| frame.slots());
        slots.chain(fields).chain(snapshot.elided_locks.iter().copied()).try_for_each(|slot| match slot {
            StateValue::Value(value) => self.available(value, block),
            StateValue::Virtual(id) if snapshot.objects.iter().filter(|object| object.id == id).count() != 1 => {
                Err(format!("object {id} is not described once"))
            }
            _ => Ok(()),
        })
    }

    fn available(&self, value: Value, user: BlockId) -> Result<(), String> {
        let node = &self.graph[value];
        let dominates = self.homes[value.index()].is_some_and(|home| self.flow.dominates(home.index(), user.index()));
        let floats = matches!(node.operation, Operation::Constant(_) | Operation::Object(_));
        if floats || dominates && node.ty != Type::Void {
            Ok(())
        } else {
            Err(format!("v{} is not available", value.0))
        }
    }
}
