//! The graph as text, for dumps and tests.

use std::fmt::{Display, Formatter, Result};

use super::{Access, BlockId, Call, Graph, Location, Operation, Order, Snapshot, StateValue, Terminator, Type, Value};

impl Display for BlockId {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "b{}", self.0)
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{:?} +{}", self.storage, self.offset)?;
        if let Some(shift) = self.shift {
            write!(out, " <<{shift}")?;
        }
        if self.order != Order::Plain {
            write!(out, " {:?}", self.order)?;
        }
        match self.location {
            Location::Field(_) | Location::Element => Ok(()),
            other => write!(out, " {other:?}"),
        }
    }
}

impl Display for Operation<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Operation::Binary(binary) => write!(out, "{binary:?}"),
            Operation::Unary(unary) => write!(out, "{unary:?}"),
            Operation::Load(access) => write!(out, "Load {access}"),
            Operation::Store(access) => write!(out, "Store {access}"),
            Operation::CompareAndExchange(access) => write!(out, "CompareAndExchange {access}"),
            Operation::Exchange(access) => write!(out, "Exchange {access}"),
            Operation::FetchAndAdd(access) => write!(out, "FetchAndAdd {access}"),
            Operation::New { shape, fields } | Operation::NewArray { shape, fields } => {
                let name = if shape.0.is_array() { "NewArray" } else { "New" };
                write!(out, "{name} {:#x}", shape.0.address().0)?;
                fields.iter().try_for_each(|field| write!(out, " +{}", field.offset))
            }
            Operation::Call(Call { callee, on_exception, .. }) => write!(out, "Call {callee:x?} {on_exception:?}"),
            Operation::RefusesParcel(contents) => write!(out, "RefusesParcel {:#x}", contents.class.0.address().0),
            Operation::Narrow(contents) => write!(out, "Narrow {:#x}", contents.class.0.address().0),
            other => write!(out, "{other:?}"),
        }
    }
}

impl Graph<'_> {
    /// Constants appear as their values.
    fn operand(&self, value: Value) -> String {
        match (self[value].operation, self[value].ty) {
            (Operation::Constant(_), Type::Reference) => "null".into(),
            (Operation::Constant(bits), Type::Long) => format!("{bits}L"),
            (Operation::Constant(bits), Type::Float) => format!("{:?}f", f32::from_bits(bits as u32)),
            (Operation::Constant(bits), Type::Double) => format!("{:?}", f64::from_bits(bits as u64)),
            (Operation::Constant(bits), _) => bits.to_string(),
            (Operation::Object(handle), _) => format!("@{:x}", handle.0),
            _ => format!("v{}", value.0),
        }
    }

    fn state_values<'v>(&self, values: impl IntoIterator<Item = &'v StateValue>) -> String {
        let text = |value: &StateValue| match *value {
            StateValue::Dead => "_".into(),
            StateValue::Value(value) => self.operand(value),
            StateValue::Virtual(id) => format!("#{id}"),
        };
        values.into_iter().map(text).collect::<Vec<_>>().join(" ")
    }

    fn write_snapshot(&self, out: &mut Formatter, snapshot: &Snapshot) -> Result {
        for frame in self.frames(snapshot.frame) {
            write!(
                out,
                " [{}: {} | {}]",
                frame.bci,
                self.state_values(&frame.locals),
                self.state_values(&frame.stack)
            )?;
        }
        for object in &snapshot.objects {
            write!(out, " #{}={{{}}}", object.id, self.state_values(object.fields.iter().map(|field| &field.1)))?;
            if let Some(alternative) = object.alternative {
                write!(out, "or {}", self.operand(alternative.reference))?;
            }
        }
        if !snapshot.elided_locks.is_empty() {
            write!(out, " elided({})", self.state_values(&snapshot.elided_locks))?;
        }
        Ok(())
    }

    fn write_node(&self, out: &mut Formatter, value: Value) -> Result {
        let node = &self[value];
        match node.ty {
            Type::Void => write!(out, "  {}", node.operation)?,
            ty => write!(out, "  v{}: {ty:?} = {}", value.0, node.operation)?,
        }
        let inputs: Vec<_> = node.inputs.iter().map(|&input| self.operand(input)).collect();
        write!(out, " ({})", inputs.join(", "))?;
        if let Some(snapshot) = &node.snapshot {
            self.write_snapshot(out, snapshot)?;
        }
        writeln!(out)
    }

    fn write_terminator(&self, out: &mut Formatter, terminator: &Terminator) -> Result {
        let inputs = terminator.inputs().map(|input| self.operand(input)).collect::<Vec<_>>().join(", ");
        match terminator {
            Terminator::Jump(target) => writeln!(out, "  Jump {target}"),
            Terminator::Branch { condition, taken, not_taken, probability, .. } => {
                writeln!(out, "  Branch {condition:?} ({inputs}) {taken} {not_taken} {probability:.3}")
            }
            Terminator::Switch { cases, default, .. } => {
                write!(out, "  Switch ({inputs})")?;
                cases.iter().try_for_each(|(key, target)| write!(out, " {key}:{target}"))?;
                writeln!(out, " {default}")
            }
            Terminator::Catch { normal, handler } => writeln!(out, "  Catch {normal} {handler}"),
            Terminator::Return(_) => writeln!(out, "  Return ({inputs})"),
            Terminator::Unwind(_) => writeln!(out, "  Unwind ({inputs})"),
            Terminator::Unreachable => Ok(()),
        }
    }
}

impl Display for Graph<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for &id in &self.order {
            let block = &self[id];
            write!(out, "{id}: x{:.3}", block.frequency)?;
            block.predecessors.iter().try_for_each(|predecessor| write!(out, " <{predecessor}"))?;
            writeln!(out)?;
            block.phis.iter().chain(&block.nodes).try_for_each(|&value| self.write_node(out, value))?;
            self.write_terminator(out, &block.terminator)?;
        }
        Ok(())
    }
}
