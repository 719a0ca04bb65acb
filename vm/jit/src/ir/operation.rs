//! What nodes do. No operation checks for null, bounds or a zero divisor: guards and branches before it do.

use super::{Access, Call, Condition, Contents, Counter, FieldSlot, ObjectHandle, ShapeId, VectorLoop};

/// With Java's meaning: shifts mask their `Int` count, and the lowest value divided by -1 wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// The signed upper half, on `Long`.
    MultiplyHigh,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
    RotateLeft,
    /// As `Math.min`, on floating point.
    Minimum,
}

impl Binary {
    pub fn commutes(self) -> bool {
        matches!(self, Binary::Add | Binary::Multiply | Binary::MultiplyHigh | Binary::And | Binary::Or | Binary::Xor)
    }

    /// Whether its second input is a count of bits.
    pub fn shifts(self) -> bool {
        matches!(self, Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight | Binary::RotateLeft)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    /// Java's conversion from the input's type to the node's.
    Convert,
    /// The same bits, between `Int` and `Float` or `Long` and `Double`.
    Reinterpret,
    /// From `Int` to `Long`.
    ZeroExtend,
    ToByte,
    ToChar,
    ToShort,
    /// On floating point.
    Absolute,
    SquareRoot,
    /// On `Double`.
    Round(Rounding),
    /// These three give an `Int`.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

/// To a whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    Down,
    Up,
}

/// Why compiled code gives up. The VM notes it at the innermost frame's instruction, and discards the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, serde::Serialize)]
pub enum Reason {
    NullCheck,
    RangeCheck,
    ZeroDivisor,
    ClassCheck,
    ReceiverType,
    Unreached,
    Unresolved,
    /// A check that was moved out of a loop.
    Predicate,
    /// The same, from a part of the loop that some trips leave out.
    BoldPredicate,
    /// The test of a `guardWithTest` handle had a new outcome. The handle remembers that, since its code is shared.
    HandleTest,
    /// An exception came out of a call.
    Exception,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation<'a> {
    /// The bits of a number; an `Int` is extended with its sign. A `Reference` constant is null.
    Constant(i64),
    Object(ObjectHandle),
    /// In the entry block, before all other nodes.
    Parameter(u16),
    Phi,
    /// Its input, which the checks before it have shown to be a real object like this.
    Narrow(Contents),

    Binary(Binary),
    Unary(Unary),
    /// -1, 0 or 1, as `lcmp`, `fcmpl` and their kin give it.
    Compare {
        nan_is_greater: bool,
    },
    /// Inputs: left, right, the value if the condition holds, and the value if not.
    Select(Condition),

    Load(Access),
    /// The last input is the value.
    Store(Access),
    /// These three are on `Int`s, `Long`s and references. The last inputs are the expected and the new value.
    /// Gives what was there before.
    CompareAndExchange(Access),
    Exchange(Access),
    FetchAndAdd(Access),
    /// Only a full fence needs an instruction; the other kind holds the compiler back.
    Fence {
        full: bool,
    },

    /// Keeps its input reachable until here.
    KeepAlive,
    /// The first trips of the loop that follows. Only vectorisation makes one.
    VectorLoop(&'a VectorLoop<'a>),

    /// Adds one to the 32 bits of a profile at this address.
    Tally(usize),

    ArrayLength,
    /// The address of the input's shape, as a `Long`.
    ShapeOf,
    /// Inputs: a shape and a possible supertype's shape, which is often a constant. Gives 0 or 1.
    IsSubtype,
    /// The running thread's `java.lang.Thread`.
    CurrentThread,

    /// Inputs: the first values of `fields`; the rest of the object is zero. The snapshot is one from which the
    /// interpreter will allocate the object itself, and is used if the heap is full.
    New {
        shape: ShapeId,
        fields: &'a [FieldSlot],
    },
    /// As `New`, with the length, which is not negative, as one more input before the others.
    NewArray {
        shape: ShapeId,
        fields: &'a [FieldSlot],
    },
    /// The address of the object at this offset among the frame's `object_bytes`, as a `Reference`.
    StackAddress(u32),
    /// The address of the thread's parcel, as a `Reference`. It is not kept across a safepoint, when it may be stale.
    Parcel,
    /// A `Long` that is zero if the call that waits for this frame accepts such a parcel.
    RefusesParcel(Contents),
    /// Adds one to a counter of the site whose counters are at the input. The back end never sees one.
    Count(Counter),
    /// The snapshot is the state once the lock is held. There is none if no other thread can reach the object, and
    /// then the node reaches no safepoint.
    MonitorEnter,
    /// The lock is held. Reaches no safepoint.
    MonitorExit,

    /// Inputs: the arguments, one for each parameter. The snapshot is `InCall`, or for a routine of the VM `Before`:
    /// then the interpreter drops the result and runs the instruction, or throws the routine's exception there.
    Call(Call),
    /// Calls the C function at this address, which neither throws nor reaches a safepoint. It has at most six
    /// integer and reference inputs. With `takes_thread`, the address of the running thread goes before them.
    CallLeaf {
        /// Whether it stores no reference and keeps none, so that it may be given objects on the stack.
        only_borrows: bool,
        address: usize,
        takes_thread: bool,
        pure: bool,
    },
    CaughtException,

    /// Deoptimizes unless the condition holds between the two inputs.
    Guard(Condition, Reason),
    Deoptimize(Reason),
    /// A safepoint. The back end adds the stack check, which serves as the poll at method entry.
    Poll,
    /// The first input's immutable field holds the second input. The back end never sees one.
    Assume(Access),
    /// Only holds a snapshot, for passes that add guards or allocations. The back end never sees one.
    Checkpoint,
}
