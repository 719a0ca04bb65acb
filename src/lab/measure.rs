//! Running a trial in a process of its own.
//!
//! Its output and its record go to files that have no names, so that an interruption leaves nothing behind.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use super::hotspot_log;
use super::statistics::{quantile, sorted};
use super::stopwatch::{self, Ending};
use super::trial::{Measurement, Outcome, Pauses, Trial, digest};
use crate::launch::{Invocation, Jdk, NO_PROGRAM, Program, compile};
use crate::record::{FORMAT, Machine, Record};

/// What says that the heap was too small: for the program, or for heapsmith or HotSpot to start.
const OUT_OF_MEMORY: [&str; 5] = [
    "java.lang.OutOfMemoryError",
    "the heap is too small",
    "Too small maximum heap",
    "Too small initial heap",
    "GC triggered before VM initialization",
];
/// Of a Rust panic, and of an abort as a shell reports it.
const CRASH_CODES: [i32; 2] = [101, 134];
const MESSAGE_LINES: usize = 8;

/// How trials run. Paths in their commands are relative to the working directory.
#[derive(Clone)]
pub struct Bench {
    pub study: String,
    pub time_limit: Duration,
}

/// All that a run left.
pub struct Run {
    pub measurement: Measurement,
    pub stdout: String,
    pub stderr: String,
    pub record: Option<Record>,
}

