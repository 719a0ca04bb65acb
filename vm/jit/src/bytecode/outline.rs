//! A method's instructions, basic blocks and loops, found before any of it is parsed.

use std::ops::Range;
use std::rc::Rc;

use heapsmith_classfile::{Arithmetic, Code, ExceptionHandler, Instruction, Kind};
use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use crate::Bailout;
use crate::ir::{ControlFlow, Irreducible, MethodId};

/// Copies may bring a method to this multiple of its blocks, and so many more.
const MOST_GROWTH: usize = 4;
const SPARE_BLOCKS: usize = 64;
/// The passes recurse into loops, and may run on what is left of a Java thread's stack.
const DEEPEST_LOOP: usize = 64;

#[derive(Clone)]
pub struct BytecodeBlock {
    pub start: u16,
    /// Indices in `Outline::instructions`. Empty for the entry, which only leads to its successor.
    pub instructions: Range<usize>,
    /// Handlers included. No two start at one index.
    pub successors: Vec<usize>,
    /// How many blocks lead here.
    pub entries: usize,
}

pub struct Outline {
    pub code: &'static Code<'static>,
    pub instructions: Vec<(u16, Instruction)>,
    pub blocks: Vec<BytecodeBlock>,
    pub flow: ControlFlow,
    pub liveness: Liveness,
}

/// The methods that one compilation has looked into.
#[derive(Default)]
pub struct Outlines(FxHashMap<MethodId, Option<Rc<Outline>>>);

impl Outlines {
    /// `None` if the method cannot be compiled.
    pub fn of(&mut self, method: MethodId, code: &'static Code<'static>) -> Option<Rc<Outline>> {
        self.0.entry(method).or_insert_with(|| Outline::new(code, 0).ok().map(Rc::new)).clone()
    }
}

fn can_throw(instruction: &Instruction) -> bool {
    use Instruction::*;
    match instruction {
        Arithmetic(kind, self::Arithmetic::Divide | self::Arithmetic::Remainder) => {
            matches!(kind, Kind::Int | Kind::Long)
        }
        LoadConstant(_) | ArrayLoad(_) | ArrayStore(_) | ArrayLength | Invoke(..) | Throw | MonitorEnter => true,
        GetStatic(_) | PutStatic(_) | GetField(_) | PutField(_) | CheckCast(_) | InstanceOf(_) => true,
        New(_) | NewPrimitiveArray(_) | NewReferenceArray(_) | NewMultiArray { .. } => true,
        _ => false,
    }
}

/// The handlers that an exception at `bci` can reach, in the order in which they are tried.
pub fn handlers_at<'c>(code: &'c Code, bci: u16) -> impl Iterator<Item = &'c ExceptionHandler> {
    let mut open = true;
    let covering = code.handlers.iter().filter(move |handler| handler.covers(bci));
    covering.take_while(move |handler| std::mem::replace(&mut open, handler.catch_type != 0))
}

pub fn index_of(instructions: &[(u16, Instruction)], bci: u16) -> usize {
    instructions.partition_point(|instruction| instruction.0 < bci)
}

impl Outline {
    /// `entry` is zero, or the loop header of an on-stack replacement.
    pub fn new(code: &'static Code<'static>, entry: u16) -> Result<Outline, Bailout> {
        let mut instructions = Vec::with_capacity(code.bytes.len());
        for instruction in code.instructions() {
            match instruction {
                Err(_) | Ok((_, Instruction::Jsr(_) | Instruction::Ret(_))) => return Err(Bailout::UnusableCode),
                Ok(instruction) => instructions.push(instruction),
            }
        }
        let mut blocks = find_blocks(code, &instructions, entry);
        let most_blocks = MOST_GROWTH * blocks.len() + SPARE_BLOCKS;
        if entry != 0 {
            separate_hot_loop(&mut blocks);
        }
        let flow = make_reducible(&mut blocks, most_blocks)?;
        if flow.loops.iter().any(|each| flow.enclosing(each.header).nth(DEEPEST_LOOP).is_some()) {
            return Err(Bailout::DeepLoops);
        }
        for &block in &flow.order {
            for edge in 0..blocks[block].successors.len() {
                let successor = blocks[block].successors[edge];
                blocks[successor].entries += 1;
            }
        }
        let liveness = Liveness::new(code, &instructions);
        Ok(Outline { code, instructions, blocks, flow, liveness })
    }

    /// The successor of `block` that starts at `bci`.
    pub fn successor(&self, block: usize, bci: u16) -> usize {
        let mut successors = self.blocks[block].successors.iter().copied();
        successors.find(|&successor| self.blocks[successor].start == bci).expect("every jump has its edge")
    }

    /// Whether there is more than the entry and one block.
    pub fn has_branches(&self) -> bool {
        self.blocks.len() > 2
    }

