//! Whether a method that is not inlined can be given an object that lives in its caller's frame.
//!
//! The answer comes from the bytecode, so it holds in every tier. It follows only calls that are statically bound or
//! are on the object itself, whose class is known, so no class that is loaded later makes it false.

use heapsmith_classfile::{BasicType, Instruction, InvokeKind, Kind, access};

use super::outline::{Outlines, handlers_at, index_of};
use crate::host::{Host, Link, MethodInfo};
use crate::ir::{Callee, FrameState, MethodId, ShapeId, Site};

/// The most methods that one question looks into.
const MOST_METHODS: usize = 24;

/// The slots that may hold the object, one bit each.
#[derive(Clone, Copy, Default, PartialEq)]
struct Holders {
    locals: u128,
    stack: u128,
    depth: usize,
}

/// What a method does with the object, if it does not let it escape in any other way.
#[derive(PartialEq)]
enum Use {
    Borrows,
    Returns,
}

struct Search<'s> {
    host: &'s dyn Host,
    class: ShapeId,
    /// The methods that get the object, each with the local in which it arrives.
    reached: Vec<(MethodId, usize)>,
}

/// Whether the method only reads an object of exactly this class that arrives in `local`, writes its numbers, and
/// lends it to methods that do no more.
pub fn only_borrows(host: &dyn Host, outlines: &mut Outlines, method: MethodId, local: usize, class: ShapeId) -> bool {
    Search { host, class, reached: vec![(method, local)] }.follow_all(outlines)
}

/// The same, for the result of the call that these frames are in, innermost first. An inlined method may return it to
/// the frame around it, and the outermost if it `may_return`.
pub fn only_borrows_result<'f, 'a: 'f>(
    host: &dyn Host,
    outlines: &mut Outlines,
    mut frames: impl Iterator<Item = &'f FrameState<'a>>,
    class: ShapeId,
    may_return: bool,
) -> bool {
    let mut search = Search { host, class, reached: Vec::new() };
    let keeps_it = frames.find_map(|FrameState { method, bci, stack, .. }| {
        let start = Holders { locals: 0, stack: 1_u128.unbounded_shl(stack.len() as u32), depth: stack.len() + 1 };
        match search.follow_from(outlines, *method, bci + 1, start) {
            Some(Use::Returns) => None,
            found => Some(found.is_some()),
        }
    });
    keeps_it.unwrap_or(may_return) && search.follow_all(outlines)
}

