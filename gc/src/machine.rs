//! The machine operations in which a barrier or an allocation fast path is written, once.
//!
//! [`Executor`] carries them out, for the interpreter and natives. [`Recorder`] lists them, for the compiler.

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

use heapsmith_heap_layout::Address;

use crate::Mutator;
use crate::memory::{Region, prefetch};
use crate::snippet::{Arithmetic, Operand, Relation, SlowPath, Snippet, Step, Test, Width};

/// Each method is the [`Step`] or [`Operand`] of the same name.
pub trait Machine {
    type Value: Copy;

    fn constant(&self, value: usize) -> Self::Value;
    fn mutator(&self) -> Self::Value;
    fn load(&mut self, width: Width, base: Self::Value, offset: i32) -> Self::Value;
    fn store(&mut self, width: Width, base: Self::Value, offset: i32, value: Self::Value);
    fn compute(&mut self, left: Self::Value, operation: Arithmetic, right: Self::Value) -> Self::Value;
    fn compare_and_swap(&mut self, word: Self::Value, expected: Self::Value, new: Self::Value) -> Self::Value;
    fn prefetch(&mut self, base: Self::Value, offset: i32);
    fn when(&mut self, test: Test<Self::Value>, odds: Odds, body: impl FnOnce(&mut Self));
    fn call(&mut self, function: SlowPath, first: Self::Value, second: Self::Value);
    /// The caller returns at once on `None`.
    fn give_up_if(&mut self, test: Test<Self::Value>) -> Option<()>;

    /// Runs `body` if the address lies in the region, by one comparison.
    #[inline(always)]
    fn when_inside(&mut self, address: Self::Value, region: Region, odds: Odds, body: impl FnOnce(&mut Self)) {
        let offset = self.compute(address, Arithmetic::Subtract, self.constant(region.start.0));
        self.when(Test(offset, Relation::Below, self.constant(region.size())), odds, body);
    }
}

/// How often a test holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Odds {
    Common,
    Rare,
}

pub struct Executor<'a>(&'a Mutator);

impl<'a> Executor<'a> {
    /// # Safety
    /// Only a fast path of the mutator's heap runs on it, with the arguments that `FastPaths` describes.
    #[inline(always)]
    pub unsafe fn new(mutator: &'a Mutator) -> Executor<'a> {
        Executor(mutator)
    }

    #[inline(always)]
    fn holds(Test(left, relation, right): Test<u64>) -> bool {
        match relation {
            Relation::Equal => left == right,
            Relation::NotEqual => left != right,
            Relation::Below => left < right,
            Relation::BelowOrEqual => left <= right,
            Relation::Above => left > right,
            Relation::AboveOrEqual => left >= right,
        }
    }
}

/// Loads acquire and stores release, as they do in compiled code.
impl Machine for Executor<'_> {
    type Value = u64;

    #[inline(always)]
    fn constant(&self, value: usize) -> u64 {
        value as u64
    }

    #[inline(always)]
    fn mutator(&self) -> u64 {
        std::ptr::from_ref(self.0) as u64
    }

    #[inline(always)]
    fn load(&mut self, width: Width, base: u64, offset: i32) -> u64 {
        let address = base.wrapping_add_signed(offset.into());
        // SAFETY: a fast path touches only the heap's memory and its mutator.
        unsafe {
            match width {
                Width::U8 => AtomicU8::from_ptr(address as _).load(Ordering::Acquire).into(),
                Width::U32 => AtomicU32::from_ptr(address as _).load(Ordering::Acquire).into(),
                Width::U64 => AtomicU64::from_ptr(address as _).load(Ordering::Acquire),
            }
        }
    }

    #[inline(always)]
    fn store(&mut self, width: Width, base: u64, offset: i32, value: u64) {
        let address = base.wrapping_add_signed(offset.into());
        // SAFETY: as for `load`.
        unsafe {
            match width {
                Width::U8 => AtomicU8::from_ptr(address as _).store(value as u8, Ordering::Release),
                Width::U32 => AtomicU32::from_ptr(address as _).store(value as u32, Ordering::Release),
                Width::U64 => AtomicU64::from_ptr(address as _).store(value, Ordering::Release),
            }
        }
    }

