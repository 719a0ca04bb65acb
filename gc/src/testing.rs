//! A host with threads, roots and a few shapes, which drives any collector with no JVM.
//!
//! A running thread holds a shared lock, and stopping the world is taking it exclusively. Objects are named by the
//! index of the root that holds them, so no address is kept across a collection.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use heapsmith_heap_layout::{Address, FieldLayout, Layout, ObjectRef, Shape, ShapeKind, Storage, Strength};
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{Heap, Host, Mutator, OutOfMemory, ReferenceFields, RootScope, RootSlot, RootVisitor, World};

/// Instances have a word of data and three references: in a weak one, the referent, `next` and `discovered`.
pub struct Shapes {
    pub node: &'static Shape,
    /// Indexed by [`Strength`].
    pub weak: [&'static Shape; 4],
    pub longs: &'static Shape,
    pub references: &'static Shape,
    data: u32,
    fields: [u32; 3],
}

impl Shapes {
    fn new(layout: &Layout) -> Option<Shapes> {
        let mut placed = FieldLayout::new(*layout);
        let offsets = placed.place(&[Storage::I64, Storage::Reference, Storage::Reference, Storage::Reference]);
        let instance = |strength: Option<Strength>| {
            Shape::instance(placed.instance_size(), placed.reference_runs(strength.map(|_| offsets[1])), strength)
        };
        let [soft, weak, last, phantom] = [Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom]
            .map(|strength| instance(Some(strength)));
        Some(Shapes {
            node: instance(None)?,
            weak: [soft?, weak?, last?, phantom?],
            longs: Shape::array(layout, Storage::I64)?,
            references: Shape::array(layout, Storage::Reference)?,
            data: offsets[0],
            fields: [offsets[1], offsets[2], offsets[3]],
        })
    }
}

type Root = Cell<Option<ObjectRef>>;

/// What a pause reaches of a thread.
pub struct ThreadState {
    pub mutator: Mutator,
    pub roots: Vec<Root>,
    pub weak_roots: Vec<Root>,
    /// Words for [`Shape::holder`].
    pub holders: Vec<Root>,
}

// SAFETY: only its own thread touches it, or the thread that has stopped the world.
unsafe impl Sync for ThreadState {}

pub struct TestVm {
    pub heap: Heap,
    pub shapes: Shapes,
    running: RwLock<()>,
    threads: Mutex<Vec<Arc<ThreadState>>>,
    pending: Mutex<Option<ObjectRef>>,
}

impl TestVm {
    pub fn new(heap: Heap) -> TestVm {
        let shapes = Shapes::new(heap.layout()).expect("the table of shapes is full");
        TestVm { heap, shapes, running: RwLock::new(()), threads: Mutex::default(), pending: Mutex::default() }
    }

    /// Makes this thread a mutator, with so many strong roots and as many of each other kind.
    pub fn attach(&self, roots: usize) -> TestThread<'_> {
        let running = RefCell::new(Some(self.running.read()));
        let roots = vec![Root::default(); roots];
        let state = Arc::new(ThreadState {
            mutator: Mutator::default(),
            weak_roots: roots.clone(),
            holders: roots.clone(),
            roots,
        });
        self.heap.attach(&state.mutator);
        self.threads.lock().push(state.clone());
        TestThread { vm: self, state, running }
    }
}

/// An object given to it is one that a root or a live object holds, read since this thread's last safepoint.
pub struct TestThread<'a> {
    pub vm: &'a TestVm,
    pub state: Arc<ThreadState>,
    running: RefCell<Option<RwLockReadGuard<'a, ()>>>,
}

