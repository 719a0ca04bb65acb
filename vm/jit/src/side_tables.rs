//! What the VM needs to know about a compiled frame that has stopped: why, where its references are, which Java frames
//! it stands for, and how to rebuild them.
//!
//! The records are a stream of variable-length numbers. Sites share the records of their frames, which name values by
//! variable; each site then says in which place it keeps each variable. What collections and stack traces read comes
//! first in a record, and is read without allocating.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::abi::Place;
use crate::ir::{MethodId, Reason};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct RecordId(u32);

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct FrameHeader {
    pub(crate) method: usize,
    pub bci: u16,
    /// Whether the call at `bci` is in progress. Otherwise that instruction has not started.
    pub in_call: bool,
    pub(crate) caller: Option<RecordId>,
}

impl FrameHeader {
    pub fn method(&self) -> MethodId {
        MethodId(self.method)
    }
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
    /// Return offsets, sorted once the code is complete.
    index: Vec<(u32, RecordId)>,
    records: Vec<u8>,
}

impl SideTables {
    fn add(&mut self, record: &impl Serialize) -> RecordId {
        let id = RecordId(self.records.len() as u32);
        self.records = postcard::to_extend(record, std::mem::take(&mut self.records)).expect("a vector can grow");
        id
    }

    pub(crate) fn add_frame(&mut self, header: FrameHeader, values: &FrameValues) -> RecordId {
        self.add(&(header, values))
    }

    pub(crate) fn add_site(
        &mut self,
        kind: SiteKind,
        frame: Option<RecordId>,
        references: &[Place],
        values: &SiteValues,
    ) -> RecordId {
        self.add(&(kind, frame, references, values))
    }

    pub(crate) fn finish(&mut self, sites: impl Iterator<Item = (u32, RecordId)>) {
        self.index = sites.collect();
        self.index.sort_unstable_by_key(|&(offset, _)| offset);
        self.records.shrink_to_fit();
    }

    fn reader(&self, record: RecordId) -> Reader<'_> {
        Reader(&self.records[record.0 as usize..])
    }

    fn site(&self, record: RecordId) -> Site<'_> {
        let mut rest = self.reader(record);
        Site { tables: self, kind: rest.take(), frame: rest.take(), rest }
    }

    /// The site whose return address lies at `offset` in the code.
    pub fn site_at(&self, offset: usize) -> Option<Site<'_>> {
        let index = self.index.binary_search_by_key(&offset, |&(offset, _)| offset as usize).ok()?;
        Some(self.site(self.index[index].1))
    }

    pub fn size(&self) -> usize {
        self.records.len() + size_of_val(&self.index[..])
    }
}

#[derive(Clone, Copy)]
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
    pub kind: SiteKind,
    frame: Option<RecordId>,
    rest: Reader<'t>,
}

impl<'t> Site<'t> {
    /// The stack map: every place from which the frame will read a reference.
    pub fn references(mut self) -> impl Iterator<Item = Place> + use<'t> {
        let count: usize = self.rest.take();
        (0..count).map(move |_| self.rest.take())
    }

    /// The Java frames, innermost first.
    pub fn frames(self) -> impl Iterator<Item = InlinedFrame<'t>> + use<'t> {
        let read = move |record| {
            let mut rest = self.tables.reader(record);
            InlinedFrame { header: rest.take(), rest }
        };
        std::iter::successors(self.frame.map(read), move |frame| frame.header.caller.map(read))
    }

    pub fn values(mut self) -> SiteValues {
        self.rest.take::<(Vec<Place>, SiteValues)>().1
    }
}

#[derive(Clone, Copy)]
pub struct InlinedFrame<'t> {
    pub header: FrameHeader,
    rest: Reader<'t>,
}

impl InlinedFrame<'_> {
    pub fn values(mut self) -> FrameValues {
        self.rest.take()
    }
}
