//! Replacing `jsr` and `ret` by a copy of the subroutine for each call, so that nothing else has to know of them.
//!
//! A `jsr` becomes a push of null and a jump, and a `ret` a jump back. An instruction that several enclosing routines
//! reach belongs to the outermost, which is how control leaves a subroutine by a branch or an exception.

use std::collections::{BTreeMap, BTreeSet};

use crate::budget::{Budget, SEARCH};
use crate::{Code, ExceptionHandler, Instruction, Result, malformed};

const ACONST_NULL: u8 = 1;
const GOTO: u8 = 167;
const JSR: u8 = 168;
const LOOKUPSWITCH: u8 = 171;
const JSR_W: u8 = 201;

/// One copy of the method's main body or of a subroutine.
struct Copy {
    entry: u16,
    /// The copy that calls it, and where that goes on.
    caller: Option<(usize, u16)>,
    /// Where each of its instructions starts in the new code, and where the last one ends.
    starts: BTreeMap<u16, usize>,
    end: usize,
}

/// An operand that gets its distance once every copy has its place.
struct Jump {
    instruction: usize,
    operand: usize,
    wide: bool,
    copy: usize,
    target: u16,
}

struct Inliner<'c, 'a> {
    code: &'c Code<'a>,
    /// The instructions that each entry reaches without entering a subroutine.
    extents: BTreeMap<u16, BTreeSet<u16>>,
    copies: Vec<Copy>,
    bytes: Vec<u8>,
    jumps: Vec<Jump>,
    origins: Vec<(u16, u16)>,
    budget: Budget,
}

pub(crate) fn inline(code: Code) -> Result<Code> {
    let has_jsr = || code.instructions().any(|decoded| matches!(decoded, Ok((_, Instruction::Jsr(_)))));
    if !(code.bytes.contains(&JSR) || code.bytes.contains(&JSR_W)) || !has_jsr() {
        return Ok(code);
    }
    let (extents, copies, bytes, jumps, origins) = Default::default();
    let budget = Budget::for_code(u16::MAX.into());
    let mut inliner = Inliner { code: &code, extents, copies, bytes, jumps, origins, budget };
    inliner.add_copy(0, None)?;
    let mut next = 0;
    while next < inliner.copies.len() {
        inliner.emit_copy(next)?;
        next += 1;
    }
    inliner.patch_jumps()?;
    let (handlers, Inliner { bytes, origins, .. }) = (inliner.handlers()?, inliner);
    Ok(Code { bytes: bytes.into(), handlers, origins, ..code })
}

fn too_large<T>() -> Result<T> {
    malformed("Method is too large once its subroutines are inlined")
}

