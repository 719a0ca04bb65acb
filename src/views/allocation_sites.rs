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

fn counts(row: &AllocationRow) -> [u64; 6] {
    [row.heap_bytes, row.heap, row.stack, row.removed, row.rebuilt, row.locks_elided]
}

fn line(label: String, counts: [u64; 6]) -> [String; 7] {
    let [bytes, heap, stack, removed, rebuilt, locks] = counts.map(|count| count.to_string());
    [label, bytes, heap, stack, removed, rebuilt, locks]
}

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
    let totals = rows
        .iter()
        .map(counts)
        .fold([0; 6], |sums, counts| std::array::from_fn(|column| sums[column] + counts[column]));
    let lines =
        shown.map(|row| line(describe(row), counts(row))).chain([line(format!("All {} sites", rows.len()), totals)]);
    table(["Site", "Heap bytes", "Heap", "Stack", "Removed", "Rebuilt", "Locks elided"], lines)
}
