//! Loads and stores, and what is known to be in memory on each path.

use std::mem::offset_of;

use heapsmith_heap_layout::{Shape, Storage, VmWords};

use super::Emitter;
use crate::host::Offset;
use crate::ir::{Access, Clobber, Location, Operation, Order, Stamp, Type, Value};

/// A smaller index cannot make an offset overflow.
const FOLDED_INDICES: i64 = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    base: Value,
    index: Option<Value>,
    access: Access,
}

/// The contents of the fields and elements that were read or written last.
#[derive(Clone, Default)]
pub struct Memory(Vec<(Cell, Value)>);

impl Memory {
    const CAPACITY: usize = 64;

    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|entry| other.0.contains(entry));
    }

    fn remember(&mut self, cell: Cell, value: Value) {
        if self.0.len() == Self::CAPACITY {
            self.0.remove(0);
        }
        self.0.push((cell, value));
    }
}

impl Cell {
    fn is_tracked(&self) -> bool {
        self.access.order == Order::Plain && matches!(self.access.location, Location::Field(_) | Location::Element)
    }

    fn inputs(&self, value: Option<Value>) -> impl Iterator<Item = Value> {
        [Some(self.base), self.index, value].into_iter().flatten()
    }
}

impl Emitter<'_, '_> {
    /// Folds a constant index into the offset.
    fn cell(&self, access: Access, base: Value, index: Option<Value>) -> Cell {
        let offset = index.zip(access.shift).and_then(|(index, shift)| {
            let bytes = self.known(index).filter(|index| (0..FOLDED_INDICES).contains(index))? << shift;
            Some(access.offset + bytes as i32)
        });
        match offset {
            Some(offset) => Cell { base, index: None, access: Access { offset, shift: None, ..access } },
            None => Cell { base, index, access },
        }
    }

    /// `stamp` is what the declared type of the field or element promises.
    pub fn load(&mut self, access: Access, base: Value, index: Option<Value>, ty: Type, stamp: Stamp) -> Value {
        let cell = self.cell(access, base, index);
        let inputs: Vec<_> = cell.inputs(None).collect();
        if let Some(value) = self.recall(cell, &inputs, ty) {
            self.learn(value, stamp);
            return value;
        }
        let value = self.append(Operation::Load(cell.access), ty, &inputs);
        if ty == Type::Int {
            self.graph[value].stamp = Stamp::stored_as(access.storage);
        }
        self.declare(value, stamp);
        if access.location == Location::Immutable {
            self.number(value, value);
        } else if cell.is_tracked() {
            self.path.memory.remember(cell, value);
        }
        value
    }

    /// A field that never changes, of an object or of one of the VM's records.
    pub fn load_immutable(&mut self, base: Value, offset: i32, storage: Storage) -> Value {
        let ty = Type::stored_as(storage);
        self.load(Access::at(offset, storage, Location::Immutable), base, None, ty, Stamp::of(ty))
    }

    pub fn load_at(&mut self, base: Value, offset: Offset, storage: Storage) -> Value {
        self.load_immutable(base, self.host.offset(offset), storage)
    }

    /// What is at this offset in a shape's `VmWords`.
    pub fn load_vm_word(&mut self, shape: Value, offset: usize, storage: Storage) -> Value {
        self.load_immutable(shape, (offset_of!(Shape, vm) + offset) as i32, storage)
    }

    /// The address of the VM's record of the class with this shape.
    pub fn record_of(&mut self, shape: Value) -> Value {
        self.load_vm_word(shape, offset_of!(VmWords, class), Storage::I64)
    }

    fn recall(&mut self, cell: Cell, inputs: &[Value], ty: Type) -> Option<Value> {
        if let (Some(object), None) = (self.handle(cell.base), cell.index)
            && let Some(literal) = self.host.read_constant(object, cell.access.offset, cell.access.storage)
        {
            return Some(self.literal(ty, literal));
        }
        if !self.compilation.jit.load_elimination {
            return None;
        }
        if cell.access.location != Location::Immutable {
            return self.path.memory.0.iter().find(|entry| entry.0 == cell).map(|entry| entry.1);
        }
        self.numbered(Operation::Load(cell.access), inputs, ty)
    }

    /// The value fits the storage.
    pub fn store(&mut self, access: Access, base: Value, index: Option<Value>, value: Value) {
        let cell = self.cell(access, base, index);
        let inputs: Vec<_> = cell.inputs(Some(value)).collect();
        self.append(Operation::Store(cell.access), Type::Void, &inputs);
        if access.location == Location::Immutable {
            self.forget_early_reads(access, base);
            self.remember_immutable(access, base, value);
        } else if cell.is_tracked() {
            self.path.memory.remember(cell, value);
        }
    }

    /// A constructor may let its object out, get it back as a younger value, and read a field that it has not set yet.
    fn forget_early_reads(&mut self, access: Access, object: Value) {
        for load in (object.index()..self.graph.nodes.len()).map(Value::at) {
            let node = &self.graph[load];
            if node.operation == Operation::Load(access)
                && node.inputs[0] > object
                && !self.differ(node.inputs[0], object)
            {
                self.numbering.remove(&self.hash_of(load));
            }
        }
    }

    /// Tells later passes too that an immutable field of `base` holds `value`.
    pub fn assume_field(&mut self, access: Access, base: Value, value: Value) {
        self.append(Operation::Assume(access), Type::Void, &[base, value]);
        self.remember_immutable(access, base, value);
    }

    /// From here on, an immutable field of `base` is known to hold `value`.
    pub fn remember_immutable(&mut self, access: Access, base: Value, value: Value) {
        let load = self.graph.add_node(Operation::Load(access), self.ty(value), &[base]);
        self.number(load, value);
    }

    /// `inputs` are those of the store that clobbers, if they are known.
    pub(super) fn forget(&mut self, clobber: Clobber, inputs: &[Value]) {
        if clobber == Clobber::Nothing {
            return;
        }
        let mut memory = std::mem::take(&mut self.path.memory);
        memory.0.retain(|(cell, _)| match (clobber, inputs.first()) {
            _ if !clobber.reaches(&cell.access) => true,
            (Clobber::Only(store), Some(&base)) => {
                let elsewhere = store.shift.is_none() && cell.index.is_none() && store.offset != cell.access.offset;
                elsewhere || self.differ(base, cell.base)
            }
            _ => false,
        });
        self.path.memory = memory;
    }
}
