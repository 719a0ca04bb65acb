//! The locals and the operand stack while parsing: merging them, and recording them in frame states.

use heapsmith_classfile::{Code, Kind};

use super::Parser;
use crate::emit::{Ended, Reached};
use crate::ir::{FrameState, Operation, Resume, Snapshot, StateId, StateValue, Type, Value};

#[derive(Clone)]
pub struct Frame {
    /// The locals, and then the stack.
    pub slots: Vec<StateValue>,
    /// The index of the first free slot of the stack.
    pub top: usize,
    /// What `monitorenter` has locked, or `None` for a lock that the interpreter may have taken.
    pub locks: Vec<Option<Value>>,
}

impl Frame {
    pub fn new(code: &Code) -> Frame {
        let top = usize::from(code.max_locals);
        Frame { slots: vec![StateValue::Dead; top + usize::from(code.max_stack)], top, locks: Vec::new() }
    }

    pub fn get(&self, slot: usize) -> Value {
        self.slots[slot].value().expect("verified code reads only slots that hold a value")
    }

    pub fn push_slot(&mut self, slot: StateValue) {
        self.slots[self.top] = slot;
        self.top += 1;
    }
}

impl<'a> Parser<'_, 'a, '_> {
    pub(super) fn local_count(&self) -> usize {
        self.outline.code.max_locals.into()
    }

    pub(super) fn push(&mut self, value: Value) {
        self.frame.push_slot(StateValue::Value(value));
        if self.emitter.ty(value).slots() == 2 {
            self.frame.push_slot(StateValue::Dead);
        }
    }

    pub(super) fn pop(&mut self, kind: Kind) -> Value {
        self.frame.top -= kind.slots();
        self.frame.get(self.frame.top)
    }

    fn is_live(&self, slot: usize) -> bool {
        slot >= self.local_count() || self.outline.liveness.is_live(self.index, slot)
    }

    /// The frame at the current instruction, with its stack up to `top`.
    pub(super) fn state(&mut self, resume: Resume, top: usize) -> StateId {
        let graph = &self.emitter.graph;
        let (locals, stack) = self.frame.slots[..top].split_at(self.local_count());
        let live =
            |(local, &slot)| if self.outline.liveness.is_live(self.index, local) { slot } else { StateValue::Dead };
        let state = FrameState {
            method: self.method,
            bci: self.bci(),
            resume,
            locals: graph.list(locals.iter().enumerate().map(live)),
            stack: graph.list(stack.iter().copied()),
            method_lock: self.method_lock.map_or(StateValue::Dead, StateValue::Value),
            caller: self.scope.caller.as_ref().map(|caller| caller.frame),
        };
        self.emitter.graph.add_state(state)
    }

    pub(super) fn snapshot(&self, frame: StateId) -> Snapshot<'a> {
        match &self.scope.caller {
            Some(caller) => Snapshot { frame, ..caller.clone() },
            None => self.emitter.graph.snapshot(frame),
        }
    }

    /// The state from which the interpreter runs the current instruction.
    pub(super) fn before(&mut self) -> Snapshot<'a> {
        let frame = self.state_before.unwrap_or_else(|| self.state(Resume::Before, self.top_before));
        self.state_before = Some(frame);
        self.snapshot(frame)
    }

    pub(super) fn append_before(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        let state = self.before();
        self.emitter.append_with(operation, ty, inputs, state)
    }

    /// Lets escape analysis allocate here. The current instruction has had no effect yet.
    pub(super) fn checkpoint(&mut self) {
        if self.emitter.needs_checkpoint() {
            self.append_before(Operation::Checkpoint, Type::Void, &[]);
        }
    }

    /// Takes the current path, after the current instruction, to the block at `bci`.
    pub(super) fn jump(&mut self, bci: u16) -> Ended {
        let target = self.outline.successor(self.block, bci);
        if self.outline.blocks[target].entries > 1 {
            self.as_if_at(self.outline.blocks[target].instructions.start, Self::checkpoint);
        }
        self.arrivals[target].push((self.emitter.suspend(), self.frame.clone()));
        Ended
    }

    /// Joins the arrivals at a block from the `first` on, and makes its first instruction the current one.
    pub(super) fn enter(&mut self, block: usize, first: usize) -> Reached {
        let (paths, mut frames): (Vec<_>, Vec<_>) = self.arrivals[block].drain(first..).unzip();
        self.emitter.join(paths)?;
        (self.block, self.index) = (block, self.outline.blocks[block].instructions.start);
        if frames.len() > 1 {
            self.merge_locked_objects(&mut frames);
            let mut inputs = Vec::with_capacity(frames.len());
            for slot in 0..frames[0].top {
                inputs.clear();
                inputs.extend(frames.iter().filter_map(|frame| frame.slots[slot].value()));
                let agree = inputs.iter().all(|&input| self.emitter.ty(input) == self.emitter.ty(inputs[0]));
                let usable = self.is_live(slot) && agree && inputs.len() == frames.len();
                frames[0].slots[slot] =
                    if usable { StateValue::Value(self.emitter.merge(&inputs)) } else { StateValue::Dead };
            }
        }
        self.frame = frames.swap_remove(0);
        self.move_to(self.index);
        frames.iter().try_for_each(|other| self.merge_locks(&other.locks))
    }

    /// The slots that need a phi in a loop that assigns these locals. Dead ones are cleared.
    pub(super) fn varying_slots(&mut self, assigned: &[bool]) -> Vec<usize> {
        for slot in 0..self.local_count() {
            if !self.is_live(slot) {
                self.frame.slots[slot] = StateValue::Dead;
            }
        }
        let varies = |&slot: &usize| self.frame.slots[slot] != StateValue::Dead && assigned.get(slot) != Some(&false);
        (0..self.frame.top).filter(varies).collect()
    }
}
