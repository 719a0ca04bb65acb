//! Instructions that finish on several paths, each with a result of its own.

use heapsmith_classfile::{Instruction, Kind};

use super::Parser;
use crate::emit::{Ended, Reached};
use crate::ir::{Test, Value};

/// Of the instructions that test a result.
const MOST_COPIES: usize = 8;

impl Parser<'_, '_, '_> {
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
        if (2..=MOST_COPIES).contains(&results.len())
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
