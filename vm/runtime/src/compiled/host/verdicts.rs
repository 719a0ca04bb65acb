//! The compiler's word on each allocation site, for the census.

use heapsmith_jit::ir::{AllocationSite, Escape, Fate};

use super::records::method_of;
use crate::ending::Verdict;
use crate::state::census::{Counters, place};

fn describe(escape: Escape) -> String {
    let text = match escape {
        Escape::Passed(Some(callee)) => {
            return format!("passed to {}.{}", method_of(callee).class, method_of(callee).name);
        }
        Escape::Passed(None) => "passed to a method that is not known",
        Escape::StoredInStatic => "stored in a static",
        Escape::Stored => "stored in an escaping object",
        Escape::Published => "reachable by another thread",
        Escape::Returned => "returned",
        Escape::Thrown => "thrown",
        Escape::Merged => "merged with other objects",
        Escape::Carried => "alive on the next trip of its loop",
        Escape::Locked => "locked",
        Escape::VariableIndex => "indexed by a variable",
        Escape::VariableLength => "of variable length",
        Escape::TooLarge => "too large",
        Escape::Weak => "a weak reference",
        Escape::Addressed => "its address is used",
        Escape::Excluded => "excluded by the settings",
        Escape::Unanalysed => "optimisations are switched off",
    };
    text.into()
}

pub fn record(site: &AllocationSite) {
    // SAFETY: the compiler has the address from the census.
    let Some(counters) = (unsafe { Counters::at(site.counters.unwrap_or(0)) }) else { return };
    counters.set_verdict(Verdict {
        fate: match site.fate() {
            Fate::Scalar => "scalar",
            Fate::Sunk => "sunk",
            Fate::Stack => "stack",
            Fate::Heap => "heap",
        },
        reason: site.escape.map(|(escape, _)| describe(escape)),
        at: site.escape.and_then(|(_, at)| at).map(|at| place(method_of(at.method), at.bci)),
    });
}
