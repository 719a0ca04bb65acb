//! The experiments on what objects look like in memory.

use anyhow::{Context, Result};
use heapsmith_heap_layout::{LockState, MarkWord};

use super::outcome::{Answer, Runs};
use crate::lab::measure::Run;
use crate::lab::units::{in_mebibytes, number};

pub fn compressed_oops(runs: &Runs) -> Result<Answer> {
    let row = |run: &Run| {
        let sizes = ["object", "node", "array"].map(|name| run.figure(name).map(|bytes| bytes.to_string()));
        let rest = [run.figure("live").map(|bytes| number(in_mebibytes(bytes))), Ok(number(runs.milliseconds(run)))];
        [Ok(run.name().to_owned())].into_iter().chain(sizes).chain(rest).collect::<Result<Vec<_>>>()
    };
    let live = |name| runs.named(name)?.figure("live");
    let reading = format!(
        "Sizes are in bytes; a node has two references. With nothing compressed the same tree takes {:.0}% more heap than by \
         default, and building and walking it takes {}. Compact headers put the class into the mark word, and a node then takes {} bytes.",
        100.0 * (live("nothing compressed")? / live("both compressed")? - 1.0),
        runs.compared("nothing compressed", "both compressed")?,
        runs.named("compact headers")?.figure("node")?,
    );
    Ok(Answer::new(
        ["layout", "Object", "node", "Object[10]", "live, MiB", "time, ms"],
        runs.firsts().map(row).collect::<Result<Vec<_>>>()?,
        reading,
    ))
}

pub fn locks(runs: &Runs) -> Result<Answer> {
    let row = |cells: Vec<&str>| {
        let mark = MarkWord(u64::from_str_radix(cells[1], 16).context("the run printed no mark word")?);
        let (state, field) = match (mark.bias(), mark.lock_state()) {
            (Some(bias), _) => (
                "biased",
                format!("thread {}, epoch {}", bias / (MarkWord::EPOCH_MASK + 1), bias & MarkWord::EPOCH_MASK),
            ),
            (None, state) => {
                let name =
                    [(LockState::Thin, "thin"), (LockState::Fat, "fat")].into_iter().find(|named| named.0 == state);
                (
                    name.map_or("unlocked", |named| named.1),
                    if mark.hash() == 0 { "-".into() } else { format!("{:#x}", mark.hash()) },
                )
            }
        };
        Ok([
            cells[0].into(),
            format!("{:016x}", mark.0),
            field,
            mark.age().to_string(),
            format!("{:03b}", mark.0 & 0b111),
            state.into(),
        ])
    };
    let rows: Vec<[String; 6]> = runs.0[0].rows().into_iter().map(row).collect::<Result<_>>()?;
    let hashes =
        std::collections::BTreeSet::from_iter(rows.iter().map(|row| &row[2]).filter(|field| field.starts_with("0x")));
    let reading = format!(
        "The tags are the textbook's: 001 unlocked, 101 biased, 000 thin, 010 fat. A bias lies in the hash bits, so asking for the hash revokes \
         it. In the textbook's HotSpot a lock replaces the rest of the word by a pointer to a stack slot or a monitor. Here it changes only the \
         tag: the {} rows after hashing show {} hash, and the age stays too.",
        rows.iter().filter(|row| row[2].starts_with("0x")).count(),
        if hashes.len() == 1 { "one" } else { "more than one" },
    );
    Ok(Answer::new(["the object is", "mark word", "hash bits", "age", "tag", "state"], rows, reading))
}

pub fn false_sharing(runs: &Runs) -> Result<Answer> {
    let row = |run: &Run| Ok([run.name().into(), run.figure("distance")?.to_string(), number(runs.milliseconds(run))]);
    let reading = format!(
        "Two threads each add to a counter of their own, on {} cores. Side by side the counters share a cache line, which only one core can \
         write at a time, and that takes {} as when @Contended pads them apart.",
        runs.0[0].measurement.machine.cores,
        runs.compared("adjacent", "padded")?,
    );
    Ok(Answer::new(["counters", "bytes apart", "ms"], runs.firsts().map(row).collect::<Result<Vec<_>>>()?, reading))
}
