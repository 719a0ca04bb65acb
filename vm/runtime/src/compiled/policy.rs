//! When to compile, and in which tier.
//!
//! A unit is queued when its counter passes its threshold. If the counter of interpreted code doubles before the new
//! code arrives, the thread is losing more by interpreting than it would by compiling, so it does that itself.

use std::sync::atomic::Ordering::Relaxed;

use heapsmith_jit::{JitSettings, Mode, Tier, Tiers};

use super::compiler::Compiler;
use super::hotness;
use super::registry::{self, Status};
use super::unit::{Code, Unit, budget};
use crate::model::Method;
use crate::state::Thread;

/// A method that has had this many calls will have another soon, so its loops need no entries of their own.
const FREQUENT_CALLS: u32 = 16;
/// Quick code is slow only by a little, so it runs this many times its budget again before a thread compiles for itself.
const QUICK_CODE_PATIENCE: i32 = 32;

fn top_tier(settings: &JitSettings) -> Tier {
    if settings.tiers == Tiers::Quick { Tier::Quick } else { Tier::Optimising }
}

/// The code that an interpreted method is to get.
fn next_unit(settings: &JitSettings, method: &'static Method) -> Unit {
    let top = Unit { method, loop_bci: None, tier: top_tier(settings) };
    let has_two_steps = settings.first_threshold() < settings.compile_threshold && settings.mode == Mode::Mixed;
    // A method that has been optimised before has its profile, but for what has just changed.
    if has_two_steps && !registry::lock().was_optimised(method) { Unit { tier: Tier::Quick, ..top } } else { top }
}

fn compile_if_hot(compiler: &Compiler, thread: &mut Thread, unit: Unit, count: u32, threshold: u32) {
    let settings = &thread.vm.options.jit;
    if settings.mode == Mode::Compiled || count >> u32::from(settings.background) >= threshold {
        compiler.demand(thread, unit);
    } else if count >= threshold {
        compiler.request(unit);
    }
}

pub fn on_calls(compiler: &Compiler, thread: &mut Thread, method: &'static Method) {
    let settings = &thread.vm.options.jit;
    let threshold = settings.first_threshold();
    let calls = hotness::measure(thread.vm, method, &method.calls, threshold);
    if calls >= threshold || settings.mode == Mode::Compiled {
        let unit = next_unit(settings, method);
        // The optimising tier takes longer, so a thread bears with the interpreter for longer too.
        let is_slow_to_make = unit.tier == Tier::Optimising && calls < settings.compile_threshold;
        compile_if_hot(compiler, thread, unit, if is_slow_to_make { threshold } else { calls }, threshold);
    }
}

/// The code that can take over at this loop header. It is good until the next safepoint.
pub fn on_loop(compiler: &Compiler, thread: &mut Thread, method: &'static Method, bci: u16) -> Option<&'static Code> {
    let settings = &thread.vm.options.jit;
    let threshold = settings.osr_threshold;
    let trips = hotness::measure(thread.vm, method, &method.loop_trips, threshold);
    if trips < threshold {
        return None;
    }
    let unit = Unit { method, loop_bci: Some(bci), tier: top_tier(settings) };
    let (whole, calls) = (Unit { loop_bci: None, ..unit }, method.calls.load(Relaxed));
    let wants_whole = calls > 1 && !matches!(registry::lock().status(whole), Status::Installed(_) | Status::Refused);
    if wants_whole && calls >= FREQUENT_CALLS && method.compiled.load(Relaxed) == 0 {
        compile_if_hot(compiler, thread, whole, trips, threshold);
    } else {
        // The frame will probably come round to a loop that has an entry already.
        let threshold = threshold.saturating_mul(1 + registry::lock().other_loops(unit));
        if trips >= threshold {
            compile_if_hot(compiler, thread, unit, trips, threshold);
        }
    }
    let installed = || if let Status::Installed(code) = *registry::lock().status(unit) { Some(code) } else { None };
    if wants_whole && installed().is_some() {
        compile_if_hot(compiler, thread, whole, threshold, threshold);
    }
    installed().filter(|code| thread.may_run_compiled(code.frame_size()))
}

/// Quick code has used up its budget. Returns whether it has done so before, in which case a frame that is in a loop
/// should leave the code. `code` is good only until the next safepoint.
pub fn on_budget_spent(compiler: &Compiler, thread: &mut Thread, code: &Code) -> bool {
    let settings = &thread.vm.options.jit;
    let is_overdue = code.owner.renew_budget(budget(settings).saturating_mul(QUICK_CODE_PATIENCE));
    let unit = Unit { tier: Tier::Optimising, ..code.owner.unit };
    if is_overdue || !settings.background {
        compiler.demand(thread, unit);
    } else {
        compiler.request(unit);
    }
    is_overdue
}
