//! Every operation that a collector can write a barrier in does the same when it is expanded as when it is executed.

use std::sync::atomic::{AtomicU64, Ordering};

use bumpalo::Bump;
use heapsmith_gc::Mutator;
use heapsmith_gc::barriers::{AnyBarrier, Barrier, Write};
use heapsmith_gc::machine::{Executor, Machine as Operations, Odds};
use heapsmith_gc::snippet::{Arithmetic, Relation, Test, Width};
use heapsmith_heap_layout::{Address, Shape, Storage};

use super::machine::{Machine, PLAIN, finish, start};
use super::objects::field;
use crate::ir::{Graph, Operation, Type};

const FIELD: usize = 24;
const WIDTHS: [Width; 3] = [Width::U8, Width::U32, Width::U64];
const CONSTANTS: [usize; 5] = [0, 5, 0xc5, 0x8000_00c5, 0x8765_4321_8000_00c5];
/// The three parts of a write, a load of each width, and the constants.
const OPERANDS: usize = 3 + WIDTHS.len() + CONSTANTS.len();
static LOADED: AtomicU64 = AtomicU64::new(CONSTANTS[4] as u64);

#[derive(Clone, Copy, Debug)]
enum Subject {
    Compute(Arithmetic),
    When(Relation),
    Store(Width),
}

/// Applies its subject to one operand and each other in turn.
struct Probe {
    subject: Subject,
    left: usize,
    results: [AtomicU64; OPERANDS],
}

fn operand<M: Operations>(machine: &mut M, write: Write<M::Value>, index: usize) -> M::Value {
    match index {
        0..3 => [write.object, write.slot, write.value][index],
        3..6 => machine.load(WIDTHS[index - 3], machine.constant(LOADED.as_ptr() as usize), 0),
        _ => machine.constant(CONSTANTS[index - 6]),
    }
}

impl Barrier for Probe {
    fn after_write<M: Operations>(&self, machine: &mut M, write: Write<M::Value>) {
        for (index, result) in self.results.iter().enumerate() {
            let [left, right] = [self.left, index].map(|index| operand(machine, write, index));
            let result = machine.constant(result.as_ptr() as usize);
            match self.subject {
                Subject::Compute(operation) => {
                    let value = machine.compute(left, operation, right);
                    machine.store(Width::U64, result, 0, value);
                }
                Subject::When(relation) => {
                    let odds = [Odds::Common, Odds::Rare][index % 2];
                    machine.when(Test(left, relation, right), odds, |machine| {
                        machine.store(Width::U64, result, 0, write.slot)
                    });
                }
                Subject::Store(width) => machine.store(width, result, 0, right),
            }
        }
    }
}

impl Probe {
    fn take_results(&self) -> [u64; OPERANDS] {
        self.results.each_ref().map(|result| result.swap(0, Ordering::Relaxed))
    }
}

#[test]
fn an_expanded_barrier_computes_what_an_executed_one_does() {
    use {Arithmetic::*, Relation::*};
    let computations = [Add, Subtract, And, Or, Xor, ShiftLeft, ShiftRight].map(Subject::Compute);
    let tests = [Equal, NotEqual, Below, BelowOrEqual, Above, AboveOrEqual].map(Subject::When);
    let shape = Shape::instance(32, Vec::new(), None).unwrap();
    for subject in [&computations[..], &tests, &WIDTHS.map(Subject::Store)].concat() {
        for left in 0..OPERANDS {
            let (probe, arena) = (Probe { subject, left, results: Default::default() }, Bump::new());
            let machine = Machine::new(PLAIN, &probe.record());
            let (mut graph, parameters) = start(&arena, &[Type::Reference; 2], Type::Reference);
            let store = Operation::Store(field(Storage::Reference, FIELD as i32));
            graph.append(Graph::ENTRY, store, Type::Void, &parameters);
            finish(&mut graph, Graph::ENTRY, parameters[0]);
            let objects = [(); 2].map(|()| machine.allocate(shape, 0));
            machine.call(machine.compile(&graph), &objects);
            let expanded = probe.take_results();

            let (mutator, [object, value]) = (Mutator::default(), objects.map(|object| Address(object as usize)));
            // SAFETY: the probe touches only its own words.
            probe.run_after_write(unsafe { Executor::new(&mutator) }, object, object + FIELD, value);
            assert_eq!(expanded, probe.take_results(), "{subject:?} with operand {left} on the left");
        }
    }
}
