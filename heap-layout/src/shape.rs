//! All that a collector knows of a class.
//!
//! Shapes live in one table below 512 MB. A shape's address therefore is its narrow class pointer, needs no decoding,
//! fits an instruction's immediate, and after division by [`Shape::SIZE`] fits the 22 bits of a compact header.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::{Address, Layout, ObjectRef, Storage};

/// The kinds of `java.lang.ref`, in the order in which a collector clears them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ShapeKind {
    Instance,
    /// An instance with a referent, which its reference runs leave out.
    Weak(Strength),
    PrimitiveArray,
    ReferenceArray,
}

/// `count` adjacent reference fields, of `stride` bytes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReferenceRun {
    pub offset: u32,
    pub count: u32,
    pub stride: u32,
}

/// The offsets of reference fields in the first 256 bytes of an object. It yields them from the last to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotMap(u64);

impl SlotMap {
    const UNIT: u32 = 4;
    const LAST: u32 = u64::BITS - 1;

    fn of(runs: &[ReferenceRun]) -> Option<SlotMap> {
        let offsets = |run: &ReferenceRun| (run.offset..).step_by(run.stride as usize).take(run.count as usize);
        let bits = runs.iter().flat_map(offsets).map(|offset| Some(1 << Self::LAST.checked_sub(offset / Self::UNIT)?));
        bits.sum::<Option<u64>>().map(SlotMap)
    }

    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Iterator for SlotMap {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bit = NonZeroU64::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(((Self::LAST - bit) * Self::UNIT) as usize)
    }
}

/// The VM's half of a shape, which generated code reaches from an object's header. No collector reads it.
#[derive(Debug, Default)]
#[repr(C)]
pub struct VmWords {
    /// The VM's record of the class.
    pub class: AtomicUsize,
    /// An array of method addresses: the virtual methods, and after them one block for each interface.
    pub vtable: AtomicUsize,
    /// An array of `[u32; 2]`, ended by zeros: an interface's shape, and the index in `vtable` of its block.
    pub itable: AtomicUsize,
    /// An array of `u32`, ended by zero: the shapes of the supertypes that `display` does not hold.
    pub secondary_supers: AtomicUsize,
    /// The address of a word that holds the address of the class's `java.lang.Class`.
    pub mirror: AtomicUsize,
    /// The shapes of the superclass chain from the root down to this class itself, then zeros (Cohen, 1991).
    pub display: [AtomicU32; VmWords::DISPLAY_LENGTH],
    /// The index at which every subtype's `display` holds this shape, or `DISPLAY_LENGTH` for a secondary type.
    pub display_index: AtomicU32,
    /// The shape of a reference array's elements.
    pub element: AtomicU32,
    /// The epoch of the biases that count on instances, or zero if they are not biased.
    pub bias_epoch: AtomicU32,
}

impl VmWords {
    pub const DISPLAY_LENGTH: usize = 8;
}

#[derive(Debug)]
#[repr(C, align(128))]
pub struct Shape {
    pub kind: ShapeKind,
    /// The logarithm of an array's element size.
    pub element_shift: u8,
    /// An instance's size, or the offset of an array's first element.
    pub base_size: u32,
    /// The same slots as `references` if they all fit, and otherwise none.
    pub slot_map: SlotMap,
    pub references: Box<[ReferenceRun]>,
    /// Zero, or the address of a word that holds an object or null. A trace of the whole heap keeps that object if it
    /// keeps an instance of this shape, and never writes the word: the VM presents it as a weak root to such a trace,
    /// and as a strong one to a trace of the nursery.
    pub holder: AtomicUsize,
    pub vm: VmWords,
}

/// The entries that have been released. Its lock also guards changes to `HIGH_WATER`.
static VACANCIES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// The end of the entries that have ever been used, or zero before the table is mapped.
static HIGH_WATER: AtomicUsize = AtomicUsize::new(0);

const _: () = assert!(size_of::<Shape>() == Shape::SIZE);

