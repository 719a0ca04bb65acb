//! How the instances of a class are laid out, for `heapsmith layout`.

use heapsmith_heap_layout::Layout;

#[derive(Debug)]
pub struct Blueprint {
    pub class: String,
    pub layout: Layout,
    /// An instance's size, or where an array's elements begin.
    pub size: usize,
    /// The size of an array's elements.
    pub element_size: Option<usize>,
    /// Inherited ones too, in no order.
    pub fields: Vec<PlacedField>,
    /// The method in each slot.
    pub vtable: Vec<String>,
}

#[derive(Debug)]
pub struct PlacedField {
    pub offset: usize,
    pub size: usize,
    /// With the class that declares it.
    pub name: String,
    pub descriptor: &'static str,
    /// Added by the VM, and invisible to Java.
    pub injected: bool,
}
