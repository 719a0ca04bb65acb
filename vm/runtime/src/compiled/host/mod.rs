//! The VM, as the compiler sees it.

use bumpalo::Bump;
use heapsmith_jit::ir::Graph;

use crate::model::{Class, Global, Method};
use crate::state::Thread;

/// Something about the subtypes of `class` that compiled code relies on.
pub struct Dependency {
    pub class: &'static Class,
}

impl Dependency {
    pub fn holds(&self) -> bool {
        self.class.subtypes.lock().is_empty()
    }
}

pub struct Assumptions {
    pub dependencies: Vec<Dependency>,
    pub handles: Vec<Global>,
}

pub fn optimise<'a>(
    _: &mut Thread,
    _: &'a Bump,
    _: &'static Method,
    _: Option<u16>,
) -> Result<(Graph<'a>, Assumptions), &'static str> {
    Err("there is no front end")
}
