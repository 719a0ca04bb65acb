//! Intrinsics of `Object`, boxes and references.

use std::mem::offset_of;

use heapsmith_classfile::BasicType;
use heapsmith_heap_layout::{MarkWord, ShapeKind, Storage, VmWords};

use crate::emit::Reached;
use crate::host::{FieldInfo, Leaf, Offset};
use crate::ir::{Access, Binary, Callee, Condition, Location, Operation, Reason, ShapeId, Stamp, Test, Type, Value};
use crate::parse::{Candidate, Parser};

impl Parser<'_, '_, '_> {
    /// `Object.<init>` has work to do only for an object that has a finalizer.
    pub(super) fn skip_registration(&mut self, object: Value) -> Reached {
        if let Some(class) = self.emitter.stamp(object).exact_class() {
            return if self.emitter.host.class(class).has_finalizer { Ok(()) } else { self.give(None) };
        }
        let shape = self.emitter.shape_of(object);
        let record = self.emitter.record_of(shape);
        let flag = self.emitter.load_at(record, Offset::FinalizerOfRecord, Storage::U8);
        let plain = Test(flag, Condition::Equal, self.emitter.int(0));
        if self.speculate(plain, Reason::Unreached) { self.give(None) } else { self.give_if(plain, 0.9, None) }
    }

    /// Handles the objects that have their hash already.
    pub(super) fn identity_hash(&mut self, object: Value) -> Reached {
        if self.emitter.host.biases_locks() {
            return Ok(());
        }
        let (present, zero) = (self.emitter.nonzero(object), self.emitter.int(0));
        self.give_if(self.emitter.opposite(present), 0.01, Some(zero))?;
        self.checkpoint();
        let mark =
            self.emitter.append(Operation::Load(Access::at(0, Storage::I64, Location::Any)), Type::Long, &[object]);
        let shifted = self.emitter.binary_by(Binary::UnsignedShiftRight, mark, MarkWord::HASH_SHIFT.into());
        let low = self.emitter.convert(Type::Int, shifted);
        let hash = self.emitter.binary_by(Binary::And, low, MarkWord::HASH_MASK as i64);
        self.give_if(Test(hash, Condition::NotEqual, zero), 0.95, Some(hash))
    }

    /// Handles the receivers whose class does not override `Object.hashCode`.
    pub(super) fn inherited_hash(&mut self, call: Candidate) -> Reached {
        let (Callee::Virtual { index }, object) = (call.info.dispatch, call[0]) else { return Ok(()) };
        let shape = self.emitter.shape_of(object);
        let vtable = self.emitter.load_vm_word(shape, offset_of!(VmWords, vtable), Storage::I64);
        let selected = self.emitter.load_immutable(vtable, 8 * index as i32, Storage::I64);
        let test = Test(selected, Condition::Equal, self.emitter.long(call.method.0 as i64));
        let [inherits, overrides] = self.emitter.branch(test, 0.3);
        let unhashed = self.emitter.follow(inherits).and_then(|()| self.identity_hash(object));
        let unhashed = unhashed.map(|()| self.emitter.suspend());
        self.emitter.join(unhashed.into_iter().chain(overrides).collect())
    }

    pub(super) fn clone_object(&mut self, object: Value) -> Reached {
        let host = self.emitter.host;
        let Some(class) = self.emitter.stamp(object).class else { return self.try_leaf(Leaf::CloneArray, &[object]) };
        let info = host.class(class);
        let cloneable =
            host.class_named(class, "Ljava/lang/Cloneable;").is_some_and(|marker| host.is_subtype(class, marker));
        let is_plain = info.is_concrete && !info.has_finalizer && class.0.kind == ShapeKind::Instance && cloneable;
        let is_exact = self.emitter.has_class(object, class);
        if !(is_plain || class.0.is_array()) || !self.speculate(is_exact, Reason::ReceiverType) {
            return if class.0.is_array() { self.try_leaf(Leaf::CloneArray, &[object]) } else { Ok(()) };
        }
        if let Some((_, element)) = info.element {
            let (length, zero) = (self.emitter.array_length(object), self.emitter.int(0));
            let copy = self.allocate_array(class, length)?;
            self.copy_elements(element, &[object, zero, copy, zero, length]);
            return self.give(Some(copy));
        }
        let copy = self.allocate(class);
        for field in host.instance_fields(class) {
            let field = FieldInfo { is_volatile: false, ..field };
            let value = self.load_field(object, &field);
            self.emitter.store(field.access(), copy, None, value);
        }
        self.give(Some(copy))
    }

    /// `valueOf` gives a new box or a cached one, and either is sure to hold the value.
    pub(super) fn box_value(&mut self, call: Candidate) -> Reached {
        let [field] = self.emitter.host.instance_fields(call.info.class)[..] else { return Ok(()) };
        let (earlier, access) = (self.results.len(), field.access());
        let held = self.narrow(call[0], BasicType::of(field.descriptor));
        let _ = self.inline_or_call(call);
        let mut boxes = Vec::new();
        for (path, result) in
            self.results.split_off(earlier).into_iter().filter_map(|(path, result)| Some((path, result?)))
        {
            self.emitter.resume(path);
            if matches!(self.emitter.graph[result].operation, Operation::Load(_) | Operation::Call(_)) {
                self.emitter.declare(result, Stamp::object(call.info.class));
                self.emitter.assume_field(access, result, held);
            }
            boxes.push((self.emitter.suspend(), result));
        }
        let result = self.emitter.join_values(boxes)?;
        self.emitter.remember_immutable(access, result, held);
        self.give(Some(result))
    }

    pub(super) fn refers_to(&mut self, class: ShapeId, reference: Value, object: Value) -> Reached {
        let fields = self.emitter.host.instance_fields(class);
        let Some(field) = fields.iter().find(|field| field.is_referent) else { return Ok(()) };
        let referent = self.load_field(reference, field);
        let answer = self.emitter.truth(Test(referent, Condition::Equal, object));
        self.give(Some(answer))
    }
}
