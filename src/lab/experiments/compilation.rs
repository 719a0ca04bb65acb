//! The experiments on what the compiler does.

use anyhow::{Context, Result};
use thousands::Separable;

use super::outcome::{Answer, Runs};
use crate::lab::measure::Run;
use crate::lab::units::number;
use crate::views::histogram;

pub fn heap_count(runs: &Runs) -> Result<Answer> {
    const CREATED: u64 = 1_000_000;
    let count = |run: &Run| histogram::read(&run.stderr, "HeapCount$User").context("the run printed no histogram");
    let mut rows = Vec::new();
    for run in runs.firsts() {
        let objects = count(run)?;
        let [instances, bytes, collections] =
            [objects.instances, objects.bytes, objects.collections].map(|count| count.separate_with_commas());
        rows.push([run.name().into(), instances, bytes, collections, number(runs.milliseconds(run))]);
    }
    let (off, on) = (count(runs.named("off")?)?, count(runs.named("on")?)?);
    let removed = CREATED.saturating_sub(on.instances);
    let without = format!(
        "With the analysis off, each `new` allocates: {} objects of {} bytes.",
        off.instances.separate_with_commas(),
        off.bytes / off.instances.max(1)
    );
    let reading = match (off.collections + on.collections, removed) {
        (1.., _) => {
            "A collection has removed some of the objects, so these counts are too low. Give the runs a larger heap."
                .into()
        }
        (_, 0) => format!("{without}\nWith it on, none was removed: only compiled code does that."),
        _ => format!(
            "{without}\nWith it on, the compiler sees that the object never leaves its method, and keeps its field in a register: {} objects \
             ({:.1}%) were never allocated. The other {} were made before the optimised code arrived, so that number \
             changes from run to run.\nWith stack allocation alone the objects are still built, but in the method's frame.",
            removed.separate_with_commas(),
            100.0 * removed as f64 / CREATED as f64,
            on.instances.separate_with_commas(),
        ),
    };
    Ok(Answer::new(["escape analysis", "objects on the heap", "bytes", "collections", "loop, ms"], rows, reading))
}

pub fn lock_elision(runs: &Runs) -> Result<Answer> {
    let rows = runs.firsts().map(|run| [run.name().into(), number(runs.milliseconds(run))]);
    let reading = format!(
        "StringBuffer's methods are synchronized, but no other thread can reach this one. With its locks kept, a million calls take {} as \
         with them elided. Biasing makes a lock that one thread keeps taking cheap, but here each buffer is new, and that takes {}.",
        runs.compared("locks kept", "locks elided")?,
        runs.compared("locks kept, biased", "locks elided")?,
    );
    Ok(Answer::new(["", "ms"], rows, reading))
}

/// The last graph that the compiler dumped.
fn final_graph(run: &Run) -> Vec<&str> {
    let last = run.stderr.rsplit_once("--- final\n").map_or("", |parts| parts.1);
    last.lines().take_while(|line| !line.starts_with("==")).filter(|line| !line.is_empty()).collect()
}

pub fn tiers(runs: &Runs) -> Result<Answer> {
    let operations = |run: &Run| final_graph(run).iter().filter(|line| line.contains(" = ")).count();
    let row = |run: &Run| {
        let size = Some(operations(run)).filter(|&count| count > 0).map_or("-".into(), |count| count.to_string());
        [run.name().into(), number(runs.milliseconds(run)), number(run.measurement.wall * 1000.0), size]
    };
    let graph = |name| runs.named(name).map(|run| final_graph(run).join("\n"));
    let reading = format!(
        "Once warm, the interpreter takes {} as mixed mode. Compiling every method before its first call has no profile to go by, and makes \
         the whole process take {} times as long.\n\nThe graph of `square(a + b) + square(a + b)` with no inlining and no value numbering:\n{}\n\n\
         And with both, which finds that the two halves are the same:\n{}",
        runs.compared("interpreted", "mixed")?,
        number(runs.named("compiled")?.measurement.wall / runs.named("mixed")?.measurement.wall),
        graph("neither")?,
        graph("mixed")?,
    );
    Ok(Answer::new(["", "warm, ms", "process, ms", "operations"], runs.firsts().map(row), reading))
}

pub fn dispatch(runs: &Runs) -> Result<Answer> {
    let row = |run: &Run| Ok([run.program().into(), number(runs.milliseconds(run) * 1e6 / run.figure("calls")?)]);
    let reading = format!(
        "A call that has seen one class is inlined behind a test of the receiver, and takes {} as a static call. With two classes both are \
         inlined, and it takes {}. With eight the call goes through the itable and nothing is inlined: {}.",
        runs.compared("monomorphic", "static")?,
        runs.compared("bimorphic", "static")?,
        runs.compared("megamorphic", "static")?,
    );
    Ok(Answer::new(["call", "ns each"], runs.firsts().map(row).collect::<Result<Vec<_>>>()?, reading))
}
