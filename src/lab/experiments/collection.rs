//! The experiments on allocating and collecting.

use anyhow::{Context, Result};
use indexmap::IndexSet;

use super::outcome::{Answer, Runs};
use crate::lab::measure::Run;
use crate::lab::units::{in_mebibytes, number};

pub fn allocation(runs: &Runs) -> Result<Answer> {
    let rate = |program: &str, name: &str| {
        let run =
            runs.firsts().find(|run| run.program() == program && run.name() == name).context("a run is missing")?;
        anyhow::Ok(run.figure("objects")? / runs.milliseconds(run) / 1000.0)
    };
    let programs = IndexSet::<_>::from_iter(runs.firsts().map(Run::program));
    let row = |name: &str| {
        std::iter::once(Ok(name.to_owned()))
            .chain(programs.iter().map(|program| rate(program, name).map(number)))
            .collect()
    };
    let rows: Result<Vec<Vec<_>>> =
        IndexSet::<_>::from_iter(runs.firsts().map(Run::name)).into_iter().map(row).collect();
    let against_buffer =
        |program, other| anyhow::Ok(number(rate(program, "bump pointer, TLAB")? / rate(program, other)?));
    let (one, most) = (programs[0], programs[programs.len() - 1]);
    let reading = format!(
        "Millions of objects a second, by all threads together, on {} cores. A thread-local buffer needs no atomic instruction: on one thread it \
         is {} times as fast as a compare-and-swap and {} times as fast as a lock. On {most}, which fight over one cache line, that is {} and {}. \
         Against buffers from a free list, the bump pointer's are {} times as fast.",
        runs.0[0].measurement.machine.cores,
        against_buffer(one, "bump pointer, CAS")?,
        against_buffer(one, "bump pointer, lock")?,
        against_buffer(most, "bump pointer, CAS")?,
        against_buffer(most, "bump pointer, lock")?,
        against_buffer(one, "free list, TLAB")?,
    );
    Ok(Answer::new([""].into_iter().chain(programs.iter().copied()), rows?, reading))
}

/// The share of the first space that lay free between its objects, at worst, after a collection.
fn fragmentation(run: &Run) -> Result<f64> {
    let spaces = run.events()?.pauses().filter_map(|pause| pause.spaces.first()).filter(|space| space.extent[1] > 0);
    Ok(spaces.map(|space| 100.0 * (1.0 - space.used[1] as f64 / space.extent[1] as f64)).fold(0.0, f64::max))
}

pub fn collectors(runs: &Runs) -> Result<Answer> {
    let longest = |run: &Run| run.measurement.pauses.map_or(0.0, |pauses| pauses.longest * 1000.0);
    let row = |run: &Run| {
        let pauses = run.measurement.pauses.context("the run left no record")?;
        let figures = [runs.milliseconds(run), pauses.total * 1000.0, pauses.median * 1000.0, longest(run)].map(number);
        Ok([run.name().into(), pauses.collections.to_string()]
            .into_iter()
            .chain(figures)
            .chain([format!("{:.0}", fragmentation(run)?)]))
    };
    let least = |figure: &dyn Fn(&Run) -> f64| {
        runs.firsts().min_by(|first, second| figure(first).total_cmp(&figure(second))).map_or("", Run::name)
    };
    let reading = format!(
        "The program keeps a cache of arrays of mixed sizes, replaces them at random, and makes short-lived garbage in between. Here {} finishes \
         first, and {} has the mildest worst pause. A collector that does not move old objects leaves holes between them, most of all {}.",
        least(&|run| runs.milliseconds(run)),
        least(&longest),
        least(&|run| -fragmentation(run).unwrap_or(0.0)),
    );
    let header = ["collector", "collections", "time, ms", "paused, ms", "median, ms", "longest, ms", "holes, %"];
    Ok(Answer::new(header, runs.firsts().map(row).collect::<Result<Vec<_>>>()?, reading))
}

pub fn tenuring(runs: &Runs) -> Result<Answer> {
    let pauses = Vec::from_iter(runs.0[0].events()?.pauses().filter(|pause| pause.tenuring_age.is_some()));
    let oldest = pauses.iter().map(|pause| pause.ages.len()).max().unwrap_or(0);
    let kibibytes = |bytes: usize| if bytes < 1 << 10 { "-".into() } else { (bytes >> 10).to_string() };
    let rows = pauses.iter().zip(1..).map(|(pause, count): (_, u32)| {
        let ages = (0..oldest).map(|index| kibibytes(pause.ages.get(index).copied().unwrap_or(0)));
        [count.to_string()].into_iter().chain(ages).chain([kibibytes(pause.promoted)])
    });
    let header = ["collection".into()]
        .into_iter()
        .chain((1..=oldest).map(|age| format!("age {age}")))
        .chain(["promoted".into()]);
    let reading = match pauses
        .iter()
        .enumerate()
        .max_by_key(|(_, pause)| pause.promoted)
        .filter(|(_, pause)| pause.promoted > 0)
    {
        Some((index, pause)) => format!(
            "Kibibytes of survivors. The program keeps one batch of objects and drops all the rest. Each nursery collection copies the batch \
             and adds one to its age, so it moves along the diagonal, until collection {} promotes {} MiB to the mature space. After that the \
             nursery no longer copies it.",
            index + 1,
            number(in_mebibytes(pause.promoted as f64)),
        ),
        None => "Nothing was promoted: this takes a nursery, and enough collections of it.".into(),
    };
    Ok(Answer::new(header, rows, reading))
}

pub fn out_of_memory(runs: &Runs) -> Result<Answer> {
    let rows = runs.0[0].rows();
    let reading = format!(
        "Each kind of memory has its own limit and its own error. The program caught all {} in turn, dropped what it held, and went on. \
         Class metadata and direct buffers lie outside the heap, but it takes a collection of the heap to free them.",
        rows.len()
    );
    Ok(Answer::new(["memory", "limit", "got as far as", "error"], rows, reading))
}
