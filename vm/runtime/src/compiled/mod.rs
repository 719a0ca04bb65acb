//! Compiled code, as the runtime sees it.
//!
//! From the bottom up: `history` and `host` answer the compiler; `registry` owns each `unit`'s code and its `call_links`;
//! `frames` walks it; `deoptimization`, `invalidation`, `crossings` and `faults` serve it while it runs; and `compiler`
//! makes it, when `policy` says so.

mod call_links;
mod compiler;
mod crossings;
mod deoptimization;
mod faults;
mod frames;
mod history;
mod host;
mod hotness;
mod invalidation;
mod log;
mod policy;
mod registry;
mod unit;

use std::io;
use std::ops::ControlFlow;

use heapsmith_gc::{Heap, RootVisitor};
use heapsmith_jit::Mode;
use heapsmith_jit::x86_64::Target;

use self::compiler::Compiler;
pub use self::faults::{Spot, anchor_at, divert_null_check, skip_lost_access, work_at};
use crate::model::{Class, Global, Method};
use crate::options::Options;
use crate::state::{CompiledTier, Frame, JavaFrame, Local, Result, Thread, ThreadData, Vm};

struct Tier {
    /// `None` if everything is interpreted.
    compiler: Option<&'static Compiler>,
}

pub fn new_tier(options: &Options, heap: &Heap) -> io::Result<&'static dyn CompiledTier> {
    if options.jit.mode == Mode::Interpreted {
        return Ok(&Tier { compiler: None });
    }
    if !Target::is_supported() {
        return Err(io::Error::other("the processor lacks AVX2, BMI2 or another part of x86-64-v3"));
    }
    registry::reserve_cache(options.jit.code_cache.0)?;
    let mut target = Target::new(*heap.layout(), heap.fast_paths(), crossings::stubs(), crossings::missing_interface());
    target.biases_locks = options.runtime.biased_locking;
    target.counts_down = options.jit.deoptimize_every > 0;
    Ok(Box::leak(Box::new(Tier { compiler: Some(Box::leak(Box::new(Compiler::new(target)))) })))
}

impl Tier {
    fn ready_compiler(&self) -> Option<&'static Compiler> {
        self.compiler.filter(|compiler| compiler.has_started())
    }
}

impl CompiledTier for Tier {
    fn interpreter_entry(&self) -> usize {
        crossings::stubs().interpreter
    }

    fn start(&self, thread: &mut Thread) -> Result<()> {
        self.compiler.map_or(Ok(()), |compiler| compiler.start(thread))
    }

    fn on_calls(&self, thread: &mut Thread, method: &'static Method) {
        if let Some(compiler) = self.ready_compiler() {
            policy::on_calls(compiler, thread, method);
        }
    }

    unsafe fn on_loop(&self, thread: &mut Thread, frame: *mut Frame, bci: u16) -> Option<Result<u64>> {
        // SAFETY: the frame is the top one and is interpreted, and the code was made for this loop of its method.
        unsafe {
            let code = policy::on_loop(self.ready_compiler()?, thread, (*frame).method(), bci)?;
            Some(crossings::replace_frame(thread, frame, code))
        }
    }

    unsafe fn call(&self, thread: &mut Thread, method: &'static Method, arguments: *mut u64) -> Result<u64> {
        // SAFETY: the caller's promise.
        unsafe { crossings::call(thread, method, arguments) }
    }

    fn on_budget_spent(&self, thread: &mut Thread, address: usize) -> bool {
        let code = registry::code_at(address).filter(|code| code.owner.is_over_budget());
        self.compiler.zip(code).is_some_and(|(compiler, code)| policy::on_budget_spent(compiler, thread, code))
    }

    fn on_class_defined(&self, thread: &mut Thread, class: &'static Class) {
        if self.compiler.is_some() {
            invalidation::check_dependents(thread, class);
        }
    }

    fn on_target_changed(&self, thread: &mut Thread, call_site: Local) {
        invalidation::check_bindings(thread, call_site);
    }

    unsafe fn visit_handles(&self, anchor: &Frame, visit: &mut dyn FnMut(Global)) {
        // SAFETY: the caller's promise.
        unsafe { frames::visit_handles(anchor, visit) }
    }

    fn constants_of(&self, is_chosen: &dyn Fn(&Class) -> bool) -> Vec<Global> {
        let registry = registry::lock();
        let chosen = registry.all_code().filter(|code| is_chosen(code.owner.unit.method.class));
        chosen.flat_map(|code| code.owner.handles()).copied().collect()
    }

    unsafe fn forget_dead(&self, vm: &Vm, threads: &[&ThreadData], any_classes: bool) {
        let Some(compiler) = self.compiler else { return };
        if registry::lock().retire_orphans(vm) {
            // SAFETY: the caller's promise.
            unsafe { frames::sweep_code_in_pause(vm, threads) };
        }
        if any_classes {
            compiler.forget_dead();
            registry::lock().forget_dead_classes();
            history::forget_dead_classes();
        }
    }

    unsafe fn walk(&self, anchor: &Frame, visit: &mut dyn FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()> {
        // SAFETY: the caller's promise.
        unsafe { frames::java_frames(anchor) }.try_for_each(visit)
    }

    unsafe fn visit_roots(&self, anchor: &Frame, visitor: &mut dyn RootVisitor) {
        // SAFETY: the caller's promise.
        unsafe { frames::visit_roots(anchor, visitor) }
    }
}