    pub fn instructions_of(&self, block: usize) -> &[(u16, Instruction)] {
        &self.instructions[self.blocks[block].instructions.clone()]
    }

    /// How many monitors the method's own `monitorenter` instructions hold before the instruction at `bci`.
    pub fn lock_depth(&self, bci: u16) -> Option<usize> {
        let mut depths = vec![None; self.instructions.len()];
        let mut work = vec![(0, 0usize)];
        while let Some((index, depth)) = work.pop() {
            match depths.get_mut(index)?.replace(depth) {
                Some(known) if known == depth => continue,
                Some(_) => return None,
                None => {}
            }
            let (at, instruction) = &self.instructions[index];
            let after = match instruction {
                Instruction::MonitorEnter => depth + 1,
                Instruction::MonitorExit => depth.checked_sub(1)?,
                _ => depth,
            };
            let handlers = handlers_at(self.code, *at).filter(|_| can_throw(instruction));
            let targets = instruction.targets().chain(handlers.map(|handler| handler.handler));
            work.extend(targets.map(|target| (index_of(&self.instructions, target), depth)));
            work.extend(instruction.falls_through().then_some((index + 1, after)));
        }
        depths[index_of(&self.instructions, bci)]
    }
}

/// The blocks in the order of the bytecode, and then an empty one that leads to `entry`.
fn find_blocks(code: &Code, instructions: &[(u16, Instruction)], entry: u16) -> Vec<BytecodeBlock> {
    let mut starts = vec![0, entry];
    starts.extend(code.handlers.iter().map(|handler| handler.handler));
    for (index, (_, instruction)) in instructions.iter().enumerate() {
        starts.extend(instruction.targets());
        if !instruction.falls_through() || instruction.targets().next().is_some() {
            starts.extend(instructions.get(index + 1).map(|next| next.0));
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let block_at = |bci: u16| starts.partition_point(|&start| start < bci);
    let blocks = starts.iter().enumerate().map(|(block, &start)| {
        let next = starts.get(block + 1).copied();
        let range = index_of(instructions, start)..next.map_or(instructions.len(), |next| index_of(instructions, next));
        let last = &instructions[range.end - 1].1;
        let throwing = instructions[range.clone()].iter().filter(|instruction| can_throw(&instruction.1));
        let handlers = throwing.flat_map(|instruction| handlers_at(code, instruction.0)).map(|handler| handler.handler);
        let targets = next.filter(|_| last.falls_through()).into_iter().chain(last.targets()).chain(handlers);
        let mut successors: Vec<_> = targets.map(block_at).collect();
        successors.sort_unstable();
        successors.dedup();
        BytecodeBlock { start, instructions: range, successors, entries: 0 }
    });
    let first = index_of(instructions, entry);
    blocks
        .chain([BytecodeBlock {
            start: entry,
            instructions: first..first,
            successors: vec![block_at(entry)],
            entries: 0,
        }])
        .collect()
}

/// What comes from an enclosing loop joins the entry of an on-stack replacement, so that the hot loop keeps a header of
/// its own. A new entry comes last.
fn separate_hot_loop(blocks: &mut Vec<BytecodeBlock>) {
    let entry = blocks.len() - 1;
    let header = blocks[entry].successors[0];
    let earlier = blocks[..header].iter_mut().flat_map(|block| &mut block.successors);
    earlier.filter(|successor| **successor == header).for_each(|successor| *successor = entry);
    blocks.push(BytecodeBlock { successors: vec![entry], ..blocks[entry].clone() });
}

/// The last of the blocks is the entry.
fn make_reducible(blocks: &mut Vec<BytecodeBlock>, most_blocks: usize) -> Result<ControlFlow, Bailout> {
    let entry = blocks.len() - 1;
    loop {
        match ControlFlow::analyse(blocks.len(), entry, |block| blocks[block].successors.iter().copied()) {
            Ok(flow) => return Ok(flow),
            Err(_) if blocks.len() > most_blocks => return Err(Bailout::TangledLoops),
            Err(cycle) => give_one_entry(blocks, &cycle),
        }
    }
}

/// Node splitting: what enters the cycle elsewhere than at its header runs a copy, until it gets to the header.
fn give_one_entry(blocks: &mut Vec<BytecodeBlock>, cycle: &Irreducible) {
    let first_copy = blocks.len();
    cycle.body.iter().for_each(|&block| blocks.push(blocks[block].clone()));
    for (id, block) in blocks.iter_mut().enumerate() {
        if id != cycle.header && !cycle.body.contains(&id) {
            for successor in &mut block.successors {
                let copy = cycle.body.iter().position(|original| original == successor);
                *successor = copy.map_or(*successor, |copy| first_copy + copy);
            }
        }
    }
}
