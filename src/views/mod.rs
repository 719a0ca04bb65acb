//! What a run tells of its heap.

pub mod allocation_sites;
pub mod blueprint;
pub mod gc_log;
pub mod histogram;
pub mod log_output;
mod summary;

use comfy_table::{CellAlignment, Table, presets};
pub use summary::Summary;

/// Plain text. Columns of numbers are set to the right.
pub fn table<R: IntoIterator<Item: ToString>>(
    header: impl IntoIterator<Item: ToString>,
    rows: impl IntoIterator<Item = R>,
) -> String {
    // A name with an escape sequence in it would otherwise drive the terminal.
    let plain = |cell: String| cell.replace(char::is_control, " ");
    let rows =
        Vec::from_iter(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|cell| plain(cell.to_string())))));
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header.into_iter().map(|cell| plain(cell.to_string())))
        .add_rows(rows.clone());
    for column in table.column_iter_mut().skip(1) {
        let mut cells = rows.iter().filter_map(|row| row.get(column.index)?.chars().next());
        if cells.all(|first| first.is_ascii_digit() || first == '-') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

pub fn pause_kind(report: &heapsmith_gc::PauseReport) -> &'static str {
    if report.effort == heapsmith_gc::Effort::Young { "young" } else { "full" }
}
