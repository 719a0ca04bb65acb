//! Where fields go in an object.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Layout, ReferenceRun};

/// Two cache lines, since processors fetch them in pairs.
const CONTENDED_PADDING: usize = 128;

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

/// The order in which a class's fields are placed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Packing {
    /// As in HotSpot 17: primitives from wide to narrow and then references, each in the smallest gap that takes it,
    /// a superclass's gaps included.
    #[default]
    Packed,
    /// As in JDK 8: the same, but a class starts after its superclass, at a multiple of a reference's size.
    Grouped,
    /// As they are declared, with no gap filled.
    Declared,
}

/// The bytes that a class and its superclasses occupy. A subclass starts from a clone of its parent's.
#[derive(Clone, Debug)]
pub struct FieldLayout {
    layout: Layout,
    packing: Packing,
    end: usize,
    /// Padding below `end`, in ascending order.
    gaps: Vec<Range<usize>>,
    /// In ascending order.
    references: Vec<u32>,
}

impl FieldLayout {
    /// A header and no fields.
    pub fn new(layout: Layout) -> FieldLayout {
        FieldLayout::with_packing(layout, Packing::default())
    }

    pub fn with_packing(layout: Layout, packing: Packing) -> FieldLayout {
        FieldLayout { layout, packing, end: layout.header_size(), gaps: Vec::new(), references: Vec::new() }
    }

    /// Places one class's fields and returns their offsets, in the order given.
    pub fn place(&mut self, fields: &[Storage]) -> Vec<u32> {
        let mut order: Vec<usize> = (0..fields.len()).collect();
        if self.packing != Packing::Declared {
            order
                .sort_by_key(|&index| (fields[index] == Storage::Reference, Reverse(fields[index].size(&self.layout))));
        }
        if self.packing == Packing::Grouped {
            self.gaps.clear();
            if self.end > self.layout.header_size() {
                self.end = self.end.next_multiple_of(self.layout.reference_size());
            }
        }
        let mut offsets = vec![0; fields.len()];
        for index in order {
            if self.packing == Packing::Declared {
                self.gaps.clear();
            }
            offsets[index] = self.occupy(fields[index].size(&self.layout)) as u32;
            if fields[index] == Storage::Reference {
                self.references.push(offsets[index]);
            }
        }
        self.references.sort_unstable();
        offsets
    }

    /// As [`FieldLayout::place`], but fields in different groups never share a cache line, with each other or with the
    /// fields that are in none. If `isolated`, those do not share one with the superclass or a neighbour either.
    pub fn place_contended(&mut self, fields: &[(Storage, Option<u32>)], isolated: bool) -> Vec<u32> {
        let mut groups = BTreeMap::<Option<u32>, Vec<usize>>::new();
        fields.iter().enumerate().for_each(|(index, &(_, group))| groups.entry(group).or_default().push(index));
        let mut offsets = vec![0; fields.len()];
        for (group, members) in &groups {
            if isolated || group.is_some() {
                self.pad();
            }
            let placed = self.place(&Vec::from_iter(members.iter().map(|&index| fields[index].0)));
            members.iter().zip(placed).for_each(|(&index, offset)| offsets[index] = offset);
        }
        if isolated || groups.keys().any(Option::is_some) {
            self.pad();
        }
        offsets
    }

    /// Nothing placed later comes near anything placed so far.
    fn pad(&mut self) {
        self.gaps.clear();
        self.end += CONTENDED_PADDING;
    }

    /// The size of an instance, padding included.
    pub fn instance_size(&self) -> usize {
        self.layout.align(self.end)
    }

    /// The reference fields in ascending order, without the one at `except` (a weak reference's referent).
    pub fn reference_runs(&self, except: Option<u32>) -> Vec<ReferenceRun> {
        let strong: Vec<u32> = self.references.iter().copied().filter(|&offset| Some(offset) != except).collect();
        let stride = self.layout.reference_size() as u32;
        let runs = strong.chunk_by(|first, second| second - first == stride);
        runs.map(|run| ReferenceRun { offset: run[0], count: run.len() as u32, stride }).collect()
    }

