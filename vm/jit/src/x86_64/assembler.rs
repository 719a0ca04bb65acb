//! Collects instructions, in line and out of line, and links them: each jump gets the shortest form that reaches.
//!
//! `iced-x86` encodes whatever has a fixed size. Jumps and padding are kept as pieces between those bytes until the end.

use iced_x86::{Code, Encoder, Instruction};

use super::operand::{Base, Flag, Label, Memory, Operand};

const SHORT_JUMP: usize = 2;
/// The size of a conditional jump that reaches anywhere, of a call through a constant, and of the longest `NOPS`.
pub const PATCH_SIZE: usize = 6;
const NOPS: [&[u8]; PATCH_SIZE + 1] = [
    &[],
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
];

#[derive(Clone, Copy)]
enum Piece {
    Label(Label),
    Jump {
        flag: Option<Flag>,
        target: Label,
        near: bool,
    },
    Align(usize),
    /// With padding, so that its distance lies within one aligned word.
    Call(Label),
    /// The four bytes before the piece become the distance from their end to the label.
    Distance(Label),
}

impl Piece {
    /// The most bytes that the piece takes.
    fn size(self) -> usize {
        match self {
            Piece::Label(_) | Piece::Distance(_) => 0,
            Piece::Jump { near: false, .. } => SHORT_JUMP,
            Piece::Jump { flag, .. } => PATCH_SIZE - usize::from(flag.is_none()),
            Piece::Align(boundary) => boundary - 1,
            Piece::Call(_) => 8,
        }
    }
}

struct Section {
    encoder: Encoder,
    length: usize,
    /// Each with the number of encoded bytes before it.
    pieces: Vec<(usize, Piece)>,
}

impl Section {
    fn new() -> Section {
        let encoder = Encoder::try_with_capacity(64, 512).expect("64 is a bitness");
        Section { encoder, length: 0, pieces: Vec::with_capacity(32) }
    }
}

pub struct Assembler {
    /// The main line, what is out of line from there, and so on.
    sections: Vec<Section>,
    depth: usize,
    labels: u32,
    constants: Vec<([u64; 2], Label)>,
}

pub struct Linked {
    pub bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl Linked {
    pub fn offset_of(&self, label: Label) -> u32 {
        self.offsets[label.0 as usize]
    }
}

impl Assembler {
    pub fn new() -> Assembler {
        Assembler { sections: vec![Section::new()], depth: 0, labels: 0, constants: Vec::new() }
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        use Operand::{Immediate as I, Memory as M, Register as R};
        let instruction = match *operands {
            [] => Ok(Instruction::with(code)),
            [R(a)] => Instruction::with1(code, a.encodable()),
            [M(a)] => Instruction::with1(code, a.encodable()),
            [I(a)] => Instruction::with1(code, a as i32),
            [R(a), R(b)] => Instruction::with2(code, a.encodable(), b.encodable()),
            [R(a), M(b)] => Instruction::with2(code, a.encodable(), b.encodable()),
            [R(a), I(b)] => Instruction::with2(code, a.encodable(), b),
            [M(a), R(b)] => Instruction::with2(code, a.encodable(), b.encodable()),
            [M(a), I(b)] => Instruction::with2(code, a.encodable(), b as i32),
            [R(a), R(b), R(c)] => Instruction::with3(code, a.encodable(), b.encodable(), c.encodable()),
            [R(a), R(b), M(c)] => Instruction::with3(code, a.encodable(), b.encodable(), c.encodable()),
            [R(a), M(b), R(c)] => Instruction::with3(code, a.encodable(), b.encodable(), c.encodable()),
            [R(a), R(b), I(c)] => Instruction::with3(code, a.encodable(), b.encodable(), c as i32),
            [R(a), M(b), I(c)] => Instruction::with3(code, a.encodable(), b.encodable(), c as i32),
            [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a.encodable(), b.encodable(), c.encodable(), d as i32),
            _ => unreachable!("no instruction takes {operands:?}"),
        };
        let section = &mut self.sections[self.depth];
        section.length += instruction
            .and_then(|instruction| section.encoder.encode(&instruction, 0))
            .unwrap_or_else(|error| panic!("{code:?} {operands:?}: {error}"));
        if let Some(&M(Memory { base: Base::Label(label), .. })) = operands.last() {
            self.add(Piece::Distance(label));
        }
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        let section = &mut self.sections[self.depth];
        bytes.iter().for_each(|&byte| section.encoder.write_u8(byte));
        section.length += bytes.len();
    }

    fn add(&mut self, piece: Piece) {
        let section = &mut self.sections[self.depth];
        section.pieces.push((section.length, piece));
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.add(Piece::Label(label));
    }

    /// A new label, bound at this point.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn jump(&mut self, target: Label) {
        self.add(Piece::Jump { flag: None, target, near: false });
    }

    pub fn jump_if(&mut self, flag: Flag, target: Label) {
        self.add(Piece::Jump { flag: Some(flag), target, near: false });
    }

