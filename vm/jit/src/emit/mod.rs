//! Emits a graph block by block, and simplifies each node before it exists.
//!
//! Parsing and the simplifying pass both write through an [`Emitter`], so folding, value numbering, check elimination
//! and load elimination are written once. A block is emitted after all its forward predecessors. Every branch leads to
//! new blocks, so no edge is critical, and a loop header has two predecessors: its preheader, and then its latch.

mod arithmetic;
mod calls;
mod classes;
mod conditions;
mod control;
mod division;
mod dominators;
mod knowledge;
mod memory;
mod ranges;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use conditions::Decision;
pub use control::Path;

use crate::compilation::Compilation;
use crate::host::{Host, Literal};
use crate::ir::{BlockId, Graph, ObjectHandle, Operation, Snapshot, Stamp, Type, Value};
use dominators::Dominators;
use knowledge::Knowledge;

/// The path that was being emitted has been closed or put aside.
#[derive(Debug)]
pub struct Ended;

pub type Reached<T = ()> = Result<T, Ended>;

pub struct Emitter<'a, 'c> {
    pub graph: Graph<'a>,
    pub compilation: &'c Compilation<'a, 'c>,
    pub host: &'c dyn Host,
    path: Path,
    dominators: Dominators,
    knowledge: Knowledge,
    literals: FxHashMap<(Type, bool, i64), Value>,
    /// By the hash of an operation and its inputs: a node that has both, its block, and its value.
    numbering: FxHashMap<u64, (Value, BlockId, Value)>,
    /// Whether there is an allocation that escape analysis might move.
    pub allocates: bool,
    /// Each allocation, with its frequency.
    allocations: Vec<(Value, f32)>,
}

impl<'a, 'c> Emitter<'a, 'c> {
    /// Starts a graph, and gives its parameters.
    pub fn new(compilation: &'c Compilation<'a, 'c>, parameters: &[Type], result: Type) -> (Self, Vec<Value>) {
        let mut emitter = Emitter {
            graph: Graph::new(compilation.arena, parameters, result),
            compilation,
            host: compilation.host,
            path: Path::new(Graph::ENTRY),
            dominators: Dominators::new(),
            knowledge: Knowledge::default(),
            literals: FxHashMap::with_capacity_and_hasher(24, FxBuildHasher),
            numbering: FxHashMap::with_capacity_and_hasher(48, FxBuildHasher),
            allocates: false,
            allocations: Vec::new(),
        };
        let values = (0..).zip(parameters).map(|(index, &ty)| emitter.append(Operation::Parameter(index), ty, &[]));
        let values = values.collect();
        (emitter, values)
    }

    pub fn literal(&mut self, ty: Type, literal: Literal) -> Value {
        let literal = match literal {
            Literal::Bits(bits) => Literal::Bits(if ty == Type::Float { (bits as u32).into() } else { ty.wrap(bits) }),
            object => object,
        };
        let (operation, key) = match literal {
            Literal::Bits(bits) => (Operation::Constant(bits), (ty, false, bits)),
            Literal::Object(handle) => (Operation::Object(handle), (ty, true, handle.0 as i64)),
        };
        *self.literals.entry(key).or_insert_with(|| {
            let value = self.graph.add_node(operation, ty, &[]);
            self.graph[value].stamp = match literal {
                Literal::Bits(bits) => Stamp::range(bits, bits),
                Literal::Object(handle) => Stamp::object(self.host.class_of(handle)),
            };
            value
        })
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        self.literal(ty, Literal::Bits(bits))
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Type::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Type::Long, value)
    }

    pub fn null(&mut self) -> Value {
        self.constant(Type::Reference, 0)
    }

    pub fn object(&mut self, handle: ObjectHandle) -> Value {
        self.literal(Type::Reference, Literal::Object(handle))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.graph[value].ty
    }

    /// Adds a node as it is.
    pub fn append(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        self.path.resumable &= !operation.has_side_effect();
        self.forget(operation.clobber(), inputs);
        self.graph.append(self.path.block, operation, ty, inputs)
    }

    /// Adds a node that can deoptimize or reach a safepoint.
    pub fn append_with(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value], state: Snapshot<'a>) -> Value {
        let value = self.append(operation, ty, inputs);
        self.graph[value].snapshot = Some(state);
        match operation {
            Operation::New { shape, .. } | Operation::NewArray { shape, .. } => {
                self.graph[value].stamp = Stamp::object(shape);
                self.allocates = true;
                self.allocations.push((value, self.frequency()));
                self.path.resumable = true;
            }
            Operation::Checkpoint | Operation::Poll => self.path.resumable = true,
            _ => {}
        }
        value
    }

    /// Whether escape analysis would find no state here from which to allocate an object, or to say where it escapes.
    pub fn needs_checkpoint(&self) -> bool {
        self.allocates && self.compilation.escape.analysis && (!self.path.resumable || self.compilation.counts())
    }

    /// How often the value is allocated, if this code allocates it.
    pub fn allocation_frequency(&self, value: Value) -> Option<f32> {
        let index = self.allocations.binary_search_by_key(&value, |allocation| allocation.0).ok()?;
        Some(self.allocations[index].1)
    }

    /// The nodes so far, without those that are there only for the census.
    pub fn size(&self) -> usize {
        self.compilation.size(self.graph.nodes.len())
    }

    /// A pure operation: a simpler value that equals it, an earlier node that computes it, or a new node.
    pub fn pure(&mut self, operation: Operation<'a>, ty: Type, inputs: &[Value]) -> Value {
        if self.compilation.jit.value_numbering {
            let simpler = match operation {
                Operation::Binary(binary) => self.simplify_binary(binary, ty, inputs[0], inputs[1]),
                Operation::Unary(unary) => self.simplify_unary(unary, ty, inputs[0]),
                Operation::Compare { nan_is_greater } => self.simplify_compare(nan_is_greater, inputs[0], inputs[1]),
                Operation::Select(condition) => self.simplify_select(condition, inputs),
                Operation::ArrayLength => self.simplify_length(inputs[0]),
                Operation::ShapeOf => self.stamp(inputs[0]).exact_class().map(|class| self.shape(class)),
                Operation::IsSubtype => self.simplify_subtype(inputs[0], inputs[1]),
                _ => None,
            };
            if let Some(value) = simpler.or_else(|| self.numbered(operation, inputs, ty)) {
                return value;
            }
        }
        let stamp = self.derive_stamp(operation, ty, inputs);
        if stamp.low == stamp.high && self.compilation.jit.value_numbering && matches!(ty, Type::Int | Type::Long) {
            return self.constant(ty, stamp.low);
        }
        let value = self.graph.append(self.path.block, operation, ty, inputs);
        self.graph[value].stamp = stamp;
        self.number(value, value);
        value
    }

    fn numbered(&self, operation: Operation<'a>, inputs: &[Value], ty: Type) -> Option<Value> {
        let &(model, block, value) = self.numbering.get(&FxBuildHasher.hash_one((operation, inputs, ty)))?;
        let model = &self.graph[model];
        let same = model.operation == operation && model.inputs[..] == *inputs && model.ty == ty;
        (same && self.dominators.is_above(block)).then_some(value)
    }

    fn hash_of(&self, model: Value) -> u64 {
        let node = &self.graph[model];
        FxBuildHasher.hash_one((node.operation, &node.inputs[..], node.ty))
    }

    /// From here on, what `model` computes is `value`.
    fn number(&mut self, model: Value, value: Value) {
        self.numbering.insert(self.hash_of(model), (model, self.path.block, value));
    }
}
