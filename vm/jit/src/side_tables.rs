//! What the VM needs to know about a compiled frame that has stopped: why, where its references are, which Java frames
//! it stands for, and how to rebuild them.
//!
//! What stack traces read is in plain arrays. The rest is in records of variable-length numbers, in which a stack map
//! comes first. Sites share their frames, which name values by variable; each site says where it keeps each variable.

use std::num::NonZeroU32;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::abi::Place;
use crate::ir::{FrameState, MethodId, Reason, Resume};

/// Why a frame stops at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum SiteKind {
    /// A frame that takes the slow path here, after the call, must deoptimize.
    Call {
        gives_reference: bool,
    },
    Trap(Reason),
    Poll,
    Allocate {
        shape: u32,
        length: Length,
        result: Place,
    },
    /// With no frames, no other thread can reach the object, and the site is no safepoint.
    Lock(Place),
    /// Reaches no safepoint, so it has no frames.
    Unlock(Place),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Length {
    Constant(u32),
    In(Place),
}

/// Where deoptimization finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Source {
    Zero,
    Constant(i64),
    /// The address of a word that holds the reference.
    Handle(usize),
    Number(Variable),
    Reference(Variable),
    /// The `id` of one of the site's objects.
    Virtual(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Variable(pub u32);

/// The offset of a record.
#[derive(Clone, Copy, Debug)]
struct RecordId(u32);

/// One more than an index into the frames.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FrameId(NonZeroU32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct SiteEntry {
    frame: Option<FrameId>,
    record: RecordId,
}

/// A Java frame within a compiled one.
#[derive(Debug)]
pub struct InlinedFrame {
    pub method: MethodId,
    pub bci: u16,
    pub resume: Resume,
    caller: Option<FrameId>,
    values: RecordId,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct FrameValues {
    pub locals: Vec<Source>,
    pub stack: Vec<Source>,
    pub method_lock: Source,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct FieldValue {
    pub offset: u32,
    pub size: u8,
    pub value: Source,
}

/// An object that deoptimization allocates. Fields that are not listed are zero.
#[derive(Debug, Deserialize, Serialize)]
pub struct ObjectValues {
    pub id: u32,
    pub shape: u32,
    pub length: u32,
    pub fields: Vec<FieldValue>,
    /// A reference and a placeholder. Unless they are the same, the reference stands for the object.
    pub alternative: Option<(Source, Source)>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct SiteValues {
    /// Sorted.
    pub(crate) places: Vec<(Variable, Place)>,
    pub objects: Vec<ObjectValues>,
    /// One entry for each level of locking, outermost first.
    pub elided_locks: Vec<Source>,
}

impl SiteValues {
    pub fn place_of(&self, variable: Variable) -> Place {
        let index = self.places.binary_search_by_key(&variable, |&(variable, _)| variable);
        self.places[index.expect("a site places every variable of its frames")].1
    }
}

#[derive(Debug, Default)]
pub struct SideTables {
    /// The offset of each site's return address, sorted.
    offsets: Vec<u32>,
    sites: Vec<SiteEntry>,
    frames: Vec<InlinedFrame>,
    records: Vec<u8>,
}

impl SideTables {
    fn add(&mut self, record: &impl Serialize) -> RecordId {
        let id = RecordId(self.records.len() as u32);
        self.records = postcard::to_extend(record, std::mem::take(&mut self.records)).expect("a vector can grow");
        id
    }

    pub(crate) fn add_frame(&mut self, state: &FrameState, caller: Option<FrameId>, values: &FrameValues) -> FrameId {
        let values = self.add(values);
        self.frames.push(InlinedFrame { method: state.method, bci: state.bci, resume: state.resume, caller, values });
        FrameId(NonZeroU32::new(self.frames.len() as u32).expect("one has just been added"))
    }

    pub(crate) fn add_site(
        &mut self,
        kind: SiteKind,
        frame: Option<FrameId>,
        references: &[Place],
        values: &SiteValues,
    ) -> SiteEntry {
        SiteEntry { frame, record: self.add(&(references, kind, values)) }
    }

    /// Takes the sites with their offsets.
    pub(crate) fn finish(&mut self, mut sites: Vec<(u32, SiteEntry)>) {
        sites.sort_unstable_by_key(|&(offset, _)| offset);
        (self.offsets, self.sites) = sites.into_iter().unzip();
        self.frames.shrink_to_fit();
        self.records.shrink_to_fit();
    }

    fn reader(&self, record: RecordId) -> Reader<'_> {
        Reader(&self.records[record.0 as usize..])
    }

    /// The site whose return address lies at `offset` in the code.
    #[inline]
    pub fn site_at(&self, offset: usize) -> Option<Site<'_>> {
        let index = self.offsets.binary_search(&(offset as u32)).ok()?;
        Some(Site { tables: self, entry: self.sites[index] })
    }
}

struct Reader<'t>(&'t [u8]);

impl Reader<'_> {
    #[inline]
    fn take<T: DeserializeOwned>(&mut self) -> T {
        let (value, rest) = postcard::take_from_bytes(self.0).expect("records are read as they were written");
        self.0 = rest;
        value
    }
}

/// A point at which a compiled frame can stop.
#[derive(Clone, Copy)]
pub struct Site<'t> {
    tables: &'t SideTables,
    entry: SiteEntry,
}

impl<'t> Site<'t> {
    /// Presents the stack map: every place from which the frame will read a reference.
    #[inline]
    pub fn for_each_reference(self, visit: impl FnMut(Place)) {
        self.read_stack_map(visit);
    }

    #[inline]
    fn read_stack_map(self, mut visit: impl FnMut(Place)) -> Reader<'t> {
        let mut reader = self.tables.reader(self.entry.record);
        for _ in 0..reader.take::<usize>() {
            visit(reader.take());
        }
        reader
    }

    pub fn kind(self) -> SiteKind {
        self.read_stack_map(drop).take()
    }

    pub fn values(self) -> SiteValues {
        self.read_stack_map(drop).take::<(SiteKind, SiteValues)>().1
    }

    /// The Java frames, innermost first.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = &'t InlinedFrame> + use<'t> {
        let frame = |id: FrameId| &self.tables.frames[id.0.get() as usize - 1];
        std::iter::successors(self.entry.frame.map(frame), move |inner| inner.caller.map(frame))
    }

    pub fn values_of(self, frame: &InlinedFrame) -> FrameValues {
        self.tables.reader(frame.values).take()
    }
}
