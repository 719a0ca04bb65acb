//! What each instruction does to the frame and the graph.

use heapsmith_classfile::{Arithmetic, BasicType, Constant, Instruction, Kind, Shuffle};

use super::Parser;
use crate::Bailout;
use crate::emit::Reached;
use crate::host::{Link, Routine};
use crate::ir::{Binary, Operation, Reason, StateValue, Type, Unary, Value};

impl Parser<'_, '_, '_> {
    pub(super) fn parse_instruction(&mut self, instruction: &Instruction) -> Reached {
        use Instruction::*;
        let value = match *instruction {
            Null => self.emitter.null(),
            Int(value) => self.emitter.int(value),
            Long(value) => self.emitter.long(value),
            Float(value) => self.emitter.float_constant(Type::Float, value.into()),
            Double(value) => self.emitter.float_constant(Type::Double, value),
            LoadConstant(index) => self.load_constant(index)?,
            Load(_, local) => self.frame.get(local.into()),
            Arithmetic(kind, operation) => self.arithmetic(kind, operation)?,
            Negate(kind) => {
                let value = self.pop(kind);
                self.emitter.unary(Unary::Negate, Type::from(kind), value)
            }
            Convert(from, to) => match (self.pop(from), to.kind()) {
                (value, Some(kind)) if kind != from => self.emitter.convert(Type::from(kind), value),
                (value, _) => self.narrow(value, to),
            },
            Compare { kind, nan_is_greater } => {
                let (right, left) = (self.pop(kind), self.pop(kind));
                self.emitter.pure(Operation::Compare { nan_is_greater }, Type::Int, &[left, right])
            }
            GetStatic(_) | GetField(_) => self.get_field()?,
            ArrayLoad(element) => self.array_load(element)?,
            ArrayLength => {
                let array = self.pop_object()?;
                self.emitter.array_length(array)
            }
            New(_) => self.new_object()?,
            NewPrimitiveArray(element) => {
                let class = self.primitive_array_class(element);
                self.new_array(class)?
            }
            NewReferenceArray(_) => {
                let class = self.linked_class()?;
                self.new_array(class)?
            }
            NewMultiArray { dimensions, .. } => self.new_multi_array(dimensions)?,
            _ => return self.parse_statement(instruction),
        };
        self.push(value);
        Ok(())
    }

    /// The instructions that do not simply push one value.
    fn parse_statement(&mut self, instruction: &Instruction) -> Reached {
        use Instruction::*;
        match *instruction {
            Store(kind, local) => {
                let value = self.pop(kind);
                self.frame.slots[usize::from(local)] = StateValue::Value(value);
            }
            Increment(local, amount) => {
                let sum = self.emitter.binary_by(Binary::Add, self.frame.get(local.into()), amount.into());
                self.frame.slots[usize::from(local)] = StateValue::Value(sum);
            }
            Shuffle(shuffle) => self.shuffle(shuffle),
            PutStatic(_) | PutField(_) => self.put_field()?,
            ArrayStore(element) => self.array_store(element)?,
            Invoke(kind, index) => {
                let _ = self.invoke(kind, index);
                self.gather_results()?;
            }
            InstanceOf(_) => {
                let _ = self.instance_of();
                self.gather_results()?;
            }
            CheckCast(_) => self.check_cast()?,
            MonitorEnter => self.monitor_enter()?,
            MonitorExit => self.monitor_exit()?,
            IfZero(kind, comparison, target) => {
                let (value, zero) = (self.pop(kind), self.emitter.constant(Type::from(kind), 0));
                return Err(self.parse_if(value, comparison, zero, target));
            }
            If(kind, comparison, target) => {
                let (right, left) = (self.pop(kind), self.pop(kind));
                return Err(self.parse_if(left, comparison, right, target));
            }
            Goto(target) => return Err(self.jump(target)),
            Switch(ref switch) => {
                let key = self.pop(Kind::Int);
                return Err(self.parse_switch(key, switch));
            }
            Return(kind) => return self.parse_return(kind),
            Throw => {
                let exception = self.pop_object()?;
                self.checkpoint();
                return Err(self.throw(exception));
            }
            Nop => {}
            _ => unreachable!("{instruction:?} pushes a value, or belongs to a subroutine"),
        }
        Ok(())
    }

    fn shuffle(&mut self, shuffle: Shuffle) {
        let (mut popped, count) = ([StateValue::Dead; 4], usize::from(shuffle.pop));
        self.frame.top -= count;
        popped[..count].copy_from_slice(&self.frame.slots[self.frame.top..][..count]);
        shuffle.push.iter().for_each(|&index| self.frame.push_slot(popped[usize::from(index)]));
    }

    fn load_constant(&mut self, index: u16) -> Reached<Value> {
        Ok(match self.info.pool.get(index) {
            Constant::Int(value) => self.emitter.int(value),
            Constant::Long(value) => self.emitter.long(value),
            Constant::Float(value) => self.emitter.constant(Type::Float, value.to_bits().into()),
            Constant::Double(value) => self.emitter.constant(Type::Double, value.to_bits() as i64),
            _ => match (self.link()?, self.info.pool.loadable_kind(index)) {
                (Link::Class(class), _) => self.emitter.object(self.emitter.host.class(class).mirror),
                (Link::Literal(literal), Ok(kind)) => self.emitter.literal(Type::from(kind), literal),
                _ => return Err(self.fail(Bailout::UnusableCode)),
            },
        })
    }

    fn arithmetic(&mut self, kind: Kind, operation: Arithmetic) -> Reached<Value> {
        use Binary::*;
        const OPERATIONS: [Binary; 11] =
            [Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, UnsignedShiftRight, And, Or, Xor];
        let right = self.pop(if operation.is_shift() { Kind::Int } else { kind });
        let (left, binary) = (self.pop(kind), OPERATIONS[operation as usize]);
        if matches!(binary, Divide | Remainder) && !Type::from(kind).is_floating() {
            let test = self.emitter.nonzero(right);
            self.check(test, Reason::ZeroDivisor, Routine::ThrowDivisionByZero, &[])?;
        }
        Ok(self.emitter.binary(binary, left, right))
    }

    /// The value as a field, an element or a result of this type holds it.
    pub(super) fn narrow(&mut self, value: Value, to: BasicType) -> Value {
        match to {
            BasicType::Boolean => self.emitter.binary_by(Binary::And, value, 1),
            BasicType::Byte => self.emitter.unary(Unary::ToByte, Type::Int, value),
            BasicType::Char => self.emitter.unary(Unary::ToChar, Type::Int, value),
            BasicType::Short => self.emitter.unary(Unary::ToShort, Type::Int, value),
            _ => value,
        }
    }
}
