//! The message of a NullPointerException that the VM raised (JEP 358): what failed, and where the null came from.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::budget::{Budget, KEPT_SLOT, SEARCH};
use crate::descriptor::in_source_form;
use crate::{BasicType, Code, ConstantPool, Instruction, InvokeKind, Kind, Signature};

/// How deeply an expression is spelt out.
const MAX_DEPTH: u8 = 5;
/// How many of its parts are, since indices within indices do not count as depth.
const MAX_PARTS: u8 = 100;

/// What is known before an instruction.
#[derive(Clone, Default)]
struct Sources {
    /// The instruction that pushed each slot, if it is the same on every path.
    stack: Vec<Option<u16>>,
    /// A bit for each of the first 64 locals that may have been stored to.
    written: u64,
}

struct Analysis<'a> {
    code: &'a Code<'a>,
    pool: &'a ConstantPool<'a>,
    has_receiver: bool,
    signature: Signature<'a>,
    before: BTreeMap<u16, Sources>,
    parts_left: Cell<u8>,
}

impl Code<'_> {
    /// `None` if the instruction at `bci` cannot have failed on a null, as when a program makes the exception itself.
    pub fn null_message(
        &self,
        pool: &ConstantPool,
        signature: Signature,
        has_receiver: bool,
        bci: u16,
    ) -> Option<String> {
        let (instruction, _) = self.instruction_at(bci).ok()?;
        let element = |element: BasicType| if element == BasicType::Byte { "byte/boolean" } else { element.name() };
        let action = match instruction {
            Instruction::ArrayLoad(kind) => format!("load from {} array", element(kind)),
            Instruction::ArrayStore(kind) => format!("store to {} array", element(kind)),
            Instruction::ArrayLength => "read the array length".into(),
            Instruction::Throw => "throw exception".into(),
            Instruction::MonitorEnter => "enter synchronized block".into(),
            Instruction::MonitorExit => "exit synchronized block".into(),
            Instruction::GetField(index) => format!("read field \"{}\"", pool.member(index).ok()?.name),
            Instruction::PutField(index) => format!("assign field \"{}\"", pool.member(index).ok()?.name),
            Instruction::Invoke(kind, index) if kind.has_receiver() && pool.member(index).ok()?.name != "<init>" => {
                format!("invoke \"{}\"", method_name(pool, index)?)
            }
            _ => return None,
        };
        let (before, parts_left) = (BTreeMap::new(), Cell::new(MAX_PARTS));
        let mut analysis = Analysis { code: self, pool, has_receiver, signature, before, parts_left };
        let cause = analysis.run().and_then(|()| {
            let source = analysis.source(bci, instruction.stack_effect(pool).ok()?.0)?;
            let is_call = matches!(self.instruction_at(source), Ok((Instruction::Invoke(..), _)));
            Some(format!(
                " because {}\"{}\" is null",
                if is_call { "the return value of " } else { "" },
                analysis.spell(source, bci, 0)?
            ))
        });
        Some(format!("Cannot {action}{}", cause.unwrap_or_default()))
    }
}

fn shorten(name: String) -> String {
    let is_common = ["java.lang.Object", "java.lang.String"].contains(&name.trim_end_matches("[]"));
    if is_common { name["java.lang.".len()..].into() } else { name }
}

fn member_name(pool: &ConstantPool, index: u16) -> Option<String> {
    let member = pool.member(index).ok()?;
    Some(format!("{}.{}", shorten(pool.class_name(member.owner).ok()?.replace('/', ".")), member.name))
}

fn method_name(pool: &ConstantPool, index: u16) -> Option<String> {
    let parameters = pool.signature(index).ok()?.parameters().map(in_source_form).map(shorten);
    Some(format!("{}({})", member_name(pool, index)?, Vec::from_iter(parameters).join(", ")))
}

