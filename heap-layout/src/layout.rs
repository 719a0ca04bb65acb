//! The choices that fix every object's header, references and alignment.

use crate::{Address, MarkWord, ObjectRef, Shape, ShapeKind};

/// How a reference is stored in the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Raw,
    /// 32 bits: zero is null, and anything else stands for `base + (bits << shift)`.
    Compressed {
        base: usize,
        shift: u8,
    },
}

/// How an object names its [`Shape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassPointer {
    /// The shape's address, in the eight bytes after the mark word.
    Wide,
    /// The shape's address, in the four bytes after the mark word.
    Narrow,
    /// The shape's address divided by [`Shape::SIZE`], in the top of the mark word.
    InMarkWord,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub encoding: Encoding,
    pub class_pointer: ClassPointer,
    /// A power of two from 8 to 256.
    pub alignment: usize,
}

impl Layout {
    pub const CLASS_POINTER_OFFSET: usize = 8;

    #[inline(always)]
    pub const fn reference_size(&self) -> usize {
        match self.encoding {
            Encoding::Raw => 8,
            Encoding::Compressed { .. } => 4,
        }
    }

    #[inline(always)]
    pub const fn header_size(&self) -> usize {
        match self.class_pointer {
            ClassPointer::Wide => 16,
            ClassPointer::Narrow => 12,
            ClassPointer::InMarkWord => 8,
        }
    }

    /// Where an array keeps its 32-bit length.
    #[inline(always)]
    pub const fn length_offset(&self) -> usize {
        self.header_size()
    }

    /// Where the first element of an array is.
    #[inline(always)]
    pub const fn array_base(&self, element_size: usize) -> usize {
        match self.class_pointer {
            ClassPointer::Wide => 24,
            ClassPointer::InMarkWord if element_size < 8 => 12,
            ClassPointer::Narrow | ClassPointer::InMarkWord => 16,
        }
    }

    #[inline(always)]
    pub const fn align(&self, bytes: usize) -> usize {
        (bytes + self.alignment - 1) & !(self.alignment - 1)
    }

    /// The bytes that an object of this shape takes. `length` counts only for arrays.
    #[inline(always)]
    pub const fn size_for(&self, shape: &Shape, length: usize) -> usize {
        match shape.kind {
            ShapeKind::Instance | ShapeKind::Weak(_) => shape.base_size as usize,
            ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray => {
                self.align(shape.base_size as usize + (length << shape.element_shift))
            }
        }
    }

    /// The mark word of a new object of this shape.
    #[inline(always)]
    pub fn fresh_mark(&self, shape: &Shape) -> MarkWord {
        match self.class_pointer {
            ClassPointer::InMarkWord => {
                MarkWord(MarkWord::FRESH.0 | ((shape.address().0 / Shape::SIZE) as u64) << MarkWord::CLASS_SHIFT)
            }
            ClassPointer::Wide | ClassPointer::Narrow => MarkWord::FRESH,
        }
    }

    /// Writes the header of a new object, and an array's length.
    ///
    /// # Safety
    /// The caller owns `size_for(shape, length)` bytes at `object`.
    #[inline(always)]
    pub unsafe fn write_header(&self, object: ObjectRef, shape: &Shape, length: usize) {
        let start = object.address();
        // SAFETY: all of it lies in the bytes that the caller owns.
        unsafe {
            start.write(self.fresh_mark(shape));
            match self.class_pointer {
                ClassPointer::Wide => (start + Self::CLASS_POINTER_OFFSET).write(shape.address()),
                ClassPointer::Narrow => (start + Self::CLASS_POINTER_OFFSET).write(shape.address().0 as u32),
                ClassPointer::InMarkWord => {}
            }
            if shape.is_array() {
                (start + self.length_offset()).write(length as u32);
            }
        }
    }

