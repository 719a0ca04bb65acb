//! The report of `heapsmith explain`: what became of the objects of each allocation site, and why.

use heapsmith_runtime::{AllocationRow, Verdict};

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

/// The site, and under it the reason and the inlining context.
fn describe(row: &AllocationRow) -> Vec<String> {
    let Verdict { reason, at, .. } = &row.verdict;
    let place = at.as_ref().map(|place| format!(", at {place}")).unwrap_or_default();
    let tier = if row.tier == "quick" { " (in the quick tier, which inlines little)" } else { "" };
    let context = match &row.inlined_into[..] {
        [] => None,
        [caller] => Some(format!("inlined at {caller}")),
        [caller, .., root] => Some(format!("inlined at {caller}, within {root}")),
    };
    let reason = reason.as_ref().map(|reason| format!("{reason}{place}{tier}"));
    let details = reason.into_iter().chain(context).map(|detail| format!("  {detail}"));
    [format!("{}  new {}", row.site, row.class)].into_iter().chain(details).collect()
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
    let lines = |fate: &str, rows: &[AllocationRow], texts: Vec<String>| {
        let sums = columns.iter().map(|(_, count)| rows.iter().filter_map(count).sum::<u64>().to_string());
        let mut first = Some(Vec::from_iter([fate.to_owned()].into_iter().chain(sums)));
        let line = |text| [first.take().unwrap_or_else(|| vec![String::new(); 1 + columns.len()]), vec![text]].concat();
        Vec::from_iter(texts.into_iter().map(line))
    };
    let sites = shown.flat_map(|row| lines(row.verdict.fate, std::slice::from_ref(row), describe(row)));
    let header = ["Fate"].into_iter().chain(columns.iter().map(|column| column.0)).chain(["Site"]);
    table(header, sites.chain(lines("", rows, vec![format!("All {} sites", rows.len())])))
}
