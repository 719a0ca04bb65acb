//! A loop over arrays that does several trips at a time, one in each lane.

use super::{Access, Binary, Type, Unary};

/// The node's inputs are the first value of the counter, the value at which it stops, and those that the steps name.
/// The two differ by a multiple of `lanes`. The node's value is what its one [`Action::Accumulate`] has gathered.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct VectorLoop<'a> {
    pub lanes: usize,
    pub steps: &'a [Step],
}

impl VectorLoop<'_> {
    /// What a vector of the widest type takes.
    pub const BYTES: usize = 32;
    /// Each step has a register to itself, and so has each array.
    pub const MOST_STEPS: usize = 15;
    pub const MOST_ARRAYS: usize = 8;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub action: Action,
    /// Of the result, or of what is stored.
    pub ty: Type,
}

/// A `usize` is the index of an earlier step, unless it is said to be an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// This input, in every lane.
    Broadcast(usize),
    Counter,
    Load(Elements),
    /// Of elements as wide as the type.
    Store(Elements, usize),
    /// One that [`Binary::has_lanes`] allows, and no shift.
    Binary(Binary, usize, usize),
    /// By a constant that is less than the width.
    Shift(Binary, usize, u8),
    /// A square root, or a conversion from `Int`, or between `Float` and `Double`.
    Unary(Unary, usize),
    /// On `Int`.
    Least(usize, usize),
    Greatest(usize, usize),
    /// Combines all lanes of all trips, starting from zero. They are integers, so the order does not matter.
    Accumulate(Binary, usize),
}

/// The elements from the counter on. The array and the offset that is added to the counter are inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Elements {
    pub access: Access,
    pub array: usize,
    pub offset: Option<usize>,
}

impl Binary {
    /// Whether there is a vector instruction for it.
    pub fn has_lanes(self, ty: Type) -> bool {
        match self {
            Binary::Add | Binary::Subtract => true,
            Binary::Multiply => ty != Type::Long,
            Binary::Divide => ty.is_floating(),
            Binary::And | Binary::Or | Binary::Xor | Binary::ShiftLeft | Binary::UnsignedShiftRight => true,
            Binary::ShiftRight => ty == Type::Int,
            _ => false,
        }
    }
}
