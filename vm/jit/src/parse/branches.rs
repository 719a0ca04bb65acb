//! Branches, switches and returns.

use heapsmith_classfile::{BasicType, Comparison, Kind, Switch};

use super::Parser;
use crate::emit::{Decision, Ended, Reached};
use crate::ir::{Condition, Reason, Test, Value};

/// The runs of a branch after which a side that has not been taken is left out.
const ENOUGH_RUNS: u64 = 30;
/// Added to each count, so that no side seems impossible.
const DOUBT: f32 = 0.1;

impl Parser<'_, '_, '_> {
    fn may_prune(&self, counts: &[u32]) -> bool {
        !self.emitter.compilation.profiles()
            && counts.contains(&0)
            && counts.iter().copied().map(u64::from).sum::<u64>() >= ENOUGH_RUNS
            && !self.has_trapped(Reason::Unreached)
    }

    pub(super) fn parse_if(&mut self, left: Value, comparison: Comparison, right: Value, target: u16) -> Ended {
        use Condition::*;
        let test =
            Test(left, [Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual][comparison as usize], right);
        let targets = [target, self.outline.instructions[self.index + 1].0];
        let test = match self.emitter.decide(test) {
            Decision::Known(holds) => return self.jump(targets[usize::from(!holds)]),
            Decision::Open(test) => test,
        };
        let counts = self.emitter.host.counts(self.site());
        let [taken, not_taken] = counts[..].try_into().unwrap_or([0, 0]).map(|count| count as f32);
        let pruned = self.may_prune(&counts) && !self.leaves_hot_loop(targets[usize::from(taken > 0.0)]);
        if pruned && self.speculate(if taken > 0.0 { test } else { self.emitter.opposite(test) }, Reason::Unreached) {
            return self.jump(targets[usize::from(taken == 0.0)]);
        }
        let paths = self.emitter.branch(test, (taken + DOUBT) / (taken + not_taken + 2.0 * DOUBT));
        for (outcome, (path, target)) in paths.into_iter().zip(targets).enumerate() {
            let _ = self.emitter.follow(path).map(|()| {
                self.count_outcome(outcome);
                self.jump(target)
            });
        }
        Ended
    }

    /// Whether this is the exit test at the head of a loop, which will be taken some day even if it has not been yet.
    fn leaves_hot_loop(&self, target: u16) -> bool {
        let flow = &self.outline.flow;
        flow.headed_by(self.block).is_some_and(|id| !flow.contains(id, self.outline.successor(self.block, target)))
    }

    pub(super) fn parse_switch(&mut self, key: Value, switch: &Switch) -> Ended {
        let mut counts = self.emitter.host.counts(self.site());
        counts.resize(switch.cases.len() + 1, 0);
        let prunes = self.may_prune(&counts) && self.emitter.known(key).is_none();
        // `None` stands for all the targets that are left out.
        let (mut targets, mut weights) = (Vec::new(), Vec::new());
        let mut choices = Vec::with_capacity(counts.len());
        let all: Vec<_> = switch.cases.iter().map(|case| case.1).chain([switch.default]).zip(counts).collect();
        let mut reached: Vec<_> = all.iter().filter(|case| case.1 > 0).map(|case| case.0).collect();
        reached.sort_unstable();
        for (target, count) in all {
            let target = Some(target).filter(|target| !prunes || reached.binary_search(target).is_ok());
            let choice = targets.iter().rposition(|&known| known == target).unwrap_or_else(|| {
                targets.push(target);
                weights.push(DOUBT);
                targets.len() - 1
            });
            weights[choice] += count as f32;
            choices.push(choice);
        }
        let cases: Vec<_> = switch.cases.iter().map(|case| case.0).zip(choices.iter().copied()).collect();
        let paths = self.emitter.switch(key, &cases, choices[cases.len()], &weights);
        for (choice, (path, target)) in paths.into_iter().zip(targets).enumerate() {
            let _ = self.emitter.follow(path).map(|()| match target {
                Some(target) => {
                    // Cases that share a target are only ever counted together.
                    self.count_outcome(choices.iter().position(|&other| other == choice).unwrap_or_default());
                    self.jump(target)
                }
                None => self.deoptimize(Reason::Unreached),
            });
        }
        Ended
    }

    pub(super) fn parse_return(&mut self, kind: Option<Kind>) -> Reached {
        let mut value = kind.map(|kind| self.pop(kind));
        if kind == Some(Kind::Int) {
            let descriptor = self.info.descriptor;
            value = value.map(|value| self.narrow(value, BasicType::of(&descriptor[descriptor.len() - 1..])));
        }
        // Escape analysis may have to allocate a result here, or what differs between an inlined method's returns.
        let may_allocate = match self.scope.caller {
            Some(_) => self.outline.has_branches(),
            None => kind == Some(Kind::Reference),
        };
        if may_allocate {
            self.checkpoint();
        }
        self.unlock_method()?;
        self.exits.returns.push((self.emitter.suspend(), value));
        Err(Ended)
    }
}
