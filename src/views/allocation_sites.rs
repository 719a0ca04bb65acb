//! The report of `heapsmith explain`: what became of the objects of each allocation site, and why.

use heapsmith_runtime::AllocationRow;

use super::table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

/// The text lists so many of the sites that put most on the heap, and as many of those that keep most off it.
const SHOWN: usize = 12;

fn kept_off(row: &AllocationRow) -> u64 {
    row.stack + row.removed
}

type Column = (&'static str, fn(&AllocationRow) -> Option<u64>);

const COLUMNS: [Column; 7] = [
    ("Heap bytes", |row| Some(row.heap_bytes)),
    ("Heap", |row| Some(row.heap)),
    ("Outlived", |row| row.outlived),
    ("Stack", |row| Some(row.stack)),
    ("Removed", |row| Some(row.removed)),
    ("Rebuilt", |row| Some(row.rebuilt)),
    ("Locks elided", |row| Some(row.locks_elided)),
];

fn describe(row: &AllocationRow) -> String {
    let mut text = format!("{}  new {}\n  {}", row.site, row.class, row.verdict.fate);
    row.verdict.reason.iter().for_each(|reason| text += &format!(": {reason}"));
    row.verdict.at.iter().for_each(|place| text += &format!(", at {place}"));
    if row.tier == "quick" {
        text += " (in the quick tier, which inlines little)";
    }
    match &row.inlined_into[..] {
        [] => text,
        [caller] => format!("{text}\n  inlined at {caller}"),
        [caller, .., root] => format!("{text}\n  inlined at {caller}, within {root}"),
    }
}

/// `rows` has the most bytes on the heap first.
pub fn render(rows: &[AllocationRow], format: Format) -> String {
    if format == Format::Json {
        return serde_json::to_string(rows).expect("rows are plain data") + "\n";
    }
    let on_heap = rows.iter().take(SHOWN).take_while(|row| row.heap > 0).count();
    let mut off_heap = Vec::from_iter(rows[on_heap..].iter().filter(|row| kept_off(row) > 0));
    off_heap.sort_by_key(|row| std::cmp::Reverse(kept_off(row)));
    let shown = rows[..on_heap].iter().chain(off_heap.into_iter().take(SHOWN));
    let columns = Vec::from_iter(COLUMNS.iter().filter(|(_, count)| rows.iter().all(|row| count(row).is_some())));
    let line = |label: String, rows: &[AllocationRow]| {
        let sums = columns.iter().map(|(_, count)| rows.iter().filter_map(count).sum::<u64>().to_string());
        Vec::from_iter([label].into_iter().chain(sums))
    };
    let lines = shown.map(|row| line(describe(row), std::slice::from_ref(row)));
    let header = ["Site"].into_iter().chain(columns.iter().map(|column| column.0));
    table(header, lines.chain([line(format!("All {} sites", rows.len()), rows)]))
}
