//! Loads, stores and atomic updates, with the encoding of references and the collector's barriers.

use heapsmith_heap_layout::{ClassPointer, Encoding, Layout, MarkWord, Shape, Storage};
use iced_x86::Code::*;
use regalloc2::{Operand, VReg};

use super::Selector;
use super::arguments::{fixed_input, fixed_result, in_register, temporary, width_of};
use crate::ir::{Access, Binary, Location, Node, Operation, Order, Type, Value};
use crate::x86_64::forms::{Alu, Pair};
use crate::x86_64::lir::{Address, Argument, Opcode};
use crate::x86_64::operand::{RAX, Width};
use crate::x86_64::snippet_plan::Plan;
use crate::x86_64::target::{OBJECT_ARGUMENT, SLOT_ARGUMENT};

impl<'a> Selector<'_, 'a> {
    pub(super) fn storage_width(&self, storage: Storage) -> Width {
        [Width::Byte, Width::Word, Width::Int, Width::Long][storage.size(&self.target.layout).ilog2() as usize]
    }

    pub(super) fn field_address(&mut self, object: Value, offset: usize, width: Width) -> Address {
        Address::at(self.register(object), offset, width)
    }

    pub(super) fn length_address(&mut self, array: Value) -> Address {
        self.field_address(array, self.target.layout.length_offset(), Width::Int)
    }

    pub(super) fn address(&mut self, access: Access, node: &Node) -> Address {
        let base = self.register(node.inputs[0]);
        let mut address =
            Address { base, index: None, offset: access.offset, width: self.storage_width(access.storage) };
        let Some(shift) = access.shift else { return address };
        let folded = self.immediate(node.inputs[1]).map(|index| (index << shift) + i64::from(access.offset));
        match folded.and_then(|offset| i32::try_from(offset).ok()) {
            Some(offset) => address.offset = offset,
            None => address.index = Some((self.register(node.inputs[1]), shift)),
        }
        address
    }

    /// The address of a waiting load whose memory holds the value just as a register would.
    pub(super) fn folded_load(&mut self, value: Value) -> Option<Address> {
        let node = &self.graph[value];
        match self.waiting(value)? {
            Operation::ArrayLength => Some(self.length_address(node.inputs[0])),
            Operation::Load(access) if self.storage_width(access.storage) == width_of(node.ty) => {
                Some(self.address(access, node))
            }
            _ => None,
        }
    }

    fn with_immediate(&mut self, ty: Type, operation: Alu, input: VReg, immediate: i64) -> VReg {
        self.update(ty, Opcode::Alu(operation), &[in_register(input, width_of(ty)), Argument::Immediate(immediate)])
    }

    pub(super) fn shape_of(&mut self, object: Value) -> VReg {
        if self.target.layout.class_pointer != ClassPointer::InMarkWord {
            let address = self.field_address(object, Layout::CLASS_POINTER_OFFSET, Width::Int);
            return self.compute(Type::Long, Opcode::Move, &[Argument::Memory(address)]);
        }
        let address = self.field_address(object, 0, Width::Long);
        let mark = self.compute(Type::Long, Opcode::Move, &[Argument::Memory(address)]);
        let index = self.with_immediate(Type::Long, Alu::UnsignedShiftRight, mark, MarkWord::CLASS_SHIFT.into());
        self.with_immediate(Type::Long, Alu::ShiftLeft, index, Shape::SIZE.ilog2().into())
    }

    /// The type of the variable that receives what memory holds. Only a plain address counts as a reference.
    fn stored_type(&self, storage: Storage, ty: Type) -> Type {
        match (storage, self.target.layout.encoding) {
            (Storage::Reference, Encoding::Compressed { base, shift }) if base != 0 || shift != 0 => Type::Long,
            _ => ty,
        }
    }

    /// `bits` has the `stored_type`, and is extended with zeros.
    fn decode(&mut self, storage: Storage, bits: VReg) -> VReg {
        let (Storage::Reference, Encoding::Compressed { base, shift }) = (storage, self.target.layout.encoding) else {
            return bits;
        };
        let ty = if base == 0 { Type::Reference } else { Type::Long };
        let offset = if shift == 0 { bits } else { self.with_immediate(ty, Alu::ShiftLeft, bits, shift.into()) };
        if base == 0 { offset } else { self.rebase(Type::Reference, offset, base as i64) }
    }

    fn encode(&mut self, storage: Storage, value: Value) -> VReg {
        let variable = self.register(value);
        let (Storage::Reference, Encoding::Compressed { base, shift }) = (storage, self.target.layout.encoding) else {
            return variable;
        };
        let offset = if base == 0 { variable } else { self.rebase(Type::Long, variable, -(base as i64)) };
        if shift == 0 {
            return offset;
        }
        let inputs = [in_register(offset, Width::Long), Argument::Immediate(shift.into())];
        self.compute(Type::Long, Opcode::Machine(VEX_Rorx_r64_rm64_imm8), &inputs)
    }

    fn rebase(&mut self, ty: Type, variable: VReg, distance: i64) -> VReg {
        self.update(ty, Opcode::Rebase(distance), &[in_register(variable, Width::Long)])
    }

    pub(super) fn load(&mut self, access: Access, node: &Node) -> VReg {
        let memory = Argument::Memory(self.address(access, node));
        let opcode = match access.storage {
            Storage::I8 => Opcode::Machine(Movsx_r32_rm8),
            Storage::I16 => Opcode::Machine(Movsx_r32_rm16),
            _ => Opcode::Move,
        };
        let bits = self.compute(self.stored_type(access.storage, node.ty), opcode, &[memory]);
        let value = self.decode(access.storage, bits);
        if let (Location::Referent, Some(plan)) = (access.location, &self.target.weak_read) {
            self.barrier(plan, |_, _| in_register(value, Width::Long));
        }
        value
    }

    pub(super) fn store(&mut self, access: Access, node: &Node) {
        let (address, value) = (self.address(access, node), node.inputs[node.inputs.len() - 1]);
        match self.increment(access, node, value) {
            Some(amount) => self.push(Opcode::AluInMemory(Alu::Add), &[Argument::Memory(address), amount]),
            None if access.location == Location::Stack => self.write_plainly(address, access.storage, value),
            None => self.write(node.inputs[0], address, access.storage, value),
        }
        if access.order == Order::Volatile {
            self.push(Opcode::Fence, &[]);
        }
    }

    /// What `store` adds to its memory, if `value` is a waiting sum of that memory and something else.
    fn increment(&mut self, access: Access, store: &Node, value: Value) -> Option<Argument> {
        let (Operation::Binary(Binary::Add), Storage::I32 | Storage::I64) = (self.waiting(value)?, access.storage)
        else {
            return None;
        };
        let (terms, place) = (&self.graph[value].inputs, &store.inputs[..store.inputs.len() - 1]);
        let is_old = |&term: &Value| {
            self.waiting(term) == Some(Operation::Load(access)) && self.graph[term].inputs[..] == *place
        };
        let old = terms.iter().position(is_old)?;
        Some(self.register_or_immediate(terms[1 - old]))
    }

    pub(super) fn write(&mut self, object: Value, address: Address, storage: Storage, value: Value) {
        self.between_barriers(object, address, storage, value, |selector| {
            selector.write_plainly(address, storage, value)
        });
    }

    fn write_plainly(&mut self, address: Address, storage: Storage, value: Value) {
        let source = match self.immediate(value) {
            Some(bits) => Argument::Immediate(bits),
            None => in_register(self.encode(storage, value), address.width),
        };
        self.push(Opcode::Move, &[Argument::Memory(address), source]);
    }

    fn between_barriers<T>(
        &mut self,
        object: Value,
        slot: Address,
        storage: Storage,
        value: Value,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let needed = storage == Storage::Reference && self.fresh_object != Some(object);
        let hook = |selector: &mut Self, plan: &'a Option<Plan>| {
            let Some(plan) = plan.as_ref().filter(|_| needed) else { return };
            selector.barrier(plan, |selector, argument| match argument {
                OBJECT_ARGUMENT => selector.read(object),
                SLOT_ARGUMENT => Argument::Memory(slot),
                _ => selector.register_or_immediate(value),
            });
        };
        hook(self, &self.target.before_write);
        let result = write(self);
        hook(self, &self.target.after_write);
        result
    }

    fn barrier(&mut self, plan: &'a Plan, mut argument: impl FnMut(&mut Self, usize) -> Argument) {
        let mut arguments = self.plan_registers(plan, 0);
        for (number, &is_read) in plan.reads_argument.iter().enumerate() {
            arguments.push(if is_read { argument(self, number) } else { Argument::Immediate(0) });
        }
        self.push(Opcode::Barrier(plan), &arguments);
    }

    /// Temporaries for the plan's registers from `first` on, and `rax` if it swaps.
    pub(super) fn plan_registers(&mut self, plan: &Plan, first: usize) -> Vec<Argument> {
        let mut registers: Vec<_> = (first..plan.registers).map(|_| temporary(self.variable(Type::Long))).collect();
        if plan.swaps {
            registers.push(fixed_result(self.variable(Type::Long), RAX, true));
        }
        registers
    }

    pub(super) fn atomic(&mut self, access: Access, value: Value) -> VReg {
        let node = &self.graph[value];
        let (address, new) = (self.address(access, node), node.inputs[node.inputs.len() - 1]);
        let (memory, width) = (Argument::Memory(address), address.width);
        let stored = self.stored_type(access.storage, node.ty);
        let old = self.between_barriers(node.inputs[0], address, access.storage, new, |selector| {
            let new = in_register(selector.encode(access.storage, new), width);
            let code = match node.operation {
                Operation::Exchange(_) => Pair(Xchg_rm32_r32, Xchg_rm64_r64).of(width),
                Operation::FetchAndAdd(_) => Pair(Xadd_rm32_r32, Xadd_rm64_r64).of(width),
                _ => {
                    let expected = selector.encode(access.storage, node.inputs[node.inputs.len() - 2]);
                    let old = selector.variable(stored);
                    let arguments = [fixed_result(old, RAX, false), fixed_input(expected, RAX), memory, new];
                    selector.push(Opcode::CompareAndExchange, &arguments);
                    return old;
                }
            };
            selector.define(stored, width, |old| Operand::reg_reuse_def(old, 1), Opcode::Atomic(code), &[new, memory])
        });
        match access.storage {
            Storage::Reference => self.decode(access.storage, old),
            _ => self.extend_if_needed(value, old),
        }
    }
}
