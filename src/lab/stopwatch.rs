//! The time and memory of one command, taken by a small process that stands between it and the lab.
//!
//! Linux starts a process's peak memory at that of the process which spawned it. The lab's own peak grows with the
//! outputs and records that it has read, and would otherwise be a floor under every later figure.

use std::ffi::OsString;
use std::fs::File;
use std::io::Seek;
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

/// The first argument of that process. A time limit in milliseconds and the command follow.
pub const ARGUMENT: &str = "--stopwatch";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Ending {
    Code(i32),
    Signal,
    TimeOut,
}

/// In seconds and bytes.
#[derive(Serialize, Deserialize)]
pub struct Usage {
    pub ending: Ending,
    pub wall: f64,
    pub cpu: f64,
    pub peak_memory: u64,
}

/// Runs the command with no input, and its two outputs going to these files.
pub fn time(command: &[OsString], limit: Duration, [stdout, stderr]: [&File; 2]) -> Result<Usage> {
    let (mut answer, mut stopwatch) = (tempfile::tempfile()?, Command::new(std::env::current_exe()?));
    stopwatch.arg(ARGUMENT).arg(limit.as_millis().to_string()).args(command);
    let status = stopwatch.stdin(answer.try_clone()?).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).status();
    let status = status.context("cannot start a process for the run")?;
    ensure!(status.success(), "the process that times the run ended with {status}");
    answer.rewind()?;
    serde_json::from_reader::<_, Result<Usage, String>>(answer)?.map_err(|fault| anyhow!(fault))
}

/// The small process. Its outputs are the command's, so it answers through the file that is its standard input.
pub fn serve(words: &[OsString]) -> Result<()> {
    let answer = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    Ok(serde_json::to_writer(answer, &watch(words).map_err(|fault| format!("{fault:#}")))?)
}

fn watch(words: &[OsString]) -> Result<Usage> {
    let ([limit, program], arguments) = words.split_first_chunk().context("there is no command to time")?;
    let (limit, began) = (Duration::from_millis(limit.to_string_lossy().parse()?), Instant::now());
    let child = Command::new(program).args(arguments).stdin(Stdio::null()).spawn();
    let mut child = child.with_context(|| format!("cannot start {program:?}"))?;
    let is_in_time = ends_within(limit, &mut child)?;
    let (used, wall) = (child.wait4()?, began.elapsed().as_secs_f64());
    Ok(Usage {
        ending: if is_in_time { used.status.code().map_or(Ending::Signal, Ending::Code) } else { Ending::TimeOut },
        wall,
        cpu: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_memory: used.rusage.maxrss,
    })
}

/// Kills the child if it does not.
fn ends_within(limit: Duration, child: &mut Child) -> Result<bool> {
    let (ending, limit) = (pidfd_open(Pid::from_child(child), PidfdFlags::empty())?, limit.try_into()?);
    let ended = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&ending, PollFlags::IN)], Some(&limit)))? != 0;
    if !ended {
        child.kill()?;
    }
    Ok(ended)
}
