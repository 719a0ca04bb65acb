//! A VM with just enough to run graphs: every safepoint moves every object that a frame refers to, and poisons the
//! old copy.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::Ordering;

use bumpalo::Bump;
use heapsmith_gc::snippet::FastPaths;
use heapsmith_heap_layout::{Address, ClassPointer, Encoding, Layout, ObjectRef, Shape};

use crate::abi::{NativeFrame, Outcome, Registers, Runtime, ThreadState};
use crate::code_cache::{Code, CodeCache};
use crate::ir::{BlockId, FrameState, Graph, MethodId, Operation, Resume, StateValue, Terminator, Type, Value};
use crate::side_tables::{Length, SiteKind, Source};
use crate::x86_64::{Entry, Stubs, Target, call_compiled, generate};

pub const PLAIN: Layout = Layout { encoding: Encoding::Raw, class_pointer: ClassPointer::Narrow, alignment: 8 };
pub const POISON: u8 = 0xdb;
const HEAP_SIZE: usize = 16 << 20;

/// A method that the machine runs itself: it collects, and then gives its second slot, or throws its first if that is
/// not null.
pub struct Interpreted(usize);

#[repr(C)]
pub struct Machine {
    pub thread: ThreadState,
    pub layout: Layout,
    pub heap_start: usize,
    top: Cell<usize>,
    target: Target,
    cache: CodeCache<()>,
    interpreted: Box<Interpreted>,
    /// The kinds of the sites at which the slow path was taken.
    pub stops: RefCell<Vec<SiteKind>>,
    /// The locals at the last deoptimization.
    pub locals: RefCell<Vec<u64>>,
    pub invalidates_callers: Cell<bool>,
}

impl Machine {
    /// The base of a compressed encoding, unless it is zero, is replaced by one that suits the heap.
    pub fn new(mut layout: Layout, fast_paths: &FastPaths) -> Box<Machine> {
        let (flags, access) = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, libc::PROT_READ | libc::PROT_WRITE);
        let is_low = matches!(layout.encoding, Encoding::Compressed { base: 0, .. });
        let flags = flags | if is_low { libc::MAP_32BIT } else { 0 };
        // SAFETY: a new anonymous mapping, which is then filled.
        let heap_start = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), HEAP_SIZE, access, flags, -1, 0);
            assert_ne!(start, libc::MAP_FAILED);
            start.write_bytes(POISON, 1 << 16);
            start as usize
        };
        if let Encoding::Compressed { base: base @ 1.., .. } = &mut layout.encoding {
            *base = heap_start - 4096;
        }
        let stubs = Stubs::of::<Machine>();
        let interpreted = Box::new(Interpreted(stubs.interpreter));
        Box::new(Machine {
            thread: ThreadState::default(),
            layout,
            heap_start,
            top: Cell::new(heap_start + (1 << 16)),
            target: Target::new(layout, fast_paths, stubs, MethodId(&raw const interpreted.0 as usize)),
            cache: CodeCache::new(16 << 20).unwrap(),
            interpreted,
            stops: RefCell::default(),
            locals: RefCell::default(),
            invalidates_callers: Cell::new(false),
        })
    }

    pub fn plain() -> Box<Machine> {
        Machine::new(PLAIN, &FastPaths::default())
    }

    pub fn interpreted(&self) -> MethodId {
        MethodId(&raw const self.interpreted.0 as usize)
    }

    pub fn compile<'a>(&'a self, graph: &Graph<'a>) -> &'a Code<()> {
        self.cache
            .install(
                generate(graph, &self.target, Entry::Call { method: self.interpreted(), budget: None }).unwrap(),
                (),
            )
            .unwrap()
    }

    pub fn call(&self, code: &Code<()>, slots: &[u64]) -> Outcome {
        self.thread.arguments.0.iter().zip(slots).for_each(|(slot, &bits)| slot.set(bits));
        // SAFETY: each test passes what its graph expects.
        unsafe { call_compiled(&self.thread, self.interpreted(), code.entry()) }
    }

    pub fn request_polls(&self) {
        self.thread.poll.store(1, Ordering::Relaxed);
    }

    pub fn allocate(&self, shape: &Shape, length: usize) -> u64 {
        let start = self.top.replace(self.top.get() + self.layout.size_for(shape, length));
        assert!(self.top.get() <= self.heap_start + HEAP_SIZE);
        // SAFETY: those bytes are mapped, zero and unused.
        unsafe { self.layout.write_header(ObjectRef::at(Address(start)).unwrap(), shape, length) };
        start as u64
    }

    /// # Safety
    /// `frame` is the innermost compiled frame, and has stopped at a safepoint. No object refers to another.
    unsafe fn collect(&self, mut frame: NativeFrame, extra_root: &mut u64) {
        let mut moved = HashMap::new();
        // SAFETY: the stack maps name references, which is what these tests check.
        unsafe {
            let mut visit = |slot: *mut u64| {
                let Some(old) = ObjectRef::at(Address(*slot as usize)) else { return };
                *slot = *moved.entry(old).or_insert_with(|| {
                    let size = self.layout.size_of(old);
                    let new = self.top.replace(self.top.get() + size);
                    std::ptr::copy_nonoverlapping(old.address().as_ptr::<u8>(), new as *mut u8, size);
                    old.address().as_ptr::<u8>().write_bytes(POISON, size);
                    new as u64
                });
            };
            visit(extra_root);
            while let Some(code) = self.cache.find(*frame.return_slot) {
                code.site_at(*frame.return_slot).unwrap().for_each_reference(|place| visit(frame.address_of(place)));
                frame = frame.caller(code.frame_size());
            }
        }
    }
}

