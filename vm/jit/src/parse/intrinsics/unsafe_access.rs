//! The loads, stores and atomic updates of `Unsafe`, whose names are a verb, a type and an ordering.

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::Storage;

use crate::emit::Reached;
use crate::host::MethodInfo;
use crate::ir::{Access, Condition, Location, Operation, Order, Stamp, Test, Type, Value};
use crate::parse::Parser;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Get,
    Put,
    CompareAndSet,
    CompareAndExchange,
    GetAndSet,
    GetAndAdd,
}

/// With the number of arguments after the object and the offset. A longer name comes before its prefix.
const VERBS: [(&str, (Verb, usize)); 7] = [
    ("getAndSet", (Verb::GetAndSet, 1)),
    ("getAndAdd", (Verb::GetAndAdd, 1)),
    ("get", (Verb::Get, 0)),
    ("put", (Verb::Put, 1)),
    ("compareAndSet", (Verb::CompareAndSet, 2)),
    ("weakCompareAndSet", (Verb::CompareAndSet, 2)),
    ("compareAndExchange", (Verb::CompareAndExchange, 2)),
];

const TYPES: [(&str, (Storage, BasicType)); 9] = [
    ("Boolean", (Storage::U8, BasicType::Boolean)),
    ("Byte", (Storage::I8, BasicType::Byte)),
    ("Char", (Storage::U16, BasicType::Char)),
    ("Short", (Storage::I16, BasicType::Short)),
    ("Int", (Storage::I32, BasicType::Int)),
    ("Long", (Storage::I64, BasicType::Long)),
    ("Float", (Storage::F32, BasicType::Float)),
    ("Double", (Storage::F64, BasicType::Double)),
    ("Reference", (Storage::Reference, BasicType::Reference)),
];

const ORDERS: [(&str, Order); 7] = [
    ("Volatile", Order::Volatile),
    ("Acquire", Order::Ordered),
    ("Release", Order::Ordered),
    ("Opaque", Order::Ordered),
    ("Unaligned", Order::Plain),
    ("Plain", Order::Plain),
    ("", Order::Plain),
];

/// Takes the first of the words with which the name starts.
fn take<T: Copy>(name: &mut &str, words: &[(&str, T)]) -> Option<T> {
    let (word, meaning) = words.iter().find(|word| name.starts_with(word.0))?;
    *name = &name[word.len()..];
    Some(*meaning)
}

impl Parser<'_, '_, '_> {
    pub(super) fn unsafe_access(&mut self, method: &MethodInfo, arguments: &[Value]) -> Reached {
        let name = &mut { method.name };
        let (Some((verb, count)), Some((storage, basic_type)), Some(order)) =
            (take(name, &VERBS), take(name, &TYPES), take(name, &ORDERS))
        else {
            return Ok(());
        };
        let is_word = matches!(storage, Storage::I32 | Storage::I64 | Storage::Reference);
        if !name.is_empty() || arguments.len() != 3 + count || !(is_word || matches!(verb, Verb::Get | Verb::Put)) {
            return Ok(());
        }
        let (base, offset, ty) = (arguments[1], arguments[2], Type::stored_as(storage));
        let access = Access { storage, offset: 0, shift: Some(0), order, location: Location::Any };
        self.checkpoint();
        let value = match verb {
            Verb::Get => {
                let (access, index) = self.as_field(access, base, offset, true);
                let value = self.emitter.load(access, base, index, ty, Stamp::of(ty));
                let test = self.emitter.nonzero(value);
                if basic_type == BasicType::Boolean { self.emitter.truth(test) } else { value }
            }
            Verb::Put => {
                let ((access, index), value) =
                    (self.as_field(access, base, offset, false), self.narrow(arguments[3], basic_type));
                self.emitter.store(access, base, index, value);
                return self.give(None);
            }
            _ => self.update_atomically(verb, Access { order: Order::Volatile, ..access }, &arguments[1..]),
        };
        self.give(Some(value))
    }

    fn update_atomically(&mut self, verb: Verb, access: Access, inputs: &[Value]) -> Value {
        let operation = match verb {
            Verb::GetAndSet => Operation::Exchange(access),
            Verb::GetAndAdd => Operation::FetchAndAdd(access),
            _ => Operation::CompareAndExchange(access),
        };
        let old = self.emitter.append(operation, Type::stored_as(access.storage), inputs);
        if verb == Verb::CompareAndSet { self.emitter.truth(Test(old, Condition::Equal, inputs[2])) } else { old }
    }

    /// The access and its index, as those of a field if the object's class is known to have one there.
    fn as_field(&self, access: Access, base: Value, offset: Value, reads: bool) -> (Access, Option<Value>) {
        let (stamp, place) = (self.emitter.stamp(base), self.emitter.known(offset));
        let class = stamp.class.filter(|_| stamp.is_not_null() && place.is_some());
        let fields = class.map(|class| self.emitter.host.instance_fields(class)).unwrap_or_default();
        let field = fields.iter().find(|field| Some(field.offset.into()) == place && field.storage == access.storage);
        match field.filter(|field| !field.is_immutable || reads && access.order == Order::Plain) {
            Some(field) => (Access { order: access.order, ..field.access() }, None),
            None => (access, Some(offset)),
        }
    }
}
