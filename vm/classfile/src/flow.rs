//! The kind of every local and operand-stack slot at every instruction, by dataflow.
//!
//! The interpreter's roots and the compiler's entry for on-stack replacement both come from here.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Code, ConstantPool, Instruction, Kind, Result, malformed};

/// `None` is a slot that may not be read: unset, the second half of a long or double, or of mixed kinds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameKinds {
    pub locals: Vec<Option<Kind>>,
    pub stack: Vec<Option<Kind>>,
}

impl Instruction {
    /// The slots that it pops, and the value that it pushes. A shuffle pushes what its own table says.
    pub fn stack_effect(&self, pool: &ConstantPool) -> Result<(usize, Option<Kind>)> {
        use Instruction::*;
        let (int, reference) = (Some(Kind::Int), Some(Kind::Reference));
        Ok(match *self {
            Nop | Increment(..) | Goto(_) | Ret(_) => (0, None),
            Null | New(_) => (0, reference),
            Int(_) | Jsr(_) => (0, int),
            Long(_) => (0, Some(Kind::Long)),
            Float(_) => (0, Some(Kind::Float)),
            Double(_) => (0, Some(Kind::Double)),
            LoadConstant(index) => (0, Some(pool.loadable_kind(index)?)),
            Load(kind, _) => (0, Some(kind)),
            Store(kind, _) => (kind.slots(), None),
            ArrayLoad(element) => (2, element.kind()),
            ArrayStore(element) => (2 + element.slots(), None),
            ArrayLength | InstanceOf(_) => (1, int),
            Shuffle(shuffle) => (shuffle.pop.into(), None),
            Arithmetic(kind, operation) if operation.is_shift() => (kind.slots() + 1, Some(kind)),
            Arithmetic(kind, _) => (2 * kind.slots(), Some(kind)),
            Negate(kind) => (kind.slots(), Some(kind)),
            Convert(from, to) => (from.slots(), to.kind()),
            Compare { kind, .. } => (2 * kind.slots(), int),
            IfZero(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, None),
            If(..) => (2, None),
            Return(kind) => (kind.map_or(0, Kind::slots), None),
            GetStatic(index) => (0, Some(pool.field_kind(index)?)),
            PutStatic(index) => (pool.field_kind(index)?.slots(), None),
            GetField(index) => (1, Some(pool.field_kind(index)?)),
            PutField(index) => (1 + pool.field_kind(index)?.slots(), None),
            Invoke(kind, index) => {
                let signature = pool.signature(index)?;
                (signature.parameter_slots + usize::from(kind.has_receiver()), signature.result_type().kind())
            }
            NewPrimitiveArray(_) | NewReferenceArray(_) | CheckCast(_) => (1, reference),
            NewMultiArray { dimensions, .. } => (dimensions.into(), reference),
        })
    }
}

impl FrameKinds {
    /// Moves past one instruction.
    pub fn apply(&mut self, instruction: &Instruction, pool: &ConstantPool) -> Result<()> {
        let (pops, pushed) = instruction.stack_effect(pool)?;
        let Some(depth) = self.stack.len().checked_sub(pops) else { return malformed("Operand stack underflow") };
        match *instruction {
            Instruction::Shuffle(shuffle) => {
                let popped = self.stack.split_off(depth);
                self.stack.extend(shuffle.push.iter().map(|&index| popped[usize::from(index)]));
                return Ok(());
            }
            Instruction::Store(_, local) => {
                let local = usize::from(local);
                let Some(home) = self.locals.get_mut(local..local + pops) else {
                    return malformed("Illegal local variable number");
                };
                home.copy_from_slice(&self.stack[depth..]);
                if local > 0 && self.locals[local - 1].is_some_and(|kind| kind.slots() == 2) {
                    self.locals[local - 1] = None;
                }
            }
            _ => {}
        }
        self.stack.truncate(depth);
        self.stack.extend(pushed.into_iter().flat_map(slots_of));
        Ok(())
    }
}

fn slots_of(kind: Kind) -> impl Iterator<Item = Option<Kind>> {
    [Some(kind), None].into_iter().take(kind.slots())
}

/// The kinds on entry to each reachable block of a method that has no subroutines.
#[derive(Debug)]
pub struct Flow {
    /// Without the last locals, if nothing ever sets them.
    entries: BTreeMap<u16, FrameKinds>,
}

impl Flow {
    /// `parameters` includes the receiver.
    pub fn analyse(code: &Code, pool: &ConstantPool, parameters: impl Iterator<Item = Kind>) -> Result<Flow> {
        let mut locals: Vec<_> = parameters.flat_map(slots_of).collect();
        let mut leaders: BTreeSet<u16> = code.handlers.iter().map(|handler| handler.handler).collect();
        for instruction in code.instructions() {
            let (_, instruction) = instruction?;
            leaders.extend(instruction.targets());
            locals.resize(locals.len().max(instruction.written_locals()), None);
        }
        let mut flow = Flow { entries: BTreeMap::from([(0, FrameKinds { locals, stack: Vec::new() })]) };
        let mut work = BTreeSet::from([0]);
        while let Some(mut bci) = work.pop_first() {
            let mut frame = flow.entries[&bci].clone();
            loop {
                for handler in code.handlers.iter().filter(|handler| handler.covers(bci)) {
                    flow.merge(handler.handler, &frame.locals, &[Some(Kind::Reference)], &mut work)?;
                }
                let (instruction, next) = code.instruction_at(bci)?;
                frame.apply(&instruction, pool)?;
                let joins = instruction.falls_through() && leaders.contains(&next);
                for target in instruction.targets().chain(joins.then_some(next)) {
                    flow.merge(target, &frame.locals, &frame.stack, &mut work)?;
                }
                if joins || !instruction.falls_through() {
                    break;
                }
                bci = next;
            }
        }
        Ok(flow)
    }

    fn merge(
        &mut self,
        bci: u16,
        locals: &[Option<Kind>],
        stack: &[Option<Kind>],
        work: &mut BTreeSet<u16>,
    ) -> Result<()> {
        let entry = self.entries.entry(bci).or_insert_with(|| {
            work.insert(bci);
            FrameKinds { locals: locals.to_vec(), stack: stack.to_vec() }
        });
        if entry.stack.len() != stack.len() {
            return malformed("Inconsistent stack height");
        }
        for (known, new) in entry.locals.iter_mut().chain(&mut entry.stack).zip(locals.iter().chain(stack)) {
            if known.is_some() && known != new {
                *known = None;
                work.insert(bci);
            }
        }
        Ok(())
    }

    /// The kinds before the reachable instruction at `bci`.
    pub fn kinds_at(&self, code: &Code, pool: &ConstantPool, bci: u16) -> Result<FrameKinds> {
        let (&start, entry) = self.entries.range(..=bci).next_back().expect("index zero is a block");
        let (mut at, mut frame) = (start, entry.clone());
        frame.locals.resize(code.max_locals.into(), None);
        while at < bci {
            let (instruction, next) = code.instruction_at(at)?;
            frame.apply(&instruction, pool)?;
            at = next;
        }
        Ok(frame)
    }
}
