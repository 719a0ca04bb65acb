//! Stack maps, deoptimization and exceptions.

use bumpalo::Bump;
use heapsmith_heap_layout::{Address, Shape, Storage};

use super::machine::{Machine, finish, start, with_locals};
use super::objects::field;
use crate::abi::Outcome;
use crate::ir::{Binary, Call, Callee, Condition, Graph, OnException, Operation, Reason, Terminator, Type, Value};
use crate::side_tables::SiteKind;

const PAYLOAD: i32 = 16;

fn cell(machine: &Machine, payload: u64) -> u64 {
    let object = machine.allocate(Shape::instance(24, Vec::new(), None).unwrap(), 0);
    // SAFETY: the object has that field.
    unsafe { Address(object as usize + PAYLOAD as usize).write(payload) };
    object
}

fn payload(object: u64) -> u64 {
    // SAFETY: the tests pass cells, which stay mapped when they move.
    unsafe { Address(object as usize + PAYLOAD as usize).read() }
}

/// A loop that permutes `count` references on each trip, and between reading them polls, calls and passes guards that
/// name them all. The last guard fails on the last trip.
#[test]
fn every_copy_of_every_live_reference_is_updated_and_found() {
    const TRIPS: u64 = 5;
    for (seed, count) in (1..=120u64).zip([3, 9, 14, 30].into_iter().cycle()) {
        let mut generator = fastrand::Rng::with_seed(seed);
        let mut random = |bound: usize| generator.usize(..bound);
        let (machine, arena) = (Machine::plain(), Bump::new());
        let (mut graph, parameters) = start(&arena, &vec![Type::Reference; count], Type::Long);
        let [null, zero, one, factor, last] =
            [(Type::Reference, 0), (Type::Long, 0), (Type::Long, 1), (Type::Long, 31), (Type::Long, TRIPS as i64)]
                .map(|(ty, bits)| graph.constant(ty, bits));
        let body = graph.add_block(10.0);
        graph.terminate(Graph::ENTRY, Terminator::Jump(body));
        let cells: Vec<Value> =
            parameters.iter().map(|&first| graph.add_phi(body, Type::Reference, &[first])).collect();
        let [first_sum, trip] = [(); 2].map(|()| graph.add_phi(body, Type::Long, &[zero]));
        let (mut sum, mut reads) = (first_sum, Vec::new());
        let next_trip = graph.append(body, Operation::Binary(Binary::Add), Type::Long, &[trip, one]);
        for step in 0..=40 {
            let call = Operation::Call(Call {
                callee: Callee::Direct(machine.interpreted()),
                on_exception: OnException::Unwind,
                parcel: None,
            });
            let limit = if step == 40 { last } else { factor };
            let stop = match if step == 40 { 0 } else { random(8) } {
                0 => graph.append(
                    body,
                    Operation::Guard(Condition::Less, Reason::RangeCheck),
                    Type::Void,
                    &[next_trip, limit],
                ),
                1 => graph.append(body, Operation::Poll, Type::Void, &[]),
                2 if seed % 3 != 0 => graph.append(body, call, Type::Long, &[null, sum]),
                _ => {
                    reads.push(random(count));
                    let read = graph.append(
                        body,
                        Operation::Load(field(Storage::I64, PAYLOAD)),
                        Type::Long,
                        &[cells[reads[reads.len() - 1]]],
                    );
                    let scaled = graph.append(body, Operation::Binary(Binary::Multiply), Type::Long, &[sum, factor]);
                    sum = graph.append(body, Operation::Binary(Binary::Add), Type::Long, &[scaled, read]);
                    continue;
                }
            };
            let named = if step == 40 { count } else { random(count) };
            with_locals(&mut graph, stop, &[&[sum], &cells[..named]].concat());
            sum = if graph[stop].ty == Type::Long { stop } else { sum };
        }
        let sources: Vec<usize> = (0..count).map(|index| if random(2) == 0 { index } else { random(count) }).collect();
        cells.iter().zip(&sources).for_each(|(&phi, &source)| graph[phi].inputs.push(cells[source]));
        graph[first_sum].inputs.push(sum);
        graph[trip].inputs.push(next_trip);
        graph.terminate(body, Terminator::Jump(body));

        let (mut payloads, mut expected): (Vec<u64>, u64) = ((1..=count as u64).collect(), 0);
        let objects: Vec<u64> = payloads.iter().map(|&payload| cell(&machine, payload)).collect();
        for trip in 0..TRIPS {
            if trip > 0 {
                payloads = sources.iter().map(|&source| payloads[source]).collect();
            }
            expected = reads.iter().fold(expected, |sum, &read| sum.wrapping_mul(31).wrapping_add(payloads[read]));
        }
        machine.request_polls();
        machine.call(machine.compile(&graph), &objects);
        let locals = machine.locals.borrow();
        assert_eq!(locals[0], expected, "seed {seed}");
        assert_eq!(locals[1..].iter().map(|&object| payload(object)).collect::<Vec<_>>(), payloads, "seed {seed}");
    }
}

