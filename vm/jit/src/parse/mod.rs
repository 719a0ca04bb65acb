//! From bytecode to SSA, by abstract interpretation of each block once, with calls inlined on the way.
//!
//! A [`Parser`] handles one activation of one method. It takes the blocks in an order in which all forward edges to a
//! block have arrived before the block is parsed.

mod allocation;
mod arrays;
mod branches;
mod calls;
mod exceptions;
mod fields;
mod frame;
mod inlining;
mod instructions;
mod intrinsics;
mod linking;
mod locks;
mod loops;
mod parcels;
mod profiling;
mod results;
mod speculation;
mod type_tests;

use std::ops::Range;

use heapsmith_classfile::{Flow, Instruction, access};
use heapsmith_heap_layout::Storage;

pub use inlining::Scope;

use crate::Bailout;
use crate::bytecode::{Outline, Outlines};
use crate::compilation::Compilation;
use crate::emit::{Emitter, Ended, Path, Reached};
use crate::host::MethodInfo;
use crate::ir::{
    Access, Graph, Location, MethodId, Operation, Site, Stamp, StateId, StateValue, Terminator, Type, Value,
};
use frame::Frame;

/// A call whose target is known.
#[derive(Clone, Copy)]
pub struct Candidate<'c> {
    pub method: MethodId,
    pub info: &'c MethodInfo,
    pub arguments: &'c [Value],
}

/// The paths that leave a method.
#[derive(Default)]
pub struct Exits {
    pub returns: Vec<(Path, Option<Value>)>,
    pub throws: Vec<(Path, Value)>,
}

struct Parser<'p, 'a, 'c> {
    emitter: &'p mut Emitter<'a, 'c>,
    outlines: &'p mut Outlines,
    scope: &'p Scope<'a>,
    method: MethodId,
    info: MethodInfo,
    outline: &'p Outline,
    /// What a synchronized method has locked.
    method_lock: Option<Value>,
    /// The paths that have got to each block, which has not been parsed yet.
    arrivals: Vec<Vec<(Path, Frame)>>,
    exits: Exits,

    block: usize,
    /// The current instruction's index in the outline.
    index: usize,
    frame: Frame,
    /// The top of the stack before the current instruction, whose operands stay in their slots until it pushes.
    top_before: usize,
    state_before: Option<StateId>,
    /// The paths on which the current instruction has finished, if there can be several.
    results: Vec<(Path, Option<Value>)>,
}

/// Builds the graph of a method, or of its remainder from the loop header at `osr_bci`.
pub fn parse<'a>(
    compilation: &Compilation<'a, '_>,
    outlines: &mut Outlines,
    method: MethodId,
    osr_bci: Option<u16>,
) -> Result<Graph<'a>, Bailout> {
    let info = compilation.host.method(method);
    let outline = Outline::new(info.code.ok_or(Bailout::UnusableCode)?, osr_bci.unwrap_or(0))?;
    let types = if osr_bci.is_some() { vec![Type::Long] } else { info.argument_kinds().map(Type::from).collect() };
    let (mut emitter, parameters) = Emitter::new(compilation, &types, info.result_type());
    let scope = Scope::default();
    let mut parser = Parser::new(&mut emitter, outlines, &scope, method, &outline);
    match osr_bci {
        Some(bci) => parser.take_over(bci, parameters[0])?,
        None => {
            parser.declare_parameters(&parameters);
            parser.begin(&parameters);
        }
    }
    let exits = parser.run();
    for (path, value) in exits.returns {
        emitter.resume(path);
        emitter.terminate(Terminator::Return(value));
    }
    if let Ok(exception) = emitter.join_values(exits.throws) {
        emitter.terminate(Terminator::Unwind(exception));
    }
    Ok(emitter.graph)
}

/// Emits the body of a method that is worth inlining, from the current path.
pub fn inline<'a>(emitter: &mut Emitter<'a, '_>, outlines: &mut Outlines, scope: &Scope<'a>, call: Candidate) -> Exits {
    let outline = call.info.code.and_then(|code| outlines.of(call.method, code));
    let outline = outline.expect("only methods with an outline are inlined");
    let mut parser = Parser::new(emitter, outlines, scope, call.method, &outline);
    parser.begin(call.arguments);
    parser.run()
}

impl<'p, 'a, 'c> Parser<'p, 'a, 'c> {
    fn new(
        emitter: &'p mut Emitter<'a, 'c>,
        outlines: &'p mut Outlines,
        scope: &'p Scope<'a>,
        method: MethodId,
        outline: &'p Outline,
    ) -> Self {
        let (block, frame) = (outline.flow.order[0], Frame::new(outline.code));
        Parser {
            info: emitter.host.method(method),
            emitter,
            outlines,
            scope,
            method,
            outline,
            method_lock: None,
            arrivals: vec![Vec::new(); outline.blocks.len()],
            exits: Exits::default(),
            block,
            index: outline.blocks[block].instructions.start,
            top_before: frame.top,
            frame,
            state_before: None,
            results: Vec::new(),
        }
    }

