//! What a run tells of its heap.

pub mod allocation_sites;
pub mod blueprint;
pub mod gc_log;
pub mod histogram;
mod summary;

use comfy_table::{CellAlignment, Table, presets};
pub use summary::Summary;

/// Plain text, with the first column to the left and the others to the right.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt() + "\n"
}
