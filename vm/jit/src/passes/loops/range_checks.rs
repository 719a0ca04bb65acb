//! Counted loops: a guard on the counter is replaced by predicates on its first and last values.

use super::LoopEditor;
use crate::ir::{Binary, BlockId, Condition, Location, Operation, Reason, Stamp, Terminator, Test, Type, Unary, Value};

/// Of a loop for which the predicates cost less than the checks.
const FEWEST_TRIPS: f32 = 4.0;
/// The most trips of a loop that needs no poll, if it does not walk an array.
const SHORT: i64 = 1 << 16;

/// A phi that moves by an invariant step, and a test of it that every complete trip passes.
#[derive(Clone, Copy)]
struct Counter {
    phi: Value,
    initial: Value,
    step: Value,
    limit: Value,
    rises: bool,
    /// Whether it can equal the limit.
    inclusive: bool,
    /// The test has passed only in the blocks that this one dominates.
    tested_in: BlockId,
}

/// An index that is the counter, possibly negated, plus an invariant.
struct Index {
    counter: Counter,
    negated: bool,
    offset: Option<Value>,
}

impl LoopEditor<'_, '_> {
    /// Says whether the loop is counted and short: it walks an array, or has few trips.
    pub(super) fn remove_range_checks(&mut self, enabled: bool) -> bool {
        let enabled = enabled && self.trips() >= FEWEST_TRIPS;
        let (mut counters, mut walks_array) = (Vec::new(), false);
        for block in self.flow.body(self.id).iter().copied().map(BlockId::at) {
            let (on_spine, predicate) = (self.spine.contains(&block), self.predicate_from(block).filter(|_| enabled));
            counters.extend(self.test_into(block).filter(|_| on_spine).and_then(|test| self.as_counter(test, block)));
            let mut nodes = self.graph.take_nodes(block);
            nodes.retain(|&node| {
                walks_array |= on_spine && self.steps_through_array(&counters, block, node);
                let (Operation::Guard(condition, _), &[left, right]) =
                    (self.graph[node].operation, &self.graph[node].inputs[..])
                else {
                    return true;
                };
                let test = self.with_invariant_right(Test(left, condition, right));
                let index = test.and_then(|test| self.as_index(&counters, block, test.0));
                let Some((test, index)) = test.zip(index) else {
                    counters.extend(test.filter(|_| on_spine).and_then(|test| self.as_counter(test, block)));
                    return true;
                };
                let replaced = predicate.is_some_and(|reason| self.replace_guard(&index, test, reason));
                walks_array |= replaced && self.graph[test.2].operation == Operation::ArrayLength;
                !replaced
            });
            self.graph[block].nodes = nodes;
        }
        walks_array || counters.iter().any(|counter| self.is_short(counter))
    }

    fn steps_through_array(&self, counters: &[Counter], block: BlockId, node: Value) -> bool {
        let (Operation::Load(access) | Operation::Store(access)) = self.graph[node].operation else { return false };
        let is_element = access.location == Location::Element && access.shift.is_some();
        let index = is_element.then(|| self.as_index(counters, block, self.graph[node].inputs[1])).flatten();
        index.is_some_and(|index| self.graph.bits(index.counter.step).is_some())
    }

    fn is_short(&self, counter: &Counter) -> bool {
        let (initial, limit) = (&self.graph[counter.initial], &self.graph[counter.limit]);
        let (low, high) = if counter.rises { (initial, limit) } else { (limit, initial) };
        let span = high.stamp.high - low.stamp.low;
        let cannot_wrap = self.graph[self.graph[counter.phi].inputs[1]].stamp != Stamp::of(Type::Int);
        self.graph.bits(counter.step).is_some()
            && cannot_wrap
            && (span <= SHORT || high.operation == Operation::ArrayLength)
    }

    /// The test that holds on entry to a block because its predecessor has branched.
    fn test_into(&self, block: BlockId) -> Option<Test> {
        let [predecessor] = self.graph[block].predecessors[..] else { return None };
        let Terminator::Branch { condition, left, right, taken, .. } = self.graph[predecessor].terminator else {
            return None;
        };
        self.with_invariant_right(Test(left, if taken == block { condition } else { condition.opposite(false) }, right))
    }

    fn with_invariant_right(&self, test @ Test(left, condition, right): Test) -> Option<Test> {
        let orders = [test, Test(right, condition.mirrored(), left)];
        orders.into_iter().find(|test| self.graph[left].ty == Type::Int && self.is_invariant(test.2))
    }

