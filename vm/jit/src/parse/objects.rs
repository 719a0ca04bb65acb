//! Instructions that allocate, read and write objects and arrays.

use heapsmith_classfile::{BasicType, Kind, access};
use heapsmith_heap_layout::{Layout, Storage};

use super::{Parser, type_of};
use crate::Bailout;
use crate::emit::Reached;
use crate::host::{FieldInfo, INITIALISED, Link, Offset, Routine};
use crate::ir::{Access, Binary, Condition, Location, Operation, Order, Reason, ShapeId, Stamp, Test, Type, Value};

/// Of a `multianewarray` that becomes ordinary allocations.
const MOST_ROWS: i64 = 8;

/// Booleans are bytes here, as they are to `baload`.
pub fn element_access(layout: &Layout, element: BasicType) -> Access {
    use Storage::*;
    let storage = [I8, U16, F32, F64, I8, I16, I32, I64, Reference, Reference][element as usize];
    let size = storage.size(layout);
    Access { shift: Some(size.ilog2() as u8), ..Access::at(layout.array_base(size) as i32, storage, Location::Element) }
}

pub fn field_access(field: &FieldInfo) -> Access {
    let location = match field {
        FieldInfo { is_referent: true, .. } => Location::Referent,
        FieldInfo { is_immutable: true, .. } => Location::Immutable,
        _ => Location::Field(field.holder.0.address().0 as u32),
    };
    let order = if field.is_volatile { Order::Volatile } else { Order::Plain };
    Access { order, ..Access::at(field.offset as i32, field.storage, location) }
}

impl Parser<'_, '_, '_> {
    /// What the current instruction has resolved to. If it has not, the interpreter resolves it.
    pub(super) fn link(&mut self) -> Reached<Link> {
        self.emitter.host.link(self.site()).ok_or_else(|| {
            // Then resolution has failed, and compiled code should throw its error.
            if self.has_trapped(Reason::Unresolved) {
                self.call_link_routine();
            }
            self.deoptimize(Reason::Unresolved)
        })
    }

    fn call_link_routine(&mut self) {
        let arguments = [self.emitter.long(self.method.0 as i64), self.emitter.int(self.bci().into())];
        self.call_routine(Routine::Link, Type::Void, &arguments);
    }

    pub(super) fn linked_class(&mut self) -> Reached<ShapeId> {
        let Link::Class(class) = self.link()? else { return Err(self.fail(Bailout::UnusableCode)) };
        Ok(class)
    }

    /// Continues once the class is initialised, or is being initialised by the running thread.
    pub(super) fn initialise(&mut self, class: ShapeId) -> Reached {
        let host = self.emitter.host;
        if host.class(class).is_initialised {
            return Ok(());
        }
        let callers = self.scope.caller.iter().flat_map(|caller| self.emitter.graph.frames(caller.frame));
        let running = callers.map(|frame| host.method(frame.method)).chain([self.info]);
        if running.into_iter().any(|method| method.class == class && method.has(access::STATIC)) {
            return Ok(());
        }
        if !self.has_trapped(Reason::Unresolved) {
            return Err(self.deoptimize(Reason::Unresolved));
        }
        // Once the class is ready, the code is worth making again without the call.
        let shape = self.emitter.shape(class);
        let (record, access) =
            (self.emitter.record_of(shape), Access::at(host.offset(Offset::StateOfRecord), Storage::U8, Location::Any));
        let state = self.emitter.append(Operation::Load(access), Type::Int, &[record]);
        let unready = Test(state, Condition::NotEqual, self.emitter.int(INITIALISED.into()));
        self.guard(unready, Reason::Unresolved)?;
        self.call_link_routine();
        Ok(())
    }

    /// What a variable with this descriptor, in the code of `user`, is sure to hold.
    pub(super) fn declared(&self, user: ShapeId, descriptor: &str) -> Stamp {
        match BasicType::of(descriptor) {
            BasicType::Boolean => Stamp::range(0, 1),
            BasicType::Byte => Stamp::stored_as(Storage::I8),
            BasicType::Char => Stamp::stored_as(Storage::U16),
            BasicType::Short => Stamp::stored_as(Storage::I16),
            BasicType::Reference if descriptor != "Ljava/lang/Object;" => {
                let class = self.emitter.host.class_named(user, descriptor);
                class.map_or(Stamp::of(Type::Reference), |class| self.emitter.variable_of(class))
            }
            other => Stamp::of(other.kind().map_or(Type::Void, type_of)),
        }
    }

    fn linked_field(&mut self) -> Reached<FieldInfo> {
        let Link::Field(field) = self.link()? else { return Err(self.fail(Bailout::UnusableCode)) };
        Ok(field)
    }

    fn pop_holder(&mut self, field: &FieldInfo) -> Reached<Value> {
        let Some(statics) = field.statics else { return self.pop_object() };
        self.initialise(field.holder)?;
        Ok(self.emitter.object(statics))
    }

    pub(super) fn get_field(&mut self) -> Reached<Value> {
        let field = self.linked_field()?;
        let holder = self.pop_holder(&field)?;
        Ok(self.load_field(holder, &field))
    }

    pub(super) fn load_field(&mut self, holder: Value, field: &FieldInfo) -> Value {
        let stamp = self.declared(field.holder, field.descriptor);
        self.emitter.load(field_access(field), holder, None, Type::stored_as(field.storage), stamp)
    }

    pub(super) fn put_field(&mut self) -> Reached {
        let field = self.linked_field()?;
        let basic_type = BasicType::of(field.descriptor);
        let value = self.pop(basic_type.kind().unwrap_or(Kind::Reference));
        let holder = self.pop_holder(&field)?;
        let value = self.narrow(value, basic_type);
        self.store(field_access(&field), holder, None, value);
        Ok(())
    }

    /// The one effect of the current instruction.
    pub(super) fn store(&mut self, access: Access, base: Value, index: Option<Value>, value: Value) {
        if access.storage == Storage::Reference && self.emitter.graph.bits(value).is_none() || index.is_some() {
            self.checkpoint();
        }
        self.emitter.store(access, base, index, value);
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
        let access = element_access(&self.emitter.compilation.layout, element);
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
        self.store(element_access(&self.emitter.compilation.layout, element), array, Some(index), value);
        Ok(())
    }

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
            self.emitter.store(
                element_access(&self.emitter.compilation.layout, BasicType::Reference),
                array,
                Some(index),
                row,
            );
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
        let access = element_access(&self.emitter.compilation.layout, BasicType::Int);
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
