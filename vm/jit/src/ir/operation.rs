//! What nodes do. No operation checks for null, bounds or a zero divisor: guards and branches before it do.

use heapsmith_heap_layout::{Layout, Shape, ShapeKind, Storage};

use super::{Counter, FieldSlot};
use crate::abi::Parcel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int,
    /// Also raw addresses and shapes.
    Long,
    Float,
    Double,
    /// A plain address or null, however the heap stores it.
    Reference,
}

/// The address of the VM's record of a method, which is what vtables hold. Its first word is the address to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct MethodId(pub usize);

/// The address of a word that holds an object's plain address, and that collections keep up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectHandle(pub usize);

/// A shape that compares by identity.
#[derive(Clone, Copy, Debug)]
pub struct ShapeId(pub &'static Shape);

impl PartialEq for ShapeId {
    fn eq(&self, other: &ShapeId) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for ShapeId {}

impl std::hash::Hash for ShapeId {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.address().hash(state);
    }
}

/// What a call and its callee agree to pass in a parcel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Contents {
    pub class: ShapeId,
    /// Zero for an instance.
    pub length: u8,
}

impl Contents {
    const LONGEST_ARRAY: u8 = 8;

    /// `None` if such an object does not fit.
    pub fn new(layout: &Layout, class: ShapeId, length: i64) -> Option<Contents> {
        let length = u8::try_from(length).ok().filter(|&length| length <= Contents::LONGEST_ARRAY)?;
        let fits = layout.size_for(class.0, length.into()) <= Parcel::CAPACITY;
        (fits && !matches!(class.0.kind, ShapeKind::Weak(_))).then_some(Contents { class, length })
    }
}

/// A relation between two values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// On floating point these six are as in Java: with a NaN only `NotEqual` holds.
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// On integers these four are unsigned. On floating point they also hold with a NaN.
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    /// Acquire for a load, release for a store.
    Ordered,
    Volatile,
}

/// Which accesses may touch the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// Never changes once the object is visible.
    Immutable,
    /// Overlaps fields at the same offset that the class with this shape address declares.
    Field(u32),
    /// Overlaps elements of the same storage.
    Element,
    /// A weak reference's referent: a load takes the weak-read barrier.
    Referent,
    Any,
    /// Of a store into an object in this frame, which takes no barrier. Only the last pass makes one.
    Stack,
}

/// The memory at `base + (index << shift) + offset`. Its inputs come first: the base (a `Reference`, or a `Long`
/// address), and if there is a `shift`, the index (an `Int` that is not negative, or a `Long`).
/// Writing a `Reference` takes the collector's barriers. A plain address outside the heap is read as an `I64` whose
/// node has the type `Reference`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub storage: Storage,
    pub offset: i32,
    pub shift: Option<u8>,
    pub order: Order,
    pub location: Location,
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
    /// An exception came out of a call.
    Exception,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(MethodId),
    /// Through the vtable of the first input.
    Virtual {
        index: u32,
    },
    /// Through the itable of the first input. Throws IncompatibleClassChangeError if it has no such block.
    Interface {
        interface: ShapeId,
        index: u32,
    },
    /// The last input is a `MethodId` as a `Long`, and no argument.
    Indirect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnException {
    /// No frame here has a handler or a lock, so the exception leaves the compiled frame.
    Unwind,
    /// The interpreter takes over and throws it.
    Deoptimize,
    /// See `Terminator::Catch`.
    Edge,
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
    /// The last inputs are the expected and the new value. Gives what was there before.
    CompareAndExchange(Access),
    Exchange(Access),
    FetchAndAdd(Access),
    /// Only a full fence needs an instruction; the other kind holds the compiler back.
    Fence {
        full: bool,
    },

    /// Keeps its input reachable until here.
    KeepAlive,
    /// The first trips of the loop that follows. Only the last pass makes one.
    VectorLoop(&'a super::VectorLoop<'a>),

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
    Call {
        callee: Callee,
        on_exception: OnException,
        /// If the callee returns a new object like this, it may leave that in the thread's parcel.
        parcel: Option<Contents>,
    },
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
