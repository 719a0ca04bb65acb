//! Following a method's control flow, by type checking (JVMS 4.10.1) or by type inference (4.10.2).

use std::collections::{BTreeMap, BTreeSet};

use super::instructions::Checker;
use super::types::{Frame, OBJECT, Type, Types};
use super::{Failure, Hierarchy, Outcome, reject, stack_map};
use crate::budget::{Budget, KEPT_SLOT, SEARCH};
use crate::{ClassFile, FormatError, Member, Signature, access};

/// The first version with stack maps, and the only one that may fall back on inference.
const STACK_MAPS: u16 = 50;

struct Walk<'c, 'h, H> {
    checker: Checker<'c, 'h, H>,
    /// Whether an instruction starts at each index.
    starts: Vec<bool>,
    /// The locals up to the last that is stored to. [`crate::Flow`] follows them all, whatever the frames declare.
    written_locals: usize,
    /// The type that each handler catches.
    caught: Vec<Type>,
    /// Declared, or inferred so far.
    frames: BTreeMap<u16, Frame>,
    /// In inference, the frames that have changed.
    work: Option<BTreeSet<u16>>,
}

pub fn verify<H: Hierarchy>(file: &ClassFile, method: &Member, types: &mut Types<H>) -> Outcome<(), H> {
    let (name, descriptor) = (file.pool.utf8(method.name)?, file.pool.utf8(method.descriptor)?);
    let Some(code) = file.code(method.attributes)? else { return Ok(()) };
    let Some(signature) = Signature::parse(descriptor) else { return reject("Illegal method signature") };
    types.budget = Budget::for_code(code.bytes.len());
    let mut initial = Frame { this_uninitialized: name == "<init>" && file.name()? != OBJECT, ..Frame::default() };
    if method.access & access::STATIC == 0 && name != "<clinit>" {
        initial.locals.push(if initial.this_uninitialized { Type::UninitializedThis } else { Types::<H>::THIS });
    }
    initial.locals.extend(signature.parameters().flat_map(|parameter| types.of_descriptor(parameter).slots()));
    let result = (signature.result != "V").then(|| types.of_descriptor(signature.result));

    let checker = Checker { file, code: &code, types, result, frame: Frame::default(), bci: 0 };
    let mut walk = Walk {
        checker,
        starts: vec![false; code.bytes.len()],
        written_locals: 0,
        caught: Vec::new(),
        frames: BTreeMap::new(),
        work: None,
    };
    let outcome = walk.survey().and_then(|()| match file.major_version {
        ..STACK_MAPS => walk.infer(&initial),
        STACK_MAPS => walk.check(&initial).or_else(|_| walk.infer(&initial)),
        _ => walk.check(&initial),
    });
    outcome.map_err(|failure| match failure {
        Failure::Rejected(cause) => {
            let (class, bci) = (file.name().unwrap_or_default(), code.original_bci(walk.checker.bci));
            Failure::Rejected(format!("{cause}, in {class}.{name}{descriptor} @{bci}"))
        }
        other => other,
    })
}

impl<H: Hierarchy> Walk<'_, '_, H> {
    /// Finds the instructions, and checks the exception table.
    fn survey(&mut self) -> Outcome<(), H> {
        let Checker { code, file, ref mut types, .. } = self.checker;
        for decoded in code.instructions() {
            let (bci, instruction) = decoded?;
            self.starts[usize::from(bci)] = true;
            self.written_locals = self.written_locals.max(instruction.written_locals());
        }
        let throwable = types.named("java/lang/Throwable");
        for handler in &code.handlers {
            if [handler.start, handler.end, handler.handler]
                .iter()
                .any(|&bci| self.starts.get(usize::from(bci)) == Some(&false))
            {
                return Err(Failure::Malformed(FormatError("Illegal exception table range".into())));
            }
            let caught = if handler.catch_type == 0 {
                throwable
            } else {
                types.named(file.pool.class_name(handler.catch_type)?)
            };
            if !types.is_assignable(caught, throwable)? {
                return reject("Catch type is not a subclass of Throwable");
            }
            self.caught.push(caught);
        }
        Ok(())
    }

    fn check(&mut self, initial: &Frame) -> Outcome<(), H> {
        let Checker { code, file, ref mut types, .. } = self.checker;
        self.frames =
            stack_map::parse(code, &file.pool, initial, &self.starts, types).map_err(|failure| match failure {
                Failure::Rejected(cause) if !types.budget.is_spent() => {
                    Failure::Malformed(FormatError(format!("StackMapTable format error: {cause}")))
                }
                other => other,
            })?;
        if self.frames.keys().any(|&bci| self.starts.get(usize::from(bci)) != Some(&true)) {
            return reject("StackMapTable error: bad offset");
        }
        self.checker.frame = initial.clone();
        let (mut bci, mut falls_in) = (0, true);
        while usize::from(bci) < code.bytes.len() {
            self.checker.bci = bci;
            if self.frames.contains_key(&bci) {
                if falls_in {
                    self.reach(bci, None)?;
                }
                self.checker.frame.clone_from(&self.frames[&bci]);
            } else if !falls_in {
                return reject("Expecting a stack map frame");
            }
            (bci, falls_in) = self.step()?;
        }
        if falls_in { reject("Control flow falls through code end") } else { Ok(()) }
    }

