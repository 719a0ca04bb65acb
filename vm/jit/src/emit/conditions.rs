//! Deciding and simplifying tests.

use super::Emitter;
use crate::ir::{Binary, Condition, Operation, Outcomes, Stamp, Test, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Known(bool),
    /// An equivalent test, in its simplest form.
    Open(Test),
}

impl Emitter<'_, '_> {
    pub fn opposite(&self, Test(left, condition, right): Test) -> Test {
        Test(left, condition.opposite(self.ty(left).is_floating()), right)
    }

    /// The test that a number is not zero, or a reference not null.
    pub fn nonzero(&mut self, value: Value) -> Test {
        Test(value, Condition::NotEqual, self.constant(self.ty(value), 0))
    }

    pub fn select(&mut self, Test(left, condition, right): Test, if_true: Value, if_false: Value) -> Value {
        self.pure(Operation::Select(condition), self.ty(if_true), &[left, right, if_true, if_false])
    }

    /// 1 if the test holds, and 0 if not.
    pub fn truth(&mut self, test: Test) -> Value {
        let (one, zero) = (self.int(1), self.int(0));
        self.select(test, one, zero)
    }

    pub fn decide(&mut self, test: Test) -> Decision {
        let Test(left, condition, right) = test;
        if !self.compilation.jit.value_numbering {
            return Decision::Open(test);
        }
        if self.ty(left).is_floating() {
            return match self.float(left).zip(self.float(right)) {
                Some((left, right)) => Decision::Known(condition.holds_between_floats(left, right)),
                None => Decision::Open(test),
            };
        }
        let mut outcomes = self.relation(left, right);
        if matches!(condition, Condition::Equal | Condition::NotEqual) && self.differ(left, right) {
            outcomes.0 &= !Outcomes::EQUAL;
        }
        match outcomes.decide(condition) {
            Some(holds) => Decision::Known(holds),
            None if self.graph.bits(left).is_some() => self.decide(Test(right, condition.mirrored(), left)),
            None => self.look_through(test).unwrap_or(Decision::Open(test)),
        }
    }

    /// Turns a test of a computed value into a test of what it was computed from.
    fn look_through(&mut self, Test(left, condition, right): Test) -> Option<Decision> {
        let node = &self.graph[left];
        let holds_for = |value: Value| self.relation(value, right).decide(condition);
        let inner = match (node.operation, &node.inputs[..]) {
            (Operation::Select(inner), &[first, second, if_true, if_false]) => {
                match (holds_for(if_true)?, holds_for(if_false)?) {
                    (true, false) => Test(first, inner, second),
                    (false, true) => self.opposite(Test(first, inner, second)),
                    (both, _) => return Some(Decision::Known(both)),
                }
            }
            (Operation::Compare { nan_is_greater }, &[first, second]) if self.graph.bits(right) == Some(0) => {
                let with_nan = self.ty(first).is_floating();
                let condition = match condition {
                    Condition::Less if with_nan && !nan_is_greater => Condition::Below,
                    Condition::LessOrEqual if with_nan && !nan_is_greater => Condition::BelowOrEqual,
                    Condition::Greater if with_nan && nan_is_greater => Condition::Above,
                    Condition::GreaterOrEqual if with_nan && nan_is_greater => Condition::AboveOrEqual,
                    Condition::Below | Condition::BelowOrEqual | Condition::Above | Condition::AboveOrEqual => {
                        return None;
                    }
                    signed => signed,
                };
                Test(first, condition, second)
            }
            // An index masked by `length - 1` is in bounds unless the array is empty.
            (Operation::Binary(Binary::And), &[first, second]) if condition == Condition::Below => {
                let is_mask = |mask: Value| self.as_sum(mask) == (right, -1);
                (self.stamp(right).low >= 0 && (is_mask(first) || is_mask(second))).then_some(())?;
                self.nonzero(right)
            }
            _ => return None,
        };
        Some(self.decide(inner))
    }

    pub(super) fn simplify_select(&mut self, condition: Condition, inputs: &[Value]) -> Option<Value> {
        let (test, if_true, if_false) = (Test(inputs[0], condition, inputs[1]), inputs[2], inputs[3]);
        let is_own_truth = condition == Condition::NotEqual
            && self.ty(test.0) == Type::Int
            && self.ty(if_true) == Type::Int
            && [test.2, if_true, if_false].map(|value| self.graph.bits(value)) == [0, 1, 0].map(Some)
            && self.stamp(test.0).lies_in(Stamp::range(0, 1));
        match self.decide(test) {
            _ if if_true == if_false => Some(if_true),
            Decision::Known(holds) => Some(if holds { if_true } else { if_false }),
            _ if is_own_truth => Some(test.0),
            Decision::Open(simpler) => (simpler != test).then(|| self.select(simpler, if_true, if_false)),
        }
    }

    pub(super) fn simplify_compare(&mut self, nan_is_greater: bool, left: Value, right: Value) -> Option<Value> {
        let ordering = match self.ty(left) {
            Type::Long => Some(self.known(left)?.cmp(&self.known(right)?)),
            _ => self.float(left)?.partial_cmp(&self.float(right)?),
        };
        Some(self.int(ordering.map_or(if nan_is_greater { 1 } else { -1 }, |ordering| ordering as i32)))
    }
}
