//! Where fields go in an object.

use crate::{Layout, ReferenceRun};

/// How a field or an array element is held in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
    /// Four or eight bytes, as the layout's encoding says.
    Reference,
}

impl Storage {
    #[inline(always)]
    pub const fn size(self, layout: &Layout) -> usize {
        match self {
            Storage::I8 | Storage::U8 => 1,
            Storage::I16 | Storage::U16 => 2,
            Storage::I32 | Storage::F32 => 4,
            Storage::I64 | Storage::F64 => 8,
            Storage::Reference => layout.reference_size(),
        }
    }
}

/// The bytes that a class and its superclasses occupy. A subclass starts from a clone of its parent's.
#[derive(Clone, Debug)]
pub struct FieldLayout {
    layout: Layout,
    end: usize,
    references: Vec<u32>,
}

impl FieldLayout {
    /// A header and no fields.
    pub fn new(layout: Layout) -> FieldLayout {
        FieldLayout { layout, end: layout.header_size(), references: Vec::new() }
    }

    /// Places one class's fields and returns their offsets, in the order given.
    pub fn place(&mut self, fields: &[Storage]) -> Vec<u32> {
        let place = |field: &Storage| {
            let size = field.size(&self.layout);
            let offset = self.end.next_multiple_of(size);
            self.end = offset + size;
            if *field == Storage::Reference {
                self.references.push(offset as u32);
            }
            offset as u32
        };
        fields.iter().map(place).collect()
    }

    /// The size of an instance, padding included.
    pub fn instance_size(&self) -> usize {
        self.layout.align(self.end)
    }

    /// The reference fields, without the one at `except` (a weak reference's referent).
    pub fn reference_runs(&self, except: Option<u32>) -> Vec<ReferenceRun> {
        let strong = self.references.iter().filter(|&&offset| Some(offset) != except);
        strong.map(|&offset| ReferenceRun { offset, count: 1 }).collect()
    }
}
