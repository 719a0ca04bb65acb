//! The caller's side of a result that travels in a parcel (see `passes::parcels`).
//!
//! After the call, a parcel is copied into a new object. Escape analysis removes that one like any other, and merges it
//! with the real objects that the callee returns when it is interpreted.

use heapsmith_classfile::Instruction;
use heapsmith_heap_layout::Storage;

use super::Parser;
use crate::abi::Parcel;
use crate::bytecode::only_borrows_result;
use crate::emit::{Path, Reached};
use crate::host::{FieldInfo, Link};
use crate::ir::{
    Access, Callee, Condition, Contents, FieldSlot, Location, MethodId, Operation, Reason, ShapeId, Site, Stamp,
    StateId, Test, Type, Value,
};

/// The share of results that is assumed to come in a parcel.
const PACKED: f32 = 0.97;
/// The least executions of a call, for each entry to the compiled code, that are worth the code to unpack its result.
const LEAST_FREQUENCY: f32 = 0.05;

impl Parser<'_, '_, '_> {
    /// The parcel that the current instruction, a call with this state and result, is to accept.
    pub(super) fn expected_parcel(&mut self, callee: Callee, result: Stamp, call: StateId) -> Option<Contents> {
        let (host, Callee::Direct(target)) = (self.emitter.host, callee) else { return None };
        if !self.emitter.compilation.uses_parcels() || self.emitter.frequency() < LEAST_FREQUENCY {
            return None;
        }
        let is_root = self.emitter.graph.frames(call).last().is_some_and(|root| root.method == target);
        let contents =
            host.parcel_of(target).or_else(|| self.guess_parcel(target, result.class.filter(|_| is_root)?))?;
        let next = Site { method: self.method, bci: self.outline.instructions.get(self.index + 1)?.0 };
        let Instruction::Invoke(_, index) = self.outline.instructions[self.index].1 else { return None };
        let gives_reference = self.info.pool.signature(index).ok()?.result.starts_with(['L', '[']);
        let frames = self.emitter.graph.frames(call);
        (gives_reference
            && !host.has_trapped(next, Reason::ReceiverType)
            && only_borrows_result(host, self.outlines, frames, contents.class, is_root))
        .then_some(contents)
    }

    /// For the method that is being compiled, which has no history yet and is declared to return this class.
    fn guess_parcel(&mut self, method: MethodId, class: ShapeId) -> Option<Contents> {
        let (host, layout) = (self.emitter.host, &self.emitter.compilation.layout);
        if !class.0.is_array() {
            return Contents::new(layout, class, 0).filter(|_| host.class(class).is_concrete);
        }
        let outline = self.outlines.of(method, host.method(method).code?)?;
        outline.instructions.windows(2).find_map(|pair| match *pair {
            [
                (_, Instruction::Int(length)),
                (bci, Instruction::NewPrimitiveArray(_) | Instruction::NewReferenceArray(_)),
            ] if matches!(host.link(Site { method, bci }), Some(Link::Class(made)) if made == class) => {
                Contents::new(layout, class, length.into())
            }
            _ => None,
        })
    }

    /// What stands for the result of the current instruction, a call that accepts such a parcel.
    pub(super) fn unpack(&mut self, result: Value, contents: Contents) -> Reached<Value> {
        let frame = self.frame.clone();
        self.push(result);
        let arrivals = self.as_if_at(self.index + 1, |parser| parser.sort_result(result, contents));
        self.frame = frame;
        self.emitter.join_values(arrivals)
    }

    /// The paths on which the result is the parcel, null and a real object, each with what stands for it there.
    fn sort_result(&mut self, result: Value, contents: Contents) -> Vec<(Path, Value)> {
        let parcel = self.emitter.append(Operation::Parcel, Type::Reference, &[]);
        let [packed, plain] = self.emitter.branch(Test(result, Condition::Equal, parcel), PACKED);
        let mut arrivals = Vec::new();
        if self.emitter.follow(packed).is_ok() {
            let copy = self.copy_parcel(parcel, contents);
            arrivals.push((self.emitter.suspend(), copy));
        }
        if self.emitter.follow(plain).is_ok() {
            let test = self.emitter.nonzero(result);
            let [present, absent] = self.emitter.branch(test, 0.5);
            arrivals.extend(absent.map(|path| (path, self.emitter.null())));
            if let Ok(real) = self.emitter.follow(present).and_then(|()| self.expect_like(result, contents)) {
                arrivals.push((self.emitter.suspend(), real));
            }
        }
        arrivals
    }

    fn expect_like(&mut self, object: Value, contents @ Contents { class, length }: Contents) -> Reached<Value> {
        let test = self.emitter.has_class(object, class);
        self.guard(test, Reason::ReceiverType)?;
        if class.0.is_array() {
            let test = Test(self.emitter.array_length(object), Condition::Equal, self.emitter.int(length.into()));
            self.guard(test, Reason::ReceiverType)?;
        }
        let narrowed = self.emitter.append(Operation::Narrow(contents), Type::Reference, &[object]);
        self.emitter.declare(narrowed, Stamp::object(class));
        Ok(narrowed)
    }

    /// How each field or element is written, and what its type promises.
    fn parts(&self, Contents { class, length }: Contents) -> Vec<(Access, Stamp)> {
        let host = self.emitter.host;
        let Some((_, element)) = host.class(class).element else {
            let part = |field: FieldInfo| {
                (FieldInfo { is_volatile: false, ..field }.access(), self.declared(field.holder, field.descriptor))
            };
            return host.instance_fields(class).into_iter().map(part).collect();
        };
        let first = self.element_access(element);
        let at = |index: u8| Access {
            offset: first.offset + (i32::from(index) << class.0.element_shift),
            shift: None,
            ..first
        };
        (0..length).map(|index| (at(index), Stamp::stored_as(first.storage))).collect()
    }

    fn copy_parcel(&mut self, parcel: Value, contents @ Contents { class: shape, length }: Contents) -> Value {
        let (parts, counts) = (self.parts(contents), self.emitter.compilation.counts());
        let mut inputs = Vec::from_iter(shape.0.is_array().then(|| self.emitter.int(length.into())));
        let mut load = |offset, storage, stamp| {
            self.emitter.load(Access::at(offset, storage, Location::Any), parcel, None, Type::stored_as(storage), stamp)
        };
        inputs.extend(counts.then(|| load(Parcel::CAPACITY as i32, Storage::I64, Stamp::of(Type::Long))));
        let values = Vec::from_iter(parts.iter().map(|&(access, stamp)| load(access.offset, access.storage, stamp)));
        let fields: &[FieldSlot] = if counts { &[FieldSlot::CENSUS] } else { &[] };
        let copy = self.append_before(Operation::allocation(shape, fields), Type::Reference, &inputs);
        parts.into_iter().zip(values).for_each(|((access, _), value)| self.emitter.store(access, copy, None, value));
        copy
    }
}