    #[inline(always)]
    fn compute(&mut self, left: u64, operation: Arithmetic, right: u64) -> u64 {
        match operation {
            Arithmetic::Add => left.wrapping_add(right),
            Arithmetic::Subtract => left.wrapping_sub(right),
            Arithmetic::And => left & right,
            Arithmetic::Or => left | right,
            Arithmetic::Xor => left ^ right,
            Arithmetic::ShiftLeft => left.wrapping_shl(right as u32),
            Arithmetic::ShiftRight => left.wrapping_shr(right as u32),
        }
    }

    #[inline(always)]
    fn compare_and_swap(&mut self, word: u64, expected: u64, new: u64) -> u64 {
        // SAFETY: as for `load`.
        let word = unsafe { AtomicU64::from_ptr(word as _) };
        word.compare_exchange(expected, new, Ordering::SeqCst, Ordering::SeqCst).unwrap_or_else(|seen| seen)
    }

    #[inline(always)]
    fn prefetch(&mut self, base: u64, offset: i32) {
        prefetch(Address(base.wrapping_add_signed(offset.into()) as usize));
    }

    #[inline(always)]
    fn when(&mut self, test: Test<u64>, _: Odds, body: impl FnOnce(&mut Self)) {
        if Self::holds(test) {
            body(self);
        }
    }

    #[inline(always)]
    fn call(&mut self, function: SlowPath, first: u64, second: u64) {
        // SAFETY: the fast path passes what its own slow path expects.
        unsafe { function(self.0, first, second) }
    }

    #[inline(always)]
    fn give_up_if(&mut self, test: Test<u64>) -> Option<()> {
        (!Self::holds(test)).then_some(())
    }
}

#[derive(Default)]
pub struct Recorder(Snippet);

impl Recorder {
    /// Records a fast path of `N` arguments, which returns its result if it has one.
    pub fn record<const N: usize>(path: impl FnOnce(&mut Recorder, [Operand; N]) -> Option<Operand>) -> Snippet {
        let mut recorder = Recorder::default();
        let result = path(&mut recorder, std::array::from_fn(|index| Operand::Argument(index as u8)));
        Snippet { result, ..recorder.0 }
    }

    /// Records a fast path that has no result.
    pub fn record_hook<const N: usize>(hook: impl FnOnce(&mut Recorder, [Operand; N])) -> Snippet {
        Recorder::record(|recorder, arguments| {
            hook(recorder, arguments);
            None
        })
    }

    fn define(&mut self, step: impl FnOnce(u8) -> Step) -> Operand {
        let result = self.0.temporaries;
        self.0.temporaries += 1;
        self.0.steps.push(step(result));
        Operand::Temporary(result)
    }
}

impl Machine for Recorder {
    type Value = Operand;

    fn constant(&self, value: usize) -> Operand {
        Operand::Constant(value as u64)
    }

    fn mutator(&self) -> Operand {
        Operand::Mutator
    }

    fn load(&mut self, width: Width, base: Operand, offset: i32) -> Operand {
        self.define(|result| Step::Load { result, width, base, offset })
    }

    fn store(&mut self, width: Width, base: Operand, offset: i32, value: Operand) {
        self.0.steps.push(Step::Store { width, base, offset, value });
    }

    fn compute(&mut self, left: Operand, operation: Arithmetic, right: Operand) -> Operand {
        self.define(|result| Step::Compute { result, operation, left, right })
    }

    fn compare_and_swap(&mut self, word: Operand, expected: Operand, new: Operand) -> Operand {
        self.define(|result| Step::CompareAndSwap { result, base: word, expected, new })
    }

    fn prefetch(&mut self, base: Operand, offset: i32) {
        self.0.steps.push(Step::Prefetch { base, offset });
    }

    fn when(&mut self, test: Test, odds: Odds, body: impl FnOnce(&mut Self)) {
        let before = std::mem::take(&mut self.0.steps);
        body(self);
        let body = std::mem::replace(&mut self.0.steps, before);
        self.0.steps.push(Step::When { test, rare: odds == Odds::Rare, body });
    }

    fn call(&mut self, function: SlowPath, first: Operand, second: Operand) {
        self.0.steps.push(Step::Call { function, first, second });
    }

    fn give_up_if(&mut self, test: Test) -> Option<()> {
        self.0.steps.push(Step::GiveUpIf(test));
        Some(())
    }
}