impl Inliner<'_, '_> {
    /// This copy, and then those that it was called from.
    fn chain(&self, copy: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(copy), |&copy| self.copies[copy].caller.map(|caller| caller.0))
            .inspect(|_| self.budget.charge(2 * SEARCH))
    }

    fn owner(&self, copy: usize, bci: u16) -> Option<usize> {
        self.chain(copy).filter(|&copy| self.extents[&self.copies[copy].entry].contains(&bci)).last()
    }

    fn add_copy(&mut self, entry: u16, caller: Option<(usize, u16)>) -> Result<usize> {
        if caller.is_some_and(|(caller, _)| self.chain(caller).any(|outer| self.copies[outer].entry == entry)) {
            return malformed("Recursive call to jsr entry");
        }
        if !self.extents.contains_key(&entry) {
            let (mut extent, mut work) = (BTreeSet::new(), vec![entry]);
            while let Some(bci) = work.pop() {
                if extent.insert(bci) {
                    let (instruction, next) = self.code.instruction_at(bci)?;
                    let waiting = work.len();
                    work.extend(instruction.targets().filter(|_| !matches!(instruction, Instruction::Jsr(_))));
                    // A subroutine that never returns may be called by the last instruction.
                    work.extend(
                        Some(next)
                            .filter(|&next| instruction.falls_through() && usize::from(next) < self.code.bytes.len()),
                    );
                    work.extend(
                        self.code.handlers.iter().filter(|handler| handler.covers(bci)).map(|handler| handler.handler),
                    );
                    self.budget.spend(2 * SEARCH * (work.len() - waiting) + self.code.handlers.len())?;
                }
            }
            self.extents.insert(entry, extent);
        }
        self.copies.push(Copy { entry, caller, starts: BTreeMap::new(), end: 0 });
        Ok(self.copies.len() - 1)
    }

    fn emit_copy(&mut self, copy: usize) -> Result<()> {
        let mut own = Vec::new();
        for &bci in &self.extents[&self.copies[copy].entry] {
            own.extend(Some(bci).filter(|&bci| self.owner(copy, bci) == Some(copy)));
            self.budget.spend(1)?;
        }
        for (position, &bci) in own.iter().enumerate() {
            let (instruction, next) = self.code.instruction_at(bci)?;
            let start = self.bytes.len();
            self.copies[copy].starts.insert(bci, start);
            self.origins.push((start as u16, bci));
            match instruction {
                Instruction::Jsr(entry) => {
                    let callee = self.add_copy(entry, Some((copy, next)))?;
                    self.bytes.push(ACONST_NULL);
                    self.branch(GOTO, callee, entry);
                }
                Instruction::Ret(local) => {
                    let (caller, after) = self.returns_to(copy, local)?;
                    self.branch(GOTO, caller, after);
                }
                Instruction::Goto(target) => self.branch(GOTO, copy, target),
                Instruction::If(_, _, target) | Instruction::IfZero(_, _, target) => {
                    self.branch(self.code.bytes[usize::from(bci)], copy, target);
                }
                Instruction::Switch(ref switch) => {
                    self.bytes.push(LOOKUPSWITCH);
                    self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
                    self.operand(start, true, copy, switch.default);
                    self.bytes.extend((switch.cases.len() as u32).to_be_bytes());
                    for &(key, target) in &switch.cases {
                        self.bytes.extend(key.to_be_bytes());
                        self.operand(start, true, copy, target);
                    }
                }
                _ => self.bytes.extend(&self.code.bytes[bci.into()..next.into()]),
            }
            if instruction.falls_through()
                && !matches!(instruction, Instruction::Jsr(_))
                && own.get(position + 1) != Some(&next)
            {
                self.branch(GOTO, copy, next);
            }
            if self.bytes.len() > u16::MAX.into() {
                return too_large();
            }
        }
        self.copies[copy].end = self.bytes.len();
        Ok(())
    }

    /// The caller of the subroutine that began by storing its return address in `local`, or else of the innermost.
    fn returns_to(&self, copy: usize, local: u16) -> Result<(usize, u16)> {
        let stores_it = |&copy: &usize| {
            let first = self.code.instruction_at(self.copies[copy].entry);
            matches!(first, Ok((Instruction::Store(_, stored), _)) if stored == local)
        };
        self.copies[self.chain(copy).find(stores_it).unwrap_or(copy)]
            .caller
            .map_or_else(|| malformed("ret outside a subroutine"), Ok)
    }

    fn branch(&mut self, opcode: u8, copy: usize, target: u16) {
        self.bytes.push(opcode);
        self.operand(self.bytes.len() - 1, false, copy, target);
    }

    fn operand(&mut self, instruction: usize, wide: bool, copy: usize, target: u16) {
        self.jumps.push(Jump { instruction, operand: self.bytes.len(), wide, copy, target });
        self.bytes.extend(&[0; 4][..if wide { 4 } else { 2 }]);
    }

    fn place_of(&self, copy: usize, bci: u16) -> Option<usize> {
        self.copies[self.owner(copy, bci)?].starts.get(&bci).copied()
    }

    fn patch_jumps(&mut self) -> Result<()> {
        for Jump { instruction, operand, wide, copy, target } in std::mem::take(&mut self.jumps) {
            let Some(place) = self.place_of(copy, target) else { return malformed("Falling off the end of the code") };
            self.budget.spend(1)?;
            let distance = place as i32 - instruction as i32;
            match i16::try_from(distance) {
                _ if wide => self.bytes[operand..][..4].copy_from_slice(&distance.to_be_bytes()),
                Ok(near) => self.bytes[operand..][..2].copy_from_slice(&near.to_be_bytes()),
                Err(_) => return too_large(),
            }
        }
        Ok(())
    }

    fn handlers(&self) -> Result<Vec<ExceptionHandler>> {
        self.budget.spend(2 * SEARCH * self.copies.len() * self.code.handlers.len())?;
        let copies = self
            .copies
            .iter()
            .enumerate()
            .flat_map(|copy| self.code.handlers.iter().map(move |handler| (copy, handler)));
        let translate = |((index, copy), handler): ((usize, &Copy), &ExceptionHandler)| {
            let [start, end] = [handler.start, handler.end]
                .map(|bci| copy.starts.range(bci..).next().map_or(copy.end, |entry| *entry.1) as u16);
            let place = (start < end).then(|| self.place_of(index, handler.handler))??;
            Some(ExceptionHandler { start, end, handler: place as u16, ..*handler })
        };
        let handlers =
            Vec::from_iter(copies.take_while(|_| !self.budget.is_spent()).filter_map(translate).take(1 << 16));
        self.budget.spend(1)?;
        if handlers.len() > u16::MAX.into() { too_large() } else { Ok(handlers) }
    }
}
