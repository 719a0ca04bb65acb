//! Entering and leaving frames.
//!
//! A frame is its spill slots and then its objects, with the return address above them. There is no frame pointer.

use std::mem::offset_of;

use heapsmith_heap_layout::VmWords;
use iced_x86::Code;

use super::Emitter;
use super::control::vm_word;
use crate::ir::{Call, Callee, Contents, MethodId, OnException, ShapeId};
use crate::side_tables::SiteKind;
use crate::x86_64::assembler::PATCH_SIZE;
use crate::x86_64::convention::{SCRATCH, STACK_LIMIT, THREAD};
use crate::x86_64::forms::Alu;
use crate::x86_64::lir::{Opcode, StopId};
use crate::x86_64::operand::{Flag, Label, Memory, RAX, RDI, RSI, RSP, Register};
use crate::x86_64::{CALL_COST, Entry};

/// A frame may reach this far into the reserve below the stack limit.
const MAX_UNCHECKED_FRAME: usize = 1024;

/// Follows the patchable jump of a call that accepts a parcel: a `nop` whose operand is the shape plus the length,
/// which is less than the distance between shapes.
fn parcel_mark(Contents { class, length }: Contents) -> [u8; 8] {
    let [a, b, c, d] = (class.0.address().0 as u32 + u32::from(length)).to_le_bytes();
    [0x0f, 0x1f, 0x84, 0x00, a, b, c, d]
}

impl Emitter<'_, '_> {
    /// A failed stack check hands the whole call to the VM, so it needs no frame and no stack map.
    pub(super) fn prologue(&mut self, slots: usize) {
        let instructions = &self.function.instructions;
        // The limit also keeps a thread whose heap is full out of code that allocates later than the bytecode does.
        let is_checked = instructions
            .iter()
            .any(|instruction| matches!(instruction.opcode, Opcode::Call { .. } | Opcode::Allocate(_)));
        let calls = instructions.iter().any(|instruction| instruction.is_call());
        self.frame_size = 8 * if calls { slots | 1 } else { slots };
        let is_large = self.frame_size > MAX_UNCHECKED_FRAME;
        if let Entry::Call { method, budget } = self.entry
            && (is_checked || is_large || budget.is_some())
        {
            let interpreter = Memory::of(self.assembler.constant(self.target.stubs.interpreter as u64));
            let slow = self.jump_with_method(method, interpreter);
            self.spend_budget(CALL_COST, slow);
            if is_large {
                self.assembler.lea(SCRATCH, RSP.at(-(self.frame_size as i32)));
            }
            self.assembler.branch(if is_large { SCRATCH } else { RSP }, Flag::BELOW, STACK_LIMIT, slow);
        }
        if self.frame_size > 0 {
            self.assembler.alu(Alu::Subtract, RSP, self.frame_size as i64);
        }
    }

    pub(super) fn spend_budget(&mut self, cost: i32, spent: Label) {
        if let Entry::Call { budget: Some(address), .. } = self.entry {
            self.assembler.mov(SCRATCH, address as i64);
            self.assembler.alu(Alu::Subtract, SCRATCH.at(0).int(), i64::from(cost));
            self.assembler.jump_if(Flag::SIGN, spent);
        }
    }

    pub(super) fn epilogue(&mut self, throws: bool) {
        if self.frame_size > 0 {
            // This also clears the carry flag.
            self.assembler.alu(Alu::Add, RSP, self.frame_size as i64);
        }
        if throws || self.frame_size == 0 {
            self.assembler.emit(if throws { Code::Stc } else { Code::Clc }, &[]);
        }
        self.assembler.emit(Code::Retnq, &[]);
    }

    pub(super) fn call(
        &mut self,
        Call { callee, on_exception, parcel }: Call,
        gives_reference: bool,
        stop: Option<StopId>,
    ) {
        if let Callee::Interface { interface, index } = callee {
            self.find_interface_method(interface, index);
        }
        let record = self.record(SiteKind::Call { gives_reference }, stop);
        let handler = match on_exception {
            OnException::Unwind => Some(self.unwind_label()),
            OnException::Deoptimize => Some(self.out_of_line(|emitter| emitter.call_slow_path_with(record))),
            OnException::Edge => None,
        };
        let after = self.assembler.label();
        if let Callee::Direct(method) = callee {
            let known = self.direct_calls.iter().rev().take(32).find(|call| call.0 == method).map(|call| call.2);
            let stub = known.unwrap_or_else(|| self.jump_with_method(method, RAX.at(0)));
            self.direct_calls.push((method, after, stub));
            self.assembler.patchable_call(stub);
        } else {
            self.assembler.call(RAX.at(0));
        }
        self.assembler.bind(after);
        self.sites.push((after, 0, record));
        self.call_returns.push(after);
        self.assembler.patchable_jump(handler.map(|handler| (Flag::CARRY, handler)));
        parcel.inspect(|&contents| self.assembler.bytes(&parcel_mark(contents)));
        self.count_down(|_| record);
    }

    /// Only the mark can have the mark's bytes there, since an instruction starts at that place after every call.
    pub(super) fn refuses_parcel(&mut self, result: Register, contents: Contents) {
        self.assembler.mov(SCRATCH, RSP.at(self.frame_size as i32));
        self.assembler.mov(result, i64::from_le_bytes(parcel_mark(contents)));
        self.assembler.alu(Alu::Subtract, result, SCRATCH.at(PATCH_SIZE as i32));
    }

    /// Returns code, out of line, that goes to the address at `entry` with the method in `rax`.
    fn jump_with_method(&mut self, method: MethodId, entry: Memory) -> Label {
        self.assembler.out_of_line(|assembler| {
            assembler.mov(RAX, method.0 as i64);
            assembler.emit(Code::Jmp_rm64, &[entry.into()]);
        })
    }

    fn unwind_label(&mut self) -> Label {
        let label = self.unwind.unwrap_or_else(|| self.out_of_line(|emitter| emitter.epilogue(true)));
        *self.unwind.insert(label)
    }

    /// Replaces the shape in `rax` by the method.
    fn find_interface_method(&mut self, interface: ShapeId, index: u32) {
        let (assembler, wanted) = (&mut self.assembler, interface.bits());
        let (found, done) = (assembler.label(), assembler.label());
        let search = assembler.out_of_line(|assembler| {
            let (next, missing) = (assembler.here(), assembler.label());
            assembler.branch(SCRATCH.at(0).int(), Flag::EQUAL, 0, missing);
            assembler.alu(Alu::Add, SCRATCH, 8);
            assembler.branch(SCRATCH.at(0).int(), Flag::EQUAL, wanted, found);
            assembler.jump(next);
            assembler.bind(missing);
            assembler.mov(RAX, self.target.missing_interface.0 as i64);
            assembler.mov(RSI, wanted);
            assembler.jump(done);
        });
        assembler.mov(SCRATCH, vm_word(RAX, offset_of!(VmWords, itable)));
        assembler.branch(SCRATCH.at(0).int(), Flag::NOT_EQUAL, wanted, search);
        assembler.bind(found);
        assembler.mov(SCRATCH, SCRATCH.at(4).int());
        assembler.mov(RAX, vm_word(RAX, offset_of!(VmWords, vtable)));
        assembler.mov(RAX, RAX.at(8 * index as i32).indexed(SCRATCH, 3));
        assembler.bind(done);
    }

    pub(super) fn call_leaf(&mut self, address: usize, takes_thread: bool) {
        if takes_thread {
            self.assembler.mov(RDI, THREAD);
        }
        let function = Memory::of(self.assembler.constant(address as u64));
        self.assembler.call(function);
    }
}
