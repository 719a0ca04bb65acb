//! How a block ends.

use bumpalo::collections::Vec;

use super::{BlockId, Condition, Value};

#[derive(Debug)]
pub enum Terminator<'a> {
    Jump(BlockId),
    Branch {
        condition: Condition,
        left: Value,
        right: Value,
        taken: BlockId,
        not_taken: BlockId,
        probability: f32,
    },
    /// On an `Int`. The cases are sorted by key, and several may share a block.
    Switch {
        key: Value,
        cases: Vec<'a, (i32, BlockId)>,
        default: BlockId,
    },
    /// Follows a call with `OnException::Edge`, which is the block's last node. Neither successor has another
    /// predecessor, and `handler` starts with `CaughtException`.
    Catch {
        normal: BlockId,
        handler: BlockId,
    },
    Return(Option<Value>),
    /// Leaves the compiled frame with this exception, which is not null. The frame holds no lock.
    Unwind(Value),
    /// Follows `Deoptimize`.
    Unreachable,
}

impl Terminator<'_> {
    /// A block comes once for each edge that leads to it.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + '_ {
        let (cases, rest) = match *self {
            Terminator::Jump(target) => (&[][..], [Some(target), None]),
            Terminator::Branch { taken: first, not_taken: second, .. }
            | Terminator::Catch { normal: first, handler: second } => (&[][..], [Some(first), Some(second)]),
            Terminator::Switch { ref cases, default, .. } => (&cases[..], [Some(default), None]),
            Terminator::Return(_) | Terminator::Unwind(_) | Terminator::Unreachable => (&[][..], [None, None]),
        };
        cases.iter().map(|&(_, target)| target).chain(rest.into_iter().flatten())
    }

    pub fn inputs(&self) -> impl Iterator<Item = Value> + use<> {
        let inputs = match *self {
            Terminator::Branch { left, right, .. } => [Some(left), Some(right)],
            Terminator::Switch { key: value, .. } | Terminator::Unwind(value) => [Some(value), None],
            Terminator::Return(value) => [value, None],
            Terminator::Jump(_) | Terminator::Catch { .. } | Terminator::Unreachable => [None, None],
        };
        inputs.into_iter().flatten()
    }

    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let inputs = match self {
            Terminator::Branch { left, right, .. } => [Some(left), Some(right)],
            Terminator::Switch { key: value, .. } | Terminator::Unwind(value) => [Some(value), None],
            Terminator::Return(value) => [value.as_mut(), None],
            Terminator::Jump(_) | Terminator::Catch { .. } | Terminator::Unreachable => [None, None],
        };
        inputs.into_iter().flatten()
    }
}
