//! What the interpreter needs in order to take over from compiled code, and what a stack trace shows.

use bumpalo::collections::Vec;
use heapsmith_heap_layout::{Shape, Storage};

use super::{MethodId, Site, StateId, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateValue {
    /// Never read again, or the second slot of a long or double. The interpreter gets zero.
    Dead,
    Value(Value),
    /// The entry of the snapshot's `objects` with this `id`.
    Virtual(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resume {
    /// The instruction at `bci` has not run, and its operands are on the stack.
    Before,
    /// The call at `bci` is in progress, and its arguments have left the stack.
    InCall,
}

/// One Java frame, in slots: a long or double takes two, with the value in the first.
#[derive(Clone, Debug)]
pub struct FrameState<'a> {
    pub method: MethodId,
    pub bci: u16,
    pub resume: Resume,
    pub locals: Vec<'a, StateValue>,
    pub stack: Vec<'a, StateValue>,
    /// What a synchronized method unlocks when it ends.
    pub method_lock: StateValue,
    /// The frame into which this one is inlined, always `InCall`.
    pub caller: Option<StateId>,
}

impl FrameState<'_> {
    pub fn site(&self) -> Site {
        Site { method: self.method, bci: self.bci }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldSlot {
    pub offset: u32,
    pub storage: Storage,
}

impl FieldSlot {
    /// No field of the object, whose header lies there: it holds the address of the counters of the object's site.
    pub const CENSUS: FieldSlot = FieldSlot { offset: 0, storage: Storage::I64 };
}

/// Unless `reference` is the same object as `placeholder`, it (which may be null) stands for the virtual object,
/// and then holds the object's elided locks already.
#[derive(Clone, Copy, Debug)]
pub struct Alternative {
    pub reference: Value,
    pub placeholder: Value,
}

/// An object that compiled code did not allocate, and deoptimization must.
#[derive(Clone, Debug)]
pub struct VirtualObject<'a> {
    pub id: u32,
    pub shape: &'static Shape,
    /// Of an array.
    pub length: u32,
    /// Fields and elements that are not listed are zero.
    pub fields: Vec<'a, (FieldSlot, StateValue)>,
    /// Set where a virtual object has merged with real ones.
    pub alternative: Option<Alternative>,
}

/// The state of all the Java frames in a compiled frame, at one node.
#[derive(Clone, Debug)]
pub struct Snapshot<'a> {
    /// The innermost frame.
    pub frame: StateId,
    pub objects: Vec<'a, VirtualObject<'a>>,
    /// Locks that the program holds and compiled code did not take: one entry for each level, outermost first.
    pub elided_locks: Vec<'a, StateValue>,
}
