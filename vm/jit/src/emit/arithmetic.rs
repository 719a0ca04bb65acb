//! Constant folding and algebraic simplification.

use heapsmith_heap_layout::Storage;

use super::Emitter;
use crate::ir::{Binary, Operation, Rounding, Stamp, Type, Unary, Value};

fn fold_integers(binary: Binary, ty: Type, left: i64, right: i64) -> Option<i64> {
    let (width, count) = (ty.bits(), right as u32 & (ty.bits() - 1));
    let unsigned = left as u64 & u64::MAX >> (64 - width);
    Some(match binary {
        Binary::Add => left.wrapping_add(right),
        Binary::Subtract => left.wrapping_sub(right),
        Binary::Multiply => left.wrapping_mul(right),
        Binary::MultiplyHigh => ((i128::from(left) * i128::from(right)) >> 64) as i64,
        Binary::Divide | Binary::Remainder if right == 0 => return None,
        Binary::Divide => left.wrapping_div(right),
        Binary::Remainder => left.wrapping_rem(right),
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::ShiftLeft => left << count,
        Binary::ShiftRight => left >> count,
        Binary::UnsignedShiftRight => (unsigned >> count) as i64,
        Binary::RotateLeft => (unsigned << count | unsigned >> ((width - count) % width)) as i64,
        Binary::Minimum => unreachable!("{binary:?} takes floating point"),
    })
}

impl Emitter<'_, '_> {
    pub fn binary(&mut self, binary: Binary, left: Value, right: Value) -> Value {
        self.pure(Operation::Binary(binary), self.ty(left), &[left, right])
    }

    /// With a constant on the right.
    pub fn binary_by(&mut self, binary: Binary, left: Value, right: i64) -> Value {
        let right = self.constant(if binary.shifts() { Type::Int } else { self.ty(left) }, right);
        self.binary(binary, left, right)
    }

    pub fn unary(&mut self, unary: Unary, ty: Type, input: Value) -> Value {
        self.pure(Operation::Unary(unary), ty, &[input])
    }

    pub fn convert(&mut self, ty: Type, input: Value) -> Value {
        self.unary(Unary::Convert, ty, input)
    }

