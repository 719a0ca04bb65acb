//! The points at which a frame may be inspected: recording their snapshots, and keeping their values alive.

use regalloc2::{Operand, OperandKind, VReg};

use super::Selector;
use crate::ir::{Operation, Snapshot, StateId, StateValue, Type, Value, VirtualObject};
use crate::side_tables::{FieldValue, FrameId, FrameValues, ObjectValues, SiteValues, Source, Variable};
use crate::x86_64::lir::{Argument, Instruction, Opcode, Stop, StopId};

impl<'a> Selector<'_, 'a> {
    /// Adds an instruction that stops with the snapshot of `node`, if that has one.
    pub(super) fn push_stopping(&mut self, opcode: Opcode<'a>, arguments: &[Argument], node: Value) {
        let stop = self.graph[node].snapshot.as_ref().map(|snapshot| self.stop(snapshot));
        self.push_with_stop(opcode, arguments, stop);
    }

    pub(super) fn push_with_stop(&mut self, opcode: Opcode<'a>, arguments: &[Argument], stop: Option<StopId>) {
        self.push(opcode, arguments);
        let instruction = self.block.last_mut().expect("one has just been added");
        instruction.stop = stop;
        if instruction.is_safepoint() {
            self.fresh_object = None;
        }
    }

    pub(super) fn stop(&mut self, snapshot: &Snapshot) -> StopId {
        let (frame, mut variables) = self.frame(snapshot.frame);
        let mut values = SiteValues::default();
        if !snapshot.objects.is_empty() || !snapshot.elided_locks.is_empty() {
            let mut named = variables.to_vec();
            values.objects = snapshot.objects.iter().map(|object| self.object(object, &mut named)).collect();
            values.elided_locks = self.sources(&snapshot.elided_locks, &mut named);
            variables = self.distinct(named);
        }
        self.function.stops.push(Stop { frame, variables, values });
        StopId(self.function.stops.len() as u32 - 1)
    }

    fn frame(&mut self, state: StateId) -> (FrameId, &'a [VReg]) {
        if let Some(known) = self.frames[state.index()] {
            return known;
        }
        let frame = &self.graph[state];
        let caller = frame.caller.map(|caller| self.frame(caller));
        let mut named = caller.map_or(Vec::new(), |(_, variables)| variables.to_vec());
        let values = FrameValues {
            locals: self.sources(&frame.locals, &mut named),
            stack: self.sources(&frame.stack, &mut named),
            method_lock: self.source(frame.method_lock, &mut named),
        };
        let record = self.tables.add_frame(frame, caller.map(|(record, _)| record), &values);
        let variables = self.distinct(named);
        *self.frames[state.index()].insert((record, variables))
    }

    fn distinct(&self, mut variables: Vec<VReg>) -> &'a [VReg] {
        variables.sort_unstable_by_key(|variable| variable.vreg());
        variables.dedup();
        self.arena.alloc_slice_copy(&variables)
    }

    fn object(&self, object: &VirtualObject, named: &mut Vec<VReg>) -> ObjectValues {
        let fields = object.fields.iter().map(|&(slot, value)| FieldValue {
            offset: slot.offset,
            size: slot.storage.size(&self.target.layout) as u8,
            value: self.source(value, named),
        });
        let fields = fields.filter(|field| field.value != Source::Zero).collect();
        let mut source = |value| self.source(StateValue::Value(value), named);
        let alternative = object.alternative.map(|other| (source(other.reference), source(other.placeholder)));
        ObjectValues {
            id: object.id,
            shape: object.shape.address().0 as u32,
            length: object.length,
            fields,
            alternative,
        }
    }

    fn sources(&self, entries: &[StateValue], named: &mut Vec<VReg>) -> Vec<Source> {
        entries.iter().map(|&entry| self.source(entry, named)).collect()
    }

    fn source(&self, entry: StateValue, named: &mut Vec<VReg>) -> Source {
        let value = match entry {
            StateValue::Dead => return Source::Zero,
            StateValue::Virtual(id) => return Source::Virtual(id),
            StateValue::Value(value) => value,
        };
        match self.graph[value].operation {
            Operation::Constant(0) => Source::Zero,
            Operation::Constant(bits) => Source::Constant(bits),
            Operation::Object(handle) => Source::Handle(handle.0),
            _ => {
                let variable = self.variables[value.index()].expect("a snapshot comes after its values");
                named.push(variable);
                let name = Variable(variable.vreg() as u32);
                if self.graph[value].ty == Type::Reference { Source::Reference(name) } else { Source::Number(name) }
            }
        }
    }

    /// Moves the block's instructions to the function, with a use of each stop's variables at or after the stop. One
    /// later use in the block is enough, and fewer uses make the allocator quicker and its choices better.
    pub(super) fn keep_alive(&mut self) {
        let (start, stamp) = (self.function.instructions.len(), self.function.blocks.len() as u32 + 1);
        self.used_in.resize(self.function.is_reference.len(), 0);
        for mut instruction in self.block.drain(..).rev() {
            let uses = instruction.operands.iter().filter(|operand| operand.kind() == OperandKind::Use);
            let mark_uses =
                |used_in: &mut [u32]| uses.clone().for_each(|operand| used_in[operand.vreg().vreg()] = stamp);
            let only_reads = instruction.only_reads();
            if only_reads {
                mark_uses(&mut self.used_in);
            }
            let variables = instruction.stops().flat_map(|stop| self.function.stops[stop].variables);
            let unused =
                variables.filter(|variable| std::mem::replace(&mut self.used_in[variable.vreg()], stamp) != stamp);
            let kept = self.graph.list(unused.map(|&variable| Operand::any_use(variable))).into_bump_slice();
            mark_uses(&mut self.used_in);
            match (kept, only_reads) {
                ([], _) => {}
                (_, true) => {
                    instruction.operands =
                        self.graph.list(instruction.operands.iter().chain(kept).copied()).into_bump_slice();
                }
                (operands, false) => self.function.instructions.push(Instruction {
                    opcode: Opcode::Nothing,
                    arguments: &[],
                    operands,
                    named: 0,
                    stop: None,
                    null_check: None,
                }),
            }
            self.function.instructions.push(instruction);
        }
        self.function.instructions[start..].reverse();
    }
}
