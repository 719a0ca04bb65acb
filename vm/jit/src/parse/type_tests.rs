//! `instanceof`, `checkcast` and the check of an array store.

use std::mem::offset_of;

use heapsmith_classfile::Kind;
use heapsmith_heap_layout::{Storage, VmWords};

use super::Parser;
use crate::emit::Reached;
use crate::host::{Routine, TypeProfile};
use crate::ir::{Reason, ShapeId, Type, Unary, Value};

impl Parser<'_, '_, '_> {
    /// The class of a type test, or `None` if the object is null and so the class need not be resolved.
    fn tested_class(&mut self, object: Value) -> Reached<Option<ShapeId>> {
        if self.emitter.host.link(self.site()).is_some() {
            return self.linked_class().map(Some);
        }
        let test = self.emitter.nonzero(object);
        let [some, null] = self.emitter.branch(test, 0.0);
        let _ = self.emitter.follow(some).and_then(|()| self.link().map(|_| self.deoptimize(Reason::Unresolved)));
        self.emitter.follow(null).map(|()| None)
    }

    /// Whether the object is not null from here on, as it has never been.
    fn speculate_not_null(&mut self, object: Value, profile: &TypeProfile) -> bool {
        let test = self.emitter.nonzero(object);
        !profile.null_seen && !profile.classes.is_empty() && self.speculate(test, Reason::NullCheck)
    }

    /// Learns the exact class of an object, if the instruction has only ever met one.
    fn speculate_on_class(&mut self, object: Value, profile: &TypeProfile) {
        if let (&[(class, _)], 0) = (&profile.classes[..], profile.others) {
            let test = self.emitter.has_class(object, class);
            self.speculate(test, Reason::ReceiverType);
        }
    }

    pub(super) fn is_known_instance(&self, object: Value, class: ShapeId) -> bool {
        let stamp = self.emitter.stamp(object);
        stamp.is_null() || stamp.class.is_some_and(|known| self.emitter.host.is_subtype(known, class))
    }

    pub(super) fn instance_of(&mut self) -> Reached {
        let (object, no) = (self.pop(Kind::Reference), self.emitter.int(0));
        let Some(class) = self.tested_class(object)? else { return self.give(Some(no)) };
        if self.is_known_instance(object, class) {
            let test = self.emitter.nonzero(object);
            let answer = self.emitter.truth(test);
            return self.give(Some(answer));
        }
        let profile = self.profile_type(object);
        if self.speculate_not_null(object, &profile) && !self.emitter.host.class(class).is_leaf {
            self.speculate_on_class(object, &profile);
        }
        let shape = self.emitter.shape(class);
        self.give_instance_test(object, shape)
    }

    /// Finishes the instruction with whether the object is an instance of the class with this shape.
    pub(super) fn give_instance_test(&mut self, object: Value, shape: Value) -> Reached {
        let (some, no) = (self.emitter.nonzero(object), self.emitter.int(0));
        self.give_if(self.emitter.opposite(some), 0.1, Some(no))?;
        let test = self.emitter.is_instance(object, shape);
        let answer = self.emitter.truth(test);
        self.give(Some(answer))
    }

    pub(super) fn check_cast(&mut self) -> Reached {
        let object = self.frame.get(self.frame.top - 1);
        let Some(class) = self.tested_class(object)? else { return Ok(()) };
        if self.is_known_instance(object, class) {
            return Ok(());
        }
        let info = self.emitter.host.class(class);
        let (shape, mirror) = (self.emitter.shape(class), self.emitter.object(info.mirror));
        self.check_instance(object, shape, !info.is_leaf, Routine::ThrowClassCast, &[object, mirror])?;
        self.emitter.learn(object, self.emitter.instance_of(class));
        Ok(())
    }

    /// Continues if the object is null or an instance of the class with this shape.
    fn check_instance(
        &mut self,
        object: Value,
        shape: Value,
        narrows: bool,
        routine: Routine,
        arguments: &[Value],
    ) -> Reached {
        let profile = self.profile_type(object);
        self.speculate_not_null(object, &profile);
        self.unless_null(object, |parser| {
            if narrows {
                parser.speculate_on_class(object, &profile);
            }
            let test = parser.emitter.is_instance(object, shape);
            parser.check(test, Reason::ClassCheck, routine, arguments)
        })
    }

    /// Emits `body` for an object that is not null, and continues in either case.
    pub(super) fn unless_null(&mut self, object: Value, body: impl FnOnce(&mut Self) -> Reached) -> Reached {
        let test = self.emitter.nonzero(object);
        let [some, null] = self.emitter.branch(test, 0.9);
        let checked = self.emitter.follow(some).and_then(|()| body(self)).map(|()| self.emitter.suspend());
        self.emitter.join(checked.into_iter().chain(null).collect())
    }

    pub(super) fn check_array_store(&mut self, array: Value, value: Value) -> Reached {
        if self.emitter.stamp(value).is_null() {
            return Ok(());
        }
        // Most arrays are of the very class that their variable declares.
        let declared = self.emitter.stamp(array).class.filter(|class| class.0.is_array());
        let guess = declared.or_else(|| self.emitter.host.class_named(self.info.class, "[Ljava/lang/Object;"));
        if let Some(class) = guess.filter(|_| declared.is_some() || !self.has_trapped(Reason::ReceiverType)) {
            let test = self.emitter.has_class(array, class);
            self.speculate(test, Reason::ReceiverType);
        }
        let element = match self.element_of(array).filter(|_| self.emitter.stamp(array).exact) {
            Some((class, _)) if self.emitter.host.class(class).name == "java/lang/Object" => return Ok(()),
            Some((class, _)) if self.is_known_instance(value, class) => return Ok(()),
            Some((class, _)) => self.emitter.shape(class),
            None => {
                let shape = self.emitter.shape_of(array);
                let element = self.emitter.load_vm_word(shape, offset_of!(VmWords, element), Storage::I32);
                self.emitter.unary(Unary::ZeroExtend, Type::Long, element)
            }
        };
        self.check_instance(value, element, false, Routine::ThrowArrayStore, &[value])
    }
}
