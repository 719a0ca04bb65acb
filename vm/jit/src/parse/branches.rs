//! Branches, switches and returns, and instructions that finish on several paths.

use heapsmith_classfile::{BasicType, Comparison, Instruction, Kind, Switch};

use super::Parser;
use crate::Bailout;
use crate::emit::{Decision, Ended, Reached};
use crate::ir::{Condition, Operation, Reason, Test, Type, Value};

/// The runs of a branch after which a side that has not been taken is left out.
const ENOUGH_RUNS: u64 = 30;

impl Parser<'_, '_, '_> {
    pub(super) fn has_trapped(&self, reason: Reason) -> bool {
        self.emitter.host.has_trapped(self.site(), reason)
    }

    pub(super) fn deoptimize(&mut self, reason: Reason) -> Ended {
        let state = self.before();
        self.emitter.deoptimize(reason, state)
    }

    /// Deoptimizes to the current instruction unless the test holds.
    pub(super) fn guard(&mut self, test: Test, reason: Reason) -> Reached {
        if self.emitter.decide(test) == Decision::Known(true) {
            return Ok(());
        }
        let state = self.before();
        self.emitter.guard(test, reason, state)
    }

    /// Guards the test and says so, unless it is known to fail or such a guard has failed here before.
    pub(super) fn speculate(&mut self, test: Test, reason: Reason) -> bool {
        match self.emitter.decide(test) {
            Decision::Known(holds) => holds,
            Decision::Open(test) => !self.has_trapped(reason) && self.guard(test, reason).is_ok(),
        }
    }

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
        let paths = self.emitter.branch(test, (taken + 0.1) / (taken + not_taken + 0.2));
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
        let mut all: Vec<_> = switch.cases.iter().map(|case| case.1).chain([switch.default]).zip(counts).collect();
        let mut reached: Vec<_> = all.iter().filter(|case| case.1 > 0).map(|case| case.0).collect();
        reached.sort_unstable();
        for (target, count) in all.drain(..) {
            let target = Some(target).filter(|target| !prunes || reached.binary_search(target).is_ok());
            let choice = targets.iter().rposition(|&known| known == target).unwrap_or_else(|| {
                targets.push(target);
                weights.push(0.1);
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

    pub(super) fn parse_return(&mut self, kind: Option<Kind>) -> Ended {
        let mut value = kind.map(|kind| self.pop(kind));
        if kind == Some(Kind::Int) {
            let descriptor = self.info.descriptor;
            value = value.map(|value| self.narrow(value, BasicType::of(&descriptor[descriptor.len() - 1..])));
        }
        if !self.frame.locks.is_empty() {
            return self.fail(Bailout::UnbalancedLocks);
        }
        if if self.scope.caller.is_some() { self.outline.blocks.len() > 2 } else { kind == Some(Kind::Reference) } {
            self.checkpoint();
        }
        self.unlock_method();
        self.exits.returns.push((self.emitter.suspend(), value));
        Ended
    }

    pub(super) fn unlock_method(&mut self) {
        if let Some(object) = self.method_lock {
            self.emitter.append(Operation::MonitorExit, Type::Void, &[object]);
        }
    }

    /// Finishes the current instruction on the current path, with this result.
    pub(super) fn give<T>(&mut self, value: Option<Value>) -> Reached<T> {
        self.results.push((self.emitter.suspend(), value));
        Err(Ended)
    }

    /// Finishes the current instruction with `result` where the test holds, and continues where it does not.
    pub(super) fn give_if(&mut self, test: Test, probability: f32, result: Option<Value>) -> Reached {
        let [holds, fails] = self.emitter.branch(test, probability);
        self.results.extend(holds.map(|path| (path, result)));
        self.emitter.follow(fails)
    }

    /// Goes on after the current instruction, from all the paths on which it has finished.
    pub(super) fn gather_results(&mut self) -> Reached {
        let results = std::mem::take(&mut self.results);
        let is_constant = |value: &Option<Value>| value.is_some_and(|value| self.emitter.graph.bits(value).is_some());
        if (2..=8).contains(&results.len())
            && results.iter().any(|result| is_constant(&result.1))
            && self.tests_result()
        {
            let (frame, next) = (self.frame.clone(), self.index + 1);
            for (path, value) in results {
                self.emitter.resume(path);
                self.frame.clone_from(&frame);
                value.into_iter().for_each(|value| self.push(value));
                let _ = self.parse_from(next);
            }
            return Err(Ended);
        }
        let (paths, values): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        self.emitter.join(paths)?;
        if let Some(values) = values.into_iter().collect::<Option<Vec<_>>>() {
            let value = self.emitter.merge(&values);
            self.push(value);
        }
        Ok(())
    }

    /// Whether the rest of the block does nothing but branch on the result or return it, and so is worth a copy for
    /// each path.
    fn tests_result(&self) -> bool {
        use Instruction::{IfZero, Load, Return, Store};
        match self.outline.instructions[self.index + 1..self.outline.blocks[self.block].instructions.end] {
            [(_, IfZero(..))] => true,
            [(_, Return(Some(Kind::Int | Kind::Reference)))] => self.scope.caller.is_some(),
            [(_, Store(_, stored)), (_, Load(_, loaded)), (_, IfZero(..))] => stored == loaded,
            _ => false,
        }
    }
}