impl TestThread<'_> {
    /// Allocates into a root. This is a safepoint only if the thread collects.
    #[inline]
    pub fn allocate(&self, root: usize, shape: &'static Shape, length: usize) -> Result<ObjectRef, OutOfMemory> {
        let object = self.vm.heap.allocate(&self.state.mutator, self, shape, length)?;
        self.state.roots[root].set(Some(object));
        Ok(object)
    }

    pub fn safepoint(&self) {
        self.running.borrow_mut().as_mut().map(RwLockReadGuard::bump);
    }

    /// The address of a field or an element, or of the word of data for `None`.
    pub fn slot(&self, object: ObjectRef, index: Option<usize>) -> Address {
        let (layout, shapes) = (self.vm.heap.layout(), &self.vm.shapes);
        // SAFETY: the object is alive.
        let (shape, size) = unsafe { (layout.shape_of(object), layout.size_of(object)) };
        let offset = match (shape.kind, index) {
            (ShapeKind::Instance | ShapeKind::Weak(_), None) => shapes.data as usize,
            (ShapeKind::Instance | ShapeKind::Weak(_), Some(index)) => shapes.fields[index] as usize,
            (_, index) => shape.base_size as usize + (index.unwrap_or(0) << shape.element_shift),
        };
        assert!(offset < size, "the index is out of bounds");
        object.address() + offset
    }

    /// `index` is that of a reference.
    pub fn get(&self, object: ObjectRef, index: usize) -> Option<ObjectRef> {
        // SAFETY: a slot of a live object.
        unsafe { self.vm.heap.layout().load_reference(self.slot(object, Some(index))) }
    }

    /// `index` is that of a reference.
    pub fn set(&self, object: ObjectRef, index: usize, value: Option<ObjectRef>) {
        // SAFETY: a slot of a live object.
        unsafe { self.store(object, self.slot(object, Some(index)), value) }
    }

    /// # Safety
    /// `slot` is a reference slot of `object`.
    pub unsafe fn store(&self, object: ObjectRef, slot: Address, value: Option<ObjectRef>) {
        let (heap, mutator) = (&self.vm.heap, &self.state.mutator);
        // SAFETY: the caller's promise.
        unsafe {
            heap.before_write(mutator, object, slot, value);
            heap.layout().store_reference(slot, value);
            heap.after_write(mutator, object, slot, value);
        }
    }

    /// Empties the list of references that collections have cleared.
    pub fn take_pending(&self) -> Vec<ObjectRef> {
        let head = self.vm.pending.lock().take();
        let references: Vec<_> = std::iter::successors(head, |&reference| self.get(reference, 2)).collect();
        references.iter().for_each(|&reference| self.set(reference, 2, None));
        references
    }
}

impl Drop for TestThread<'_> {
    fn drop(&mut self) {
        self.vm.heap.detach(&self.state.mutator);
        self.vm.threads.lock().retain(|state| !Arc::ptr_eq(state, &self.state));
    }
}

impl Host for TestThread<'_> {
    fn stop_the_world_if(&self, is_needed: &dyn Fn() -> bool, work: &mut dyn FnMut(&mut dyn World)) {
        drop(self.running.take());
        let stopped = self.vm.running.write();
        if is_needed() {
            work(&mut Stopped(self.vm));
        }
        self.running.replace(Some(RwLockWriteGuard::downgrade(stopped)));
    }
}

struct Stopped<'a>(&'a TestVm);

impl Stopped<'_> {
    fn visit(&self, roots: impl Fn(&ThreadState) -> &[Root], visitor: &mut dyn RootVisitor) {
        for root in self.0.threads.lock().iter().flat_map(|thread| roots(thread)) {
            // SAFETY: a root holds null or an object.
            unsafe { visitor.visit(RootSlot::Wide(Address(root.as_ptr() as usize))) };
        }
    }
}

impl World for Stopped<'_> {
    fn visit_mutators(&mut self, visit: &mut dyn FnMut(&Mutator)) {
        self.0.threads.lock().iter().for_each(|thread| visit(&thread.mutator));
    }

    fn visit_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        self.visit(|thread| &thread.roots, visitor);
        if scope == RootScope::Young {
            self.visit(|thread| &thread.holders, visitor);
        }
        // SAFETY: it holds null or an object.
        unsafe { visitor.visit(RootSlot::Wide(self.pending_references())) };
    }

    fn visit_weak_roots(&mut self, scope: RootScope, visitor: &mut dyn RootVisitor) {
        self.visit(|thread| &thread.weak_roots, visitor);
        if scope == RootScope::All {
            self.visit(|thread| &thread.holders, visitor);
        }
    }

    fn reference_fields(&self) -> ReferenceFields {
        let [referent, next, discovered] = self.0.shapes.fields;
        ReferenceFields { referent, next, discovered }
    }

    fn pending_references(&mut self) -> Address {
        Address(self.0.pending.data_ptr() as usize)
    }
}
