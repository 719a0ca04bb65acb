//! The state of a compiled frame, in a form that survives collections.

use std::cell::RefCell;

use heapsmith_heap_layout::{Address, ObjectRef, Shape};
use heapsmith_jit::ir::{FieldSlot, Resume};
use heapsmith_jit::side_tables::{SiteKind, SiteValues, Source};
use rustc_hash::FxHashMap;

use crate::compiled::frames::{CompiledFrame, method_of};
use crate::model::Method;
use crate::state::stack_objects::reference_slots;
use crate::state::{Local, Thread};

#[derive(Clone, Copy)]
pub enum Slot {
    /// A number, or null.
    Bits(u64),
    Object(Local),
    /// An index into `Captured::objects`.
    Virtual(usize),
}

pub struct CapturedFrame {
    pub method: &'static Method,
    pub bci: u16,
    pub locals: Vec<Slot>,
    pub stack: Vec<Slot>,
    pub lock: Slot,
}

pub struct VirtualObject {
    pub shape: &'static Shape,
    pub length: u32,
    /// The offset, the size and the value of each that is not zero.
    pub fields: Vec<(u32, u8, Slot)>,
}

/// What has become of the innermost frame's instruction.
#[derive(Clone, Copy)]
pub enum Ending {
    NotStarted,
    Returned(Slot),
    Threw(Local),
}

pub struct Captured {
    /// Outermost first.
    pub frames: Vec<CapturedFrame>,
    pub objects: Vec<VirtualObject>,
    /// Locks to take, one entry for each level.
    pub elided_locks: Vec<Slot>,
    /// Locks to release afterwards, for frames that could not be rebuilt.
    pub abandoned_locks: Vec<Slot>,
    pub ending: Ending,
    /// Whether the heap has had no room for the objects, so that `ending` is that error.
    pub is_exhausted: bool,
}

struct Reader<'r> {
    thread: &'r Thread,
    frame: CompiledFrame,
    values: &'r SiteValues,
    /// What each virtual object's id stands for.
    virtuals: FxHashMap<u32, Slot>,
    /// The objects in the frame or the parcel that have been met. They count as virtual ones, after those that the site lists.
    stack_objects: RefCell<Vec<ObjectRef>>,
}

impl Reader<'_> {
    fn bits(&self, source: Source) -> u64 {
        // SAFETY: a handle is a word that stays in place, and the frame waits at the site that names these places.
        unsafe {
            match source {
                Source::Zero | Source::Virtual(_) => 0,
                Source::Constant(bits) => bits as u64,
                Source::Handle(address) => *(address as *const u64),
                Source::Number(name) | Source::Reference(name) => {
                    *self.frame.native.address_of(self.values.place_of(name))
                }
            }
        }
    }

    fn reference(&self, bits: u64) -> Slot {
        // SAFETY: the compiler calls it a reference, and nothing has collected since it was read.
        let Some(object) = (unsafe { self.thread.object(bits) }) else { return Slot::Bits(0) };
        let frame = self.frame.native.return_slot as u64..self.frame.caller().return_slot as u64;
        if !frame.contains(&bits) && bits != self.thread.state.parcel.address() {
            return Slot::Object(object.keep());
        }
        let mut met = self.stack_objects.borrow_mut();
        let index = met.iter().position(|&other| other == object.raw()).unwrap_or_else(|| {
            met.push(object.raw());
            met.len() - 1
        });
        Slot::Virtual(self.values.objects.len() + index)
    }

    /// The contents of an object in the frame or the parcel.
    fn copy(&self, raw: ObjectRef) -> VirtualObject {
        let (layout, offset) = (&self.thread.layout, |slot: Address| (slot - raw.address()) as u32);
        // SAFETY: the frame holds a whole object there, and the fields of such an object refer to the heap.
        unsafe {
            let (shape, size) = (layout.shape_of(raw), layout.size_of(raw));
            let references: Vec<_> = reference_slots(layout, raw).collect();
            let is_number = |&word: &Address| {
                !references.iter().any(|&slot| (slot..slot + layout.reference_size()).contains(&word))
            };
            let first = if shape.is_array() { shape.base_size as usize } else { layout.header_size() };
            let words = (first..size).step_by(4).map(|offset| raw.address() + offset).filter(is_number);
            let mut fields: Vec<_> =
                words.map(|word| (offset(word), 4, Slot::Bits(word.read::<u32>().into()))).collect();
            for &slot in &references {
                fields.extend(
                    layout.load_reference(slot).map(|held| (offset(slot), 0, Slot::Object(self.thread.keep(held)))),
                );
            }
            let parcel = &self.thread.state.parcel;
            if raw.address().0 as u64 == parcel.address() {
                fields.push((FieldSlot::CENSUS.offset, 8, Slot::Bits(parcel.counters.get())));
            }
            VirtualObject { shape, length: if shape.is_array() { layout.length_of(raw) as u32 } else { 0 }, fields }
        }
    }

    fn slot(&self, source: Source) -> Slot {
        match source {
            Source::Virtual(id) => self.virtuals[&id],
            Source::Handle(_) | Source::Reference(_) => self.reference(self.bits(source)),
            Source::Zero | Source::Constant(_) | Source::Number(_) => Slot::Bits(self.bits(source)),
        }
    }

    fn slots(&self, sources: &[Source]) -> Vec<Slot> {
        sources.iter().map(|&source| self.slot(source)).collect()
    }
}

