//! Integer division by a constant, as multiplication and shifts (Granlund and Montgomery, 1994).

use super::Emitter;
use crate::ir::{Binary, Stamp, Type, Unary, Value};

impl Emitter<'_, '_> {
    pub(super) fn divide_by(&mut self, ty: Type, dividend: Value, divisor: i64) -> Option<Value> {
        if divisor == 0 || divisor == Stamp::of(ty).low {
            return None;
        }
        let range = self.stamp(dividend);
        let quotient = self.divide_by_positive(ty, dividend, divisor.abs());
        self.learn(quotient, Stamp::range(range.low / divisor.abs(), range.high / divisor.abs()));
        Some(if divisor < 0 { self.unary(Unary::Negate, ty, quotient) } else { quotient })
    }

    fn divide_by_positive(&mut self, ty: Type, dividend: Value, divisor: i64) -> Value {
        if divisor == 1 {
            return dividend;
        }
        let (width, logarithm) = (i64::from(ty.bits()), i64::from((divisor - 1).ilog2() + 1));
        let sign = self.binary_by(Binary::ShiftRight, dividend, width - 1);
        if divisor.count_ones() == 1 {
            let bias = self.binary_by(Binary::UnsignedShiftRight, sign, width - logarithm);
            let biased = self.binary(Binary::Add, dividend, bias);
            return self.binary_by(Binary::ShiftRight, biased, logarithm);
        }
        let multiplier = ((1u128 << (width - 1 + logarithm)) / divisor as u128 + 1) as i64;
        let floor = if ty == Type::Int {
            let wide = self.convert(Type::Long, dividend);
            let product = self.binary_by(Binary::Multiply, wide, multiplier);
            let shifted = self.binary_by(Binary::ShiftRight, product, width - 1 + logarithm);
            self.convert(Type::Int, shifted)
        } else {
            // The multiplier has wrapped to a negative number, which adding the dividend makes up for.
            let high = self.binary_by(Binary::MultiplyHigh, dividend, multiplier);
            let product = self.binary(Binary::Add, high, dividend);
            self.binary_by(Binary::ShiftRight, product, logarithm - 1)
        };
        self.binary(Binary::Subtract, floor, sign)
    }

    pub(super) fn remainder_by(&mut self, ty: Type, dividend: Value, divisor: i64) -> Option<Value> {
        let divisor = divisor.checked_abs().filter(|&divisor| divisor != 0 && divisor <= Stamp::of(ty).high)?;
        let is_positive = self.stamp(dividend).low >= 0;
        if is_positive && divisor.count_ones() == 1 {
            return Some(self.binary_by(Binary::And, dividend, divisor - 1));
        }
        let quotient = self.divide_by(ty, dividend, divisor)?;
        let multiple = self.binary_by(Binary::Multiply, quotient, divisor);
        let remainder = self.binary(Binary::Subtract, dividend, multiple);
        self.learn(remainder, Stamp::range(if is_positive { 0 } else { 1 - divisor }, divisor - 1));
        Some(remainder)
    }
}
