//! Building an object outside the heap, in the frame or in the thread's parcel, by plain stores.

use heapsmith_heap_layout::{ClassPointer, Layout, Storage};

use crate::compilation::Compilation;
use crate::host::Leaf;
use crate::ir::{Access, Binary, Condition, FieldSlot, Graph, Location, Operation, Reason, Type, Unary, Value};

/// The most bytes that are cleared by a store for each word.
const MOST_CLEARED_INLINE: usize = 128;

/// The room that one allocation gets.
pub struct Room {
    pub bytes: usize,
    /// The greatest length that fits, if the array may be longer.
    pub limit: Option<usize>,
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

/// Turns the allocation `object` into `address`. Gives the nodes that are to stand in its place, which include it, and
/// the address of its site's counters if it is counted.
pub fn build<'a>(
    compilation: &Compilation,
    graph: &mut Graph<'a>,
    object: Value,
    address: Operation<'a>,
    room: Room,
) -> (Vec<Value>, Option<Value>) {
    let (Operation::New { shape, fields } | Operation::NewArray { shape, fields }) = graph[object].operation else {
        unreachable!("it allocates")
    };
    let (layout, inputs, snapshot) =
        (&compilation.layout, graph[object].inputs.to_vec(), graph[object].snapshot.take());
    graph[object].operation = address;
    graph[object].inputs.clear();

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
            Operation::CallLeaf { address, takes_thread: false, pure: false, only_borrows: true },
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
    let mut counters = None;
    for (&field, &value) in fields.iter().zip(&inputs[inputs.len() - fields.len()..]) {
        match field {
            FieldSlot::CENSUS => counters = Some(value),
            _ => new.store(field.offset as usize, field.storage, value),
        }
    }
    (new.nodes, counters)
}
