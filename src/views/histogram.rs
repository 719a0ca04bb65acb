//! `--histo`: a class histogram in the columns of `jmap -histo`, and then the number of collections.

use std::fmt::Write;

use heapsmith_runtime::HistogramRow;

const COLLECTIONS: &str = "Collections: ";

pub fn render(rows: &[HistogramRow], collections: u64) -> String {
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    for (number, HistogramRow { class, module, instances, bytes }) in (1..).zip(rows) {
        let module = module.as_ref().map(|module| format!(" ({module})")).unwrap_or_default();
        _ = writeln!(text, "{number:>4}: {instances:>13} {bytes:>14}  {class}{module}");
    }
    let (instances, bytes) = rows.iter().fold((0, 0), |sum, row| (sum.0 + row.instances, sum.1 + row.bytes));
    text + &format!("Total {instances:>13} {bytes:>14}\n{COLLECTIONS}{collections}\n")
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