impl Runtime for Machine {
    unsafe extern "C" fn slow_path(thread: *mut ThreadState, registers: *mut Registers) {
        // SAFETY: the thread is a machine's, and the stub passes the registers of a frame that is at a site.
        unsafe {
            let (machine, frame) = (&*thread.cast::<Machine>(), NativeFrame::in_slow_path(registers));
            let code = machine.cache.find(*frame.return_slot).unwrap();
            let site = code.site_at(*frame.return_slot).unwrap();
            machine.stops.borrow_mut().push(site.kind());
            match site.kind() {
                SiteKind::Poll => machine.collect(frame, &mut 0),
                SiteKind::Allocate { shape, length, result } => {
                    let length = match length {
                        Length::Constant(length) => length,
                        Length::In(place) => *frame.address_of(place) as u32,
                    };
                    machine.collect(frame, &mut 0);
                    *frame.address_of(result) = machine.allocate(&*(shape as usize as *const Shape), length as usize);
                }
                SiteKind::Lock(_) | SiteKind::Unlock(_) => {}
                SiteKind::Call { .. } | SiteKind::Trap(_) => {
                    let values = site.values();
                    let read = |source: &Source| match *source {
                        Source::Number(name) | Source::Reference(name) => *frame.address_of(values.place_of(name)),
                        Source::Constant(bits) => bits as u64,
                        _ => 0,
                    };
                    machine
                        .locals
                        .replace(site.values_of(site.frames().next().unwrap()).locals.iter().map(read).collect());
                    let outcome = (*registers).outcome();
                    let outcome = if matches!(site.kind(), SiteKind::Call { .. }) {
                        outcome
                    } else {
                        Outcome { value: 0, threw: true }
                    };
                    (*registers).return_to(frame.caller(code.frame_size()), outcome);
                }
            }
        }
    }

    unsafe extern "C" fn interpret(thread: *mut ThreadState, _: usize, return_slot: *const usize) -> Outcome {
        // SAFETY: the thread is a machine's, the stub passes the caller's frame, and no other thread runs its code.
        unsafe {
            let machine = &*thread.cast::<Machine>();
            let [mut exception, value] = [0, 1].map(|slot| machine.thread.arguments.0[slot].get());
            machine.collect(NativeFrame { return_slot, registers: std::ptr::null_mut() }, &mut exception);
            if machine.invalidates_callers.get() {
                machine.cache.find(*return_slot).unwrap().trap_returns();
            }
            if exception == 0 { Outcome { value, threw: false } } else { Outcome { value: exception, threw: true } }
        }
    }
}

/// A graph with a node for each parameter.
pub fn start<'a>(arena: &'a Bump, parameters: &[Type], result: Type) -> (Graph<'a>, Vec<Value>) {
    let mut graph = Graph::new(arena, parameters, result);
    let nodes =
        (0..).zip(parameters).map(|(number, &ty)| graph.append(Graph::ENTRY, Operation::Parameter(number), ty, &[]));
    let nodes = nodes.collect();
    (graph, nodes)
}

pub fn finish(graph: &mut Graph, block: BlockId, result: Value) {
    graph.terminate(block, Terminator::Return(Some(result)));
}

/// Gives `node` a snapshot with these locals.
pub fn with_locals(graph: &mut Graph, node: Value, locals: &[Value]) -> Value {
    let frame = graph.add_state(FrameState {
        method: MethodId(0),
        bci: 0,
        resume: Resume::Before,
        locals: graph.list(locals.iter().map(|&local| StateValue::Value(local))),
        stack: graph.list([]),
        method_lock: StateValue::Dead,
        caller: None,
    });
    graph[node].snapshot = Some(graph.snapshot(frame));
    node
}
