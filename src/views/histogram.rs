//! `--histo`: a class histogram in the columns of `jmap -histo`, and then the number of collections.

use heapsmith_runtime::Histogram;

const COLLECTIONS: &str = "Collections: ";

pub fn render(histogram: &Histogram, collections: u64) -> String {
    format!("{histogram}{COLLECTIONS}{collections}\n")
}

/// What a histogram says about one class.
#[derive(Debug, PartialEq, Eq)]
pub struct Reading {
    pub instances: u64,
    pub bytes: u64,
    pub collections: u64,
}

/// `None` if the text holds no histogram.
pub fn read(text: &str, class: &str) -> Option<Reading> {
    let collections = text.lines().rev().find_map(|line| line.strip_prefix(COLLECTIONS))?.parse().ok()?;
    let row = text.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, instances, bytes, name, ..] if name == class => instances.parse().ok().zip(bytes.parse().ok()),
        _ => None,
    });
    let (instances, bytes) = row.unwrap_or_default();
    Some(Reading { instances, bytes, collections })
}