    /// Takes `size` bytes, aligned to their size.
    fn occupy(&mut self, size: usize) -> usize {
        let fits = |&index: &usize| self.gaps[index].start.next_multiple_of(size) + size <= self.gaps[index].end;
        let smallest = (0..self.gaps.len()).rev().filter(fits).min_by_key(|&index| self.gaps[index].len());
        let index = smallest.unwrap_or_else(|| {
            let start = self.end;
            self.end = start.next_multiple_of(size) + size;
            self.gaps.push(start..self.end);
            self.gaps.len() - 1
        });
        let gap = self.gaps[index].clone();
        let offset = gap.start.next_multiple_of(size);
        let rest = [gap.start..offset, offset + size..gap.end];
        self.gaps.splice(index..=index, rest.into_iter().filter(|rest| !rest.is_empty()));
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::Storage::*;
    use super::*;
    use crate::{ClassPointer, Encoding};

    const COMPRESSED: Encoding = Encoding::Compressed { base: 0, shift: 3 };
    const EVERY_TYPE: [Storage; 9] = [U8, I8, U16, I16, I32, F32, I64, F64, Reference];

    fn empty(encoding: Encoding, class_pointer: ClassPointer) -> FieldLayout {
        FieldLayout::new(Layout { encoding, class_pointer, alignment: 8 })
    }

    #[test]
    fn a_class_and_its_subclass_get_the_offsets_of_hotspot_17() {
        let expected = [
            (COMPRESSED, ClassPointer::Narrow, [40, 41, 36, 38, 12, 32, 16, 24, 44], [56, 48, 60, 42]),
            (COMPRESSED, ClassPointer::Wide, [44, 45, 40, 42, 32, 36, 16, 24, 48], [52, 56, 64, 46]),
            (Encoding::Raw, ClassPointer::Narrow, [40, 41, 36, 38, 12, 32, 16, 24, 48], [44, 56, 64, 42]),
            (Encoding::Raw, ClassPointer::Wide, [44, 45, 40, 42, 32, 36, 16, 24, 48], [64, 56, 72, 46]),
        ];
        for (encoding, class_pointer, parent, child) in expected {
            let mut fields = empty(encoding, class_pointer);
            assert_eq!(fields.place(&EVERY_TYPE), parent);
            assert_eq!(fields.place(&[I8, I64, Reference, I16]), child);
        }
    }

    #[test]
    fn a_reference_fills_the_gap_in_its_superclass() {
        let mut fields = empty(COMPRESSED, ClassPointer::Narrow);
        assert_eq!(fields.place(&[I64]), [16]);
        assert_eq!(fields.place(&[Reference]), [12]);
        assert_eq!(fields.instance_size(), 24);
    }

    #[test]
    fn the_other_packings_leave_more_gaps() {
        let layout = Layout { encoding: COMPRESSED, class_pointer: ClassPointer::Narrow, alignment: 8 };
        let expected = [
            (Packing::Packed, [12, 16, 13], 14),
            (Packing::Grouped, [12, 16, 13], 24),
            (Packing::Declared, [12, 16, 24], 25),
        ];
        for (packing, parent, child) in expected {
            let mut fields = FieldLayout::with_packing(layout, packing);
            assert_eq!((fields.place(&[I8, I64, I8]), fields.place(&[I8])), (parent.to_vec(), vec![child]));
        }
    }

    #[test]
    fn contended_groups_are_padded_apart() {
        let mut fields = empty(COMPRESSED, ClassPointer::Narrow);
        let declared = [(I64, Some(0)), (I32, None), (I32, Some(1)), (Reference, Some(0))];
        assert_eq!(fields.place_contended(&declared, false), [144, 12, 284, 152]);
        assert_eq!(fields.place(&[I8]), [416]);

        let mut fields = empty(COMPRESSED, ClassPointer::Narrow);
        assert_eq!((fields.place_contended(&[(I64, None)], true), fields.instance_size()), (vec![144], 280));
    }

    #[test]
    fn adjacent_references_form_one_run_without_the_referent() {
        let mut fields = empty(COMPRESSED, ClassPointer::Narrow);
        fields.place(&[Reference; 4]);
        let run = |offset, count| ReferenceRun { offset, count, stride: 4 };
        assert_eq!(fields.reference_runs(None), [run(12, 4)]);
        assert_eq!(fields.reference_runs(Some(16)), [run(12, 1), run(20, 2)]);
    }
}
