//! Conditions, and their algebra.

use super::Value;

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

/// A condition between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(pub Value, pub Condition, pub Value);

/// A set of the five ways in which two integers can relate: equal, or less or greater both as signed and as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes(pub u8);

impl Outcomes {
    pub const EQUAL: u8 = 1;
    pub const LESS_BELOW: u8 = 2;
    pub const LESS_ABOVE: u8 = 4;
    pub const GREATER_BELOW: u8 = 8;
    pub const GREATER_ABOVE: u8 = 16;
    pub const LESS: u8 = Self::LESS_BELOW | Self::LESS_ABOVE;
    pub const GREATER: u8 = Self::GREATER_BELOW | Self::GREATER_ABOVE;
    pub const BELOW: u8 = Self::LESS_BELOW | Self::GREATER_BELOW;
    pub const ABOVE: u8 = Self::LESS_ABOVE | Self::GREATER_ABOVE;

    /// Whether the condition holds, if all these outcomes agree.
    pub fn decide(self, condition: Condition) -> Option<bool> {
        match self.0 & condition.outcomes().0 {
            0 => Some(false),
            shared => (shared == self.0).then_some(true),
        }
    }
}

impl Condition {
    /// The outcomes for which it holds between integers or references.
    pub fn outcomes(self) -> Outcomes {
        Outcomes(match self {
            Condition::Equal => Outcomes::EQUAL,
            Condition::NotEqual => Outcomes::LESS | Outcomes::GREATER,
            Condition::Less => Outcomes::LESS,
            Condition::LessOrEqual => Outcomes::LESS | Outcomes::EQUAL,
            Condition::Greater => Outcomes::GREATER,
            Condition::GreaterOrEqual => Outcomes::GREATER | Outcomes::EQUAL,
            Condition::Below => Outcomes::BELOW,
            Condition::BelowOrEqual => Outcomes::BELOW | Outcomes::EQUAL,
            Condition::Above => Outcomes::ABOVE,
            Condition::AboveOrEqual => Outcomes::ABOVE | Outcomes::EQUAL,
        })
    }

    /// The same relation with its operands exchanged.
    pub fn mirrored(self) -> Condition {
        use Condition::*;
        [Equal, NotEqual, Greater, GreaterOrEqual, Less, LessOrEqual, Above, AboveOrEqual, Below, BelowOrEqual]
            [self as usize]
    }

    /// The condition that holds exactly when this one does not.
    pub fn opposite(self, floating: bool) -> Condition {
        use Condition::*;
        let opposites = if floating {
            [NotEqual, Equal, AboveOrEqual, Above, BelowOrEqual, Below, GreaterOrEqual, Greater, LessOrEqual, Less]
        } else {
            [NotEqual, Equal, GreaterOrEqual, Greater, LessOrEqual, Less, AboveOrEqual, Above, BelowOrEqual, Below]
        };
        opposites[self as usize]
    }

    pub fn holds_between_floats(self, left: f64, right: f64) -> bool {
        match self {
            Condition::Equal => left == right,
            Condition::NotEqual => left != right,
            Condition::Less => left < right,
            Condition::LessOrEqual => left <= right,
            Condition::Greater => left > right,
            Condition::GreaterOrEqual => left >= right,
            unordered => !unordered.opposite(true).holds_between_floats(left, right),
        }
    }
}