    /// # Safety
    /// `object` has a header and is not forwarded.
    #[inline(always)]
    pub unsafe fn shape_of(&self, object: ObjectRef) -> &'static Shape {
        // SAFETY: the header names a shape.
        unsafe { &*self.shape_address(object).as_ptr() }
    }

    /// The shape of an object whose mark word was `mark`, and may have been overwritten since.
    ///
    /// # Safety
    /// The rest of the header is intact.
    #[inline(always)]
    pub unsafe fn shape_given(&self, object: ObjectRef, mark: MarkWord) -> &'static Shape {
        // SAFETY: the mark word or the rest of the header names a shape.
        unsafe {
            match self.class_pointer {
                ClassPointer::InMarkWord => &*Self::shape_in(mark).as_ptr(),
                ClassPointer::Wide | ClassPointer::Narrow => self.shape_of(object),
            }
        }
    }

    #[inline(always)]
    const fn shape_in(mark: MarkWord) -> Address {
        Address((mark.0 >> MarkWord::CLASS_SHIFT) as usize * Shape::SIZE)
    }

    /// What the header holds as the address of the shape, valid or not.
    ///
    /// # Safety
    /// The bytes of a header can be read at `object`.
    #[inline(always)]
    pub unsafe fn shape_address(&self, object: ObjectRef) -> Address {
        let start = object.address();
        // SAFETY: the caller's promise. Shapes lie below 4 GB, so the low half of a wide pointer is all of it.
        Address(unsafe {
            match self.class_pointer {
                ClassPointer::InMarkWord => Self::shape_in(start.read()).0,
                _ => (start + Self::CLASS_POINTER_OFFSET).read::<u32>() as usize,
            }
        })
    }

    /// # Safety
    /// `array` is an array.
    #[inline(always)]
    pub unsafe fn length_of(&self, array: ObjectRef) -> usize {
        // SAFETY: the caller's promise.
        unsafe { (array.address() + self.length_offset()).read::<u32>() as usize }
    }

    /// # Safety
    /// As for [`Layout::shape_of`].
    #[inline(always)]
    pub unsafe fn size_of(&self, object: ObjectRef) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.size_given(object, self.shape_of(object)) }
    }

    /// # Safety
    /// The object has that shape.
    #[inline(always)]
    pub unsafe fn size_given(&self, object: ObjectRef, shape: &Shape) -> usize {
        // SAFETY: the length is read only from an array.
        self.size_for(shape, if shape.is_array() { unsafe { self.length_of(object) } } else { 0 })
    }

    /// The bits that stand for `value` in a slot of the heap.
    #[inline(always)]
    pub const fn encode(&self, value: Option<ObjectRef>) -> usize {
        match (value, self.encoding) {
            (None, _) => 0,
            (Some(object), Encoding::Raw) => object.address().0,
            (Some(object), Encoding::Compressed { base, shift }) => (object.address().0 - base) >> shift,
        }
    }

    #[inline(always)]
    pub const fn decode(&self, bits: usize) -> Option<ObjectRef> {
        match self.encoding {
            Encoding::Compressed { base, shift } if bits != 0 => ObjectRef::at(Address(base + (bits << shift))),
            _ => ObjectRef::at(Address(bits)),
        }
    }

    /// Reads a reference slot of the heap, with no barrier.
    ///
    /// # Safety
    /// `slot` is a reference field or element.
    #[inline(always)]
    pub unsafe fn load_reference(&self, slot: Address) -> Option<ObjectRef> {
        // SAFETY: the caller's promise.
        self.decode(unsafe {
            match self.encoding {
                Encoding::Raw => slot.read::<usize>(),
                Encoding::Compressed { .. } => slot.read::<u32>() as usize,
            }
        })
    }

    /// Writes a reference slot of the heap, with no barrier.
    ///
    /// # Safety
    /// `slot` is a reference field or element.
    #[inline(always)]
    pub unsafe fn store_reference(&self, slot: Address, value: Option<ObjectRef>) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.encoding {
                Encoding::Raw => slot.write(self.encode(value)),
                Encoding::Compressed { .. } => slot.write(self.encode(value) as u32),
            }
        }
    }
}
