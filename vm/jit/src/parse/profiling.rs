//! Code that keeps a profile as the interpreter does, for a later compilation. It does not speculate on that profile.

use super::Parser;
use crate::host::{Leaf, TypeProfile};
use crate::ir::{Operation, Type, Value};

impl Parser<'_, '_, '_> {
    /// Counts the current path as this outcome of the branch or switch, numbered as in `Host::counts`.
    pub(super) fn count_outcome(&mut self, outcome: usize) {
        if self.emitter.compilation.profiles() {
            let counter = self.emitter.host.counter(self.site(), outcome);
            self.emitter.append(Operation::Tally(counter), Type::Void, &[]);
        }
    }

    /// What there is to speculate on, for the object that the instruction calls, tests or stores.
    pub(super) fn profile_type(&mut self, object: Value) -> TypeProfile {
        if !self.emitter.compilation.profiles() {
            return self.emitter.host.type_profile(self.site());
        }
        if self.emitter.stamp(object).exact_class().is_none() {
            let record = self.emitter.long(self.emitter.host.type_record(self.site()) as i64);
            self.call_leaf(Leaf::RecordType, false, Type::Void, &[record, object]);
        }
        TypeProfile::default()
    }
}
