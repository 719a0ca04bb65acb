//! A class histogram, and its text in the columns of `jmap -histo`.

use std::fmt;

#[derive(Clone, Debug)]
pub struct HistogramRow {
    /// As `Class.getName` gives it.
    pub class: String,
    /// A named module, with its version after an `@`.
    pub module: Option<String>,
    pub instances: u64,
    pub bytes: u64,
}

pub struct Histogram(pub Vec<HistogramRow>);

impl fmt::Display for Histogram {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, " num     #instances         #bytes  class name (module)\n{}", "-".repeat(55))?;
        for (number, HistogramRow { class, module, instances, bytes }) in (1..).zip(&self.0) {
            let module = module.as_ref().map(|module| format!(" ({module})")).unwrap_or_default();
            writeln!(out, "{number:>4}: {instances:>13} {bytes:>14}  {class}{module}")?;
        }
        let (instances, bytes) = self.0.iter().fold((0, 0), |sum, row| (sum.0 + row.instances, sum.1 + row.bytes));
        writeln!(out, "Total {instances:>13} {bytes:>14}")
    }
}
