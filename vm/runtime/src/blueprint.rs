//! How the instances of a class are laid out, for `heapsmith layout`.

use heapsmith_heap_layout::Layout;

use crate::model::{Class, storage_of};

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

impl Blueprint {
    pub(crate) fn of(class: &'static Class, layout: Layout) -> Blueprint {
        let fields = class.instance_fields().map(|field| PlacedField {
            offset: field.offset as usize,
            size: storage_of(field.basic_type).size(&layout),
            name: format!("{}.{}", field.class, field.name),
            descriptor: field.descriptor,
            injected: field.injected,
        });
        Blueprint {
            class: class.to_string(),
            layout,
            size: class.shape.base_size as usize,
            element_size: class.shape.is_array().then_some(1 << class.shape.element_shift),
            fields: fields.collect(),
            vtable: class.vtable.iter().map(ToString::to_string).collect(),
        }
    }
}
