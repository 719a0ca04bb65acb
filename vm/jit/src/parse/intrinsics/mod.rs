//! Library methods that the compiler knows better than their bytecode, or that have none.
//!
//! An expansion finishes the call on the paths that it can handle. If it returns with the path still open, the call is
//! made, or inlined, as any other.

mod arrays;
mod classes;
mod handles;
mod objects;
mod table;
mod unsafe_access;

use super::{Parser, result_type};
use crate::emit::Reached;
use crate::host::{InliningHint, MethodInfo, Substitute};
use crate::ir::{Binary, Condition, MethodId, Operation, Reason, Test, Type, Unary, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Intrinsic {
    Unary(Unary),
    Binary(Binary),
    /// The argument that has this relation to the other.
    Extreme(Condition),
    FloatMaximum,
    IntegerAbsolute,
    FirstArgument,
    IsConstant,
    CheckIndex,
    CurrentThread,
    CallerClass,
    Fence {
        full: bool,
    },
    /// Its bytecode is always inlined.
    Inline,
    KeepAlive,

    RegisterFinalizer,
    GetClass,
    HashCode,
    Clone,
    Box,
    RefersTo,
    AllocateInstance,
    IsInstance,
    IsAssignableFrom,
    Cast,
    IsArray,
    IsInterface,
    IsPrimitive,
    GetSuperclass,

    NewArray,
    ArrayCopy,
    Fill,
    StringEquals,
    Mismatch,
    GetChar,
    PutChar,

    InvokeBasic,
    LinkTo {
        receiver: bool,
        dispatches: bool,
    },
    UnsafeAccess,
}

pub(super) fn inlining_hint(method: &MethodInfo) -> InliningHint {
    match table::find(method) {
        Some(Intrinsic::Inline) => InliningHint::Always,
        _ => method.hint,
    }
}

impl Parser<'_, '_, '_> {
    pub(super) fn expand(&mut self, method: MethodId, info: &MethodInfo, arguments: &[Value]) -> Reached {
        let Some(intrinsic) = table::find(info) else { return self.call_substitute(method, info, arguments) };
        // Without the first every object would escape to its last constructor, and the second has no meaning in bytecode.
        if !matches!(intrinsic, Intrinsic::RegisterFinalizer | Intrinsic::KeepAlive)
            && !self.emitter.compilation.jit.intrinsics
        {
            return Ok(());
        }
        let value = match intrinsic {
            Intrinsic::Unary(unary) => self.emitter.unary(unary, result_type(info), arguments[0]),
            Intrinsic::Binary(binary) => self.emitter.binary(binary, arguments[0], arguments[1]),
            Intrinsic::Extreme(condition) => {
                let constant_first = usize::from(self.emitter.graph.bits(arguments[0]).is_some());
                let (left, right) = (arguments[constant_first], arguments[1 - constant_first]);
                self.emitter.select(Test(left, condition, right), left, right)
            }
            Intrinsic::FloatMaximum => {
                let ty = result_type(info);
                let [left, right] = [0, 1].map(|index| self.emitter.unary(Unary::Negate, ty, arguments[index]));
                let least = self.emitter.binary(Binary::Minimum, left, right);
                self.emitter.unary(Unary::Negate, ty, least)
            }
            Intrinsic::CallerClass => {
                let frame = self.before().frame;
                let callers = Vec::from_iter(self.emitter.graph.frames(frame).skip(1).map(|frame| frame.method));
                let host = self.emitter.host;
                let Some(caller) = callers.into_iter().find(|&method| !host.passes_calls_on(method)) else {
                    return Ok(());
                };
                self.emitter.object(host.class(host.method(caller).class).mirror)
            }
            Intrinsic::IntegerAbsolute => {
                let (value, ty) = (arguments[0], self.emitter.ty(arguments[0]));
                let (zero, negated) = (self.emitter.constant(ty, 0), self.emitter.unary(Unary::Negate, ty, value));
                self.emitter.select(Test(value, Condition::Less, zero), negated, value)
            }
            Intrinsic::FirstArgument => arguments[0],
            Intrinsic::IsConstant => self.emitter.int(self.emitter.handle(arguments[0]).is_some().into()),
            Intrinsic::CurrentThread => self.emitter.pure(Operation::CurrentThread, Type::Reference, &[]),
            Intrinsic::CheckIndex => {
                let zero = self.emitter.constant(self.emitter.ty(arguments[1]), 0);
                let tests = [
                    Test(arguments[1], Condition::GreaterOrEqual, zero),
                    Test(arguments[0], Condition::Below, arguments[1]),
                ];
                if !self.speculate_in_bounds(&tests) {
                    return Ok(());
                }
                arguments[0]
            }
            Intrinsic::Fence { full } => {
                self.emitter.append(Operation::Fence { full }, Type::Void, &[]);
                return self.give(None);
            }
            Intrinsic::KeepAlive => {
                if self.emitter.graph.bits(arguments[0]).is_none() {
                    self.checkpoint();
                    self.emitter.append(Operation::KeepAlive, Type::Void, arguments);
                }
                return self.give(None);
            }
            Intrinsic::Inline => return Ok(()),
            _ => return self.expand_on_objects(intrinsic, method, info, arguments),
        };
        self.give(Some(value))
    }

    fn call_substitute(&mut self, method: MethodId, info: &MethodInfo, arguments: &[Value]) -> Reached {
        let is_wanted = info.trusted && self.emitter.compilation.jit.intrinsics;
        let Some(substitute) = is_wanted.then(|| self.emitter.host.substitute(method)).flatten() else { return Ok(()) };
        let ty = result_type(info);
        let call =
            |address, takes_thread, pure| Operation::CallLeaf { address, takes_thread, pure, only_borrows: true };
        match substitute {
            Substitute::Numeric { address, pure } => {
                let result = self.emitter.append(call(address, false, pure), ty, arguments);
                self.give(Some(result))
            }
            Substitute::Tentative { address } => {
                self.checkpoint();
                let answer = self.emitter.append(call(address, true, false), Type::Long, arguments);
                let is_done = Test(answer, Condition::NotEqual, self.emitter.long(Substitute::DECLINED));
                let result = (ty != Type::Void).then(|| self.emitter.convert(ty, answer));
                self.give_if(is_done, 0.999, result)
            }
        }
    }

    fn expand_on_objects(
        &mut self,
        intrinsic: Intrinsic,
        method: MethodId,
        info: &MethodInfo,
        arguments: &[Value],
    ) -> Reached {
        let (first, second) = (arguments[0], arguments[arguments.len().min(2) - 1]);
        match intrinsic {
            Intrinsic::RegisterFinalizer => self.skip_registration(first),
            Intrinsic::GetClass => self.get_class(first),
            Intrinsic::HashCode => self.identity_hash(first),
            Intrinsic::Clone => self.clone_object(first),
            Intrinsic::Box => self.box_value(method, info, first),
            Intrinsic::RefersTo => self.refers_to(info.class, first, second),
            Intrinsic::AllocateInstance => self.allocate_instance(second),
            Intrinsic::IsInstance => {
                let shape = self.mirrored_shape(first);
                self.give_instance_test(second, shape)
            }
            Intrinsic::IsAssignableFrom => self.is_assignable_from(first, second),
            Intrinsic::Cast => self.cast(first, second),
            Intrinsic::IsArray => self.ask_class(first, |class| class.element.is_some(), Self::has_component),
            Intrinsic::IsInterface => self.ask_class(first, |class| class.is_interface, Self::is_interface),
            Intrinsic::IsPrimitive => self.ask_class(first, |class| class.is_primitive, Self::is_primitive),
            Intrinsic::GetSuperclass => self.get_superclass(first),
            Intrinsic::NewArray => self.new_array_of(first, second),
            Intrinsic::ArrayCopy => self.array_copy(arguments),
            Intrinsic::Fill => self.fill(info, arguments),
            Intrinsic::StringEquals => self.string_equals(first, second),
            Intrinsic::Mismatch => self.mismatch(arguments),
            Intrinsic::GetChar | Intrinsic::PutChar => self.access_char(first, second, arguments.get(2).copied()),
            Intrinsic::InvokeBasic => self.invoke_basic(info, arguments),
            Intrinsic::LinkTo { receiver, dispatches } => self.link_to(info, arguments, receiver, dispatches),
            Intrinsic::UnsafeAccess => self.unsafe_access(info, arguments),
            _ => unreachable!("{intrinsic:?} is expanded by the caller"),
        }
    }

    /// Before a call that has to dispatch.
    pub(super) fn expand_virtual(&mut self, declared: MethodId, info: &MethodInfo, arguments: &[Value]) -> Reached {
        match table::find(info).filter(|_| self.emitter.compilation.jit.intrinsics) {
            Some(Intrinsic::HashCode) => self.inherited_hash(declared, info, arguments[0]),
            _ => Ok(()),
        }
    }

    fn speculate_in_bounds(&mut self, tests: &[Test]) -> bool {
        tests.iter().all(|&test| self.speculate(test, Reason::RangeCheck))
    }

    fn speculate_present(&mut self, object: Value) -> bool {
        let test = self.emitter.nonzero(object);
        self.speculate(test, Reason::NullCheck)
    }
}
