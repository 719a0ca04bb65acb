//! How a graph names the VM's methods, instructions, objects and classes.

use heapsmith_heap_layout::Shape;

/// The address of the VM's record of a method, which is what vtables hold. Its first word is the address to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct MethodId(pub usize);

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub method: MethodId,
    pub bci: u16,
}

/// The address of a word that holds an object's plain address, and that collections keep up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectHandle(pub usize);

/// A shape that compares by identity.
#[derive(Clone, Copy, Debug)]
pub struct ShapeId(pub &'static Shape);

impl PartialEq for ShapeId {
    fn eq(&self, other: &ShapeId) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for ShapeId {}

impl std::hash::Hash for ShapeId {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.address().hash(state);
    }
}

impl ShapeId {
    /// The shape's address, as a `Long` constant holds it.
    pub fn bits(self) -> i64 {
        self.0.address().0 as i64
    }
}