impl Captured {
    /// # Safety
    /// The frame is in the slow path.
    pub unsafe fn of(thread: &Thread, frame: CompiledFrame) -> Captured {
        let site = frame.site();
        let values = site.values();
        let mut reader = Reader {
            thread,
            frame,
            values: &values,
            virtuals: FxHashMap::default(),
            stack_objects: RefCell::default(),
        };
        for (index, object) in values.objects.iter().enumerate() {
            let real = object.alternative.filter(|&(real, placeholder)| reader.bits(real) != reader.bits(placeholder));
            let slot = real.map_or(Slot::Virtual(index), |(real, _)| reader.slot(real));
            reader.virtuals.insert(object.id, slot);
        }
        let is_virtual = |id: &u32| matches!(reader.virtuals[id], Slot::Virtual(index) if index < values.objects.len());
        let objects = values.objects.iter().map(|object| {
            let fields = object.fields.iter().filter(|_| is_virtual(&object.id));
            VirtualObject {
                // SAFETY: the compiler took this number from a shape.
                shape: unsafe { &*(object.shape as usize as *const Shape) },
                length: object.length,
                fields: fields.map(|field| (field.offset, field.size, reader.slot(field.value))).collect(),
            }
        });
        let frames = site.frames().map(|frame| {
            let values = site.values_of(frame);
            CapturedFrame {
                method: method_of(frame),
                bci: frame.bci,
                locals: reader.slots(&values.locals),
                stack: reader.slots(&values.stack),
                lock: reader.slot(values.method_lock),
            }
        });
        let mut frames: Vec<_> = frames.collect();
        frames.reverse();

        // SAFETY: the caller's promise.
        let outcome = unsafe { &*frame.native.registers }.outcome();
        let in_call = site.frames().next().is_some_and(|innermost| innermost.resume == Resume::InCall);
        let ending = match site.kind() {
            SiteKind::Call { .. } if outcome.threw => match reader.reference(outcome.value) {
                Slot::Object(exception) => Ending::Threw(exception),
                _ => unreachable!("an exception is not null"),
            },
            SiteKind::Call { gives_reference: true } if in_call => Ending::Returned(reader.reference(outcome.value)),
            SiteKind::Call { .. } if in_call => Ending::Returned(Slot::Bits(outcome.value)),
            _ => Ending::NotStarted,
        };
        // A real alternative holds its locks already.
        let is_elided = |lock: &&Source| !matches!(lock, Source::Virtual(id) if !is_virtual(id));
        let elided_locks = values.elided_locks.iter().filter(is_elided).map(|&lock| reader.slot(lock)).collect();
        let mut objects: Vec<_> = objects.collect();
        objects.extend(reader.stack_objects.take().into_iter().map(|object| reader.copy(object)));
        Captured { frames, objects, elided_locks, abandoned_locks: Vec::new(), ending, is_exhausted: false }
    }
}
