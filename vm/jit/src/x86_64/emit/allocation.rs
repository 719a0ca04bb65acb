//! Inline allocation: the collector's snippet, then zeros and the header.

use heapsmith_heap_layout::{ClassPointer, Layout, Shape};

use super::{Emitter, place};
use crate::side_tables::{Length, SiteKind};
use crate::x86_64::assembler::Assembler;
use crate::x86_64::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::x86_64::forms::Alu;
use crate::x86_64::lir::{Allocation, StopId};
use crate::x86_64::operand::{Base, Flag, Label, Memory, Operand, Register, Width, fits_immediate};

/// What one trip of the loop for larger objects clears.
const STRIDE: i32 = 64;

impl Emitter<'_, '_> {
    pub(super) fn allocate(&mut self, allocation: &Allocation, operands: &[Operand], stop: Option<StopId>) {
        let &[Operand::Register(object), length, size, ref others @ ..] = operands else {
            unreachable!("an allocation has a result, a length and a size")
        };
        let (shape, result) = (allocation.shape.0, place(object));
        let site_length = match length {
            Operand::Immediate(length) => Length::Constant(length as u32),
            _ => Length::In(place(length.register())),
        };
        let kind = SiteKind::Allocate { shape: shape.address().0 as u32, length: site_length, result };
        let Some(plan) = allocation.plan else { return self.call_slow_path(kind, stop) };
        let (slow, done) = self.slow_path_that_returns(kind, stop);

        match (size, allocation.size) {
            (Operand::Register(size), Some(bytes)) => self.assembler.mov(size, bytes as i64),
            (Operand::Register(size), None) => self.array_size(shape, length.register(), size, slow),
            _ => {}
        }
        let registers: Vec<_> = [object].into_iter().chain(others.iter().map(|other| other.register())).collect();
        self.expand(plan, &registers, &[size], Some(slow));
        match allocation.gaps {
            Some(gaps) => self.clear_gaps(object, gaps),
            None => {
                self.clear_all(object, size.register());
                // A compact header leaves an instance's second word to its fields.
                if !shape.is_array() && self.target.layout.class_pointer == ClassPointer::InMarkWord {
                    self.assembler.mov(object.at(8), 0);
                }
            }
        }
        self.header(object, shape, length);
        self.assembler.bind(done);
    }

    fn array_size(&mut self, shape: &Shape, length: Register, size: Register, too_long: Label) {
        let (alignment, base) = (self.target.layout.alignment, shape.base_size as usize);
        let room = (self.target.max_inline_size & !(alignment - 1)).checked_sub(base);
        let limit = room.map_or(0, |room| (room >> shape.element_shift) + 1).min(i32::MAX as usize);
        self.assembler.branch(length, Flag::ABOVE_OR_EQUAL, limit as i64, too_long);
        let unaligned = Memory { base: Base::None, ..size.at((base + alignment - 1) as i32) };
        self.assembler.lea(size, unaligned.indexed(length, shape.element_shift));
        self.assembler.alu(Alu::And, size, -(alignment as i64));
    }

    fn clear_gaps(&mut self, object: Register, mut gaps: &[u32]) {
        let vectors = gaps.len() > 2;
        if vectors {
            self.assembler.zero(FLOAT_SCRATCH);
        }
        while let &[offset, ref rest @ ..] = gaps {
            let word = object.at(offset as i32);
            if vectors && rest.first() == Some(&(offset + 8)) {
                self.assembler.mov(word.with(Width::Xmm), FLOAT_SCRATCH);
                gaps = &rest[1..];
            } else {
                self.assembler.mov(word, 0);
                gaps = rest;
            }
        }
    }

    /// Stores may overlap each other and the header, which comes later. They never leave the object, which has at least
    /// 16 bytes, and may leave the first 16 as they are.
    fn clear_all(&mut self, object: Register, size: Register) {
        let assembler = &mut self.assembler;
        let (done, last) = (assembler.label(), |offset| object.at(offset).indexed(size, 0));
        let large = assembler.out_of_line(|assembler| {
            assembler.lea(size, last(-STRIDE));
            assembler.mov(object.at(16).with(Width::Ymm), FLOAT_SCRATCH);
            assembler.lea(SCRATCH, object.at(48));
            let (clear_stride, test) = (assembler.label(), assembler.label());
            let clear = |assembler: &mut Assembler, start: Register| {
                for offset in (0..STRIDE).step_by(32) {
                    assembler.mov(start.at(offset).with(Width::Ymm), FLOAT_SCRATCH);
                }
            };
            assembler.alu(Alu::And, SCRATCH, -32);
            assembler.jump(test);
            assembler.bind(clear_stride);
            clear(assembler, SCRATCH);
            assembler.alu(Alu::Add, SCRATCH, i64::from(STRIDE));
            assembler.bind(test);
            assembler.branch(SCRATCH, Flag::BELOW, size, clear_stride);
            clear(assembler, size);
            assembler.jump(done);
        });
        assembler.zero(FLOAT_SCRATCH);
        assembler.branch(size, Flag::ABOVE, i64::from(STRIDE), large);
        let next = assembler.here();
        assembler.mov(last(-16).with(Width::Xmm), FLOAT_SCRATCH);
        assembler.alu(Alu::Subtract, size, 16);
        assembler.branch(size, Flag::ABOVE, 16, next);
        assembler.bind(done);
    }

    /// Writes whole words, so that the bytes between the header and the next word are zero too.
    fn header(&mut self, object: Register, shape: &Shape, length: Operand) {
        let layout = &self.target.layout;
        self.store_word(object.at(0), layout.fresh_mark(shape).0 as i64);
        if layout.class_pointer != ClassPointer::InMarkWord {
            self.store_word(object.at(Layout::CLASS_POINTER_OFFSET as i32), shape.address().0 as i64);
        }
        if shape.is_array() {
            let field = object.at(layout.length_offset() as i32);
            self.assembler.mov(if field.offset % 8 == 0 { field } else { field.int() }, length);
        }
    }

    fn store_word(&mut self, word: Memory, bits: i64) {
        if fits_immediate(bits) {
            return self.assembler.mov(word, bits);
        }
        self.assembler.mov(SCRATCH, bits);
        self.assembler.mov(word, SCRATCH);
    }
}
