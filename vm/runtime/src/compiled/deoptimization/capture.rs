//! The state of a compiled frame, in a form that survives collections.

use heapsmith_heap_layout::Shape;
use heapsmith_jit::ir::Resume;
use heapsmith_jit::side_tables::{SiteKind, SiteValues, Source};
use rustc_hash::FxHashMap;

use crate::compiled::frames::{CompiledFrame, method_of};
use crate::model::Method;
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
        unsafe { self.thread.object(bits) }.map_or(Slot::Bits(0), |object| Slot::Object(object.keep()))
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
        let mut reader = Reader { thread, frame, values: &values, virtuals: FxHashMap::default() };
        for (index, object) in values.objects.iter().enumerate() {
            let real = object.alternative.filter(|&(real, placeholder)| reader.bits(real) != reader.bits(placeholder));
            let slot = real.map_or(Slot::Virtual(index), |(real, _)| reader.slot(real));
            reader.virtuals.insert(object.id, slot);
        }
        let objects = values.objects.iter().map(|object| {
            let is_virtual = matches!(reader.virtuals[&object.id], Slot::Virtual(_));
            let fields = object.fields.iter().filter(|_| is_virtual);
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
        let is_elided =
            |lock: &&Source| !matches!(lock, Source::Virtual(id) if !matches!(reader.virtuals[id], Slot::Virtual(_)));
        let elided_locks = values.elided_locks.iter().filter(is_elided).map(|&lock| reader.slot(lock)).collect();
        Captured {
            frames,
            objects: objects.collect(),
            elided_locks,
            abandoned_locks: Vec::new(),
            ending,
            is_exhausted: false,
        }
    }
}
