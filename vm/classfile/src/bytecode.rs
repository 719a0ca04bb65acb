//! Instructions (JVMS chapter 6), with the short, wide and typed forms of each folded into one.

use crate::reader::Reader;
use crate::{BasicType, Code, Kind, Result, malformed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
    And,
    Or,
    Xor,
}

impl Arithmetic {
    /// Whether the right operand is an int whatever the left one is.
    pub fn is_shift(self) -> bool {
        matches!(self, Arithmetic::ShiftLeft | Arithmetic::ShiftRight | Arithmetic::UnsignedShiftRight)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    pub fn has_receiver(self) -> bool {
        !matches!(self, InvokeKind::Static | InvokeKind::Dynamic)
    }
}

/// `pop`, `dup`, `swap` and their kin: takes `pop` slots, and pushes those that `push` lists, 0 being the deepest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shuffle {
    pub pop: u8,
    pub push: &'static [u8],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    pub cases: Vec<(i32, u16)>,
    pub default: u16,
}

/// Branch targets are absolute. An unnamed `u16` is otherwise a local, or an index in the constant pool.
#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Nop,
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    LoadConstant(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i16),
    /// `Byte` also serves arrays of booleans.
    ArrayLoad(BasicType),
    ArrayStore(BasicType),
    ArrayLength,
    Shuffle(Shuffle),
    Arithmetic(Kind, Arithmetic),
    Negate(Kind),
    Convert(Kind, BasicType),
    Compare {
        kind: Kind,
        nan_is_greater: bool,
    },
    /// Compares an int with zero, or a reference with null.
    IfZero(Kind, Comparison, u16),
    /// Compares two ints or two references.
    If(Kind, Comparison, u16),
    Goto(u16),
    Jsr(u16),
    Ret(u16),
    Switch(Box<Switch>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    NewPrimitiveArray(BasicType),
    /// The index names the element class.
    NewReferenceArray(u16),
    NewMultiArray {
        class: u16,
        dimensions: u8,
    },
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl Instruction {
    /// Whether the next instruction can follow this one. After a `jsr` it does, once the subroutine returns.
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto(_) | Ret(_) | Switch(_) | Return(_) | Throw)
    }

    /// How many locals there are up to the last that it stores to.
    pub(crate) fn written_locals(&self) -> usize {
        if let Instruction::Store(kind, local) = self { usize::from(*local) + kind.slots() } else { 0 }
    }

    /// Where it can jump.
    pub fn targets(&self) -> impl Iterator<Item = u16> + '_ {
        use Instruction::*;
        let (cases, last) = match self {
            IfZero(_, _, target) | If(_, _, target) | Goto(target) | Jsr(target) => (&[][..], Some(*target)),
            Switch(switch) => (&switch.cases[..], Some(switch.default)),
            _ => (&[][..], None),
        };
        cases.iter().map(|&(_, target)| target).chain(last)
    }
}

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const OPERATIONS: [Arithmetic; 11] = {
    use Arithmetic::*;
    [Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, UnsignedShiftRight, And, Or, Xor]
};
const COMPARISONS: [Comparison; 6] = {
    use Comparison::*;
    [Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual]
};
const CONVERSIONS: [BasicType; 15] = {
    use BasicType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};
const SHUFFLES: [Shuffle; 9] = [
    Shuffle { pop: 1, push: &[] },
    Shuffle { pop: 2, push: &[] },
    Shuffle { pop: 1, push: &[0, 0] },
    Shuffle { pop: 2, push: &[1, 0, 1] },
    Shuffle { pop: 3, push: &[2, 0, 1, 2] },
    Shuffle { pop: 2, push: &[0, 1, 0, 1] },
    Shuffle { pop: 3, push: &[1, 2, 0, 1, 2] },
    Shuffle { pop: 4, push: &[2, 3, 0, 1, 2, 3] },
    Shuffle { pop: 2, push: &[1, 0] },
];

