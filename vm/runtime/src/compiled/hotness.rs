//! How hot the interpreter's methods are: by counters that decay, or by samples.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use heapsmith_jit::HotSpots;

use crate::model::Method;
use crate::state::{CompiledTier, Vm};

const TICK: u32 = <dyn CompiledTier>::TICK;
const SAMPLE_MICROSECONDS: u64 = 1000;
/// About how many samples make a method hot.
const SAMPLES: u32 = 3;

/// Brings one of the method's counters up to date, at a notice from the interpreter, and returns it.
pub fn measure(vm: &Vm, method: &Method, counter: &AtomicU32, threshold: u32) -> u32 {
    let settings = &vm.options.jit;
    match settings.hot_spots {
        // With no compiler thread, nothing depends on the clock.
        HotSpots::Counters if settings.background && settings.half_life > 0 => {
            let period = vm.started.0.elapsed().as_secs() / u64::from(settings.half_life);
            decay([&method.calls, &method.loop_trips], &method.counted_in, period as u16);
        }
        HotSpots::Counters => {}
        // The calls or trips since the last notice are taken back, so that only samples add up.
        HotSpots::Samples if counter.load(Relaxed) < threshold => {
            let gain = if is_sample_due(vm) { threshold.div_ceil(SAMPLES).next_multiple_of(TICK) } else { 0 };
            counter.store(counter.load(Relaxed).saturating_sub(TICK).max(1).saturating_add(gain), Relaxed);
        }
        HotSpots::Samples => {}
    }
    counter.load(Relaxed)
}

/// Halves the counters once for each period that has begun since the method's last notice.
fn decay(counters: [&AtomicU32; 2], counted_in: &AtomicU16, period: u16) {
    let halvings = period.wrapping_sub(counted_in.load(Relaxed));
    if halvings > 0 {
        counted_in.store(period, Relaxed);
        for counter in counters {
            // A count of zero would bring another notice at once.
            counter.store(counter.load(Relaxed).unbounded_shr(halvings.into()).max(1), Relaxed);
        }
    }
}

/// The first notice after each interval is a sample of the method on top of its thread's stack.
fn is_sample_due(vm: &Vm) -> bool {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let interval = vm.started.0.elapsed().as_micros() as u64 / SAMPLE_MICROSECONDS;
    LAST.load(Relaxed) != interval && LAST.swap(interval, Relaxed) != interval
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_are_halved_once_for_each_period_that_has_begun() {
        let (counters, counted_in) = ([AtomicU32::new(800), AtomicU32::new(4000)], AtomicU16::new(u16::MAX));
        for (period, expected) in
            [(u16::MAX, [800, 4000]), (0, [400, 2000]), (0, [400, 2000]), (3, [50, 250]), (99, [1, 1])]
        {
            decay(counters.each_ref(), &counted_in, period);
            assert_eq!(counters.each_ref().map(|counter| counter.load(Relaxed)), expected);
        }
    }
}
