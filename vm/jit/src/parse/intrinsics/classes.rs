//! Intrinsics of `java.lang.Class`.

use std::mem::offset_of;

use heapsmith_classfile::access;
use heapsmith_heap_layout::{Storage, VmWords};

use crate::emit::Reached;
use crate::host::{ClassInfo, Offset};
use crate::ir::{Access, Binary, Condition, Location, Operation, Reason, ShapeId, Stamp, Test, Type, Value};
use crate::parse::Parser;

impl Parser<'_, '_, '_> {
    pub(super) fn get_class(&mut self, object: Value) -> Reached {
        let shape = self.emitter.shape_of(object);
        self.give_mirror(shape)
    }

    fn give_mirror(&mut self, shape: Value) -> Reached {
        let host = self.emitter.host;
        let mirror = match self.emitter.graph.bits(shape) {
            Some(address) => self.emitter.object(host.class(host.class_at(address)).mirror),
            None => {
                let handle = self.emitter.load_vm_word(shape, offset_of!(VmWords, mirror), Storage::I64);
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

    pub(super) fn mirrored(&self, mirror: Value) -> Option<ShapeId> {
        self.emitter.host.mirrored(self.emitter.handle(mirror)?)
    }

    /// The shape of the class that a `Class`, which is not null, stands for.
    pub(super) fn mirrored_shape(&mut self, mirror: Value) -> Value {
        if let Some(class) = self.mirrored(mirror) {
            return self.emitter.shape(class);
        }
        self.load_from_record(mirror, Offset::ShapeOfRecord, Storage::I64)
    }

    pub(super) fn allocate_instance(&mut self, mirror: Value) -> Reached {
        let is_ready = |class: ClassInfo| class.is_concrete && class.is_initialised && class.name != "java/lang/Class";
        let Some(class) = self.mirrored(mirror).filter(|&class| is_ready(self.emitter.host.class(class))) else {
            return Ok(());
        };
        let object = self.allocate(class);
        self.give(Some(object))
    }

    pub(super) fn is_instance(&mut self, mirror: Value, object: Value) -> Reached {
        let shape = self.mirrored_shape(mirror);
        self.give_instance_test(object, shape)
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

    pub(super) fn is_array(&mut self, mirror: Value) -> Reached {
        self.ask_class(mirror, |class| class.element.is_some(), Self::has_component)
    }

    pub(super) fn is_interface(&mut self, mirror: Value) -> Reached {
        self.ask_class(mirror, |class| class.is_interface, Self::has_interface_flag)
    }

    pub(super) fn is_primitive(&mut self, mirror: Value) -> Reached {
        self.ask_class(mirror, |class| class.is_primitive, Self::is_final_root)
    }

    /// Answers by `question` for a constant class, and by `test` for any other.
    fn ask_class(
        &mut self,
        mirror: Value,
        question: fn(ClassInfo) -> bool,
        test: fn(&mut Self, Value) -> Test,
    ) -> Reached {
        let answer = match self.mirrored(mirror) {
            Some(class) => self.emitter.int(question(self.emitter.host.class(class)).into()),
            None => {
                let test = test(self, mirror);
                self.emitter.truth(test)
            }
        };
        self.give(Some(answer))
    }

    fn load_from_record(&mut self, mirror: Value, offset: Offset, storage: Storage) -> Value {
        let record = self.emitter.load_at(mirror, Offset::RecordOfMirror, Storage::I64);
        self.emitter.load_at(record, offset, storage)
    }

    fn access_flag(&mut self, mirror: Value, flag: u16) -> Value {
        let flags = self.load_from_record(mirror, Offset::AccessOfRecord, Storage::U16);
        self.emitter.binary_by(Binary::And, flags, flag.into())
    }

    fn has_component(&mut self, mirror: Value) -> Test {
        let component = self.emitter.load_at(mirror, Offset::ComponentOfMirror, Storage::Reference);
        self.emitter.nonzero(component)
    }

    fn has_interface_flag(&mut self, mirror: Value) -> Test {
        let flag = self.access_flag(mirror, access::INTERFACE);
        self.emitter.nonzero(flag)
    }

    /// The primitive types are the final classes that have no superclass.
    fn is_final_root(&mut self, mirror: Value) -> Test {
        let superclass = self.load_from_record(mirror, Offset::SuperclassOfRecord, Storage::I64);
        let (is_root, zero) = (Test(superclass, Condition::Equal, self.emitter.long(0)), self.emitter.int(0));
        let is_final = self.access_flag(mirror, access::FINAL);
        Test(self.emitter.select(is_root, is_final, zero), Condition::NotEqual, zero)
    }

    pub(super) fn get_superclass(&mut self, mirror: Value) -> Reached {
        let (is_interface, null) = (self.has_interface_flag(mirror), self.emitter.null());
        self.give_if(is_interface, 0.1, Some(null))?;
        let superclass = self.load_from_record(mirror, Offset::SuperclassOfRecord, Storage::I64);
        let is_root = Test(superclass, Condition::Equal, self.emitter.long(0));
        self.give_if(is_root, 0.2, Some(null))?;
        let shape = self.emitter.load_at(superclass, Offset::ShapeOfRecord, Storage::I64);
        self.give_mirror(shape)
    }
}
