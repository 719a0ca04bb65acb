//! Monitors. Each path knows what its frame has locked, and a method whose paths disagree is not compiled.

use heapsmith_classfile::Kind;

use super::Parser;
use super::frame::Frame;
use crate::Bailout;
use crate::emit::Reached;
use crate::ir::{Operation, StateValue, Type, Value};

impl Parser<'_, '_, '_> {
    pub(super) fn monitor_enter(&mut self) -> Reached {
        let object = self.pop_object()?;
        self.checkpoint();
        self.frame.locks.push(Some(object));
        self.move_to(self.index + 1);
        self.append_before(Operation::MonitorEnter, Type::Void, &[object]);
        Ok(())
    }

    pub(super) fn monitor_exit(&mut self) -> Reached {
        let object = self.pop(Kind::Reference);
        if self.frame.locks.pop().is_none_or(|held| held.is_some_and(|held| held != object)) {
            return Err(self.fail(Bailout::UnbalancedLocks));
        }
        self.emitter.append(Operation::MonitorExit, Type::Void, &[object]);
        Ok(())
    }

    /// Before the method returns or throws.
    pub(super) fn unlock_method(&mut self) -> Reached {
        if !self.frame.locks.is_empty() {
            return Err(self.fail(Bailout::UnbalancedLocks));
        }
        if let Some(object) = self.method_lock {
            self.emitter.append(Operation::MonitorExit, Type::Void, &[object]);
        }
        Ok(())
    }

    /// The trips of an unrolled loop lock different objects, and meet in the one handler that unlocks. There the lock
    /// and the slots that hold its object on every path get one phi.
    pub(super) fn merge_locked_objects(&mut self, frames: &mut [Frame]) {
        for level in 0..frames[0].locks.len() {
            let objects: Option<Vec<_>> = frames.iter().map(|frame| *frame.locks.get(level)?).collect();
            let Some(objects) = objects else { continue };
            let holds = |slot: &usize| {
                frames.iter().zip(&objects).all(|(frame, &object)| frame.slots[*slot].value() == Some(object))
            };
            let (holders, merged) = (Vec::from_iter((0..frames[0].top).filter(holds)), self.emitter.merge(&objects));
            for frame in frames.iter_mut() {
                frame.locks[level] = Some(merged);
                holders.iter().for_each(|&slot| frame.slots[slot] = StateValue::Value(merged));
            }
        }
    }

    pub(super) fn merge_locks(&mut self, other: &[Option<Value>]) -> Reached {
        let conflict =
            |(own, other): (&Option<Value>, &Option<Value>)| own.zip(*other).is_some_and(|(own, other)| own != other);
        if self.frame.locks.len() != other.len() || self.frame.locks.iter().zip(other).any(conflict) {
            return Err(self.fail(Bailout::UnbalancedLocks));
        }
        self.frame.locks.iter_mut().zip(other).for_each(|(own, other)| *own = other.and(*own));
        Ok(())
    }
}
