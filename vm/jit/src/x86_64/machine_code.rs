//! The back end's product. It runs at any address that is a multiple of 64.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use super::assembler::PATCH_SIZE;
use crate::ir::MethodId;
use crate::side_tables::SideTables;

/// The site of an implicit null check lies this many bytes into its instruction, where no other site can.
pub const NULL_CHECK_SITE: u32 = 1;

#[derive(Debug, Default)]
pub struct MachineCode {
    pub(crate) bytes: Vec<u8>,
    pub(crate) frame_size: usize,
    pub(crate) tables: SideTables,
    pub(crate) patches: CallPatches,
    pub(crate) direct_calls: Vec<DirectCall>,
}

impl MachineCode {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// A call that can be sent elsewhere while the code runs, because its distance lies within one aligned word.
#[derive(Debug)]
pub struct DirectCall {
    pub callee: MethodId,
    /// The offset at which the call returns, and before which its distance is.
    pub(crate) end: u32,
    /// The offset of the code that goes through the callee's entry word, which is the call's target at first.
    pub(crate) stub: u32,
}

/// Every Java call is followed by room for a call of the slow path, which is how waiting frames deoptimize.
#[derive(Debug, Default)]
pub struct CallPatches {
    /// The offsets at which calls return, sorted.
    pub(super) returns: Vec<u32>,
    /// The offset of the constant that holds the slow path's address.
    pub(super) slow_path: u32,
}

impl CallPatches {
    pub fn apply(&self, code: &mut [u8]) {
        for &start in &self.returns {
            let [a, b, c, d] = (self.slow_path - (start + PATCH_SIZE as u32)).to_le_bytes();
            code[start as usize..][..PATCH_SIZE].copy_from_slice(&[0xff, 0x15, a, b, c, d]);
        }
    }

    /// The return offset of the call whose patch ends at `offset`.
    pub fn call_before(&self, offset: usize) -> Option<usize> {
        let start = offset.checked_sub(PATCH_SIZE)?;
        self.returns.binary_search(&(start as u32)).is_ok().then_some(start)
    }
}

/// The length of the instruction with which `code` begins.
pub fn instruction_length(code: &[u8]) -> usize {
    Decoder::new(64, code, DecoderOptions::NONE).decode().len()
}

/// A listing of code that is installed where it lies. Constants and jump tables, at the end, come out as nonsense.
pub fn disassemble(code: &[u8]) -> String {
    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_branch_leading_zeros(false);
    let mut listing = String::new();
    for instruction in Decoder::with_ip(64, code, code.as_ptr() as u64, DecoderOptions::NONE) {
        let _ = write!(listing, "{:X}  ", instruction.ip());
        formatter.format(&instruction, &mut listing);
        listing.push('\n');
    }
    listing
}
