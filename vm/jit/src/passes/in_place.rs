//! Building an object outside the heap, in the frame or in the thread's parcel, by plain stores.

use heapsmith_heap_layout::{ClassPointer, Layout, Storage};

use crate::compilation::Compilation;
use crate::host::Leaf;
use crate::ir::{
    Access, Binary, Condition, FieldSlot, Graph, Location, Operation, Reason, ShapeId, Type, Unary, Value,
};

const WORD: usize = 8;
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

    /// Clears what follows the mark word, or of an array that may be shorter than its room, only the elements.
    fn clear(&mut self, compilation: &Compilation, class: ShapeId, length: Option<Value>, room: &Room) {
        if room.bytes <= MOST_CLEARED_INLINE {
            return (WORD..room.bytes).step_by(WORD).for_each(|offset| self.store_constant(offset, Storage::I64, 0));
        }
        let (start, bytes) = match length.filter(|_| room.limit.is_some()) {
            Some(length) => {
                let length = self.add(Operation::Unary(Unary::ZeroExtend), Type::Long, &[length]);
                let shift = self.graph.constant(Type::Int, class.0.element_shift.into());
                (
                    class.0.base_size as usize,
                    self.add(Operation::Binary(Binary::ShiftLeft), Type::Long, &[length, shift]),
                )
            }
            None => (WORD, self.graph.constant(Type::Long, (room.bytes - WORD) as i64)),
        };
        let [start, zero] = [start as i64, 0].map(|bits| self.graph.constant(Type::Long, bits));
        self.add(Leaf::Fill.operation(compilation.host, false), Type::Void, &[self.object, start, bytes, zero]);
    }

    fn write_header(&mut self, layout: &Layout, class: ShapeId, length: Option<Value>) {
        self.store_constant(0, Storage::I64, layout.fresh_mark(class.0).0 as i64);
        if layout.class_pointer != ClassPointer::InMarkWord {
            let storage = if layout.class_pointer == ClassPointer::Wide { Storage::I64 } else { Storage::I32 };
            self.store_constant(Layout::CLASS_POINTER_OFFSET, storage, class.bits());
        }
        length.inspect(|&length| self.store(layout.length_offset(), Storage::I32, length));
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
    let node = &mut graph[object];
    let (class, counters, snapshot) = (node.allocated_class(), node.counters(), node.snapshot.take());
    let length = class.0.is_array().then(|| node.inputs[0]);
    let values = Vec::from_iter(node.initial_values().filter(|&(field, _)| field != FieldSlot::CENSUS));
    node.operation = address;
    node.inputs.clear();

    let mut new = Replacement { graph, object, nodes: Vec::new() };
    if let Some((length, limit)) = length.zip(room.limit) {
        let limit = new.graph.constant(Type::Int, limit as i64);
        let guard = new.add(Operation::Guard(Condition::BelowOrEqual, Reason::Predicate), Type::Void, &[length, limit]);
        new.graph[guard].snapshot = snapshot;
    }
    new.nodes.push(object);
    new.clear(compilation, class, length, &room);
    new.write_header(&compilation.layout, class, length);
    values.into_iter().for_each(|(field, value)| new.store(field.offset as usize, field.storage, value));
    (new.nodes, counters)
}
