//! Compiled code, as the runtime sees it.

use std::ops::ControlFlow;

use heapsmith_gc::{Heap, RootVisitor};

use crate::model::{Class, Method};
use crate::options::Options;
use crate::state::{CompiledTier, Frame, JavaFrame, Result, Thread, ThreadData};

pub fn new_tier(_options: &Options, _heap: &Heap) -> &'static dyn CompiledTier {
    &InterpreterOnly
}

/// The tier of a VM that compiles nothing.
struct InterpreterOnly;

impl CompiledTier for InterpreterOnly {
    fn interpreter_entry(&self) -> usize {
        0
    }

    fn start(&self, _: &mut Thread) -> Result<()> {
        Ok(())
    }

    fn on_calls(&self, _: &mut Thread, _: &'static Method) {}

    unsafe fn on_loop(&self, _: &mut Thread, _: *mut Frame, _: u16) -> Option<Result<u64>> {
        None
    }

    unsafe fn call(&self, _: &mut Thread, method: &'static Method, _: *mut u64) -> Result<u64> {
        unreachable!("{method} is not compiled")
    }

    fn on_class_defined(&self, _: &mut Thread, _: &'static Class) {}

    unsafe fn walk(
        &self,
        _: &ThreadData,
        _: &Frame,
        _: &mut dyn FnMut(JavaFrame) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        unreachable!("no compiled code has run")
    }

    unsafe fn visit_roots(&self, _: &ThreadData, _: &Frame, _: &mut dyn RootVisitor) {
        unreachable!("no compiled code has run")
    }
}
