//! The caller's side of a result that travels in a parcel (see `passes::parcels`).
//!
//! After the call, a parcel is copied into a new object. Escape analysis removes that one like any other, and merges it
//! with the real objects that the callee returns when it is interpreted.

use heapsmith_classfile::Instruction;
use heapsmith_heap_layout::Storage;

use super::Parser;
use super::objects::field_access;
use super::summaries::only_borrows_result;
use crate::abi::Parcel;
use crate::emit::Reached;
use crate::host::{FieldInfo, Site};
use crate::ir::{
    Access, Callee, Condition, FieldSlot, Location, Operation, Reason, ShapeId, Stamp, StateId, Test, Type, Value,
};

/// The share of results that is assumed to come in a parcel.
const PACKED: f32 = 0.97;
/// The least executions of a call, for each entry to the compiled code, that are worth the code to unpack its result.
const LEAST_FREQUENCY: f32 = 0.05;

impl Parser<'_, '_, '_> {
    /// The class of the parcel that the current instruction, a call with this state and result, is to accept.
    pub(super) fn expected_parcel(&mut self, callee: Callee, result: Stamp, call: StateId) -> Option<ShapeId> {
        let (host, Callee::Direct(target)) = (self.emitter.host, callee) else { return None };
        if !self.emitter.compilation.uses_parcels() || self.emitter.frequency() < LEAST_FREQUENCY {
            return None;
        }
        // A method that is being compiled has no history yet.
        let is_root = || self.emitter.graph.frames(call).last().is_some_and(|root| root.method == target);
        let class = host.parcel_class(target).or_else(|| result.class.filter(|_| is_root()))?;
        let next = Site { method: self.method, bci: self.outline.instructions.get(self.index + 1)?.0 };
        let Instruction::Invoke(_, index) = self.outline.instructions[self.index].1 else { return None };
        let gives_reference = self.info.pool.signature(index).ok()?.result.starts_with('L');
        let depth = self.frame.top - self.local_count();
        (gives_reference
            && Parcel::can_hold(class.0)
            && host.class(class).is_concrete
            && !host.has_trapped(next, Reason::ReceiverType)
            && only_borrows_result(host, self.outlines, self.method, (self.index + 1, depth), class))
        .then_some(class)
    }

    /// What stands for the result of the current instruction, a call that accepts a parcel of this class.
    pub(super) fn unpack(&mut self, result: Value, class: ShapeId) -> Reached<Value> {
        let (frame, current) = (self.frame.clone(), (self.index, self.top_before, self.state_before));
        self.push(result);
        self.move_to(self.index + 1);
        let parcel = self.emitter.append(Operation::Parcel, Type::Reference, &[]);
        let [packed, plain] = self.emitter.branch(Test(result, Condition::Equal, parcel), PACKED);
        let mut arrivals = Vec::new();
        if self.emitter.follow(packed).is_ok() {
            let copy = self.copy_parcel(parcel, class);
            arrivals.push((self.emitter.suspend(), copy));
        }
        if self.emitter.follow(plain).is_ok() {
            let test = self.emitter.nonzero(result);
            let [present, absent] = self.emitter.branch(test, 0.5);
            arrivals.extend(absent.map(|path| (path, self.emitter.null())));
            let checked = self.emitter.follow(present).and_then(|()| {
                let test = self.emitter.has_class(result, class);
                self.guard(test, Reason::ReceiverType)
            });
            if checked.is_ok() {
                let real = self.emitter.append(Operation::Narrow, Type::Reference, &[result]);
                self.emitter.declare(real, Stamp::object(class));
                arrivals.push((self.emitter.suspend(), real));
            }
        }
        (self.frame, (self.index, self.top_before, self.state_before)) = (frame, current);
        self.emitter.join_values(arrivals)
    }

    fn copy_parcel(&mut self, parcel: Value, class: ShapeId) -> Value {
        let (fields, counts) = (self.emitter.host.instance_fields(class), self.emitter.compilation.counts());
        let mut load = |offset: usize, storage| {
            let access = Access::at(offset as i32, storage, Location::Any);
            let value = self.emitter.append(Operation::Load(access), Type::stored_as(storage), &[parcel]);
            self.emitter.declare(value, Stamp::stored_as(storage));
            value
        };
        let counters = counts.then(|| load(Parcel::CAPACITY, Storage::I64));
        let values = Vec::from_iter(fields.iter().map(|field| load(field.offset as usize, field.storage)));
        let census: &[FieldSlot] = if counters.is_some() { &[FieldSlot::CENSUS] } else { &[] };
        let copy =
            self.append_before(Operation::New { shape: class, fields: census }, Type::Reference, counters.as_slice());
        for (field, value) in fields.iter().zip(values) {
            self.emitter.declare(value, self.declared(field.holder, field.descriptor));
            self.emitter.store(field_access(&FieldInfo { is_volatile: false, ..*field }), copy, None, value);
        }
        copy
    }
}
