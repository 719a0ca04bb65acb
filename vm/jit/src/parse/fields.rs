//! Reading and writing fields.

use heapsmith_classfile::{BasicType, Kind};
use heapsmith_heap_layout::Storage;

use super::Parser;
use crate::emit::Reached;
use crate::host::FieldInfo;
use crate::ir::{Access, ShapeId, Stamp, Type, Value};

impl Parser<'_, '_, '_> {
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
            other => Stamp::of(other.kind().map_or(Type::Void, Type::from)),
        }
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
        self.emitter.load(field.access(), holder, None, Type::stored_as(field.storage), stamp)
    }

    pub(super) fn put_field(&mut self) -> Reached {
        let field = self.linked_field()?;
        let basic_type = BasicType::of(field.descriptor);
        let value = self.pop(basic_type.kind().unwrap_or(Kind::Reference));
        let holder = self.pop_holder(&field)?;
        let value = self.narrow(value, basic_type);
        self.store(field.access(), holder, None, value);
        Ok(())
    }

    /// The one effect of the current instruction.
    pub(super) fn store(&mut self, access: Access, base: Value, index: Option<Value>, value: Value) {
        if access.storage == Storage::Reference && self.emitter.graph.bits(value).is_none() || index.is_some() {
            self.checkpoint();
        }
        self.emitter.store(access, base, index, value);
    }
}
