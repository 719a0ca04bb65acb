//! Instructions that allocate.

use heapsmith_classfile::{BasicType, Kind};

use super::Parser;
use crate::emit::Reached;
use crate::host::Routine;
use crate::ir::{Binary, Condition, Operation, Reason, ShapeId, Stamp, Test, Type, Value};

/// Of a `multianewarray` that becomes ordinary allocations.
const MOST_ROWS: i64 = 8;

impl Parser<'_, '_, '_> {
    pub(super) fn new_object(&mut self) -> Reached<Value> {
        let class = self.linked_class()?;
        self.initialise(class)?;
        Ok(self.allocate(class))
    }

    pub(super) fn allocate(&mut self, shape: ShapeId) -> Value {
        self.append_before(Operation::New { shape, fields: &[] }, Type::Reference, &[])
    }

    pub(super) fn primitive_array_class(&self, element: BasicType) -> ShapeId {
        let descriptor = ["[Z", "[C", "[F", "[D", "[B", "[S", "[I", "[J"][element as usize];
        self.emitter.host.class_named(self.info.class, descriptor).expect("primitive arrays are always loaded")
    }

    pub(super) fn new_array(&mut self, class: ShapeId) -> Reached<Value> {
        let length = self.pop(Kind::Int);
        self.allocate_array(class, length)
    }

    pub(super) fn allocate_array(&mut self, shape: ShapeId, length: Value) -> Reached<Value> {
        let test = Test(length, Condition::GreaterOrEqual, self.emitter.int(0));
        self.check(test, Reason::RangeCheck, Routine::ThrowNegativeLength, &[length])?;
        Ok(self.append_before(Operation::NewArray { shape, fields: &[] }, Type::Reference, &[length]))
    }

    /// All the lengths but the last are known.
    fn allocate_rows(&mut self, class: ShapeId, lengths: &[Value]) -> Reached<Value> {
        let array = self.allocate_array(class, lengths[0])?;
        let Some((row_class, _)) = self.emitter.host.class(class).element.filter(|_| lengths.len() > 1) else {
            return Ok(array);
        };
        for index in 0..self.emitter.known(lengths[0]).unwrap_or(0) {
            let (row, index) = (self.allocate_rows(row_class, &lengths[1..])?, self.emitter.constant(Type::Int, index));
            self.emitter.store(self.element_access(BasicType::Reference), array, Some(index), row);
        }
        Ok(array)
    }

    pub(super) fn new_multi_array(&mut self, dimensions: u8) -> Reached<Value> {
        let class = self.linked_class()?;
        let operands = self.frame.top - usize::from(dimensions)..self.frame.top;
        let lengths: Vec<_> = operands.clone().map(|slot| self.frame.get(slot)).collect();
        let mut outer =
            lengths[..lengths.len() - 1].iter().map(|&length| self.emitter.known(length).filter(|&length| length > 0));
        let rows = outer.try_fold(1, |rows, length| Some(rows * length?).filter(|&rows| rows <= MOST_ROWS));
        if rows.is_some() {
            self.frame.top = operands.start;
            return self.allocate_rows(class, &lengths);
        }
        let count = self.emitter.int(dimensions.into());
        let lengths = self.allocate_array(self.primitive_array_class(BasicType::Int), count)?;
        let access = self.element_access(BasicType::Int);
        for dimension in 1..=dimensions {
            let (length, index) =
                (self.pop(Kind::Int), self.emitter.binary_by(Binary::Subtract, count, dimension.into()));
            self.emitter.store(access, lengths, Some(index), length);
        }
        let mirror = self.emitter.object(self.emitter.host.class(class).mirror);
        let array = self.call_routine(Routine::NewMultiArray, Type::Reference, &[mirror, lengths]);
        self.emitter.declare(array, Stamp::object(class));
        Ok(array)
    }
}