    /// Takes `PATCH_SIZE` bytes, with a jump or without.
    pub fn patchable_jump(&mut self, jump: Option<(Flag, Label)>) {
        match jump {
            Some((flag, target)) => self.add(Piece::Jump { flag: Some(flag), target, near: true }),
            None => self.bytes(NOPS[PATCH_SIZE]),
        }
    }

    pub fn patchable_call(&mut self, target: Label) {
        self.add(Piece::Call(target));
    }

    pub fn align(&mut self, boundary: usize) {
        self.add(Piece::Align(boundary));
    }

    /// Four bytes that hold the distance from their end to `target`.
    pub fn distance_to(&mut self, target: Label) {
        self.bytes(&[0; 4]);
        self.add(Piece::Distance(target));
    }

    /// A constant after the code. The upper eight of its sixteen bytes are zero.
    pub fn constant(&mut self, bits: u64) -> Label {
        if let Some(&(_, label)) = self.constants.iter().rev().take(64).find(|(known, _)| known[0] == bits) {
            return label;
        }
        let label = self.label();
        self.constants.push(([bits, 0], label));
        label
    }

    /// Assembles `body` away from the current line of code, and returns its start.
    pub fn out_of_line(&mut self, body: impl FnOnce(&mut Assembler)) -> Label {
        let start = self.leave_line();
        body(self);
        self.return_to_line();
        start
    }

    /// The first half of `out_of_line`, for a body that needs more than the assembler.
    pub fn leave_line(&mut self) -> Label {
        self.depth += 1;
        if self.depth == self.sections.len() {
            self.sections.push(Section::new());
        }
        self.here()
    }

    pub fn return_to_line(&mut self) {
        self.depth -= 1;
    }

    pub fn link(mut self) -> Linked {
        self.depth = self.sections.len() - 1;
        self.align(8);
        for (words, label) in std::mem::take(&mut self.constants) {
            self.bind(label);
            words.iter().for_each(|word| self.bytes(&word.to_le_bytes()));
        }
        let (mut encoded, mut pieces) = (Vec::new(), Vec::new());
        for mut section in self.sections {
            pieces.extend(section.pieces.iter().map(|&(at, piece)| (encoded.len() + at, piece)));
            encoded.extend(section.encoder.take_buffer());
        }
        let mut offsets = vec![0; self.labels as usize];
        while widen_jumps(&mut pieces, &mut offsets) {}
        splice(&encoded, &pieces, offsets)
    }
}

/// Makes near every short jump that may not reach. Returns whether there was one.
fn widen_jumps(pieces: &mut [(usize, Piece)], offsets: &mut [u32]) -> bool {
    let mut growth = 0;
    for &(at, piece) in pieces.iter() {
        if let Piece::Label(label) = piece {
            offsets[label.0 as usize] = (at + growth) as u32;
        }
        growth += piece.size();
    }
    let (mut growth, mut widened) = (0, false);
    for (at, piece) in pieces {
        growth += piece.size();
        if let Piece::Jump { target, near: near @ false, .. } = piece {
            *near = i8::try_from(offsets[target.0 as usize] as isize - (*at + growth) as isize).is_err();
            widened |= *near;
        }
    }
    widened
}

fn splice(encoded: &[u8], pieces: &[(usize, Piece)], mut offsets: Vec<u32>) -> Linked {
    let mut bytes = Vec::with_capacity(encoded.len() + 4 * pieces.len());
    let mut distances = Vec::with_capacity(pieces.len());
    let mut copied = 0;
    for &(at, piece) in pieces {
        bytes.extend_from_slice(&encoded[copied..at]);
        copied = at;
        match piece {
            Piece::Label(label) => offsets[label.0 as usize] = bytes.len() as u32,
            Piece::Distance(target) => distances.push((bytes.len(), 4, target)),
            Piece::Jump { flag, target, near } => {
                match (flag, near) {
                    (None, false) => bytes.extend([0xeb, 0]),
                    (None, true) => bytes.extend([0xe9, 0, 0, 0, 0]),
                    (Some(Flag(code)), false) => bytes.extend([0x70 + code, 0]),
                    (Some(Flag(code)), true) => bytes.extend([0x0f, 0x80 + code, 0, 0, 0, 0]),
                }
                distances.push((bytes.len(), if near { 4 } else { 1 }, target));
            }
            Piece::Call(target) => {
                if let offset @ 5.. = (bytes.len() + 1) % 8 {
                    bytes.extend_from_slice(NOPS[8 - offset]);
                }
                bytes.extend([0xe8, 0, 0, 0, 0]);
                distances.push((bytes.len(), 4, target));
            }
            Piece::Align(boundary) => {
                while let missing @ 1.. = bytes.len().next_multiple_of(boundary) - bytes.len() {
                    bytes.extend_from_slice(NOPS[missing.min(PATCH_SIZE)]);
                }
            }
        }
    }
    bytes.extend_from_slice(&encoded[copied..]);
    for (end, size, target) in distances {
        let distance = offsets[target.0 as usize].wrapping_sub(end as u32);
        bytes[end - size..end].copy_from_slice(&distance.to_le_bytes()[..size]);
    }
    Linked { bytes, offsets }
}