#[test]
fn an_exception_reaches_the_handler_the_caller_or_the_interpreter() {
    for (on_exception, invalidate) in [OnException::Edge, OnException::Unwind, OnException::Deoptimize]
        .into_iter()
        .flat_map(|on_exception| [(on_exception, false), (on_exception, true)])
    {
        for throws in [false, true] {
            let (machine, arena) = (Machine::plain(), Bump::new());
            let (mut graph, parameters) =
                start(&arena, &[Type::Reference, Type::Double, Type::Reference], Type::Double);
            let operation =
                Operation::Call(Call { callee: Callee::Direct(machine.interpreted()), on_exception, parcel: None });
            let call = graph.append(Graph::ENTRY, operation, Type::Double, &parameters[..2]);
            with_locals(&mut graph, call, &parameters[1..]);
            let mut normal = Graph::ENTRY;
            if on_exception == OnException::Edge {
                normal = graph.add_block(1.0);
                let handler = graph.add_block(0.001);
                graph.terminate(Graph::ENTRY, Terminator::Catch { normal, handler });
                let caught = graph.append(handler, Operation::CaughtException, Type::Reference, &[]);
                let read =
                    graph.append(handler, Operation::Load(field(Storage::F64, PAYLOAD)), Type::Double, &[caught]);
                finish(&mut graph, handler, read);
            }
            let doubled = graph.append(normal, Operation::Binary(Binary::Add), Type::Double, &[call, parameters[1]]);
            finish(&mut graph, normal, doubled);

            machine.invalidates_callers.set(invalidate);
            let arguments = [if throws { cell(&machine, 7) } else { 0 }, 1.5f64.to_bits(), 0, cell(&machine, 8)];
            let Outcome { value, threw } = machine.call(machine.compile(&graph), &arguments);
            let deoptimized = invalidate || throws && on_exception == OnException::Deoptimize;
            assert_eq!(
                *machine.stops.borrow(),
                [SiteKind::Call { gives_reference: false }][..usize::from(deoptimized)]
            );
            assert_eq!(threw, throws && (deoptimized || on_exception == OnException::Unwind));
            let expected = if throws { 7 } else { if deoptimized { 1.5f64 } else { 3.0 }.to_bits() };
            assert_eq!(if threw { payload(value) } else { value }, expected);
            if let [number, object] = machine.locals.borrow()[..] {
                assert_eq!((number, payload(object)), (1.5f64.to_bits(), 8));
            }
        }
    }
}

#[test]
fn a_failed_stack_check_hands_the_call_to_the_interpreter() {
    let (machine, arena) = (Machine::plain(), Bump::new());
    let (mut graph, parameters) = start(&arena, &[Type::Reference, Type::Int], Type::Int);
    let operation = Operation::Call(Call {
        callee: Callee::Direct(machine.interpreted()),
        on_exception: OnException::Unwind,
        parcel: None,
    });
    let call = graph.append(Graph::ENTRY, operation, Type::Int, &parameters);
    with_locals(&mut graph, call, &[]);
    let doubled = graph.append(Graph::ENTRY, Operation::Binary(Binary::Add), Type::Int, &[call, call]);
    finish(&mut graph, Graph::ENTRY, doubled);
    let code = machine.compile(&graph);
    assert_eq!(machine.call(code, &[0, 21]).value, 42);
    machine.thread.stack_limit.store(usize::MAX, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(machine.call(code, &[0, 21]).value, 21);
}
