//! Guards. The VM notes the instruction and the reason of each that fails, and none is tried there again.

use super::Parser;
use crate::emit::{Decision, Ended, Reached};
use crate::ir::{Reason, Test, Value};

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

    /// Speculates that the object is not null.
    pub(super) fn speculate_present(&mut self, object: Value) -> bool {
        let test = self.emitter.nonzero(object);
        self.speculate(test, Reason::NullCheck)
    }

    pub(super) fn speculate_in_bounds(&mut self, tests: &[Test]) -> bool {
        tests.iter().all(|&test| self.speculate(test, Reason::RangeCheck))
    }
}
