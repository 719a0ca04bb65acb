//! A random mutator, and a graph in ordinary memory to which it does all that it does to the heap.
//!
//! An object's identity hash is its index in the graph, plus one.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;

use fastrand::Rng;
use heapsmith_gc::testing::TestThread;
use heapsmith_heap_layout::{MarkWord, ObjectRef, Shape, ShapeKind, Strength};

pub const ROOTS: usize = 24;

struct Twin {
    shape: &'static Shape,
    length: usize,
    edges: Vec<Option<usize>>,
}

pub struct Shadow<'a, 'vm> {
    thread: &'a TestThread<'vm>,
    random: Rng,
    twins: Vec<Twin>,
    roots: [Option<usize>; ROOTS],
    weak_roots: [Option<usize>; ROOTS],
    /// The bytes of all objects made.
    pub allocated: u64,
}

fn identity(object: ObjectRef) -> usize {
    // SAFETY: the object is alive, and this thread is not at a safepoint.
    MarkWord(unsafe { object.mark_word() }.load(Ordering::Relaxed)).hash() as usize - 1
}

impl<'a, 'vm> Shadow<'a, 'vm> {
    pub fn new(thread: &'a TestThread<'vm>, seed: u64) -> Self {
        let (random, none) = (Rng::with_seed(seed), [None; ROOTS]);
        Shadow { thread, random, twins: Vec::new(), roots: none, weak_roots: none, allocated: 0 }
    }

    /// Allocates, links, follows or drops something.
    pub fn step(&mut self, with_weak_references: bool) {
        let [first, second] = [(); 2].map(|()| self.random.usize(..ROOTS));
        let shapes = &self.thread.vm.shapes;
        let scale = 2usize.pow(self.random.u32(..8) * self.random.u32(..3));
        let length = self.random.usize(..scale);
        match self.random.u32(..100) {
            0..25 => self.allocate(first, shapes.node, 0),
            25..32 => self.allocate(first, shapes.longs, length),
            32..37 => self.allocate(first, shapes.references, length),
            37..40 if with_weak_references && first != second => {
                self.allocate(first, shapes.weak[Strength::Weak as usize], 0);
                self.link(first, 0, second);
            }
            37..80 => {
                if let Some(index) = self.pick_edge(first, ShapeKind::Weak(Strength::Weak)) {
                    self.link(first, index, second);
                }
            }
            80..96 => self.follow(first, second),
            96..98 => self.copy_range(first, second),
            _ => {
                self.weak_roots[first] = self.roots[second];
                self.thread.state.weak_roots[first].set(self.object(second));
            }
        }
    }

    fn object(&self, root: usize) -> Option<ObjectRef> {
        self.thread.state.roots[root].get()
    }

    fn allocate(&mut self, root: usize, shape: &'static Shape, length: usize) {
        let object = self.thread.allocate(root, shape, length).expect("the graph is far smaller than the heap");
        self.allocated += self.thread.vm.heap.layout().size_for(shape, length) as u64;
        let edges = match shape.kind {
            ShapeKind::Instance => 3,
            ShapeKind::Weak(_) => 1,
            ShapeKind::PrimitiveArray => 0,
            ShapeKind::ReferenceArray => length,
        };
        let index = self.twins.len();
        self.twins.push(Twin { shape, length, edges: vec![None; edges] });
        self.roots[root] = Some(index);
        // SAFETY: the object is new, and the words are its data.
        unsafe {
            let mark = object.mark_word();
            mark.store(MarkWord(mark.load(Ordering::Relaxed)).with_hash(index as u32 + 1).0, Ordering::Relaxed);
            for word in self.data(object) {
                assert_eq!(word.replace(index), 0, "a new object is zeroed");
            }
        }
    }

    fn data(&self, object: ObjectRef) -> impl Iterator<Item = *mut usize> {
        let twin = &self.twins[identity(object)];
        let words = match twin.shape.kind {
            ShapeKind::Instance | ShapeKind::Weak(_) => 1,
            ShapeKind::PrimitiveArray => twin.length,
            ShapeKind::ReferenceArray => 0,
        };
        (0..words).map(move |word| (self.thread.slot(object, None) + word * 8).as_ptr())
    }

