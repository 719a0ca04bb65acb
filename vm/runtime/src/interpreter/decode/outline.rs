//! A method's instructions, with the depth of the operand stack before each and the places that jumps reach.

use heapsmith_classfile::{Code, ConstantPool, FormatError, Instruction, Kind, Result};

pub struct Step {
    pub bci: u16,
    pub instruction: Instruction,
    /// `None` if the instruction cannot be reached.
    pub depth: Option<u16>,
    pub pops: u16,
    pub pushes: Option<Kind>,
    pub is_target: bool,
    /// Control can come here from the same or a later instruction.
    pub is_loop_header: bool,
}

pub struct Outline {
    pub steps: Vec<Step>,
    /// The index of the step at each bytecode index.
    indices: Vec<u16>,
}

fn defect<T>(cause: &str) -> Result<T> {
    Err(FormatError(cause.into()))
}

impl Outline {
    pub fn new(code: &Code, pool: &ConstantPool) -> Result<Outline> {
        let mut outline =
            Outline { steps: Vec::with_capacity(code.bytes.len() / 2 + 1), indices: vec![u16::MAX; code.bytes.len()] };
        for decoded in code.instructions() {
            let (bci, instruction) = decoded?;
            let (pops, pushes) = instruction.stack_effect(pool)?;
            outline.indices[usize::from(bci)] = outline.steps.len() as u16;
            let pops = pops as u16;
            outline.steps.push(Step {
                bci,
                instruction,
                depth: None,
                pops,
                pushes,
                is_target: false,
                is_loop_header: false,
            });
        }
        let mut work = vec![(0, 0)];
        for handler in &code.handlers {
            work.push((outline.mark_target(handler.handler, handler.end.saturating_sub(1))?, 1));
        }
        while let Some((index, depth)) = work.pop() {
            outline.follow(code, index, depth, &mut work)?;
        }
        Ok(outline)
    }

    pub fn index_at(&self, bci: u16) -> usize {
        self.indices[usize::from(bci)].into()
    }

    fn mark_target(&mut self, bci: u16, from: u16) -> Result<usize> {
        let index = self.indices.get(usize::from(bci)).map_or(usize::MAX, |&index| index.into());
        let Some(step) = self.steps.get_mut(index) else { return defect("Illegal target of jump or branch") };
        step.is_target = true;
        step.is_loop_header |= bci <= from;
        Ok(index)
    }

    /// Sets depths from the step at `index` on, until control leaves or meets steps that have theirs.
    fn follow(&mut self, code: &Code, mut index: usize, mut depth: u16, work: &mut Vec<(usize, u16)>) -> Result<()> {
        loop {
            let Some(step) = self.steps.get_mut(index) else { return defect("Falling off the end of the code") };
            match step.depth.replace(depth) {
                Some(known) if known == depth => return Ok(()),
                Some(_) => return defect("Inconsistent stack height"),
                None => {}
            }
            let (pushed, last_local) = match step.instruction {
                Instruction::Shuffle(shuffle) => (shuffle.push.len(), 0),
                Instruction::Load(kind, local) => (kind.slots(), usize::from(local) + kind.slots()),
                Instruction::Store(kind, local) => (0, usize::from(local) + kind.slots()),
                Instruction::Increment(local, _) => (0, usize::from(local) + 1),
                Instruction::Jsr(_) | Instruction::Ret(_) => return defect("A subroutine that cannot be inlined"),
                _ => (step.pushes.map_or(0, Kind::slots), 0),
            };
            let Some(rest) = depth.checked_sub(step.pops) else { return defect("Operand stack underflow") };
            if usize::from(depth).max(usize::from(rest) + pushed) > code.max_stack.into() {
                return defect("Operand stack overflow");
            }
            if last_local > code.max_locals.into() {
                return defect("Illegal local variable number");
            }
            depth = rest + pushed as u16;
            let (bci, falls_through) = (step.bci, step.instruction.falls_through());
            for target in Vec::from_iter(step.instruction.targets()) {
                work.push((self.mark_target(target, bci)?, depth));
            }
            if !falls_through {
                return Ok(());
            }
            index += 1;
        }
    }
}
