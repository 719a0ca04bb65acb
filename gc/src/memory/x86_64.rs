//! What the collectors' inner loops use of x86-64.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use heapsmith_heap_layout::Address;

pub const CACHE_LINE: usize = 64;

/// Takes the line from the other processors' caches too.
#[inline(always)]
pub fn prefetch_to_write(address: Address) {
    // SAFETY: a prefetch never faults.
    unsafe { std::arch::asm!("prefetchw [{}]", in(reg) address.0, options(nostack, preserves_flags, readonly)) }
}

#[inline(always)]
pub fn prefetch(address: Address) {
    // SAFETY: a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.as_ptr()) }
}

/// Runs `work`, compiled with the instructions that count and shift bits if this processor has them.
/// That reaches only what is inlined, so the closure is marked `#[inline(always)]`.
#[inline(always)]
pub fn with_bit_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "popcnt,lzcnt,bmi1,bmi2")]
    fn enabled<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    // SAFETY: every processor with BMI2 has the three older extensions.
    if is_x86_feature_detected!("bmi2") { unsafe { enabled(work) } } else { work() }
}
