//! The classic experiment on escape analysis: count a loop's objects on a heap that has never been collected.

use anyhow::{Context, Result};
use thousands::Separable;

use super::{Experiment, Subject};
use crate::views::histogram::{self, Reading};
use crate::views::table;

pub const EXPERIMENT: Experiment = Experiment {
    name: "heap-count",
    question: "A loop calls a method that creates one object, a million times. How many reach the heap?",
    source: ("HeapCount.java", include_str!("HeapCount.java")),
    conduct,
};

const CREATED: u64 = 1_000_000;
/// Large enough that nothing is collected.
const HEAP: [(&str, &str); 2] = [("heap.initial", "2g"), ("heap.max", "2g")];

struct Row {
    objects: Reading,
    milliseconds: f64,
}

fn measure(subject: &Subject, analysis: &str) -> Result<Row> {
    let output = subject.run(&HEAP, &["--histo", analysis])?;
    let objects = histogram::read(&output.stderr, "HeapCount$User").context("the run printed no histogram")?;
    let microseconds: f64 = output.stdout.trim().parse().context("the run printed no time")?;
    Ok(Row { objects, milliseconds: microseconds / 1000.0 })
}

fn conduct(subject: &Subject) -> Result<String> {
    let (off, on) = (measure(subject, "-XX:-DoEscapeAnalysis")?, measure(subject, "-XX:+DoEscapeAnalysis")?);
    let cells = |(name, Row { objects, milliseconds }): (&str, &Row)| {
        let counts = [objects.instances, objects.bytes, objects.collections];
        let [instances, bytes, collections] = counts.map(|count| count.separate_with_commas());
        [name.to_owned(), instances, bytes, collections, format!("{milliseconds:.1}")]
    };
    let header = ["escape analysis", "objects on the heap", "bytes", "collections", "loop, ms"];
    let table = table(header, [("off", &off), ("on", &on)].map(cells));
    Ok(format!("{table}\n{}\n", interpret(&off.objects, &on.objects)))
}

fn interpret(off: &Reading, on: &Reading) -> String {
    if off.collections + on.collections > 0 {
        return "A collection has removed some of the objects, so these counts are too low. Give the runs a larger heap.".into();
    }
    let without = format!(
        "With the analysis off, each `new` allocates: {} objects of {} bytes.",
        off.instances.separate_with_commas(),
        off.bytes / off.instances.max(1),
    );
    let removed = CREATED.saturating_sub(on.instances);
    if removed == 0 {
        return format!(
            "{without}\nWith it on, none was removed: only compiled code with scalar replacement does that."
        );
    }
    format!(
        "{without}\n\
         With it on, the compiler sees that the object never leaves its method, and keeps its field in a register:\n\
         {} objects ({:.1}%) were never allocated. The other {} were made by the interpreter before\n\
         the compiled code arrived, so that number changes from run to run.",
        removed.separate_with_commas(),
        100.0 * removed as f64 / CREATED as f64,
        on.instances.separate_with_commas(),
    )
}
