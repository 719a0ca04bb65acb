//! Thin locks: the mark word says that some thread holds the lock, and that thread's lock stack says which.
//!
//! Only the top of the lock stack is looked at here. Everything else is the VM's slow path.

use heapsmith_heap_layout::{LockState, MarkWord};

use super::{Emitter, place};
use crate::side_tables::SiteKind;
use crate::x86_64::convention::{LOCK_END, LOCK_TOP, SCRATCH};
use crate::x86_64::forms::Alu;
use crate::x86_64::operand::{Flag, RAX, Register};

const LOCK_MASK: i64 = MarkWord::LOCK_MASK as i64;
const RECURSIVE: i32 = 1;
const _: () = assert!(LockState::Thin as u64 == 0 && LockState::Unlocked as u64 == 1);

impl Emitter<'_, '_> {
    pub(super) fn lock(&mut self, object: Register, top: Register, stop: Option<u32>) {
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