impl Search<'_> {
    fn follow_all(&mut self, outlines: &mut Outlines) -> bool {
        let mut next = 0;
        while let Some(&(method, local)) = self.reached.get(next) {
            next += 1;
            if next > MOST_METHODS || self.follow(outlines, method, local).is_none() {
                return false;
            }
        }
        true
    }

    fn is_harmless_native(&self, method: &MethodInfo) -> bool {
        let class = self.host.class(self.class);
        match (method.class_name, method.name) {
            _ if !method.trusted => false,
            ("java/lang/Object", "<init>") => !class.has_finalizer,
            ("java/lang/Object", "getClass") => true,
            ("java/lang/System", "arraycopy") => class.element.is_some_and(|element| element.1 != BasicType::Reference),
            _ => false,
        }
    }

    /// `None` if the object may escape.
    fn follow(&mut self, outlines: &mut Outlines, method: MethodId, local: usize) -> Option<()> {
        let info = self.host.method(method);
        if info.code.is_none() {
            return self.is_harmless_native(&info).then_some(());
        }
        if local == 0 && info.access & (access::SYNCHRONIZED | access::STATIC) == access::SYNCHRONIZED {
            return None;
        }
        let start = Holders { locals: 1_u128.checked_shl(local as u32)?, ..Holders::default() };
        (self.follow_from(outlines, method, 0, start)? == Use::Borrows).then_some(())
    }

    /// Starts at the first instruction at or after `bci`.
    fn follow_from(&mut self, outlines: &mut Outlines, method: MethodId, bci: u16, start: Holders) -> Option<Use> {
        let info = self.host.method(method);
        let code = info.code.filter(|code| u32::from(code.max_locals.max(code.max_stack)) < u128::BITS)?;
        let outline = outlines.of(method, code)?;
        let instructions = &outline.instructions;
        let mut known = vec![None::<Holders>; instructions.len()];
        let (mut work, mut found) = (vec![(index_of(instructions, bci), start)], Use::Borrows);
        while let Some((index, new)) = work.pop() {
            let old = *known.get(index)?;
            let before =
                old.map_or(new, |old| Holders { locals: old.locals | new.locals, stack: old.stack | new.stack, ..new });
            if known[index].replace(before) == Some(before) || before.locals | before.stack == 0 {
                continue;
            }
            let (bci, instruction) = &instructions[index];
            if matches!(instruction, Instruction::Return(Some(Kind::Reference)))
                && before.stack >> before.depth.checked_sub(1)? != 0
            {
                found = Use::Returns;
                continue;
            }
            let after = self.step(&info, Site { method, bci: *bci }, instruction, before)?;
            let caught = Holders { stack: 0, depth: 1, ..before };
            work.extend(handlers_at(code, *bci).map(|handler| (index_of(instructions, handler.handler), caught)));
            work.extend(instruction.targets().map(|target| (index_of(instructions, target), after)));
            work.extend(instruction.falls_through().then_some((index + 1, after)));
        }
        Some(found)
    }

    fn step(&mut self, info: &MethodInfo, site: Site, instruction: &Instruction, before: Holders) -> Option<Holders> {
        use Instruction::*;
        let (pops, pushed) = instruction.stack_effect(info.pool).ok()?;
        let depth = before.depth.checked_sub(pops)?;
        let (operands, mut locals) = (before.stack >> depth, before.locals);
        let (mut results, mut pushes) = (0, pushed.map_or(0, Kind::slots));
        match *instruction {
            Load(Kind::Reference, local) => results = locals >> local & 1,
            Store(_, local) => locals = locals & !(1 << local) | (operands & 1) << local,
            Shuffle(shuffle) => {
                results = shuffle.push.iter().rev().fold(0, |results, &source| results << 1 | operands >> source & 1);
                pushes = shuffle.push.len();
            }
            CheckCast(_) => results = operands,
            _ if operands == 0 => {}
            GetField(_) | ArrayLoad(_) | ArrayLength | InstanceOf(_) | If(..) | IfZero(..) => {}
            // A store of a reference would take the collector's barrier, which knows only the heap.
            PutField(index) if info.pool.field_kind(index) != Ok(Kind::Reference) => {}
            ArrayStore(element) if element != BasicType::Reference => {}
            Invoke(kind, _) => self.lend(site, kind, operands)?,
            _ => return None,
        }
        Some(Holders { locals, stack: before.stack & !(u128::MAX << depth) | results << depth, depth: depth + pushes })
    }

    fn lend(&mut self, site: Site, kind: InvokeKind, arguments: u128) -> Option<()> {
        let Link::Method(declared) = self.host.link(site)? else { return None };
        let info = self.host.method(declared);
        let is_bound = matches!(info.dispatch, Callee::Direct(_)) || info.has(access::FINAL);
        let target = match kind {
            InvokeKind::Virtual | InvokeKind::Interface if !is_bound => match arguments {
                1 if !self.host.is_subtype(self.class, info.class) => return Some(()),
                1 => self.host.select(self.class, info.dispatch)?,
                _ => return None,
            },
            _ => declared,
        };
        for local in (0..u128::BITS as usize).filter(|local| arguments >> local & 1 != 0) {
            if !self.reached.contains(&(target, local)) {
                self.reached.push((target, local));
            }
        }
        Some(())
    }
}
