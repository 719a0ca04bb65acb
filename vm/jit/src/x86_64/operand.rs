//! Registers, memory operands and condition codes.

use iced_x86::MemoryOperand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Word,
    Int,
    Long,
    Xmm,
    Ymm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub number: u8,
    pub width: Width,
}

pub const RAX: Register = Register::general(0);
pub const RDX: Register = Register::general(2);
pub const RSP: Register = Register::general(4);
pub const RSI: Register = Register::general(6);
pub const RDI: Register = Register::general(7);

impl Register {
    pub const fn general(number: u8) -> Register {
        Register { number, width: Width::Long }
    }

    pub const fn with(self, width: Width) -> Register {
        Register { number: self.number, width }
    }

    pub const fn byte(self) -> Register {
        self.with(Width::Byte)
    }

    pub const fn int(self) -> Register {
        self.with(Width::Int)
    }

    pub const fn long(self) -> Register {
        self.with(Width::Long)
    }

    /// The eight bytes at this offset from the register.
    pub const fn at(self, offset: i32) -> Memory {
        Memory { base: Base::Register(self.number), index: None, offset, width: Width::Long }
    }

    pub(super) fn encodable(self) -> iced_x86::Register {
        use iced_x86::Register::*;
        let first = match self.width {
            Width::Byte if self.number >= 4 => AH,
            Width::Byte => AL,
            Width::Word => AX,
            Width::Int => EAX,
            Width::Long => RAX,
            Width::Xmm => XMM0,
            Width::Ymm => YMM0,
        };
        first + u32::from(self.number)
    }
}

/// A point in the code whose offset is known only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    None,
    Register(u8),
    /// With no index or offset, in an instruction that has no immediate.
    Label(Label),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub base: Base,
    /// A register's number and its shift.
    pub index: Option<(u8, u8)>,
    pub offset: i32,
    pub width: Width,
}

impl Memory {
    pub const fn of(label: Label) -> Memory {
        Memory { base: Base::Label(label), index: None, offset: 0, width: Width::Long }
    }

    pub const fn with(self, width: Width) -> Memory {
        Memory { width, ..self }
    }

    pub const fn int(self) -> Memory {
        self.with(Width::Int)
    }

    pub const fn indexed(self, index: Register, shift: u8) -> Memory {
        Memory { index: Some((index.number, shift)), ..self }
    }

    pub(super) fn encodable(self) -> MemoryOperand {
        use iced_x86::Register::{None as Absent, RIP};
        let (base, offset_size) = match self.base {
            Base::None => (Absent, 8),
            Base::Label(_) => (RIP, 8),
            Base::Register(number) => (Register::general(number).encodable(), u32::from(self.offset != 0)),
        };
        let (index, scale) =
            self.index.map_or((Absent, 1), |(number, shift)| (Register::general(number).encodable(), 1 << shift));
        MemoryOperand::new(base, index, scale, self.offset.into(), offset_size, false, Absent)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    Immediate(i64),
}

impl Operand {
    pub fn register(self) -> Register {
        match self {
            Operand::Register(register) => register,
            _ => unreachable!("{self:?} was constrained to a register"),
        }
    }

    pub fn width(self) -> Width {
        match self {
            Operand::Register(Register { width, .. }) | Operand::Memory(Memory { width, .. }) => width,
            Operand::Immediate(_) => Width::Long,
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(memory: Memory) -> Operand {
        Operand::Memory(memory)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Operand {
        Operand::Immediate(value)
    }
}

/// Whether an instruction on 64 bits can take `value` as an immediate.
pub fn fits_immediate(value: i64) -> bool {
    i32::try_from(value).is_ok()
}

/// A condition code. Two that differ in the lowest bit are each other's negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag(pub(super) u8);

impl Flag {
    pub const OVERFLOW: Flag = Flag(0);
    pub const BELOW: Flag = Flag(2);
    pub const CARRY: Flag = Flag::BELOW;
    pub const ABOVE_OR_EQUAL: Flag = Flag(3);
    pub const EQUAL: Flag = Flag(4);
    pub const NOT_EQUAL: Flag = Flag(5);
    pub const BELOW_OR_EQUAL: Flag = Flag(6);
    pub const ABOVE: Flag = Flag(7);
    pub const SIGN: Flag = Flag(8);
    pub const PARITY: Flag = Flag(10);
    pub const LESS: Flag = Flag(12);
    pub const GREATER_OR_EQUAL: Flag = Flag(13);
    pub const LESS_OR_EQUAL: Flag = Flag(14);
    pub const GREATER: Flag = Flag(15);

    pub const fn negated(self) -> Flag {
        Flag(self.0 ^ 1)
    }

    /// The condition to test once the operands of the comparison have changed sides.
    pub const fn swapped(self) -> Flag {
        match self {
            Flag::BELOW | Flag::ABOVE_OR_EQUAL | Flag::BELOW_OR_EQUAL | Flag::ABOVE => Flag(self.0 ^ 0b101),
            Flag::LESS | Flag::GREATER_OR_EQUAL | Flag::LESS_OR_EQUAL | Flag::GREATER => Flag(self.0 ^ 0b11),
            _ => self,
        }
    }
}