impl Code<'_> {
    /// The instruction at `bci`, and the index of the next one.
    pub fn instruction_at(&self, bci: u16) -> Result<(Instruction, u16)> {
        let mut reader = Reader(self.bytes.get(usize::from(bci)..).unwrap_or_default());
        let instruction = self.decode(&mut reader, bci)?;
        Ok((instruction, (self.bytes.len() - reader.0.len()) as u16))
    }

    /// Every instruction with its index, in order. Ends after the first error.
    pub fn instructions(&self) -> impl Iterator<Item = Result<(u16, Instruction)>> + '_ {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let bci = next.take().filter(|&bci| usize::from(bci) < self.bytes.len())?;
            Some(self.instruction_at(bci).map(|(instruction, after)| {
                next = Some(after);
                (bci, instruction)
            }))
        })
    }

    fn target(&self, bci: u16, offset: i32) -> Result<u16> {
        match u16::try_from(i64::from(bci) + i64::from(offset)) {
            Ok(target) if usize::from(target) < self.bytes.len() => Ok(target),
            _ => malformed("Illegal target of jump or branch"),
        }
    }

    fn decode(&self, reader: &mut Reader, bci: u16) -> Result<Instruction> {
        use Instruction::*;
        let near = |reader: &mut Reader| self.target(bci, (reader.u16()? as i16).into());
        let far = |reader: &mut Reader| self.target(bci, reader.u32()? as i32);
        let opcode = usize::from(reader.u8()?);
        Ok(match opcode {
            0 => Nop,
            1 => Null,
            2..=8 => Int(opcode as i32 - 3),
            9..=10 => Long(opcode as i64 - 9),
            11..=13 => Float((opcode - 11) as f32),
            14..=15 => Double((opcode - 14) as f64),
            16 => Int((reader.u8()? as i8).into()),
            17 => Int((reader.u16()? as i16).into()),
            18 => LoadConstant(reader.u8()?.into()),
            19..=20 => LoadConstant(reader.u16()?),
            21..=25 => Load(KINDS[opcode - 21], reader.u8()?.into()),
            26..=45 => Load(KINDS[(opcode - 26) / 4], (opcode as u16 - 26) % 4),
            46..=53 => ArrayLoad(ELEMENTS[opcode - 46]),
            54..=58 => Store(KINDS[opcode - 54], reader.u8()?.into()),
            59..=78 => Store(KINDS[(opcode - 59) / 4], (opcode as u16 - 59) % 4),
            79..=86 => ArrayStore(ELEMENTS[opcode - 79]),
            87..=95 => Shuffle(SHUFFLES[opcode - 87]),
            96..=115 => Arithmetic(KINDS[opcode % 4], OPERATIONS[(opcode - 96) / 4]),
            116..=119 => Negate(KINDS[opcode - 116]),
            120..=131 => Arithmetic(KINDS[opcode % 2], OPERATIONS[5 + (opcode - 120) / 2]),
            132 => Increment(reader.u8()?.into(), (reader.u8()? as i8).into()),
            133..=147 => Convert(KINDS[(opcode - 133) / 3 % 4], CONVERSIONS[opcode - 133]),
            148..=152 => Compare { kind: KINDS[(opcode - 145) / 2], nan_is_greater: matches!(opcode, 150 | 152) },
            153..=158 => IfZero(Kind::Int, COMPARISONS[opcode - 153], near(reader)?),
            159..=164 => If(Kind::Int, COMPARISONS[opcode - 159], near(reader)?),
            165..=166 => If(Kind::Reference, COMPARISONS[opcode - 165], near(reader)?),
            167 => Goto(near(reader)?),
            168 => Jsr(near(reader)?),
            169 => Ret(reader.u8()?.into()),
            170..=171 => {
                reader.take(usize::from(3 - bci % 4))?;
                let default = far(reader)?;
                let cases: Result<_> = if opcode == 170 {
                    let keys = reader.u32()? as i32..=reader.u32()? as i32;
                    if keys.is_empty() {
                        return malformed("The lowest key of a tableswitch is above its highest");
                    }
                    keys.map(|key| Ok((key, far(reader)?))).collect()
                } else {
                    (0..reader.u32()?).map(|_| Ok((reader.u32()? as i32, far(reader)?))).collect()
                };
                Switch(Box::new(self::Switch { cases: cases?, default }))
            }
            172..=177 => Return(KINDS.get(opcode - 172).copied()),
            178 => GetStatic(reader.u16()?),
            179 => PutStatic(reader.u16()?),
            180 => GetField(reader.u16()?),
            181 => PutField(reader.u16()?),
            182 => Invoke(InvokeKind::Virtual, reader.u16()?),
            183 => Invoke(InvokeKind::Special, reader.u16()?),
            184 => Invoke(InvokeKind::Static, reader.u16()?),
            185 => Invoke(InvokeKind::Interface, (reader.u32()? >> 16) as u16),
            186 => Invoke(InvokeKind::Dynamic, (reader.u32()? >> 16) as u16),
            187 => New(reader.u16()?),
            188 => match reader.u8()? {
                code @ 4..=11 => NewPrimitiveArray(BasicType::PRIMITIVES[usize::from(code) - 4]),
                _ => return malformed("Illegal primitive array type"),
            },
            189 => NewReferenceArray(reader.u16()?),
            190 => ArrayLength,
            191 => Throw,
            192 => CheckCast(reader.u16()?),
            193 => InstanceOf(reader.u16()?),
            194 => MonitorEnter,
            195 => MonitorExit,
            196 => match usize::from(reader.u8()?) {
                opcode @ 21..=25 => Load(KINDS[opcode - 21], reader.u16()?),
                opcode @ 54..=58 => Store(KINDS[opcode - 54], reader.u16()?),
                132 => Increment(reader.u16()?, reader.u16()? as i16),
                169 => Ret(reader.u16()?),
                _ => return malformed("Bad wide instruction"),
            },
            197 => NewMultiArray { class: reader.u16()?, dimensions: reader.u8()? },
            198..=199 => IfZero(Kind::Reference, COMPARISONS[opcode - 198], near(reader)?),
            200 => Goto(far(reader)?),
            201 => Jsr(far(reader)?),
            _ => return malformed(format!("Bad instruction {opcode}")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table_switch(low: i32, high: i32) -> Result<usize> {
        let bytes = [170 << 24, 0, low, high, 0, 0].map(i32::to_be_bytes).concat().into();
        let (handlers, origins, attributes) = Default::default();
        let code = Code { max_stack: 1, max_locals: 0, bytes, handlers, origins, attributes };
        Ok(code.instruction_at(0)?.0.targets().count())
    }

    #[test]
    fn a_table_switch_needs_at_least_one_key() {
        assert_eq!((table_switch(5, 5), table_switch(-1, 0)), (Ok(2), Ok(3)));
        assert!(table_switch(5, 4).is_err());
    }
}
