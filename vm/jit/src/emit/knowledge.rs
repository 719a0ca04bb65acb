//! What the guards and branches that dominate the current point have shown.
//!
//! A fact is noted with the block in which it became true, and holds in the blocks which that one dominates.

use super::Emitter;
use crate::ir::{BlockId, Condition, Outcomes, Stamp, Test, Type, Value};

#[derive(Clone, Copy)]
enum Claim {
    Stamp(Stamp),
    Relation(Value, Outcomes),
}

struct Fact {
    claim: Claim,
    block: BlockId,
    /// The value's previous fact.
    previous: Option<u32>,
}

/// Each value's facts, newest first. A newer one includes those that held when it was noted.
#[derive(Default)]
pub struct Knowledge {
    newest: Vec<Option<u32>>,
    facts: Vec<Fact>,
}

impl Knowledge {
    fn about(&self, value: Value) -> impl Iterator<Item = &Fact> {
        let fact = |index: Option<u32>| index.map(|index| &self.facts[index as usize]);
        std::iter::successors(fact(self.newest.get(value.index()).copied().flatten()), move |last| fact(last.previous))
    }

    fn stamp(&self, value: Value, holds: impl Fn(BlockId) -> bool) -> Option<Stamp> {
        self.about(value).find_map(|fact| match fact.claim {
            Claim::Stamp(stamp) if holds(fact.block) => Some(stamp),
            _ => None,
        })
    }

    fn note(&mut self, value: Value, claim: Claim, block: BlockId) {
        if self.newest.len() <= value.index() {
            self.newest.resize(2 * value.index() + 16, None);
        }
        let previous = self.newest[value.index()].replace(self.facts.len() as u32);
        self.facts.push(Fact { claim, block, previous });
    }
}

/// How values from two ranges can relate.
fn outcomes_between(left: Stamp, right: Stamp) -> u8 {
    let less_with_one_sign = |left: Stamp, right: Stamp| {
        left.high >= 0 && left.low.max(0) < right.high || right.low < 0 && left.low < right.high.min(-1)
    };
    let cases = [
        (Outcomes::EQUAL, left.low <= right.high && right.low <= left.high),
        (Outcomes::LESS_BELOW, less_with_one_sign(left, right)),
        (Outcomes::GREATER_ABOVE, less_with_one_sign(right, left)),
        (Outcomes::LESS_ABOVE, left.low < 0 && right.high >= 0),
        (Outcomes::GREATER_BELOW, right.low < 0 && left.high >= 0),
    ];
    cases.iter().filter(|case| case.1).map(|case| case.0).sum()
}

impl Emitter<'_, '_> {
    /// All that is known of the value here.
    pub fn stamp(&self, value: Value) -> Stamp {
        self.knowledge.stamp(value, |block| self.dominators.is_above(block)).unwrap_or(self.graph[value].stamp)
    }

    /// All that is known of the value at the end of a predecessor of the current block.
    pub(super) fn stamp_at(&self, value: Value, predecessor: BlockId) -> Stamp {
        let holds = |block| self.dominators.is_above_predecessor(block, predecessor);
        self.knowledge.stamp(value, holds).unwrap_or(self.graph[value].stamp)
    }

    /// The bits of a number that can have only one value here.
    pub fn known(&self, value: Value) -> Option<i64> {
        let stamp = self.stamp(value);
        (stamp.low == stamp.high).then_some(stamp.low)
    }

    /// From here on `stamp` holds of the value too.
    pub fn learn(&mut self, value: Value, stamp: Stamp) {
        let old = self.stamp(value);
        let new = self.intersection(old, stamp);
        if new != old && old.low != old.high {
            self.knowledge.note(value, Claim::Stamp(new), self.path.block);
        }
    }

    /// Gives a node that was just made what its declared type promises.
    pub fn declare(&mut self, value: Value, stamp: Stamp) {
        self.graph[value].stamp = self.intersection(self.graph[value].stamp, stamp);
    }

    /// How two integers or references can relate here.
    pub(super) fn relation(&self, left: Value, right: Value) -> Outcomes {
        if left == right {
            return Outcomes(Outcomes::EQUAL);
        }
        let noted = self.knowledge.about(left).find_map(|fact| match fact.claim {
            Claim::Relation(other, outcomes) if other == right && self.dominators.is_above(fact.block) => {
                Some(outcomes)
            }
            _ => None,
        });
        Outcomes(outcomes_between(self.stamp(left), self.stamp(right)) & noted.map_or(u8::MAX, |noted| noted.0))
    }

    /// From here on the test holds.
    pub(super) fn assume(&mut self, Test(left, condition, right): Test) {
        if self.ty(left).is_floating() {
            return;
        }
        for Test(left, condition, right) in [Test(left, condition, right), Test(right, condition.mirrored(), left)] {
            if self.graph.bits(left).is_none() {
                self.constrain(left, condition, right);
            }
        }
        self.assume_about_classes(Test(left, condition, right));
    }

    fn constrain(&mut self, value: Value, condition: Condition, other: Value) {
        let outcomes = self.relation(value, other).0 & condition.outcomes().0;
        let (old, bound) = (self.stamp(value), self.stamp(other));
        let mut new = Stamp::of(self.ty(value));
        let gap = i64::from(outcomes & Outcomes::EQUAL == 0);
        if outcomes & Outcomes::GREATER == 0 {
            new.high = bound.high.saturating_sub(gap);
        }
        if outcomes & Outcomes::LESS == 0 {
            new.low = bound.low.saturating_add(gap);
        }
        if outcomes & Outcomes::LESS_ABOVE == 0 && bound.low >= 0 {
            new.low = new.low.max(0);
        }
        if self.ty(value) == Type::Reference && new.low > 0 {
            new = Stamp::NOT_NULL;
        }
        if outcomes_between(self.intersection(old, new), bound) != outcomes {
            self.knowledge.note(value, Claim::Relation(other, Outcomes(outcomes)), self.path.block);
        }
        self.learn(value, new);
    }
}
