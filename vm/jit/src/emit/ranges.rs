//! The stamp of an operation's result, from those of its inputs.

use heapsmith_heap_layout::Storage;

use super::Emitter;
use crate::ir::{Binary, Condition, Operation, Stamp, Type, Unary, Value};

/// The smallest range that holds these values, unless one of them overflows.
fn spanning(ty: Type, corners: [i128; 4]) -> Option<Stamp> {
    let (low, high) = (corners.into_iter().min()?.try_into().ok()?, corners.into_iter().max()?.try_into().ok()?);
    Some(Stamp::range(low, high)).filter(|range| range.lies_in(Stamp::of(ty)))
}

fn binary_range(binary: Binary, ty: Type, left: Stamp, right: Stamp) -> Option<Stamp> {
    let corners = |right: Stamp, combine: fn(i128, i128) -> i128| {
        let pairs = [(left.low, right.low), (left.low, right.high), (left.high, right.low), (left.high, right.high)];
        spanning(ty, pairs.map(|(left, right)| combine(left.into(), right.into())))
    };
    let counts = Stamp::range(0, i64::from(ty.bits()) - 1);
    let counts = if right.lies_in(counts) { right } else { counts };
    match binary {
        Binary::Add => corners(right, |left, right| left + right),
        Binary::Subtract => corners(right, |left, right| left - right),
        Binary::Multiply => corners(right, |left, right| left * right),
        Binary::Divide if right.low > 0 && right.high > 0 => corners(right, |left, right| left / right),
        Binary::Remainder if right.low >= 0 && right.high > 0 => {
            Some(Stamp::range(left.low.clamp(1 - right.high, 0), left.high.clamp(0, right.high - 1)))
        }
        Binary::ShiftLeft if counts.low <= counts.high => corners(counts, |left, count| left << count),
        Binary::UnsignedShiftRight if left.low < 0 => (1..ty.bits().into())
            .contains(&counts.low)
            .then(|| Stamp::range(0, (u64::MAX >> (64 - i64::from(ty.bits()) + counts.low)) as i64)),
        Binary::ShiftRight | Binary::UnsignedShiftRight if counts.low <= counts.high => {
            corners(counts, |left, count| left >> count)
        }
        Binary::And => {
            let masks = [left, right].into_iter().filter(|mask| mask.low >= 0);
            masks.map(|mask| mask.high).min().map(|high| Stamp::range(0, high))
        }
        Binary::Or | Binary::Xor if left.low >= 0 && right.low >= 0 => {
            let high = (u64::MAX >> (left.high | right.high | 1).leading_zeros()) as i64;
            Some(Stamp::range(if binary == Binary::Or { left.low.max(right.low) } else { 0 }, high))
        }
        _ => None,
    }
}

fn unary_range(unary: Unary, ty: Type, from: Type, input: Stamp) -> Option<Stamp> {
    match unary {
        _ if from.is_floating() => None,
        Unary::Convert => Some(input).filter(|input| input.lies_in(Stamp::of(ty))),
        Unary::Negate => binary_range(Binary::Subtract, ty, Stamp::range(0, 0), input),
        Unary::ZeroExtend => Some(if input.low >= 0 { input } else { Stamp::range(0, u32::MAX.into()) }),
        Unary::ToByte => Some(Stamp::stored_as(Storage::I8)),
        Unary::ToChar => Some(Stamp::stored_as(Storage::U16)),
        Unary::ToShort => Some(Stamp::stored_as(Storage::I16)),
        Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount => Some(Stamp::range(0, from.bits().into())),
        _ => None,
    }
}

impl Emitter<'_, '_> {
    pub(super) fn derive_stamp(&self, operation: Operation, ty: Type, inputs: &[Value]) -> Stamp {
        let input = |index: usize| self.stamp(inputs[index]);
        let stamp = match operation {
            _ if ty.is_floating() => None,
            Operation::Binary(binary) => binary_range(binary, ty, input(0), input(1)),
            Operation::Unary(unary) => unary_range(unary, ty, self.ty(inputs[0]), input(0)),
            Operation::Select(condition @ (Condition::Less | Condition::Greater)) if inputs[..2] == inputs[2..] => {
                let extreme = if condition == Condition::Less { i64::min } else { i64::max };
                Some(Stamp::range(extreme(input(0).low, input(1).low), extreme(input(0).high, input(1).high)))
            }
            Operation::Select(_) => Some(self.union(input(2), input(3))),
            Operation::Compare { .. } => Some(Stamp::range(-1, 1)),
            Operation::IsSubtype => Some(Stamp::range(0, 1)),
            Operation::ArrayLength => Some(Stamp::NOT_NEGATIVE_INT),
            Operation::CurrentThread => Some(Stamp::NOT_NULL),
            _ => None,
        };
        stamp.unwrap_or(Stamp::of(ty))
    }
}
