//! Intrinsics of `Math` and the classes of numbers.

use heapsmith_classfile::BasicType;

use crate::emit::Reached;
use crate::ir::{Binary, Condition, Test, Unary, Value};
use crate::parse::{Candidate, Parser};

impl Parser<'_, '_, '_> {
    pub(super) fn give_unary(&mut self, unary: Unary, call: Candidate) -> Reached {
        let result = self.emitter.unary(unary, call.info.result_type(), call[0]);
        self.give(Some(result))
    }

    pub(super) fn give_binary(&mut self, binary: Binary, call: Candidate) -> Reached {
        let result = self.emitter.binary(binary, call[0], call[1]);
        self.give(Some(result))
    }

    /// The integer that has this relation to the other.
    pub(super) fn extreme(&mut self, condition: Condition, call: Candidate) -> Reached {
        let constant_first = usize::from(self.emitter.graph.bits(call[0]).is_some());
        let (left, right) = (call[constant_first], call[1 - constant_first]);
        let result = self.emitter.select(Test(left, condition, right), left, right);
        self.give(Some(result))
    }

    pub(super) fn float_maximum(&mut self, call: Candidate) -> Reached {
        let ty = call.info.result_type();
        let [left, right] = [call[0], call[1]].map(|argument| self.emitter.unary(Unary::Negate, ty, argument));
        let least = self.emitter.binary(Binary::Minimum, left, right);
        let result = self.emitter.unary(Unary::Negate, ty, least);
        self.give(Some(result))
    }

    pub(super) fn integer_absolute(&mut self, value: Value) -> Reached {
        let ty = self.emitter.ty(value);
        let (zero, negated) = (self.emitter.constant(ty, 0), self.emitter.unary(Unary::Negate, ty, value));
        let result = self.emitter.select(Test(value, Condition::Less, zero), negated, value);
        self.give(Some(result))
    }

    /// In JDK 17 and 21 this method makes the array for the product, which a substitute cannot do.
    pub(super) fn multiply_magnitudes(&mut self, call: Candidate) -> Reached {
        let mut arguments = call.arguments.to_vec();
        if self.emitter.graph.bits(call[4]).is_some() {
            let length = self.emitter.binary(Binary::Add, call[1], call[3]);
            arguments[4] = self.allocate_array(self.primitive_array_class(BasicType::Int), length)?;
        }
        let call = Candidate { arguments: &arguments, ..call };
        self.call_substitute(call)?;
        self.inline_or_call(call)
    }

    pub(super) fn check_index(&mut self, index: Value, length: Value) -> Reached {
        let zero = self.emitter.constant(self.emitter.ty(length), 0);
        let tests = [Test(length, Condition::GreaterOrEqual, zero), Test(index, Condition::Below, length)];
        if self.speculate_in_bounds(&tests) { self.give(Some(index)) } else { Ok(()) }
    }
}