    fn infer(&mut self, initial: &Frame) -> Outcome<(), H> {
        let code = self.checker.code;
        let mut joins = BTreeSet::from_iter(code.handlers.iter().map(|handler| handler.handler));
        code.instructions().flatten().for_each(|(_, instruction)| joins.extend(instruction.targets()));
        (self.frames, self.work) = (BTreeMap::from([(0, initial.clone())]), Some(BTreeSet::from([0])));
        while let Some(bci) = self.work.as_mut().and_then(BTreeSet::pop_first) {
            self.checker.frame.clone_from(&self.frames[&bci]);
            self.checker.bci = bci;
            while let (next, true) = self.step()? {
                if usize::from(next) == code.bytes.len() {
                    return reject("Falling off the end of the code");
                }
                if joins.contains(&next) {
                    self.reach(next, None)?;
                    break;
                }
                self.checker.bci = next;
            }
        }
        Ok(())
    }

    /// Checks one instruction and its jumps. Gives the next one's index, and whether control goes on to it.
    fn step(&mut self) -> Outcome<(u16, bool), H> {
        let (instruction, next) = self.checker.code.instruction_at(self.checker.bci)?;
        let Checker { code, bci, ref types, .. } = self.checker;
        types.budget.spend(SEARCH + usize::from(next - bci) + code.handlers.len())?;
        self.reach_handlers()?;
        if self.checker.execute(&instruction)? {
            // A constructor that throws may or may not have initialised its object.
            self.reach_handlers()?;
        }
        instruction.targets().try_for_each(|target| self.reach(target, None))?;
        Ok((next, instruction.falls_through()))
    }

    fn reach_handlers(&mut self) -> Outcome<(), H> {
        let (code, bci) = (self.checker.code, self.checker.bci);
        let mut covering = code.handlers.iter().enumerate().filter(|(_, handler)| handler.covers(bci));
        covering.try_for_each(|(index, handler)| self.reach(handler.handler, Some(self.caught[index])))
    }

    /// Control goes to `target` with the present frame, or with an exception in place of its operands.
    fn reach(&mut self, target: u16, exception: Option<Type>) -> Outcome<(), H> {
        let Checker { ref frame, ref mut types, code, .. } = self.checker;
        let stack = if exception.is_some() { exception.as_slice() } else { &frame.stack };
        if !self.starts[usize::from(target)] {
            return reject("Illegal target of jump or branch");
        }
        if stack.len() > code.max_stack.into() {
            return reject("Operand stack overflow");
        }
        types.budget.spend(SEARCH + self.written_locals.max(frame.locals.len()) + stack.len())?;
        let Some(known) = self.frames.get_mut(&target) else {
            let Some(work) = &mut self.work else {
                return reject(format!("Expecting a stackmap frame at branch target {target}"));
            };
            types.budget.spend(KEPT_SLOT * frame.size())?;
            work.insert(target);
            self.frames.insert(target, Frame { stack: stack.to_vec(), ..frame.clone() });
            return Ok(());
        };
        if known.stack.len() != stack.len() {
            return reject(format!("Inconsistent stack height at {target}"));
        }
        types.budget.charge(known.locals.len().saturating_sub(frame.locals.len()));
        let mut changed = frame.this_uninitialized && !known.this_uninitialized;
        known.this_uninitialized |= changed;
        let locals = known.locals.iter_mut().enumerate().map(|(index, declared)| (declared, frame.local(index), false));
        for (declared, present, on_stack) in
            locals.chain(known.stack.iter_mut().zip(stack).map(|(declared, present)| (declared, *present, true)))
        {
            let merged = if self.work.is_some() { types.merge(*declared, present)? } else { *declared };
            if self.work.is_none() && !types.is_assignable(present, merged)?
                || self.work.is_some() && on_stack && merged == Type::Top
            {
                let (present, declared) = (types.describe(present), types.describe(*declared));
                return reject(format!("Inconsistent frames at {target}: {present} is not assignable to {declared}"));
            }
            changed |= std::mem::replace(declared, merged) != merged;
        }
        match &mut self.work {
            Some(work) if changed => _ = work.insert(target),
            None if changed => return reject(format!("Inconsistent frames at {target}: 'this' is not initialized")),
            _ => {}
        }
        Ok(())
    }
}
