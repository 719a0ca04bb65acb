//! Fast paths as data. A barrier or allocation fast path is written once, over a trait of machine operations;
//! recording it gives a [`Snippet`], which the compiler expands inline.

use crate::Mutator;

/// A 64-bit value. A temporary is assigned once, and is visible in the rest of its own list of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Constant(u64),
    /// The address of the running thread's [`Mutator`].
    Mutator,
    Argument(u8),
    Temporary(u8),
}

/// Loads extend with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    U8,
    U32,
    U64,
}

/// Unsigned and wrapping. A shift uses the low six bits of its count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// Unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test<V = Operand>(pub V, pub Relation, pub V);

/// A barrier's slow path. It never reaches a safepoint.
pub type SlowPath = unsafe extern "C" fn(mutator: &Mutator, first: u64, second: u64);

#[derive(Clone, Debug)]
pub enum Step {
    Load {
        result: u8,
        width: Width,
        base: Operand,
        offset: i32,
    },
    Store {
        width: Width,
        base: Operand,
        offset: i32,
        value: Operand,
    },
    Compute {
        result: u8,
        operation: Arithmetic,
        left: Operand,
        right: Operand,
    },
    /// Atomic, on 64 bits. The result is what the word held before.
    CompareAndSwap {
        result: u8,
        base: Operand,
        expected: Operand,
        new: Operand,
    },
    Prefetch {
        base: Operand,
        offset: i32,
    },
    /// A `rare` body belongs out of line.
    When {
        test: Test,
        rare: bool,
        body: Vec<Step>,
    },
    Call {
        function: SlowPath,
        first: Operand,
        second: Operand,
    },
    /// Allocation only: leave the snippet and call `Heap::allocate`.
    GiveUpIf(Test),
}

#[derive(Clone, Debug, Default)]
pub struct Snippet {
    pub steps: Vec<Step>,
    pub temporaries: u8,
    pub result: Option<Operand>,
}

/// What compiled code does in place of calling the heap. A hook that the collector does not use has no steps.
#[derive(Clone, Debug, Default)]
pub struct FastPaths {
    /// Argument: an aligned size of at most `max_inline_size`. Result: the address of that many bytes.
    /// `None` if every allocation calls the heap.
    pub allocate: Option<Snippet>,
    pub max_inline_size: usize,
    /// Whether the bytes that `allocate` gives are zero already.
    pub allocates_zeroed: bool,
    /// The same with bytes that are zero, for an array that would otherwise be cleared by a loop.
    pub allocate_cleared_array: Option<Snippet>,
    /// Arguments: the object, the slot's address, and the new value as a plain address or zero.
    pub before_write: Snippet,
    /// Arguments as for `before_write`.
    pub after_write: Snippet,
    /// Argument: the referent that was read, as a plain address or zero.
    pub weak_read: Snippet,
    /// Whether stores into an object of at most `max_inline_size` bytes may skip both write hooks, between its
    /// allocation (by `allocate` or by `Heap::allocate`) and the next safepoint.
    pub fresh_objects_skip_barriers: bool,
}
