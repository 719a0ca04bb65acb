//! Thin locks: the mark word says that some thread holds the lock, and that thread's lock stack says which.
//!
//! Only the top of the lock stack is looked at here. Everything else is the VM's slow path.

use std::mem::offset_of;

use heapsmith_heap_layout::{ClassPointer, Layout, LockState, MarkWord, Shape, VmWords};

use super::{Emitter, place};
use crate::side_tables::SiteKind;
use crate::x86_64::assembler::Assembler;
use crate::x86_64::convention::{BIAS, LOCK_END, LOCK_TOP, SCRATCH};
use crate::x86_64::forms::Alu;
use crate::x86_64::lir::StopId;
use crate::x86_64::operand::{Flag, Label, RAX, Register};

const LOCK_MASK: i64 = MarkWord::LOCK_MASK as i64;
const RECURSIVE: i32 = 1;
const _: () = assert!(LockState::Thin as u64 == 0 && LockState::Unlocked as u64 == 1);

impl Emitter<'_, '_> {
    pub(super) fn lock(&mut self, object: Register, top: Register, stop: Option<StopId>) {
        let (slow, done) = self.slow_path_that_returns(SiteKind::Lock(place(object)), stop);
        let assembler = &mut self.assembler;
        let pushed = assembler.label();
        let held = assembler.out_of_line(|assembler| {
            assembler.alu(Alu::Test, RAX.byte(), LOCK_MASK);
            assembler.jump_if(Flag::NOT_EQUAL, slow);
            assembler.mov(SCRATCH, top.at(-8));
            assembler.alu(Alu::Or, SCRATCH, i64::from(RECURSIVE));
            assembler.lea(RAX, object.at(RECURSIVE));
            assembler.branch(SCRATCH, Flag::NOT_EQUAL, RAX, slow);
            assembler.mov(top.at(0), RAX);
            assembler.jump(pushed);
        });
        assembler.mov(top, LOCK_TOP);
        assembler.branch(top, Flag::ABOVE_OR_EQUAL, LOCK_END, slow);
        assembler.mov(RAX, object.at(0));
        if self.target.biases_locks {
            lock_by_bias(assembler, self.target.layout, object, top, [pushed, slow]);
        }
        assembler.lea(SCRATCH, RAX.at(-1));
        assembler.alu(Alu::Test, SCRATCH.byte(), LOCK_MASK);
        assembler.jump_if(Flag::NOT_EQUAL, held);
        assembler.compare_and_exchange(object.at(0), SCRATCH);
        assembler.jump_if(Flag::NOT_EQUAL, slow);
        assembler.mov(top.at(0), object);
        assembler.bind(pushed);
        assembler.alu(Alu::Add, top, 8);
        assembler.mov(LOCK_TOP, top);
        assembler.bind(done);
    }

    pub(super) fn unlock(&mut self, object: Register, top: Register) {
        let (slow, done) = self.slow_path_that_returns(SiteKind::Unlock(place(object)), None);
        let assembler = &mut self.assembler;
        let pop = assembler.label();
        let not_outermost = assembler.out_of_line(|assembler| {
            assembler.lea(SCRATCH, object.at(RECURSIVE));
            assembler.branch(SCRATCH, Flag::NOT_EQUAL, top.at(-8), slow);
            assembler.jump(pop);
        });
        assembler.mov(top, LOCK_TOP);
        assembler.mov(RAX, object.at(0));
        if self.target.biases_locks {
            let unbiased = assembler.label();
            assembler.alu(Alu::Test, RAX.byte(), MarkWord::BIASED as i64);
            assembler.jump_if(Flag::EQUAL, unbiased);
            assembler.branch(object, Flag::EQUAL, top.at(-8), pop);
            assembler.jump(slow);
            assembler.bind(unbiased);
        }
        assembler.alu(Alu::Test, RAX.byte(), LOCK_MASK);
        assembler.jump_if(Flag::NOT_EQUAL, slow);
        assembler.branch(object, Flag::NOT_EQUAL, top.at(-8), not_outermost);
        assembler.lea(SCRATCH, RAX.at(1));
        assembler.compare_and_exchange(object.at(0), SCRATCH);
        assembler.jump_if(Flag::NOT_EQUAL, slow);
        assembler.bind(pop);
        assembler.alu(Alu::Subtract, top, 8);
        assembler.mov(LOCK_TOP, top);
        assembler.bind(done);
    }
}

/// With the mark word in RAX: takes a lock that is biased to this thread, leaves to the VM one that is biased to
/// another or could be biased now, and goes on with any other.
fn lock_by_bias(
    assembler: &mut Assembler,
    layout: Layout,
    object: Register,
    top: Register,
    [pushed, slow]: [Label; 2],
) {
    let (unbiased, thin) = (assembler.label(), assembler.label());
    if layout.class_pointer == ClassPointer::InMarkWord {
        assembler.mov(SCRATCH, RAX);
        assembler.alu(Alu::UnsignedShiftRight, SCRATCH, i64::from(MarkWord::CLASS_SHIFT));
        assembler.alu(Alu::ShiftLeft, SCRATCH, i64::from(Shape::SIZE.ilog2()));
    } else {
        assembler.mov(SCRATCH.int(), object.at(Layout::CLASS_POINTER_OFFSET as i32).int());
    }
    let epoch = offset_of!(Shape, vm) + offset_of!(VmWords, bias_epoch);
    assembler.mov(SCRATCH.int(), SCRATCH.at(epoch as i32).int());
    assembler.alu(Alu::Test, RAX.byte(), MarkWord::BIASED as i64);
    assembler.jump_if(Flag::EQUAL, unbiased);
    assembler.alu(Alu::Or, SCRATCH.int(), BIAS);
    assembler.alu(Alu::UnsignedShiftRight, RAX, i64::from(MarkWord::HASH_SHIFT));
    assembler.alu(Alu::And, RAX.int(), MarkWord::HASH_MASK as i64);
    assembler.branch(RAX.int(), Flag::NOT_EQUAL, SCRATCH.int(), slow);
    assembler.mov(top.at(0), object);
    assembler.jump(pushed);

    assembler.bind(unbiased);
    assembler.branch(SCRATCH.int(), Flag::EQUAL, 0, thin);
    assembler.mov(SCRATCH, RAX);
    assembler.alu(Alu::UnsignedShiftRight, SCRATCH, i64::from(MarkWord::HASH_SHIFT));
    assembler.alu(Alu::Test, SCRATCH.int(), MarkWord::HASH_MASK as i64);
    assembler.jump_if(Flag::EQUAL, slow);
    assembler.bind(thin);
}
