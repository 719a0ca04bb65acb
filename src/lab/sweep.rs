//! `heapsmith sweep`: every trial of a study, with each result saved as it comes.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heapsmith_gc::ByteSize;
use serde::{Deserialize, Serialize};

use super::points::{SUMMARY_HEADER, summary};
use super::results::{self, path_of, write_whole};
use super::study::{Study, shuffle};
use super::trial::{Measurement, Outcome, Trial, digest};
use super::{minheap, study_file};
use crate::config::read_text;
use crate::views::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// The study, as TOML
    study: PathBuf,
    /// The folder for the results [default: the study's name with `.results`]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Print a command for each run that is left to do, for GNU parallel or a Slurm array
    #[arg(long, conflicts_with_all = ["only", "json"])]
    jobs: bool,
    /// Do only the run with this id, as those commands do
    #[arg(long, value_name = "ID")]
    only: Option<String>,
    /// The smallest heap of each program in turn, as those commands pass it on
    #[arg(long, value_name = "SIZE", value_delimiter = ',', requires = "only")]
    min_heaps: Vec<ByteSize>,
    /// Run again what ended in a failure, a crash or a time-out
    #[arg(long)]
    retry: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let shown_folder = arguments.out.unwrap_or_else(|| arguments.study.with_extension("results"));
    let (file, folder) = (std::path::absolute(&arguments.study)?, std::path::absolute(&shown_folder)?);
    let (text, title) = (read_text(&arguments.study)?, file.file_stem().unwrap_or_default().to_string_lossy());
    // The study's paths are relative to it.
    std::env::set_current_dir(file.parent().unwrap_or(&file))?;
    let mut study = study_file::parse(&text, &arguments.study.to_string_lossy(), &title)?;
    study.min_heap.extend(study.programs.keys().cloned().zip(arguments.min_heaps.iter().map(|size| size.0)));
    find_min_heaps(&mut study, &folder)?;
    let mut trials = study.trials();
    if let Some(id) = &arguments.only {
        trials.retain(|trial| trial.id() == *id);
        ensure!(!trials.is_empty(), "{} has no run {id}; print the jobs again", arguments.study.display());
    }
    let mut remaining = Vec::new();
    for trial in &trials {
        remaining.extend((!is_done(&folder, trial, arguments.retry)?).then(|| trial.clone()));
    }
    shuffle(&mut remaining);
    if arguments.jobs {
        if remaining.is_empty() {
            eprintln!("No job is left: {} has all {} results.", shown_folder.display(), trials.len());
        }
        return print_jobs(&study, &file, &folder, &remaining, arguments.retry);
    }
    let bar = super::progress_bar(remaining.len());
    for trial in bar.wrap_iter(remaining.iter()) {
        bar.set_message(format!("{}, {}", trial.program, trial.variant()));
        write_whole(&path_of(&folder, trial), &serde_json::to_vec(&study.bench.run(trial)?.measurement)?)?;
    }
    drop(bar);
    if arguments.only.is_some() && !arguments.json {
        return Ok(());
    }
    let measurements =
        trials.iter().map(|trial| results::read(&path_of(&folder, trial))).collect::<Result<Vec<_>>>()?;
    super::print(arguments.json, &measurements, || {
        format!(
            "{}\n{}The results are in {}; `heapsmith report` plots them.\n",
            table(SUMMARY_HEADER, summary(&measurements)),
            first_fault(&measurements).unwrap_or_default(),
            shown_folder.display()
        )
    })
}

/// A run that failed gives way to its correction in the study.
fn is_done(folder: &Path, trial: &Trial, retry: bool) -> Result<bool> {
    let path = path_of(folder, trial);
    let Some(stored) = path.exists().then(|| results::read(&path)).transpose()? else { return Ok(false) };
    ensure!(
        stored.trial == *trial || stored.outcome == Outcome::Failure,
        "{} has results for {} under {} from before the study changed; use another --out",
        folder.display(),
        trial.program,
        trial.variant()
    );
    Ok(stored.trial == *trial && (!retry || matches!(stored.outcome, Outcome::Ok | Outcome::OutOfMemory)))
}

fn first_fault(measurements: &[Measurement]) -> Option<String> {
    let Measurement { trial, outcome, message, .. } =
        measurements.iter().find(|run| matches!(run.outcome, Outcome::Failure | Outcome::Crash))?;
    let (program, variant) = (&trial.program, trial.variant());
    Some(format!("{program} under {variant} ended in {outcome}; --retry runs such trials again.\n{message}\n\n"))
}

/// What a sweep's folder keeps of a search.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum MinHeap {
    Of {
        command: Vec<String>,
        bytes: usize,
    },
    /// Stored results of format 1 may have the size alone.
    Bytes(usize),
}

/// `None` unless it has been measured for this command.
fn stored_min_heap(path: &Path, wanted: &[String]) -> Result<Option<usize>> {
    if !path.exists() {
        return Ok(None);
    }
    Ok(match serde_json::from_slice(&std::fs::read(path)?)? {
        MinHeap::Of { command, bytes } => (command == wanted).then_some(bytes),
        MinHeap::Bytes(bytes) => Some(bytes),
    })
}

/// Under the study's first configuration.
fn measure_min_heap(study: &Study, program: &str, path: &Path) -> Result<usize> {
    let trial = study.trials_of(program, None).next().expect("a study has trials");
    let _spinner =
        super::progress_bar(1).with_message(format!("finding the smallest heap for {program}")).with_position(0);
    let search = minheap::search(&study.bench, &trial, minheap::DEFAULT_LIMIT.0)?;
    let bytes = search
        .smallest
        .with_context(|| format!("{program} has no smallest heap: {}\n{}", search.obstacle(), search.message))?;
    write_whole(path, &serde_json::to_vec(&MinHeap::Of { command: trial.command, bytes })?)?;
    Ok(bytes)
}

/// Those that the study does not give are measured once, and kept with the results.
fn find_min_heaps(study: &mut Study, folder: &Path) -> Result<()> {
    for (program, command) in &study.programs {
        if !study.heap_multiples.is_empty() && !study.min_heap.contains_key(program) {
            let path = folder.join(format!("min-heap-{}.json", digest(program)));
            let stored = stored_min_heap(&path, command).with_context(|| format!("cannot read {}", path.display()))?;
            let bytes = stored.map_or_else(|| measure_min_heap(study, program, &path), Ok)?;
            study.min_heap.insert(program.clone(), bytes);
        }
    }
    Ok(())
}

/// The lines hold paths, ids and numbers, and none of the study's names.
fn print_jobs(study: &Study, file: &Path, folder: &Path, trials: &[Trial], retry: bool) -> Result<()> {
    let paths = [std::env::current_exe()?, file.into(), folder.into()];
    let [heapsmith, file, folder] = paths.map(|path| path.to_string_lossy().into_owned());
    let mut start = shlex::try_join([&heapsmith, "sweep", &file, "--out", &folder])?;
    start += if retry { " --retry" } else { "" };
    ensure!(!start.contains('\n'), "a path with a line break cannot be in a list of jobs");
    if !study.heap_multiples.is_empty() {
        start += &format!(
            " --min-heaps {}",
            Vec::from_iter(study.programs.keys().map(|program| study.min_heap[program].to_string())).join(",")
        );
    }
    Ok(trials.iter().try_for_each(|trial| writeln!(std::io::stdout(), "{start} --only {}", trial.id()))?)
}