impl Run {
    /// An error, unless all went well.
    pub fn checked(self) -> Result<Run> {
        let Measurement { outcome, trial, message, .. } = &self.measurement;
        ensure!(*outcome == Outcome::Ok, "{} under {} ended in {outcome}:\n{message}", trial.program, trial.variant());
        Ok(self)
    }
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn iteration_pattern(pattern: &str) -> Result<Regex> {
    let regex = Regex::new(pattern).with_context(|| format!("`{pattern}` is no regular expression"))?;
    ensure!(regex.captures_len() == 2, "`{pattern}` needs one group around the milliseconds, as in 'ms=([0-9.]+)'");
    Ok(regex)
}

impl Bench {
    pub fn run(&self, trial: &Trial) -> Result<Run> {
        let (stdout, stderr, log) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        let log_path = format!("/proc/{}/fd/{}", std::process::id(), log.as_raw_fd());
        let invocation = Invocation::parse(&trial.command)?;
        let usage = stopwatch::time(&command(trial, &invocation, &log_path)?, self.time_limit, [&stdout, &stderr])?;

        let (stdout, stderr) = (text_of(stdout)?, text_of(stderr)?);
        let outcome = outcome_of(usage.ending, &stdout, &stderr);
        let (record, pauses) = match trial.configuration.java {
            Some(_) => (None, hotspot_log::pauses(&text_of(log)?)),
            None => {
                copy_record(&invocation, trial, &log_path)?;
                let record = Record::read(BufReader::new(log)).ok();
                let pauses = record.as_ref().and_then(|record| {
                    Some(Pauses::of(record.end()?.collections, record.pauses().map(|pause| pause.seconds)))
                });
                (record, pauses)
            }
        };
        let pattern = trial.warm.as_deref().map(iteration_pattern).transpose()?;
        let warm = pattern
            .as_ref()
            .filter(|_| outcome == Outcome::Ok)
            .map(|pattern| warm_seconds(pattern, [&stdout, &stderr]))
            .transpose()?;
        let steady = stdout.lines().filter(|line| pattern.as_ref().is_none_or(|pattern| !pattern.is_match(line)));
        let last_lines = stderr
            .lines()
            .skip(stderr.lines().count().saturating_sub(MESSAGE_LINES))
            .filter(|_| outcome != Outcome::Ok);
        let measurement = Measurement {
            format: FORMAT,
            study: self.study.clone(),
            trial: trial.clone(),
            machine: Machine::this_one(),
            outcome,
            message: Vec::from_iter(last_lines).join("\n"),
            output_digest: digest(&Vec::from_iter(steady).join("\n")),
            wall: usage.wall,
            cpu: usage.cpu,
            warm,
            peak_memory: usage.peak_memory,
            allocated: record.as_ref().and_then(Record::end).map(|end| end.allocated),
            pauses,
        };
        Ok(Run { measurement, stdout, stderr, record })
    }
}

/// The configuration's options come after the program's own, and so win. The lab's come last.
fn command(trial: &Trial, invocation: &Invocation, log: &str) -> Result<Vec<OsString>> {
    let (launcher, logging) = match &trial.configuration.java {
        Some(java) => (vec![java.into()], hotspot_log::option(java, log)),
        None => (vec![std::env::current_exe()?.into(), "run".into()], Some(format!("--record={log}"))),
    };
    let mut words = [&invocation.options[..], &trial.configuration.options].concat();
    words.extend(logging);
    words.extend(trial.settings.iter().map(|(key, value)| format!("--set={key}={value}")));
    words.extend(trial.heap.iter().flat_map(|bytes| [format!("-Xms{bytes}"), format!("-Xmx{bytes}")]));
    words.extend(program_words(invocation, trial)?.into_iter().chain(invocation.arguments.clone()));
    Ok(launcher.into_iter().chain(words.into_iter().map(OsString::from)).collect())
}

/// What a trial's options come to, those of its configuration included unless only another VM understands them.
fn merged_options(invocation: &Invocation, trial: &Trial) -> Result<Invocation> {
    let merged = Invocation::parse(&[&invocation.options[..], &trial.configuration.options].concat());
    merged.or_else(|_| Invocation::parse(&invocation.options))
}

/// A source file is compiled beforehand, so that no VM is timed on that.
fn program_words(invocation: &Invocation, trial: &Trial) -> Result<Vec<String>> {
    let program = invocation.program.as_ref().context(NO_PROGRAM)?;
    let Program::Source(file) = program else { return Ok(program.words()) };
    let options = merged_options(invocation, trial)?;
    let compiled = compile(&Jdk::find(options.jdk.clone())?, file, &options)?;
    Ok(vec!["-cp".into(), compiled.class_path.clone(), compiled.main_class()?])
}

/// The lab has taken the place of the user's own `--record`, which gets a copy.
fn copy_record(invocation: &Invocation, trial: &Trial, log: &str) -> Result<()> {
    let Some(file) = merged_options(invocation, trial)?.record else { return Ok(()) };
    let copied = File::create(&file).and_then(|mut copy| std::io::copy(&mut File::open(log)?, &mut copy));
    copied.map(drop).with_context(|| format!("cannot write the record {}", file.display()))
}

fn outcome_of(ending: Ending, stdout: &str, stderr: &str) -> Outcome {
    let says_so = |text: &str| OUT_OF_MEMORY.iter().any(|sign| text.contains(sign));
    // A thread other than the main one may have died of it.
    let lost_a_thread = stderr.lines().any(|line| line.starts_with("Exception") && says_so(line));
    match ending {
        Ending::TimeOut => Outcome::TimeOut,
        Ending::Signal => Outcome::Crash,
        Ending::Code(0) if !lost_a_thread => Outcome::Ok,
        _ if says_so(stderr) || says_so(stdout) => Outcome::OutOfMemory,
        Ending::Code(code) if CRASH_CODES.contains(&code) => Outcome::Crash,
        _ => Outcome::Failure,
    }
}

fn warm_seconds(pattern: &Regex, outputs: [&str; 2]) -> Result<f64> {
    let figures = outputs.into_iter().flat_map(str::lines).flat_map(|line| pattern.captures_iter(line));
    let figures = Vec::from_iter(figures.filter_map(|found| found.get(1)?.as_str().parse::<f64>().ok()));
    let later = sorted(figures[figures.len() / 2..].iter().map(|milliseconds| milliseconds / 1000.0));
    quantile(&later, 0.5).with_context(|| format!("the program printed no number that matches `{pattern}`"))
}
