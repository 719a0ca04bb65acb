//! Allocation, fields, barriers and locks, in every layout.

use std::sync::atomic::{AtomicU64, Ordering};

use bumpalo::Bump;
use heapsmith_gc::Mutator;
use heapsmith_gc::snippet::{Arithmetic, FastPaths, Operand, Relation, Snippet, Step, Test, Width};
use heapsmith_heap_layout::{Address, ClassPointer, Encoding, Layout, LockState, MarkWord, ObjectRef, Shape, Storage};

use super::machine::{Machine, PLAIN, POISON, finish, start, with_locals};
use crate::ir::{Access, FieldSlot, Graph, Location, Operation, Order, ShapeId, Terminator, Type};
use crate::side_tables::SiteKind;

pub fn field(storage: Storage, offset: i32) -> Access {
    Access { storage, offset, shift: None, order: Order::Plain, location: Location::Any }
}

fn layouts() -> impl Iterator<Item = Layout> {
    let compressed = [(0, 0), (0, 3), (1, 3)].map(|(base, shift)| Encoding::Compressed { base, shift });
    compressed.into_iter().chain([Encoding::Raw]).flat_map(|encoding| {
        [ClassPointer::Wide, ClassPointer::Narrow, ClassPointer::InMarkWord].map(|class_pointer| Layout {
            encoding,
            class_pointer,
            alignment: 8,
        })
    })
}

/// Bumps the word at `top` atomically.
fn shared_bump(top: &AtomicU64) -> FastPaths {
    let (base, old, new) = (Operand::Constant(top.as_ptr() as u64), Operand::Temporary(0), Operand::Temporary(1));
    let steps = vec![
        Step::Load { result: 0, width: Width::U64, base, offset: 0 },
        Step::Compute { result: 1, operation: Arithmetic::Add, left: old, right: Operand::Argument(0) },
        Step::CompareAndSwap { result: 2, base, expected: old, new },
        Step::GiveUpIf(Test(Operand::Temporary(2), Relation::NotEqual, old)),
    ];
    let allocate = Some(Snippet { steps, temporaries: 3, result: Some(old) });
    FastPaths { allocate, max_inline_size: 400, ..FastPaths::default() }
}

fn bytes_at(address: u64, length: usize) -> Vec<u8> {
    // SAFETY: the tests pass parts of their heap.
    unsafe { std::slice::from_raw_parts(address as *const u8, length) }.to_vec()
}

#[test]
fn a_new_array_is_zero_up_to_its_end_and_no_further() {
    for layout in layouts() {
        let (top, arena) = (AtomicU64::new(0), Bump::new());
        let machine = Machine::new(layout, &shared_bump(&top));
        let shape = Shape::array(&layout, Storage::I16).unwrap();
        for (length, constant) in (0..210).step_by(3).flat_map(|length| [(length, false), (length, true)]) {
            let (mut graph, parameters) = start(&arena, &[Type::Int], Type::Reference);
            let input = if constant { graph.constant(Type::Int, length as i64) } else { parameters[0] };
            let array = graph.append(
                Graph::ENTRY,
                Operation::NewArray { shape: ShapeId(shape), fields: &[] },
                Type::Reference,
                &[input],
            );
            with_locals(&mut graph, array, &[]);
            finish(&mut graph, Graph::ENTRY, array);
            let (start, size) =
                (machine.heap_start as u64 + 64 + 8 * (length as u64 % 4), layout.size_for(shape, length));
            top.store(start, Ordering::Relaxed);
            // SAFETY: this is the start of the heap, which only inline allocation uses.
            unsafe { (machine.heap_start as *mut u8).write_bytes(POISON, 1024) };
            let array = machine.call(machine.compile(&graph), &[length as u64 | 1 << 40]).value;
            assert_eq!(array == start, size <= 400);
            assert_eq!(bytes_at(array, size), bytes_at(machine.allocate(shape, length), size), "{layout:?} {length}");
            assert_eq!([bytes_at(start - 8, 8), bytes_at(start + size as u64, 8)], [[POISON; 8]; 2]);
        }
    }
}

static WRITES: AtomicU64 = AtomicU64::new(0);

extern "C" fn note_write(_: &Mutator, slot: u64, value: u64) {
    WRITES.store(slot ^ value.rotate_left(32), Ordering::Relaxed);
}

