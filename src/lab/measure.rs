//! Running a trial in a process of its own.
//!
//! Its output and its record go to files that have no names, so that an interruption leaves nothing behind.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use wait4::Wait4;

use super::statistics::{quantile, sorted};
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
        let mut command = command(trial, &invocation, &log_path)?;
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let began = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let timed_out = !self.ends_in_time(&mut child)?;
        let (usage, wall) = (child.wait4()?, began.elapsed().as_secs_f64());

        let (stdout, stderr) = (text_of(stdout)?, text_of(stderr)?);
        let outcome = if timed_out { Outcome::TimeOut } else { outcome_of(usage.status, &stdout, &stderr) };
        let (record, pauses) = match trial.configuration.java {
            Some(_) => (None, pauses_in_log(&text_of(log)?)),
            None => {
                copy_record(&invocation, trial, &log_path)?;
                let record = Record::read(BufReader::new(log)).ok();
                let pauses = record.as_ref().and_then(|record| {
                    Some(summarise(record.end()?.collections, record.pauses().map(|pause| pause.seconds)))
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
            wall,
            cpu: (usage.rusage.utime + usage.rusage.stime).as_secs_f64(),
            warm,
            peak_memory: usage.rusage.maxrss,
            allocated: record.as_ref().and_then(Record::end).map(|end| end.allocated),
            pauses,
        };
        Ok(Run { measurement, stdout, stderr, record })
    }

    /// Kills the child if it does not.
    fn ends_in_time(&self, child: &mut Child) -> Result<bool> {
        let ending = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
        let limit = self.time_limit.try_into()?;
        let ended = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&ending, PollFlags::IN)], Some(&limit)))? != 0;
        if !ended {
            child.kill()?;
        }
        Ok(ended)
    }
}

/// The configuration's options come after the program's own, and so win. The lab's come last.
fn command(trial: &Trial, invocation: &Invocation, log: &str) -> Result<Command> {
    let (mut command, logging) = match &trial.configuration.java {
        Some(java) => {
            let logging = understands_logging(java).then(|| format!("-Xlog:gc:file={log}::filecount=0"));
            (Command::new(java), logging)
        }
        None => {
            let mut command = Command::new(std::env::current_exe()?);
            command.arg("run");
            (command, Some(format!("--record={log}")))
        }
    };
    command.args(&invocation.options).args(&trial.configuration.options).args(logging);
    command.args(trial.settings.iter().map(|(key, value)| format!("--set={key}={value}")));
    command.args(trial.heap.iter().flat_map(|bytes| [format!("-Xms{bytes}"), format!("-Xmx{bytes}")]));
    command.args(program_words(invocation, trial)?).args(&invocation.arguments);
    Ok(command)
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

/// JDK 8 does not.
fn understands_logging(java: &str) -> bool {
    Command::new(java).args(["-Xlog:gc=off", "-version"]).output().is_ok_and(|output| output.status.success())
}

fn outcome_of(status: ExitStatus, stdout: &str, stderr: &str) -> Outcome {
    let says_so = |text: &str| OUT_OF_MEMORY.iter().any(|sign| text.contains(sign));
    // A thread other than the main one may have died of it.
    let lost_a_thread = stderr.lines().any(|line| line.starts_with("Exception") && says_so(line));
    match status.code() {
        _ if status.signal().is_some() => Outcome::Crash,
        Some(0) if !lost_a_thread => Outcome::Ok,
        _ if says_so(stderr) || says_so(stdout) => Outcome::OutOfMemory,
        Some(code) if CRASH_CODES.contains(&code) => Outcome::Crash,
        _ => Outcome::Failure,
    }
}

fn warm_seconds(pattern: &Regex, outputs: [&str; 2]) -> Result<f64> {
    let figures = outputs.into_iter().flat_map(str::lines).flat_map(|line| pattern.captures_iter(line));
    let figures = Vec::from_iter(figures.filter_map(|found| found.get(1)?.as_str().parse::<f64>().ok()));
    let later = sorted(figures[figures.len() / 2..].iter().map(|milliseconds| milliseconds / 1000.0));
    quantile(&later, 0.5).with_context(|| format!("the program printed no number that matches `{pattern}`"))
}

fn summarise(collections: u64, seconds: impl Iterator<Item = f64>) -> Pauses {
    let seconds = sorted(seconds);
    let [median, p99, longest] = [0.5, 0.99, 1.0].map(|share| quantile(&seconds, share).unwrap_or(0.0));
    Pauses { collections, total: seconds.iter().fold(0.0, |sum, pause| sum + pause), median, p99, longest }
}

/// In HotSpot's `-Xlog:gc`, where a concurrent collection has several pauses under one number.
fn pauses_in_log(log: &str) -> Option<Pauses> {
    let pattern = Regex::new(r"(?m)GC\((\d+)\) Pause .* ([0-9.]+)ms$").expect("the pattern is valid");
    let pauses = Vec::from_iter(
        pattern
            .captures_iter(log)
            .filter_map(|found| Some((found[1].parse::<u64>().ok()?, found[2].parse::<f64>().ok()?))),
    );
    // Some collectors log their collections at this level, and not their pauses.
    let is_complete = !log.is_empty() && (!pauses.is_empty() || !log.contains("GC("));
    is_complete.then(|| {
        summarise(
            pauses.iter().map(|pause| pause.0 + 1).max().unwrap_or(0),
            pauses.iter().map(|pause| pause.1 / 1000.0),
        )
    })
}