impl Shape {
    pub const SIZE: usize = 128;
    const TABLE_START: usize = 256 << 20;
    const TABLE_BYTES: usize = 256 << 20;
    /// The first address above the table.
    pub const TABLE_END: Address = Address(Self::TABLE_START + Self::TABLE_BYTES);

    /// Enters the shape of a class's instances in the table. `None` if the table is full.
    pub fn instance(size: usize, references: Vec<ReferenceRun>, weak: Option<Strength>) -> Option<&'static Shape> {
        Shape {
            kind: weak.map_or(ShapeKind::Instance, ShapeKind::Weak),
            element_shift: 0,
            base_size: size as u32,
            slot_map: SlotMap::of(&references).unwrap_or_default(),
            references: references.into(),
            holder: AtomicUsize::new(0),
            vm: VmWords::default(),
        }
        .enter()
    }

    /// Enters the shape of an array class in the table. `None` if the table is full.
    pub fn array(layout: &Layout, element: Storage) -> Option<&'static Shape> {
        let size = element.size(layout);
        Shape {
            kind: if element == Storage::Reference { ShapeKind::ReferenceArray } else { ShapeKind::PrimitiveArray },
            element_shift: size.trailing_zeros() as u8,
            base_size: layout.array_base(size) as u32,
            slot_map: SlotMap::default(),
            references: Box::default(),
            holder: AtomicUsize::new(0),
            vm: VmWords::default(),
        }
        .enter()
    }

    #[inline(always)]
    pub fn address(&self) -> Address {
        Address(std::ptr::from_ref(self) as usize)
    }

    #[inline(always)]
    pub const fn is_array(&self) -> bool {
        matches!(self.kind, ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray)
    }

    /// The object that an instance keeps alive.
    ///
    /// # Safety
    /// An instance has just been traced. The result is good until objects next move.
    #[inline(always)]
    pub unsafe fn held(&self) -> Option<ObjectRef> {
        // SAFETY: the VM keeps the word while the shape is in the table.
        unsafe { *(self.holder.load(Ordering::Relaxed) as *const Option<ObjectRef>).as_ref()? }
    }

    /// Whether a shape has been entered at this address.
    pub fn is_entry(address: Address) -> bool {
        (Self::TABLE_START..HIGH_WATER.load(Ordering::Relaxed)).contains(&address.0)
            && address.0.is_multiple_of(Self::SIZE)
    }

    /// How many more shapes the table can take.
    pub fn room() -> usize {
        let unused = Self::TABLE_END.0 - HIGH_WATER.load(Ordering::Relaxed).max(Self::TABLE_START);
        VACANCIES.lock().len() + unused / Self::SIZE
    }

    /// Lets another shape have this entry.
    ///
    /// # Safety
    /// A collection has reclaimed every instance, and nothing uses the shape again.
    pub unsafe fn release(&'static self) {
        let place = self.address();
        // SAFETY: the caller's promise.
        unsafe { place.as_ptr::<Shape>().drop_in_place() };
        VACANCIES.lock().push(place.0);
    }

    fn enter(self) -> Option<&'static Shape> {
        let mut vacancies = VACANCIES.lock();
        let place = vacancies.pop().or_else(|| {
            let next = match HIGH_WATER.load(Ordering::Relaxed) {
                0 => Self::reserve_table(),
                next => next,
            };
            (next < Self::TABLE_END.0).then(|| HIGH_WATER.store(next + Self::SIZE, Ordering::Relaxed)).map(|()| next)
        })? as *mut Shape;
        // SAFETY: the entry is mapped, aligned and vacant.
        unsafe {
            place.write(self);
            Some(&*place)
        }
    }

    fn reserve_table() -> usize {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: MAP_FIXED_NOREPLACE never disturbs an existing mapping.
        let start = unsafe { libc::mmap(Self::TABLE_START as *mut _, Self::TABLE_BYTES, protection, flags, -1, 0) };
        assert_eq!(start as usize, Self::TABLE_START, "the address range of the shape table is taken");
        Self::TABLE_START
    }
}
