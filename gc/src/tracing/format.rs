//! The layout as a type, so that an inner loop is compiled once for each encoding and tests none of them.

use heapsmith_heap_layout::{Address, ClassPointer, Encoding, Layout, ObjectRef, Shape, ShapeKind};

use crate::memory::Region;

pub trait Format: Copy + Send + Sync {
    fn layout(self) -> Layout;

    /// The shape of an object, and where the object lies.
    ///
    /// # Safety
    /// The object has a header and is not forwarded.
    #[inline(always)]
    unsafe fn inspect(self, object: ObjectRef) -> (&'static Shape, Region) {
        let layout = self.layout();
        // SAFETY: the caller's promise.
        unsafe { (layout.shape_of(object), Region::new(object.address(), layout.size_of(object))) }
    }

    /// Presents each run of strong reference slots, from the last to the first.
    ///
    /// # Safety
    /// The object has that shape.
    #[inline(always)]
    unsafe fn scan(self, object: ObjectRef, shape: &Shape, mut visit: impl FnMut(Region)) {
        let (layout, start) = (self.layout(), object.address());
        if !shape.slot_map.is_empty() {
            for offset in shape.slot_map {
                visit(Region::new(start + offset, layout.reference_size()));
            }
            return;
        }
        let mut runs = shape.references.iter();
        let mut elements = shape.kind == ShapeKind::ReferenceArray;
        // One loop for fields and elements, so that `visit` is expanded only once more.
        loop {
            let (offset, count) = match runs.next_back() {
                Some(run) => (run.offset, run.count as usize),
                // SAFETY: it is an array.
                None if std::mem::take(&mut elements) => (shape.base_size, unsafe { layout.length_of(object) }),
                None => break,
            };
            visit(Region::new(start + offset as usize, count * layout.reference_size()));
        }
    }

    /// Presents each slot that is not null with its target, from the last to the first.
    ///
    /// # Safety
    /// The region is a run of reference slots.
    #[inline(always)]
    unsafe fn each_target(self, slots: Region, mut visit: impl FnMut(Address, ObjectRef)) {
        let layout = self.layout();
        for index in (0..slots.size() / layout.reference_size()).rev() {
            let slot = slots.start + index * layout.reference_size();
            // SAFETY: the caller's promise.
            if let Some(target) = unsafe { layout.load_reference(slot) } {
                visit(slot, target);
            }
        }
    }
}

/// For code that need not be quick.
impl Format for Layout {
    fn layout(self) -> Layout {
        self
    }
}

#[derive(Clone, Copy)]
pub struct Fixed<const COMPRESSED: bool, const COMPACT: bool> {
    base: usize,
    shift: u8,
    wide_class_pointer: bool,
    alignment: usize,
}

impl<const COMPRESSED: bool, const COMPACT: bool> Fixed<COMPRESSED, COMPACT> {
    pub fn new(layout: Layout) -> Self {
        let (base, shift) = match layout.encoding {
            Encoding::Compressed { base, shift } => (base, shift),
            Encoding::Raw => (0, 0),
        };
        Fixed {
            base,
            shift,
            wide_class_pointer: layout.class_pointer == ClassPointer::Wide,
            alignment: layout.alignment,
        }
    }
}

impl<const COMPRESSED: bool, const COMPACT: bool> Format for Fixed<COMPRESSED, COMPACT> {
    #[inline(always)]
    fn layout(self) -> Layout {
        let encoding =
            if COMPRESSED { Encoding::Compressed { base: self.base, shift: self.shift } } else { Encoding::Raw };
        let class_pointer = match (COMPACT, self.wide_class_pointer) {
            (true, _) => ClassPointer::InMarkWord,
            (false, true) => ClassPointer::Wide,
            (false, false) => ClassPointer::Narrow,
        };
        Layout { encoding, class_pointer, alignment: self.alignment }
    }
}

/// Evaluates the body with `$format` bound to the [`Format`] of a layout.
#[macro_export]
#[doc(hidden)]
macro_rules! with_format {
    ($layout:expr, |$format:ident| $body:expr) => {{
        use heapsmith_heap_layout::{ClassPointer, Encoding};
        let layout = $layout;
        match (layout.encoding != Encoding::Raw, layout.class_pointer == ClassPointer::InMarkWord) {
            (true, true) => $crate::with_format!(@case true, true, layout, $format, $body),
            (true, false) => $crate::with_format!(@case true, false, layout, $format, $body),
            (false, true) => $crate::with_format!(@case false, true, layout, $format, $body),
            (false, false) => $crate::with_format!(@case false, false, layout, $format, $body),
        }
    }};
    (@case $compressed:literal, $compact:literal, $layout:ident, $format:ident, $body:expr) => {{
        let $format = $crate::tracing::Fixed::<$compressed, $compact>::new($layout);
        $body
    }};
}
pub use with_format;