#[test]
fn references_are_encoded_and_pass_the_barrier() {
    for (layout, is_null) in layouts().flat_map(|layout| [(layout, false), (layout, true)]) {
        let (top, arena) = (AtomicU64::new(0), Bump::new());
        let (slot, value) = (Operand::Argument(1), Operand::Argument(2));
        let body = vec![Step::Call { function: note_write, first: slot, second: value }];
        let steps = vec![Step::When { test: Test(value, Relation::NotEqual, Operand::Constant(0)), rare: true, body }];
        let after_write = Snippet { steps, temporaries: 0, result: None };
        let machine = Machine::new(layout, &FastPaths { after_write, ..shared_bump(&top) });
        top.store(machine.heap_start as u64, Ordering::Relaxed);
        WRITES.store(0, Ordering::Relaxed);

        let shape = Shape::instance(48, Vec::new(), None).unwrap();
        let fields =
            &[FieldSlot { offset: 16, storage: Storage::I8 }, FieldSlot { offset: 24, storage: Storage::Reference }];
        let (mut graph, parameters) = start(&arena, &[Type::Int, Type::Reference], Type::Reference);
        let object =
            graph.append(Graph::ENTRY, Operation::New { shape: ShapeId(shape), fields }, Type::Reference, &parameters);
        with_locals(&mut graph, object, &[]);
        let null = graph.constant(Type::Reference, 0);
        let read =
            graph.append(Graph::ENTRY, Operation::Load(field(Storage::Reference, 24)), Type::Reference, &[object]);
        let swap = Operation::CompareAndExchange(field(Storage::Reference, 32));
        graph.append(Graph::ENTRY, swap, Type::Reference, &[object, null, read]);
        let old = graph.append(
            Graph::ENTRY,
            Operation::Exchange(field(Storage::Reference, 32)),
            Type::Reference,
            &[object, null],
        );
        finish(&mut graph, Graph::ENTRY, old);

        let (other, expected) = (if is_null { 0 } else { machine.allocate(shape, 0) }, machine.allocate(shape, 0));
        assert_eq!(machine.call(machine.compile(&graph), &[0x1fe, other]).value, other, "{layout:?}");
        // SAFETY: the object has these fields.
        unsafe {
            Address(expected as usize + 16).write(0xfe_u8);
            machine.layout.store_reference(Address(expected as usize + 24), ObjectRef::at(Address(other as usize)));
        }
        assert_eq!(bytes_at(machine.heap_start as u64, 48), bytes_at(expected, 48), "{layout:?}");
        let last_write = if is_null { 0 } else { (machine.heap_start as u64 + 32) ^ other.rotate_left(32) };
        assert_eq!(WRITES.load(Ordering::Relaxed), last_write);
    }
}

#[test]
fn thin_locks_nest_and_leave_the_rest_to_the_slow_path() {
    let (machine, arena) = (Machine::new(PLAIN, &FastPaths::default()), Bump::new());
    let [enter, exit] = [Operation::MonitorEnter, Operation::MonitorExit].map(|operation| {
        let (mut graph, parameters) = start(&arena, &[Type::Reference], Type::Void);
        graph.append(Graph::ENTRY, operation, Type::Void, &parameters);
        graph.terminate(Graph::ENTRY, Terminator::Return(None));
        machine.compile(&graph)
    });
    let lock_stack = [const { AtomicU64::new(0) }; 4];
    let bottom = lock_stack[1].as_ptr() as usize;
    machine.thread.lock_top.set(bottom);
    machine.thread.lock_end.set(bottom + 24);
    let [first, second] = [(); 2].map(|()| machine.allocate(Shape::instance(16, Vec::new(), None).unwrap(), 0));
    // SAFETY: both objects stay where they are.
    let state = |object: u64| MarkWord(unsafe { Address(object as usize).read() }).lock_state();

    for object in [first, first, second, second] {
        machine.call(enter, &[object]);
    }
    assert_eq!(lock_stack.each_ref().map(|entry| entry.load(Ordering::Relaxed)), [0, first, first | 1, second]);
    machine.call(exit, &[first]);
    assert!(matches!(machine.stops.take()[..], [SiteKind::Lock(_), SiteKind::Unlock(_)]));
    for (object, after) in [(second, LockState::Unlocked), (first, LockState::Thin), (first, LockState::Unlocked)] {
        machine.call(exit, &[object]);
        assert_eq!(state(object), after);
    }
    assert_eq!((machine.thread.lock_top.get(), machine.stops.take().len()), (bottom, 0));
}
