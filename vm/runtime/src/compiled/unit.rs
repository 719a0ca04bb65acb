//! What gets compiled, and what the VM keeps beside its code.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering};

use heapsmith_jit::x86_64::CALL_COST;
use heapsmith_jit::{JitSettings, Tier};

use super::history::Epoch;
use super::host::Assumptions;
use crate::model::{Global, Method};

/// How many traps quick code takes before it is retired. It may well be replaced first.
const QUICK_CODE_TRAPS: u32 = 16;

/// What quick code may spend before its method is optimised.
pub fn budget(settings: &JitSettings) -> i32 {
    i32::try_from(settings.compile_threshold - settings.first_threshold()).unwrap_or(i32::MAX).saturating_mul(CALL_COST)
}

/// A method, or the rest of one from a loop header on.
#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    pub method: &'static Method,
    pub loop_bci: Option<u16>,
    pub tier: Tier,
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.method)?;
        self.loop_bci.map_or(Ok(()), |bci| write!(formatter, " from {bci}"))?;
        if self.tier == Tier::Quick { formatter.write_str(" (quick)") } else { Ok(()) }
    }
}

/// What a piece of code was made from and relies on, and how it has fared.
pub struct Origin {
    pub unit: Unit,
    epoch: Epoch,
    pub assumptions: Assumptions,
    invalid: AtomicBool,
    /// Of code that is to be optimised later: see `Entry::Call`.
    budget: Option<Box<AtomicI32>>,
    has_spent_budget: AtomicBool,
    traps: AtomicU32,
}

impl Origin {
    pub fn new(unit: Unit, epoch: Epoch, assumptions: Assumptions, budget: Option<Box<AtomicI32>>) -> Origin {
        let (invalid, has_spent_budget, traps) = Default::default();
        Origin { unit, epoch, assumptions, invalid, budget, has_spent_budget, traps }
    }

    #[inline]
    pub fn is_over_budget(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| budget.load(Ordering::Relaxed) < 0)
    }

    /// Returns whether it has been renewed before.
    pub fn renew_budget(&self, amount: i32) -> bool {
        self.budget.iter().for_each(|budget| budget.store(amount, Ordering::Relaxed));
        self.has_spent_budget.swap(true, Ordering::Relaxed)
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn handles(&self) -> &[Global] {
        &self.assumptions.handles
    }

    /// Counts a trap, and says whether this is quick code that may take more.
    pub fn bears_trap(&self) -> bool {
        self.budget.is_some() && self.traps.fetch_add(1, Ordering::Relaxed) < QUICK_CODE_TRAPS
    }

    pub fn invalidate(&self) {
        self.invalid.store(true, Ordering::Relaxed);
    }

    /// Changes only in a pause.
    pub fn is_invalid(&self) -> bool {
        self.invalid.load(Ordering::Relaxed)
    }
}

pub type Code = heapsmith_jit::code_cache::Code<Origin>;
