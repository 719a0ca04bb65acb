//! A method in register form, and the way back from an operation to its bytecode.

use super::operation::Operation;
use crate::model::{Body, Method, SwitchTable};

/// The two forms of a method's code, which index `Body::programs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Loads of locals and constants are folded into the operations that use them.
    Folded,
    /// Every slot is in its home before each instruction, so that a deoptimized frame can resume anywhere.
    Literal,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub bci: u16,
    /// A bit for each operand-stack slot whose value was folded away, so that its home holds something stale.
    pub stale: u16,
}

pub struct JumpTable {
    /// Sorted keys, each with its place in the instruction.
    pub keys: Vec<(i32, u32)>,
    /// The distance in bytes to each case's target, and last to the default's.
    pub jumps: Vec<i32>,
    pub profile: &'static SwitchTable,
}

impl JumpTable {
    #[inline]
    pub fn jump(&self, key: i32) -> isize {
        let dense = self.keys.first().and_then(|first| self.keys.get(key.wrapping_sub(first.0) as u32 as usize));
        let found = dense
            .filter(|entry| entry.0 == key)
            .or_else(|| self.keys.binary_search_by_key(&key, |entry| entry.0).ok().map(|index| &self.keys[index]));
        let case = found.map_or(self.keys.len(), |entry| entry.1 as usize);
        self.profile.record(case);
        self.jumps[case] as isize
    }
}

pub struct Program {
    pub operations: &'static [Operation],
    /// One for each operation, in rising order of `bci`.
    pub origins: &'static [Origin],
}

impl Program {
    pub fn of(body: &Body, form: Form) -> Option<&'static Program> {
        // SAFETY: the decoder stores only the addresses of programs there.
        body.programs[form as usize].get().map(|&address| unsafe { &*(address as *const Program) })
    }

    /// The program of `method` that has the operation at `pc`, and where that came from.
    pub fn locate(method: &Method, pc: usize) -> (&'static Body, &'static Program, Origin) {
        let body = *method.body.get().expect("a running method is decoded");
        let mut programs = [Form::Folded, Form::Literal].into_iter().filter_map(|form| Program::of(body, form));
        let found = programs.find_map(|program| {
            let index = pc.checked_sub(program.operations.as_ptr() as usize)? / size_of::<Operation>();
            Some((body, program, *program.origins.get(index)?))
        });
        found.expect("a frame's operation belongs to its method")
    }

    /// The address of the first operation at or after `bci`, which is past those that only begin the method.
    pub fn pc_at(&self, method: &Method, bci: u16) -> usize {
        let prologue = usize::from(method.is_synchronized()) + usize::from(method.hints.watched);
        let index = self.origins.partition_point(|origin| origin.bci < bci).max(prologue);
        std::ptr::from_ref(&self.operations[index]) as usize
    }

    /// The address of the last operation of the instruction at `bci`.
    pub fn last_pc_at(&self, bci: u16) -> usize {
        std::ptr::from_ref(&self.operations[self.origins.partition_point(|origin| origin.bci <= bci) - 1]) as usize
    }
}

/// The slot of the bottom of the operand stack. Below it are the locals, and what a synchronized method has locked.
pub fn stack_base(method: &Method, body: &Body) -> usize {
    usize::from(body.code.max_locals) + usize::from(method.is_synchronized())
}