    /// The value of a `Float` or `Double` constant.
    pub(super) fn float(&self, value: Value) -> Option<f64> {
        let bits = self.graph.bits(value)?;
        Some(if self.ty(value) == Type::Float {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits as u64)
        })
    }

    /// Rounding a `Float` result twice is harmless for the basic operations, since a double has over twice the digits.
    pub fn float_constant(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, if ty == Type::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
    }

    /// The operands, if the value is the result of this operation.
    fn operands(&self, binary: Binary, value: Value) -> Option<(Value, Value)> {
        let node = &self.graph[value];
        (node.operation == Operation::Binary(binary)).then(|| (node.inputs[0], node.inputs[1]))
    }

    fn constant_operand(&self, binary: Binary, value: Value) -> Option<(Value, i64)> {
        self.operands(binary, value).and_then(|(left, right)| Some((left, self.graph.bits(right)?)))
    }

    /// An integer as another plus a constant.
    pub(super) fn as_sum(&self, value: Value) -> (Value, i64) {
        self.constant_operand(Binary::Add, value).unwrap_or((value, 0))
    }

    pub(super) fn simplify_binary(&mut self, binary: Binary, ty: Type, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        if ty.is_floating() {
            return self.simplify_floating(binary, ty, left, right);
        }
        let commutes = binary.commutes();
        match (self.known(left), self.known(right)) {
            (Some(left), Some(right)) => fold_integers(binary, ty, left, right).map(|bits| self.constant(ty, bits)),
            (Some(_), None) if commutes => Some(self.binary(binary, right, left)),
            (Some(0), None) if binary == Subtract => Some(self.unary(Unary::Negate, ty, right)),
            (_, Some(constant)) if self.graph.bits(right).is_none() => Some(self.binary_by(binary, left, constant)),
            (_, Some(constant)) => self.simplify_with_constant(binary, ty, left, constant),
            _ if left == right && matches!(binary, Subtract | Xor) => Some(self.constant(ty, 0)),
            _ if left == right && matches!(binary, And | Or) => Some(left),
            _ if commutes && left < right => Some(self.binary(binary, right, left)),
            _ if binary == Subtract => match self.operands(Add, left)? {
                (kept, cancelled) | (cancelled, kept) if cancelled == right => Some(kept),
                _ => None,
            },
            _ if binary == Or => self.as_rotation(ty, left, right).or_else(|| self.as_rotation(ty, right, left)),
            _ => None,
        }
    }

    fn as_rotation(&mut self, ty: Type, high: Value, low: Value) -> Option<Value> {
        let (value, left) = self.constant_operand(Binary::ShiftLeft, high)?;
        let rotates = self.constant_operand(Binary::UnsignedShiftRight, low)? == (value, i64::from(ty.bits()) - left);
        rotates.then(|| self.binary_by(Binary::RotateLeft, value, left))
    }

    fn simplify_with_constant(&mut self, binary: Binary, ty: Type, left: Value, constant: i64) -> Option<Value> {
        use Binary::*;
        let range = self.stamp(left);
        let count = constant & i64::from(ty.bits() - 1);
        if matches!(binary, Add | Multiply | And | Or | Xor)
            && let Some((inner, first)) = self.constant_operand(binary, left)
        {
            return Some(self.binary_by(binary, inner, fold_integers(binary, ty, first, constant)?));
        }
        Some(match (binary, constant) {
            (Add | Or | Xor, 0) | (Multiply, 1) | (And, -1) => left,
            (Multiply | And, 0) | (Or, -1) => self.constant(ty, constant),
            (Subtract, _) => self.binary_by(Add, left, constant.wrapping_neg()),
            (Multiply, -1) => self.unary(Unary::Negate, ty, left),
            (Multiply, 2..) if constant.count_ones() == 1 => self.binary_by(ShiftLeft, left, constant.ilog2().into()),
            (And, 1..) if range.lies_in(Stamp::range(0, (1u64 << constant.trailing_ones()).wrapping_sub(1) as i64)) => {
                left
            }
            _ if binary.shifts() && count == 0 => left,
            _ if binary.shifts() && count != constant => self.binary_by(binary, left, count),
            (ShiftLeft | ShiftRight | UnsignedShiftRight, _) => {
                let (inner, first) = self.constant_operand(binary, left)?;
                (first + count < ty.bits().into()).then(|| self.binary_by(binary, inner, first + count))?
            }
            (Divide, _) => self.divide_by(ty, left, constant)?,
            (Remainder, _) => self.remainder_by(ty, left, constant)?,
            _ => return None,
        })
    }

    fn simplify_floating(&mut self, binary: Binary, ty: Type, left: Value, right: Value) -> Option<Value> {
        let second = self.float(right)?;
        let Some(first) = self.float(left) else {
            let has_exact_reciprocal = (1..=64).any(|exponent| second.abs() == 2f64.powi(exponent));
            return (binary == Binary::Divide && has_exact_reciprocal).then(|| {
                let reciprocal = self.float_constant(ty, 1.0 / second);
                self.binary(Binary::Multiply, left, reciprocal)
            });
        };
        let result = match binary {
            Binary::Add => first + second,
            Binary::Subtract => first - second,
            Binary::Multiply => first * second,
            Binary::Divide => first / second,
            Binary::Remainder => first % second,
            _ => return None,
        };
        // The processor chooses the bits of a NaN.
        (!result.is_nan()).then(|| self.float_constant(ty, result))
    }

    pub(super) fn simplify_unary(&mut self, unary: Unary, ty: Type, input: Value) -> Option<Value> {
        let from = self.ty(input);
        if from.is_floating() {
            return self.fold_floating_unary(unary, ty, input);
        }
        if let Some(bits) = self.known(input) {
            return Some(self.fold_integer_unary(unary, ty, from, bits));
        }
        let fits = |storage| self.stamp(input).lies_in(Stamp::stored_as(storage)).then_some(input);
        let node = &self.graph[input];
        match (unary, node.operation) {
            (Unary::ToByte, _) => fits(Storage::I8),
            (Unary::ToChar, _) => fits(Storage::U16),
            (Unary::ToShort, _) => fits(Storage::I16),
            (Unary::Negate, Operation::Unary(Unary::Negate)) => Some(node.inputs[0]),
            (Unary::Convert, Operation::Unary(Unary::Convert | Unary::ZeroExtend)) => {
                Some(node.inputs[0]).filter(|&original| ty == Type::Int && self.ty(original) == Type::Int)
            }
            _ => None,
        }
    }

    fn fold_integer_unary(&mut self, unary: Unary, ty: Type, from: Type, bits: i64) -> Value {
        let spare = 64 - from.bits();
        let unsigned = bits as u64 & u64::MAX >> spare;
        let result = match unary {
            Unary::Convert if ty == Type::Float => (bits as f32).to_bits().into(),
            Unary::Convert if ty == Type::Double => (bits as f64).to_bits() as i64,
            Unary::Convert => bits,
            Unary::Negate => bits.wrapping_neg(),
            Unary::Reinterpret | Unary::ZeroExtend => unsigned as i64,
            Unary::ToByte => (bits as i8).into(),
            Unary::ToChar => (bits as u16).into(),
            Unary::ToShort => (bits as i16).into(),
            Unary::LeadingZeros => (unsigned.leading_zeros() - spare).into(),
            Unary::TrailingZeros => unsigned.trailing_zeros().min(from.bits()).into(),
            Unary::BitCount => unsigned.count_ones().into(),
            Unary::ReverseBytes => bits.swap_bytes() >> spare,
            Unary::Absolute | Unary::SquareRoot | Unary::Round(_) => unreachable!("{unary:?} takes floating point"),
        };
        self.constant(ty, result)
    }

    fn fold_floating_unary(&mut self, unary: Unary, ty: Type, input: Value) -> Option<Value> {
        let value = self.float(input)?;
        let result = match (unary, ty) {
            (Unary::Reinterpret, _) => return self.graph.bits(input).map(|bits| self.constant(ty, bits)),
            (_, Type::Int) => return Some(self.int(value as i32)),
            (_, Type::Long) => return Some(self.long(value as i64)),
            (Unary::Negate, _) => -value,
            (Unary::Absolute, _) => value.abs(),
            (Unary::SquareRoot, _) => value.sqrt(),
            (Unary::Round(Rounding::NearestEven), _) => value.round_ties_even(),
            (Unary::Round(Rounding::Down), _) => value.floor(),
            (Unary::Round(Rounding::Up), _) => value.ceil(),
            _ => value,
        };
        (!result.is_nan()).then(|| self.float_constant(ty, result))
    }
}