    fn pick_edge(&mut self, root: usize, except: ShapeKind) -> Option<usize> {
        let twin = &self.twins[self.roots[root]?];
        self.random.choice(0..twin.edges.len()).filter(|_| twin.shape.kind != except)
    }

    fn link(&mut self, holder: usize, index: usize, target: usize) {
        if let (Some(object), Some(twin)) = (self.object(holder), self.roots[holder]) {
            self.thread.set(object, index, self.object(target));
            self.twins[twin].edges[index] = self.roots[target];
        }
    }

    fn follow(&mut self, holder: usize, root: usize) {
        if let (Some(object), Some(index)) = (self.object(holder), self.pick_edge(holder, ShapeKind::PrimitiveArray))
            && let Some(target) = self.thread.get(object, index)
        {
            assert_eq!(Some(identity(target)), self.twins[identity(object)].edges[index]);
            // SAFETY: it was just read, perhaps from a weak reference.
            unsafe { self.thread.vm.heap.weak_read(&self.thread.state.mutator, Some(target)) };
            self.thread.state.roots[root].set(Some(target));
            self.roots[root] = Some(identity(target));
        }
    }

    /// Fills the start of an array with one object, as `arraycopy` would.
    fn copy_range(&mut self, holder: usize, target: usize) {
        let (Some(array), Some(last)) = (self.object(holder), self.pick_edge(holder, ShapeKind::Instance)) else {
            return;
        };
        let (thread, value, twin) = (self.thread, self.object(target), &mut self.twins[identity(array)]);
        if twin.shape.is_array() {
            twin.edges[..=last].fill(self.roots[target]);
            let heap = &thread.vm.heap;
            // SAFETY: the slots are the array's.
            unsafe {
                heap.write_range(&thread.state.mutator, array, thread.slot(array, Some(0)), last + 1, || {
                    (0..=last).for_each(|index| heap.layout().store_reference(thread.slot(array, Some(index)), value));
                });
            }
        }
    }

    pub fn strongly_reachable(&self) -> HashSet<usize> {
        let (mut reached, mut stack) = (HashSet::new(), Vec::from_iter(self.roots.into_iter().flatten()));
        while let Some(index) = stack.pop() {
            if reached.insert(index) && !matches!(self.twins[index].shape.kind, ShapeKind::Weak(_)) {
                stack.extend(self.twins[index].edges.iter().flatten());
            }
        }
        reached
    }

    /// The heap has the graph's form. Only weak edges to what is not strongly reachable may be gone, and right after
    /// a full collection they all are.
    pub fn compare(&self, after_full_collection: bool) {
        let strong = self.strongly_reachable();
        let weak_edge = |expected: Option<usize>, actual: Option<ObjectRef>| match expected {
            Some(index) if !strong.contains(&index) && (actual.is_none() || after_full_collection) => (None, actual),
            _ => (expected, actual),
        };
        let mut stack: Vec<_> = (0..ROOTS).map(|root| (self.roots[root], self.object(root))).collect();
        stack.extend((0..ROOTS).map(|root| weak_edge(self.weak_roots[root], self.thread.state.weak_roots[root].get())));
        let mut places = HashMap::new();
        while let Some((expected, actual)) = stack.pop() {
            assert_eq!(actual.map(identity), expected);
            let (Some(index), Some(object)) = (expected, actual) else { continue };
            if let Some(place) = places.insert(index, object) {
                assert_eq!(place, object, "an object has one address");
                continue;
            }
            let (twin, layout) = (&self.twins[index], self.thread.vm.heap.layout());
            // SAFETY: the object is alive.
            unsafe {
                assert_eq!(layout.shape_address(object), twin.shape.address());
                assert_eq!(layout.size_of(object), layout.size_for(twin.shape, twin.length));
                assert!(self.data(object).all(|word| *word == index), "an object keeps its data");
            }
            let edges = twin.edges.iter().enumerate().map(|(slot, &edge)| (edge, self.thread.get(object, slot)));
            let is_weak = matches!(twin.shape.kind, ShapeKind::Weak(_));
            stack.extend(edges.map(|(edge, actual)| if is_weak { weak_edge(edge, actual) } else { (edge, actual) }));
        }
    }
}
