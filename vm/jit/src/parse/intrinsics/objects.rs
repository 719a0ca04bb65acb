//! Intrinsics of `Object`, `Class`, boxes and references.

use heapsmith_heap_layout::{MarkWord, Shape, ShapeKind, Storage, VmWords};
use memoffset::offset_of;

use crate::emit::Reached;
use crate::host::{ClassInfo, MethodInfo, Offset};
use crate::ir::{
    Access, Binary, Callee, Condition, Location, MethodId, Operation, Reason, ShapeId, Stamp, Test, Type, Value,
};
use crate::parse::Parser;
use crate::parse::objects::field_access;

impl Parser<'_, '_, '_> {
    /// The word at this offset in the `VmWords` of the object's shape.
    fn vm_word(&mut self, object: Value, offset: usize) -> Value {
        let shape = self.emitter.shape_of(object);
        self.emitter.load_immutable(shape, (offset_of!(Shape, vm) + offset) as i32, Storage::I64)
    }

    pub(super) fn load_at(&mut self, base: Value, offset: Offset, storage: Storage) -> Value {
        self.emitter.load_immutable(base, self.emitter.host.offset(offset), storage)
    }

    /// `Object.<init>` has work to do only for an object that has a finalizer.
    pub(super) fn skip_registration(&mut self, object: Value) -> Reached {
        if let Some(class) = self.emitter.stamp(object).exact_class() {
            return if self.emitter.host.class(class).has_finalizer { Ok(()) } else { self.give(None) };
        }
        let record = self.vm_word(object, offset_of!(VmWords, class));
        let flag = self.load_at(record, Offset::FinalizerOfRecord, Storage::U8);
        let plain = Test(flag, Condition::Equal, self.emitter.int(0));
        if self.speculate(plain, Reason::Unreached) { self.give(None) } else { self.give_if(plain, 0.9, None) }
    }

    pub(super) fn get_class(&mut self, object: Value) -> Reached {
        let host = self.emitter.host;
        let mirror = match self.emitter.stamp(object).exact_class() {
            Some(class) => self.emitter.object(host.class(class).mirror),
            None => {
                let handle = self.vm_word(object, offset_of!(VmWords, mirror));
                let stamp = Stamp::object(host.class_of(host.class(self.info.class).mirror));
                self.emitter.load(
                    Access::at(0, Storage::I64, Location::Immutable),
                    handle,
                    None,
                    Type::Reference,
                    stamp,
                )
            }
        };
        self.give(Some(mirror))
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
    pub(super) fn inherited_hash(&mut self, method: MethodId, info: &MethodInfo, object: Value) -> Reached {
        let Callee::Virtual { index } = info.dispatch else { return Ok(()) };
        let vtable = self.vm_word(object, offset_of!(VmWords, vtable));
        let selected = self.emitter.load_immutable(vtable, 8 * index as i32, Storage::I64);
        let test = Test(selected, Condition::Equal, self.emitter.long(method.0 as i64));
        let [inherits, overrides] = self.emitter.branch(test, 0.3);
        let unhashed = self.emitter.follow(inherits).and_then(|()| self.identity_hash(object));
        let unhashed = unhashed.map(|()| self.emitter.suspend());
        self.emitter.join(unhashed.into_iter().chain(overrides).collect())
    }

    pub(super) fn clone_object(&mut self, object: Value) -> Reached {
        let host = self.emitter.host;
        let Some(class) = self.emitter.stamp(object).class else { return Ok(()) };
        let info = host.class(class);
        let cloneable =
            host.class_named(class, "Ljava/lang/Cloneable;").is_some_and(|marker| host.is_subtype(class, marker));
        let is_plain = info.is_concrete && !info.has_finalizer && class.0.kind == ShapeKind::Instance && cloneable;
        let is_exact = self.emitter.has_class(object, class);
        if !(is_plain || class.0.is_array()) || !self.speculate(is_exact, Reason::ReceiverType) {
            return Ok(());
        }
        if let Some((_, element)) = info.element {
            let (length, zero) = (self.emitter.array_length(object), self.emitter.int(0));
            let copy = self.allocate_array(class, length)?;
            self.copy_elements(element, &[object, zero, copy, zero, length]);
            return self.give(Some(copy));
        }
        let copy = self.allocate(class);
        for field in host.instance_fields(class) {
            let field = crate::host::FieldInfo { is_volatile: false, ..field };
            let value = self.load_field(object, &field);
            self.emitter.store(field_access(&field), copy, None, value);
        }
        self.give(Some(copy))
    }

    /// `valueOf` gives a new box or a cached one, and either is sure to hold the value.
    pub(super) fn box_value(&mut self, method: MethodId, info: &MethodInfo, value: Value) -> Reached {
        let earlier = self.results.len();
        let _ = self.inline_or_call(method, info, &[value]);
        let boxes: Vec<_> = self.results.drain(earlier..).filter_map(|(path, result)| Some((path, result?))).collect();
        for &(_, result) in &boxes {
            if matches!(self.emitter.graph[result].operation, Operation::Load(_) | Operation::Call { .. }) {
                self.emitter.declare(result, Stamp::object(info.class));
            }
        }
        let result = self.emitter.join_values(boxes)?;
        if let [field] = self.emitter.host.instance_fields(info.class)[..] {
            self.emitter.remember_immutable(field_access(&field), result, value);
        }
        self.give(Some(result))
    }

    pub(super) fn refers_to(&mut self, class: ShapeId, reference: Value, object: Value) -> Reached {
        let fields = self.emitter.host.instance_fields(class);
        let Some(field) = fields.iter().find(|field| field.is_referent) else { return Ok(()) };
        let referent = self.load_field(reference, field);
        let answer = self.emitter.truth(Test(referent, Condition::Equal, object));
        self.give(Some(answer))
    }

    pub(super) fn mirrored(&self, mirror: Value) -> Option<ShapeId> {
        self.emitter.host.mirrored(self.emitter.handle(mirror)?)
    }

    /// The shape of the class that a `Class`, which is not null, stands for.
    pub(super) fn mirrored_shape(&mut self, mirror: Value) -> Value {
        if let Some(class) = self.mirrored(mirror) {
            return self.emitter.shape(class);
        }
        let record = self.load_at(mirror, Offset::RecordOfMirror, Storage::I64);
        self.load_at(record, Offset::ShapeOfRecord, Storage::I64)
    }

    pub(super) fn allocate_instance(&mut self, mirror: Value) -> Reached {
        let is_ready = |class: ClassInfo| class.is_concrete && class.is_initialised && class.name != "java/lang/Class";
        let Some(class) = self.mirrored(mirror).filter(|&class| is_ready(self.emitter.host.class(class))) else {
            return Ok(());
        };
        let object = self.allocate(class);
        self.give(Some(object))
    }

    pub(super) fn is_assignable_from(&mut self, supertype: Value, subtype: Value) -> Reached {
        if !self.speculate_present(subtype) {
            return Ok(());
        }
        let shapes = [self.mirrored_shape(subtype), self.mirrored_shape(supertype)];
        let answer = self.emitter.pure(Operation::IsSubtype, Type::Int, &shapes);
        self.give(Some(answer))
    }

    pub(super) fn cast(&mut self, mirror: Value, object: Value) -> Reached {
        if self.has_trapped(Reason::ClassCheck) {
            return Ok(());
        }
        let (class, shape) = (self.mirrored(mirror), self.mirrored_shape(mirror));
        if !class.is_some_and(|class| self.is_known_instance(object, class)) {
            self.unless_null(object, |parser| {
                let test = parser.emitter.is_instance(object, shape);
                parser.guard(test, Reason::ClassCheck)
            })?;
            class.into_iter().for_each(|class| self.emitter.learn(object, self.emitter.instance_of(class)));
        }
        self.give(Some(object))
    }

    pub(super) fn ask_class(&mut self, mirror: Value, question: fn(ClassInfo) -> bool) -> Reached {
        let Some(class) = self.mirrored(mirror) else { return Ok(()) };
        let answer = self.emitter.int(question(self.emitter.host.class(class)).into());
        self.give(Some(answer))
    }
}
