//! An experiment's program, compiled and ready to be run under different settings.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::config::Configuration;
use crate::launch::{Compiled, Invocation, Jdk, compile};

pub struct Subject {
    compiled: Compiled,
    /// The user's.
    options: Vec<String>,
    configuration: Configuration,
}

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Subject {
    pub fn prepare((file, text): (&str, &str), invocation: Invocation) -> Result<Subject> {
        let configuration = invocation.configuration()?;
        let compiled = compile(&Jdk::find(invocation.jdk)?, Path::new(file), text.as_bytes(), None, false)?;
        Ok(Subject { compiled, options: invocation.options, configuration })
    }

    /// `defaults` are the experiment's settings, which give way to the user's. `row` is what the experiment varies.
    pub fn run(&self, defaults: &[(&str, &str)], row: &[&str]) -> Result<Output> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("run");
        // The defaults belong together, so one of them from the user replaces them all.
        if !defaults.iter().any(|(key, _)| self.configuration.written(key).is_some()) {
            command.args(defaults.iter().map(|(key, value)| format!("--set={key}={value}")));
        }
        command.args(&self.options).args(row).args(["-cp", &self.compiled.classes, &self.compiled.main_class]);
        let output = command.stdin(Stdio::null()).output().context("cannot start a run")?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        ensure!(
            output.status.success(),
            "the run with {} failed ({}):\n{}",
            row.join(" "),
            output.status,
            stderr.trim_end()
        );
        Ok(Output { stdout, stderr })
    }
}
