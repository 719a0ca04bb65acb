//! Reading and writing elements.

use heapsmith_classfile::{BasicType, Kind};

use super::Parser;
use crate::emit::Reached;
use crate::host::Routine;
use crate::ir::{Access, Condition, Reason, ShapeId, Stamp, Test, Type, Value};

impl Parser<'_, '_, '_> {
    pub(super) fn element_access(&self, element: BasicType) -> Access {
        Access::element(&self.emitter.compilation.layout, element)
    }

    /// Pops an array and an index in its bounds.
    fn pop_element(&mut self) -> Reached<(Value, Value)> {
        let index = self.pop(Kind::Int);
        let array = self.pop_object()?;
        let length = self.emitter.array_length(array);
        let in_bounds = Test(index, Condition::Below, length);
        self.check(in_bounds, Reason::RangeCheck, Routine::ThrowIndexOutOfBounds, &[index, length])?;
        Ok((array, index))
    }

    /// The class and type of the elements, as far as the array's class is known.
    pub(super) fn element_of(&self, array: Value) -> Option<(ShapeId, BasicType)> {
        self.emitter.host.class(self.emitter.stamp(array).class?).element
    }

    pub(super) fn array_load(&mut self, element: BasicType) -> Reached<Value> {
        let (array, index) = self.pop_element()?;
        Ok(self.load_element(array, index, element))
    }

    pub(super) fn load_element(&mut self, array: Value, index: Value, element: BasicType) -> Value {
        let access = self.element_access(element);
        let ty = Type::stored_as(access.storage);
        let stamp = match self.element_of(array) {
            Some((class, BasicType::Reference)) if ty == Type::Reference => self.emitter.variable_of(class),
            Some((_, BasicType::Boolean)) => Stamp::range(0, 1),
            _ => Stamp::of(ty),
        };
        self.emitter.load(access, array, Some(index), ty, stamp)
    }

    pub(super) fn array_store(&mut self, element: BasicType) -> Reached {
        let value = self.pop(element.kind().unwrap_or(Kind::Reference));
        let (array, index) = self.pop_element()?;
        let value = match (element, self.element_of(array)) {
            (BasicType::Reference, _) => self.check_array_store(array, value).map(|()| value)?,
            (BasicType::Byte, Some((_, actual))) => self.narrow(value, actual),
            (BasicType::Byte, None) => {
                let (boolean, byte) = (self.narrow(value, BasicType::Boolean), self.narrow(value, element));
                let booleans = self.primitive_array_class(BasicType::Boolean);
                let test = self.emitter.has_class(array, booleans);
                if boolean == byte || self.speculate(self.emitter.opposite(test), Reason::ReceiverType) {
                    byte
                } else {
                    self.emitter.select(test, boolean, byte)
                }
            }
            _ => self.narrow(value, element),
        };
        self.store(self.element_access(element), array, Some(index), value);
        Ok(())
    }
}
