//! A method's `Code` attribute (JVMS 4.7.3), and its tables of lines and local names.

use std::borrow::Cow;

use crate::reader::Reader;
use crate::{Attributes, ConstantPool, Result, malformed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionHandler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    /// The class's index in the constant pool, or zero for any exception.
    pub catch_type: u16,
}

impl ExceptionHandler {
    pub fn covers(&self, bci: u16) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

#[derive(Clone, Debug)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: Cow<'a, [u8]>,
    pub handlers: Vec<ExceptionHandler>,
    /// If subroutines were inlined, each instruction's index with that of its original, in rising order.
    pub origins: Vec<(u16, u16)>,
    pub attributes: Attributes<'a>,
}

impl<'a> Code<'a> {
    pub(crate) fn parse(reader: &mut Reader<'a>) -> Result<Code<'a>> {
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        if !(1..=0xffff).contains(&length) {
            return malformed(format!("Invalid method Code length {length}"));
        }
        let bytes = reader.take(length as usize)?.into();
        let handlers = reader.list(|r| {
            Ok(ExceptionHandler { start: r.u16()?, end: r.u16()?, handler: r.u16()?, catch_type: r.u16()? })
        })?;
        Ok(Code { max_stack, max_locals, bytes, handlers, origins: Vec::new(), attributes: Attributes::parse(reader)? })
    }

    /// The index in the class file of the instruction at `bci`.
    pub fn original_bci(&self, bci: u16) -> u16 {
        self.origins[..self.origins.partition_point(|origin| origin.0 <= bci)].last().map_or(bci, |origin| origin.1)
    }

    /// The rows of every table with this name.
    pub(crate) fn rows<const N: usize>(&self, pool: &ConstantPool, name: &str) -> impl Iterator<Item = [u16; N]> {
        let tables = self.attributes.iter().filter(move |&(index, _)| pool.encoded(index) == Ok(name.as_bytes()));
        let rows = tables.flat_map(|(_, body)| body.get(2..).unwrap_or_default().chunks_exact(2 * N));
        rows.map(|row| std::array::from_fn(|column| u16::from_be_bytes([row[2 * column], row[2 * column + 1]])))
    }

    /// The name of a local at `bci`, if the class was compiled with them.
    pub fn local_name<'p>(&self, pool: &'p ConstantPool, local: u16, bci: u16) -> Option<&'p str> {
        let bci = self.original_bci(bci);
        let covers = |&[start, length, _, _, slot]: &[u16; 5]| {
            slot == local && bci.checked_sub(start).is_some_and(|into| into <= length)
        };
        pool.utf8(self.rows(pool, "LocalVariableTable").find(covers)?[2]).ok()
    }

    /// The source line of the instruction at `bci`.
    pub fn line_number(&self, pool: &ConstantPool, bci: u16) -> Option<u16> {
        let bci = self.original_bci(bci);
        // Among entries with one start, the first counts for that instruction and the last for those after it.
        let mut best = None;
        for [start, line] in self.rows(pool, "LineNumberTable") {
            if start == bci {
                return Some(line);
            }
            if start < bci && best.is_none_or(|(best_start, _)| start >= best_start) {
                best = Some((start, line));
            }
        }
        best.map(|(_, line)| line)
    }
}
