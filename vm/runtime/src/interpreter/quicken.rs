//! Turning a `Link` operation into the specialised one that its resolved reference calls for.

use heapsmith_classfile::{BasicType, Instruction, InvokeKind};
use heapsmith_heap_layout::Shape;
use heapsmith_jit::Counting;

use super::operation::Opcode::{self, *};
use super::operation::{Fields, Operation};
use super::program::Program;
use crate::model::{Behaviour, Class, Dispatch, Field, Link, Method, Site};
use crate::state::{Result, Thread};

/// Gives the operation to run now. `operation` itself is rewritten unless a class that it needs is still being
/// initialised, by this thread: other threads must go on waiting for that.
///
/// `operand` is the object that a type test is about, since testing null resolves nothing.
#[cold]
pub fn quicken(
    thread: &mut Thread,
    method: &'static Method,
    operation: &Operation,
    operand: impl Fn() -> u64,
) -> Result<Fields> {
    let (body, _, origin) = Program::locate(method, std::ptr::from_ref(operation) as usize);
    let site = body.site(origin.bci).expect("a linked instruction has a site");
    let (instruction, _) = body.code.instruction_at(origin.bci)?;
    let fields = |(opcode, c, x): (Opcode, i32, u64)| Fields { opcode, a: operation.a, b: operation.b, c, x };
    if matches!(instruction, Instruction::CheckCast(_) | Instruction::InstanceOf(_)) && operand() == 0 {
        site.record_null();
        return Ok(fields((Constant, 0, 0)));
    }
    let (link, needs) = thread.prepare_site(method, site, &instruction)?;
    let mut quick = fields(specialise(thread, &instruction, site, link, operation.a));
    if thread.vm.options.counting != Counting::Off && matches!(quick.opcode, New | NewArray) {
        (quick.opcode, quick.c) = (NewCounted, (quick.opcode == NewArray).into());
    }
    if needs.is_none_or(Class::is_initialised) {
        operation.rewrite(quick);
    }
    Ok(quick)
}

/// The opcode, `c` and `x`.
fn specialise(
    thread: &Thread,
    instruction: &Instruction,
    site: &Site,
    link: &Link,
    first_argument: u16,
) -> (Opcode, i32, u64) {
    let site = std::ptr::from_ref(site) as u64;
    let shape = || link.class().shape.address().0 as u64;
    let address = |field: &Field| std::ptr::from_ref(field) as u64;
    match (instruction, *link) {
        (Instruction::LoadConstant(_), Link::Class(class)) => (Object, 0, class.mirror.address() as u64),
        (_, Link::Object(Some(object))) => (Object, 0, object.address() as u64),
        (_, Link::Object(None)) => (Constant, 0, 0),
        (_, Link::Primitive(slot)) => (Constant, 0, slot),
        (Instruction::GetStatic(_), Link::Field(field)) => (GetStatic, 0, address(field)),
        (Instruction::PutStatic(_), Link::Field(field)) => (PutStatic, field.is_volatile().into(), address(field)),
        (Instruction::GetField(_), Link::Field(field)) if field.is_referent() => (GetReferent, 0, field.offset.into()),
        (Instruction::GetField(_), Link::Field(field)) => (field_opcodes(field).0, 0, field.offset.into()),
        (_, Link::Field(field)) => (field_opcodes(field).1, field.is_volatile().into(), field.offset.into()),
        (Instruction::New(_), _) => (New, 0, shape()),
        (Instruction::NewMultiArray { dimensions, .. }, _) => (NewMultiArray, (*dimensions).into(), shape()),
        (Instruction::CheckCast(_), _) => (CheckCast, (shape() / Shape::SIZE as u64) as i32, site),
        (Instruction::InstanceOf(_), _) => (InstanceOf, (shape() / Shape::SIZE as u64) as i32, site),
        (_, Link::Class(_)) => (NewArray, 0, shape()),
        (_, Link::Adapter { target, .. }) => {
            (CallAdapter, i32::from(first_argument) + i32::from(target.argument_slots) - 1, site)
        }
        (&Instruction::Invoke(kind, _), Link::Method(callee)) => match (kind, callee.dispatch) {
            (InvokeKind::Static, _) => (CallStatic, 0, callee.address() as u64),
            _ if callee.behaviour == Behaviour::Native
                && callee.is_constructor()
                && callee.class == thread.vm.core.object =>
            {
                (ConstructObject, 0, callee.address() as u64)
            }
            (InvokeKind::Special, _) | (_, Dispatch::Direct) => (CallDirect, 0, callee.address() as u64),
            (_, Dispatch::Virtual(index)) => (CallVirtual, index as i32, site),
            (_, Dispatch::Interface(_)) => (CallInterface, 0, site),
        },
        (_, Link::Method(_) | Link::Failed(_)) => unreachable!("{instruction:?} did not resolve to that"),
    }
}

/// The get and the put.
fn field_opcodes(field: &Field) -> (Opcode, Opcode) {
    match field.basic_type {
        BasicType::Boolean => (GetByte, PutBoolean),
        BasicType::Byte => (GetByte, PutByte),
        BasicType::Char => (GetChar, Put16),
        BasicType::Short => (GetShort, Put16),
        BasicType::Int | BasicType::Float => (Get32, Put32),
        BasicType::Long | BasicType::Double => (Get64, Put64),
        BasicType::Reference | BasicType::Void => (GetReference, PutReference),
    }
}