    /// The other operand, if the value is the sum of `term` and an invariant.
    fn addend(&self, sum: Value, term: Value) -> Option<Value> {
        let (Operation::Binary(Binary::Add), &[left, right]) = (self.graph[sum].operation, &self.graph[sum].inputs[..])
        else {
            return None;
        };
        Some(if left == term { right } else { left })
            .filter(|&other| (left == term || right == term) && self.is_invariant(other))
    }

    fn as_counter(&self, Test(phi, condition, limit): Test, tested_in: BlockId) -> Option<Counter> {
        let &[initial, next] =
            &self.graph[*self.graph[self.header].phis.iter().find(|&&other| other == phi)?].inputs[..]
        else {
            return None;
        };
        let step = self.addend(next, phi)?;
        let (rises, inclusive) = match condition {
            Condition::Less | Condition::LessOrEqual => (true, condition == Condition::LessOrEqual),
            Condition::Greater | Condition::GreaterOrEqual => (false, condition == Condition::GreaterOrEqual),
            _ => return None,
        };
        let fits = self.graph.bits(step).map_or(rises, |step| if rises { step > 0 } else { step < 0 });
        fits.then_some(Counter { phi, initial, step, limit, rises, inclusive, tested_in })
    }

    fn as_index(&self, counters: &[Counter], block: BlockId, index: Value) -> Option<Index> {
        let mut tested =
            counters.iter().filter(|counter| self.flow.dominates(counter.tested_in.index(), block.index()));
        tested.find_map(|&counter| {
            let (negated, offset) = match (self.graph[index].operation, &self.graph[index].inputs[..]) {
                _ if index == counter.phi => (false, None),
                (Operation::Binary(Binary::Subtract), &[left, right])
                    if right == counter.phi && self.is_invariant(left) =>
                {
                    (true, Some(left))
                }
                _ => (false, Some(self.addend(index, counter.phi)?)),
            };
            Some(Index { counter, negated, offset })
        })
    }

    /// Predicates are computed on longs, so that they cannot overflow.
    fn widen(&mut self, value: Value) -> Value {
        self.prepend(Operation::Unary(Unary::Convert), Type::Long, &[value])
    }

    fn compute(&mut self, binary: Binary, left: Value, right: Value) -> Value {
        self.prepend(Operation::Binary(binary), Type::Long, &[left, right])
    }

    /// The least and the greatest value of the index, given predicates that the counter does not wrap.
    fn extremes(&mut self, &Index { counter, negated, offset }: &Index, reason: Reason) -> (Value, Value) {
        let [first, limit, step] = [counter.initial, counter.limit, counter.step].map(|value| self.widen(value));
        let direction = if counter.rises { 1 } else { -1 };
        let gap = self.graph.constant(Type::Long, if counter.inclusive { 0 } else { direction });
        let last = self.compute(Binary::Subtract, limit, gap);
        let beyond = self.compute(Binary::Add, last, step);
        let [zero, lowest, highest] =
            [0, i32::MIN, i32::MAX].map(|bound| self.graph.constant(Type::Long, bound.into()));
        if counter.rises {
            self.add_predicate(Test(step, Condition::Greater, zero), reason);
            self.add_predicate(Test(beyond, Condition::LessOrEqual, highest), reason);
        } else {
            self.add_predicate(Test(beyond, Condition::GreaterOrEqual, lowest), reason);
        }
        let offset = offset.map_or(zero, |offset| self.widen(offset));
        let [first, last] =
            [first, last].map(|end| self.compute(if negated { Binary::Subtract } else { Binary::Add }, offset, end));
        if counter.rises != negated { (first, last) } else { (last, first) }
    }

    fn replace_guard(&mut self, index: &Index, Test(_, condition, bound): Test, reason: Reason) -> bool {
        use Condition::*;
        // The other end of the index's range has to pass the test too, or else not wrap.
        let (upper, other_end) = match condition {
            Below => (Some(Less), 0),
            Less | LessOrEqual => (Some(condition), i32::MIN),
            Greater | GreaterOrEqual => (None, i32::MAX),
            _ => return false,
        };
        let ((least, greatest), bound) = (self.extremes(index, reason), self.widen(bound));
        let other_end = self.graph.constant(Type::Long, other_end.into());
        let tests = match upper {
            Some(condition) => [Test(least, GreaterOrEqual, other_end), Test(greatest, condition, bound)],
            None => [Test(greatest, LessOrEqual, other_end), Test(least, condition, bound)],
        };
        let cannot_wrap = index.offset.is_none() && condition != Below;
        tests.into_iter().skip(cannot_wrap.into()).for_each(|test| self.add_predicate(test, reason));
        true
    }
}