impl Analysis<'_> {
    fn run(&mut self) -> Option<()> {
        let handlers =
            self.code.handlers.iter().map(|handler| (handler.handler, Sources { stack: vec![None], written: 0 }));
        let mut work = Vec::from_iter(handlers.chain([(0, Sources::default())]));
        let budget = Budget::for_code(self.code.bytes.len());
        while let Some((bci, mut sources)) = work.pop() {
            if let Some(known) = self.before.get(&bci) {
                sources.stack.iter_mut().zip(&known.stack).for_each(|(new, old)| *new = new.filter(|_| new == old));
                sources.written |= known.written;
                if (&sources.stack, sources.written) == (&known.stack, known.written) {
                    continue;
                }
            }
            self.before.insert(bci, sources.clone());
            let (instruction, next) = self.code.instruction_at(bci).ok()?;
            let (pops, pushed) = instruction.stack_effect(self.pool).ok()?;
            let popped = sources.stack.split_off(sources.stack.len().checked_sub(pops)?);
            match instruction {
                Instruction::Shuffle(shuffle) => {
                    sources.stack.extend(shuffle.push.iter().map(|&index| popped[usize::from(index)]))
                }
                Instruction::CheckCast(_) => sources.stack.extend(popped),
                Instruction::Store(_, local) => sources.written |= 1_u64.unbounded_shl(local.into()),
                _ => sources.stack.extend(std::iter::repeat_n(Some(bci), pushed.map_or(0, Kind::slots))),
            }
            budget.spend((1 + instruction.targets().count()) * (8 * SEARCH + KEPT_SLOT * sources.stack.len())).ok()?;
            work.extend(
                instruction
                    .targets()
                    .chain(instruction.falls_through().then_some(next))
                    .map(|target| (target, sources.clone())),
            );
        }
        Some(())
    }

    /// The instruction that pushed the slot which is `down` from the top before the one at `bci`.
    fn source(&self, bci: u16, down: usize) -> Option<u16> {
        *self.before.get(&bci)?.stack.iter().nth_back(down - 1)?
    }

    /// The expression that the instruction at `bci` ends, whose value the one at `user` takes.
    fn spell(&self, bci: u16, user: u16, depth: u8) -> Option<String> {
        self.parts_left.set(self.parts_left.get().checked_sub(1)?);
        let operand = |down| {
            self.source(bci, down)
                .filter(|_| depth + 1 < MAX_DEPTH)
                .and_then(|source| self.spell(source, bci, depth + 1))
        };
        Some(match self.code.instruction_at(bci).ok()?.0 {
            Instruction::Null => "null".into(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, local) => self.local(local, bci, user),
            Instruction::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                let index = self.source(bci, 1).and_then(|source| self.spell(source, bci, depth));
                format!("{}[{}]", operand(2).as_deref().unwrap_or("..."), index.as_deref().unwrap_or("..."))
            }
            Instruction::GetStatic(index) => member_name(self.pool, index)?,
            Instruction::GetField(index) => {
                operand(1).map(|object| object + ".").unwrap_or_default() + self.pool.member(index).ok()?.name
            }
            Instruction::Invoke(kind, index) if kind != InvokeKind::Dynamic => method_name(self.pool, index)?,
            _ => return None,
        })
    }

    fn local(&self, local: u16, bci: u16, user: u16) -> String {
        if let Some(name) = self.code.local_name(self.pool, local, bci) {
            return name.into();
        }
        let is_unchanged = local < 64 && self.before[&user].written >> local & 1 == 0;
        let mut slot = usize::from(self.has_receiver);
        let parameter = self.signature.parameter_kinds().position(|kind| {
            slot += kind.slots();
            slot > local.into()
        });
        match parameter {
            _ if is_unchanged && self.has_receiver && local == 0 => "this".into(),
            Some(position) if is_unchanged => format!("<parameter{}>", position + 1),
            _ => format!("<local{local}>"),
        }
    }
}