    /// Verification lets any `int` be passed for a narrower type, so only references promise anything.
    fn declare_parameters(&mut self, parameters: &[Value]) {
        let (receiver, rest) = parameters.split_at(usize::from(!self.info.has(access::STATIC)));
        if let &[receiver] = receiver {
            self.emitter.declare(receiver, Stamp { low: 1, ..self.emitter.variable_of(self.info.class) });
        }
        for (&parameter, descriptor) in rest.iter().zip(self.info.signature().parameters()) {
            if self.emitter.ty(parameter) == Type::Reference {
                self.emitter.declare(parameter, self.declared(self.info.class, descriptor));
            }
        }
    }

    fn begin(&mut self, arguments: &[Value]) {
        let mut local = 0;
        for (&argument, kind) in arguments.iter().zip(self.info.argument_kinds()) {
            self.frame.slots[local] = StateValue::Value(argument);
            local += kind.slots();
        }
        if self.info.has(access::SYNCHRONIZED) {
            let mirror = self.info.has(access::STATIC).then(|| self.emitter.host.class(self.info.class).mirror);
            let object = mirror.map_or_else(|| arguments[0], |mirror| self.emitter.object(mirror));
            self.method_lock = Some(object);
            self.append_before(Operation::MonitorEnter, Type::Void, &[object]);
        }
    }

    /// Reads the locals of the interpreter's frame, which keeps the lock of a synchronized method.
    fn take_over(&mut self, bci: u16, locals: Value) -> Result<(), Bailout> {
        let (code, pool) = (self.outline.code, self.info.pool);
        let kinds =
            Flow::analyse(code, pool, self.info.argument_kinds()).and_then(|flow| flow.kinds_at(code, pool, bci));
        for (local, kind) in kinds.map_err(|_| Bailout::UnusableCode)?.locals.into_iter().enumerate() {
            if let Some(kind) = kind.filter(|_| self.outline.liveness.is_live(self.index, local)) {
                let storage = [Storage::I32, Storage::I64, Storage::F32, Storage::F64, Storage::I64][kind as usize];
                let access = Access::at(8 * local as i32, storage, Location::Any);
                self.frame.slots[local] =
                    StateValue::Value(self.emitter.append(Operation::Load(access), Type::from(kind), &[locals]));
            }
        }
        self.frame.locks = vec![None; self.outline.lock_depth(bci).ok_or(Bailout::UnbalancedLocks)?];
        Ok(())
    }

    fn run(mut self) -> Exits {
        let _ = self.parse_from(self.index);
        self.parse_blocks(1..self.outline.flow.order.len());
        self.exits
    }

    /// Parses the blocks at these positions in the order.
    fn parse_blocks(&mut self, positions: Range<usize>) {
        let flow = &self.outline.flow;
        let mut position = positions.start;
        while position < positions.end {
            let block = flow.order[position];
            if let Some(id) = flow.headed_by(block) {
                let _ = self.parse_loop(id);
                position = flow.loops[id].span.end;
                continue;
            }
            // Each path to a bare return keeps its own result, which the caller may be about to test or to take apart.
            let apart = (self.scope.caller.is_some() || self.emitter.graph.result == Type::Reference)
                && matches!(self.outline.instructions_of(block), [(_, Instruction::Return(_))]);
            while !self.arrivals[block].is_empty() {
                let first = if apart { self.arrivals[block].len() - 1 } else { 0 };
                let _ = self.enter(block, first).and_then(|()| self.parse_from(self.index));
            }
            position += 1;
        }
    }

    /// Parses the rest of the current block. It always ends the path.
    fn parse_from(&mut self, first: usize) -> Reached {
        let outline = self.outline;
        let block = &outline.blocks[self.block];
        for index in first..block.instructions.end {
            self.move_to(index);
            self.parse_instruction(&outline.instructions[index].1)?;
        }
        self.move_to(block.instructions.end);
        Err(self.jump(self.bci()))
    }

    fn move_to(&mut self, index: usize) {
        (self.index, self.top_before, self.state_before) = (index, self.frame.top, None);
    }

    /// Emits `body` with the frame as it is, and another instruction as the current one.
    fn as_if_at<T>(&mut self, index: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        let current = (self.index, self.top_before, self.state_before);
        self.move_to(index);
        let result = body(self);
        (self.index, self.top_before, self.state_before) = current;
        result
    }

    fn bci(&self) -> u16 {
        self.outline.instructions[self.index].0
    }

    fn site(&self) -> Site {
        Site { method: self.method, bci: self.bci() }
    }

    fn fail(&self, bailout: Bailout) -> Ended {
        self.emitter.compilation.failure.set(Some((self.method, bailout)));
        Ended
    }
}
