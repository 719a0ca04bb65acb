//! Intrinsics that make, copy and compare arrays.

use heapsmith_classfile::BasicType;

use crate::emit::Reached;
use crate::host::{Leaf, MethodInfo};
use crate::ir::{Access, Binary, Condition, Location, Reason, Stamp, Test, Type, Value};
use crate::parse::Parser;

/// The most elements that are copied by a load and a store each.
const MOST_COPIED_INLINE: i64 = 8;

impl Parser<'_, '_, '_> {
    /// Finishes the call with the object that the leaf makes, unless that is null.
    pub(super) fn try_leaf(&mut self, leaf: Leaf, arguments: &[Value]) -> Reached {
        let object = self.call_leaf(leaf, false, Type::Reference, arguments);
        let test = self.emitter.nonzero(object);
        self.give_if(test, 0.99, Some(object))
    }

    pub(super) fn new_array_of(&mut self, mirror: Value, length: Value) -> Reached {
        let Some(class) = self.mirrored(mirror).and_then(|class| self.emitter.host.class(class).array) else {
            if !self.speculate_present(mirror) {
                return Ok(());
            }
            let element = self.mirrored_shape(mirror);
            return self.try_leaf(Leaf::NewArray, &[element, length]);
        };
        let array = self.allocate_array(class, length)?;
        self.give(Some(array))
    }

    /// The arguments are those of `System.arraycopy`.
    pub(super) fn array_copy(&mut self, arguments: &[Value]) -> Reached {
        let &[source, from, target, to, count] = arguments else { return Ok(()) };
        if let Some(element) = self.speculate_on_one_class(source, target) {
            let signs = [from, to, count].map(|value| Test(value, Condition::GreaterOrEqual, self.emitter.int(0)));
            let ends = [(source, from), (target, to)].map(|(array, start)| {
                Test(
                    self.emitter.binary(Binary::Add, start, count),
                    Condition::BelowOrEqual,
                    self.emitter.array_length(array),
                )
            });
            if self.speculate_in_bounds(&signs) && self.speculate_in_bounds(&ends) {
                self.copy_elements(element, arguments);
                return self.give(None);
            }
        }
        let copied = self.call_leaf(Leaf::CopyElements, false, Type::Int, arguments);
        let test = self.emitter.nonzero(copied);
        self.give_if(test, 0.99, None)
    }

    /// The type of the elements, if from here on both are arrays of one class.
    fn speculate_on_one_class(&mut self, source: Value, target: Value) -> Option<BasicType> {
        let classes = [source, target].map(|array| self.emitter.stamp(array).exact_class());
        let class = classes[0].or(classes[1])?;
        let (_, element) = self.emitter.host.class(class).element?;
        let is_likely = element != BasicType::Reference || classes[0] == classes[1];
        let mut has_class = |array| {
            self.speculate_present(array) && {
                let test = self.emitter.has_class(array, class);
                self.speculate(test, Reason::ReceiverType)
            }
        };
        (is_likely && has_class(source) && has_class(target)).then_some(element)
    }

    /// The arguments are those of a legal `System.arraycopy` between arrays of one class.
    pub(super) fn copy_elements(&mut self, element: BasicType, arguments: &[Value]) {
        let &[source, from, target, to, count] = arguments else { unreachable!("a copy has five arguments") };
        let access = self.element_access(element);
        if let Some(count) = self.emitter.known(count).filter(|&count| count <= MOST_COPIED_INLINE) {
            self.checkpoint();
            let load = |step| {
                let index = self.emitter.binary_by(Binary::Add, from, step);
                self.load_element(source, index, element)
            };
            for (step, value) in (0..).zip((0..count).map(load).collect::<Vec<_>>()) {
                let index = self.emitter.binary_by(Binary::Add, to, step);
                self.emitter.store(access, target, Some(index), value);
            }
        } else if element == BasicType::Reference {
            self.call_leaf(Leaf::CopyElements, false, Type::Int, arguments);
        } else {
            let [from, to, bytes] = [(from, access.offset), (to, access.offset), (count, 0)]
                .map(|(index, base)| self.scale(access, index, base));
            self.call_leaf(Leaf::CopyBytes, false, Type::Void, &[source, from, target, to, bytes]);
        }
    }

    /// `base` and the bytes of so many elements.
    fn scale(&mut self, access: Access, count: Value, base: i32) -> Value {
        let wide = self.emitter.convert(Type::Long, count);
        let scaled = self.emitter.binary_by(Binary::ShiftLeft, wide, access.shift.unwrap_or(0).into());
        self.emitter.binary_by(Binary::Add, scaled, base.into())
    }

    /// `Arrays.fill` of a whole array of integers, or of a range of one.
    pub(super) fn fill(&mut self, method: &MethodInfo, arguments: &[Value]) -> Reached {
        let (array, value) = (arguments[0], arguments[arguments.len() - 1]);
        let is_short = self.emitter.known_length(array).is_some_and(|length| length <= MOST_COPIED_INLINE);
        if is_short || !matches!(self.emitter.ty(value), Type::Int | Type::Long) || !self.speculate_present(array) {
            return Ok(());
        }
        let (zero, length) = (self.emitter.int(0), self.emitter.array_length(array));
        let (from, to) = if let &[_, from, to, _] = arguments { (from, to) } else { (zero, length) };
        if !self
            .speculate_in_bounds(&[Test(to, Condition::BelowOrEqual, length), Test(from, Condition::BelowOrEqual, to)])
        {
            return Ok(());
        }
        let access = self.element_access(BasicType::of(&method.descriptor[2..]));
        let mask = u64::MAX >> (64 - (8 << access.shift.unwrap_or(0)));
        let wide = if self.emitter.ty(value) == Type::Int { self.emitter.convert(Type::Long, value) } else { value };
        let element = self.emitter.binary_by(Binary::And, wide, mask as i64);
        let pattern = self.emitter.binary_by(Binary::Multiply, element, (u64::MAX / mask) as i64);
        let count = self.emitter.binary(Binary::Subtract, to, from);
        let (start, bytes) = (self.scale(access, from, access.offset), self.scale(access, count, 0));
        self.call_leaf(Leaf::Fill, false, Type::Void, &[array, start, bytes, pattern]);
        self.give(None)
    }

    /// Of the bytes of two strings, which never change.
    pub(super) fn string_equals(&mut self, first: Value, second: Value) -> Reached {
        if !(self.speculate_present(first) && self.speculate_present(second)) {
            return Ok(());
        }
        let (length, zero) = (self.emitter.array_length(first), self.emitter.int(0));
        let differ = Test(length, Condition::NotEqual, self.emitter.array_length(second));
        self.give_if(differ, 0.3, Some(zero))?;
        let base = self.emitter.long(self.emitter.compilation.layout.array_base(1) as i64);
        let bytes = self.emitter.convert(Type::Long, length);
        let place = self.call_leaf(Leaf::Mismatch, true, Type::Long, &[first, base, second, base, bytes]);
        let test = Test(place, Condition::Less, self.emitter.long(0));
        let answer = self.emitter.truth(test);
        self.give(Some(answer))
    }

    /// `ArraysSupport.vectorizedMismatch`, for which -1 says that there is no difference and nothing left to check.
    pub(super) fn mismatch(&mut self, arguments: &[Value]) -> Reached {
        let &[first, first_offset, second, second_offset, count, shift] = arguments else { return Ok(()) };
        let count = self.emitter.convert(Type::Long, count);
        let bytes = self.emitter.binary(Binary::ShiftLeft, count, shift);
        let place =
            self.call_leaf(Leaf::Mismatch, false, Type::Long, &[first, first_offset, second, second_offset, bytes]);
        let index = self.emitter.binary(Binary::ShiftRight, place, shift);
        let index = self.emitter.convert(Type::Int, index);
        self.give(Some(index))
    }

    /// A `char` in a `byte[]`, whose bounds the caller has checked.
    pub(super) fn access_char(&mut self, array: Value, index: Value, stored: Option<Value>) -> Reached {
        if !self.speculate_present(array) {
            return Ok(());
        }
        let (offset, location) = (self.element_access(BasicType::Byte).offset, Location::Any);
        let access = Access { offset, location, ..self.element_access(BasicType::Char) };
        self.checkpoint();
        let Some(value) = stored else {
            let value = self.emitter.load(access, array, Some(index), Type::Int, Stamp::of(Type::Int));
            return self.give(Some(value));
        };
        self.emitter.store(access, array, Some(index), value);
        self.give(None)
    }
}
