//! The parts of `New` and `NewArray` nodes, which most passes treat alike.

use super::{BlockId, FieldSlot, Graph, Node, Operation, ShapeId, Value};

impl<'a> Operation<'a> {
    pub fn allocation(shape: ShapeId, fields: &'a [FieldSlot]) -> Operation<'a> {
        if shape.0.is_array() { Operation::NewArray { shape, fields } } else { Operation::New { shape, fields } }
    }

    pub fn allocates(&self) -> bool {
        matches!(self, Operation::New { .. } | Operation::NewArray { .. })
    }

    /// The fields that it sets, if it allocates.
    pub fn initial_fields(&self) -> &'a [FieldSlot] {
        if let Operation::New { fields, .. } | Operation::NewArray { fields, .. } = self { fields } else { &[] }
    }
}

impl Node<'_> {
    /// The class of the object that the node, which is an allocation, makes.
    pub fn allocated_class(&self) -> ShapeId {
        match self.operation {
            Operation::New { shape, .. } | Operation::NewArray { shape, .. } => shape,
            other => unreachable!("{other} is no allocation"),
        }
    }

    /// The fields that it sets, each with its value.
    pub fn initial_values(&self) -> impl Iterator<Item = (FieldSlot, Value)> + Clone {
        let fields = self.operation.initial_fields();
        fields.iter().copied().zip(self.inputs[self.inputs.len() - fields.len()..].iter().copied())
    }

    /// The address of the counters of its site, if it allocates an object that is counted.
    pub fn counters(&self) -> Option<Value> {
        self.initial_values().find(|&(field, _)| field == FieldSlot::CENSUS).map(|(_, address)| address)
    }
}

impl Graph<'_> {
    pub fn allocations(&self) -> Vec<(BlockId, Value)> {
        self.placed_nodes().filter(|&(_, node)| self[node].operation.allocates()).collect()
    }

    /// Makes these the fields that an allocation sets, and their values.
    pub fn set_initial_values(&mut self, allocation: Value, values: &[(FieldSlot, Value)]) {
        let fields = self.arena.alloc_slice_fill_iter(values.iter().map(|&(field, _)| field));
        let node = &mut self[allocation];
        node.inputs.truncate(node.inputs.len() - node.operation.initial_fields().len());
        node.inputs.extend(values.iter().map(|&(_, value)| value));
        node.operation = Operation::allocation(node.allocated_class(), fields);
    }
}
