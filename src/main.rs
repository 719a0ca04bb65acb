//! The `heapsmith` command.
#![cfg_attr(not(test), warn(unused_crate_dependencies))]
#![forbid(unsafe_code)]

mod command_line;
mod config;
mod lab;
mod launch;
mod record;
mod views;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, CommandFactory, Parser};
use heapsmith_jit::Counting;

use crate::launch::Invocation;
use crate::views::allocation_sites::Format;

/// A Java virtual machine for heap experiments
#[derive(Parser)]
#[command(version, after_help = "Example:\n  heapsmith experiment heap-count")]
enum Command {
    /// Run a Java program
    #[command(
        override_usage = "heapsmith run [OPTIONS] (Main | App.java | -jar app.jar | -m module/Main) [ARGS]",
        after_help = help("heapsmith run --config mark-sweep -Xmx64m --summary App.java"),
    )]
    Run(JavaStyle),
    /// Run a Java program, and say what became of the objects of each allocation site and why
    #[command(
        override_usage = "heapsmith explain [--json] [--oracle] [OPTIONS] (Main | App.java | -jar app.jar | -m module/Main) [ARGS]",
        after_help = help("heapsmith explain App.java"),
    )]
    Explain {
        /// Also watch which objects really outlive their frame, which is much slower
        #[arg(long)]
        oracle: bool,
        /// Report every site, as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        java: JavaStyle,
    },
    /// Show the header, fields and padding of a class's instances
    #[command(
        override_usage = "heapsmith layout [--vtable] [--json] [OPTIONS] [App.java] CLASS",
        after_help = help("heapsmith layout -XX:+UseCompactObjectHeaders java.util.HashMap"),
    )]
    Layout {
        /// List the virtual methods too
        #[arg(long)]
        vtable: bool,
        /// Print all of it as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        java: JavaStyle,
    },
    /// Print the settings that a run with these options would have, as TOML
    #[command(
        override_usage = "heapsmith config [--json] [OPTIONS]",
        after_help = help("heapsmith config --config semispace -Xmx1g > mine.toml"),
    )]
    Config {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        java: JavaStyle,
    },
    /// List the built-in experiments, or run one
    #[command(after_help = example("heapsmith experiment heap-count -XX:-UseCompressedClassPointers"))]
    Experiment(lab::experiments::Arguments),
    /// Run one program under several configurations, and compare them
    #[command(after_help = example("heapsmith compare --with serial --with 'hotspot=java -XX:+UseSerialGC' -Xmx256m App.java"))]
    Compare(lab::compare::Arguments),
    /// Find the smallest heap in which a program runs
    #[command(after_help = example("heapsmith minheap --with serial --with semispace -jar app.jar"))]
    Minheap(lab::minheap::Arguments),
    /// Run a study of programs, configurations, heap sizes and settings, or go on with it
    #[command(after_help = example("heapsmith sweep study.toml --jobs | parallel"))]
    Sweep(lab::sweep::Arguments),
    /// Write a page of plots from a record or a sweep
    #[command(after_help = example("heapsmith report run.jsonl --export figures"))]
    Report(lab::report::Arguments),
    /// Repeat the run that a record describes
    #[command(after_help = example("heapsmith rerun run.jsonl --record again.jsonl"))]
    Rerun(lab::rerun::Arguments),
    /// Print a shell's completions
    #[command(after_help = example("heapsmith completions bash > ~/.local/share/bash-completion/completions/heapsmith"))]
    Completions { shell: clap_complete::Shell },
}

/// Words in the syntax of `java`, which `Invocation` parses.
#[derive(Args)]
struct JavaStyle {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

impl JavaStyle {
    fn parse(&self) -> Result<Invocation> {
        Invocation::parse_with_environment(&self.words)
    }
}

fn help(line: &str) -> String {
    format!("{}\n{}", launch::options_help(), example(line))
}

fn example(line: &str) -> String {
    format!("Example:\n  {line}")
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "heapsmith", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

fn print_settings(invocation: &Invocation, as_json: bool) -> Result<()> {
    ensure!(invocation.program.is_none(), "`heapsmith config` takes options and no program");
    let (settings, _) = invocation.configuration()?.resolve()?;
    let text = if as_json { serde_json::to_string_pretty(&settings)? + "\n" } else { toml::to_string(&settings)? };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

fn dispatch() -> Result<()> {
    let words = Vec::from_iter(std::env::args_os());
    if words.get(1).is_some_and(|first| first == lab::stopwatch::ARGUMENT) {
        return lab::stopwatch::serve(&words[2..]);
    }
    match Command::parse_from(command_line::arrange(words, Command::command)?) {
        Command::Run(java) => launch::run(java.parse()?),
        Command::Explain { oracle, json, java } => {
            let counting = if oracle { Counting::WithOracle } else { Counting::Fates };
            let explain = Some(if json { Format::Json } else { Format::Text });
            launch::run(Invocation { explain, counting, ..java.parse()? })
        }
        Command::Layout { vtable, json, java } => {
            let report = match (json, vtable) {
                (true, _) => views::blueprint::print_json,
                (false, true) => views::blueprint::print_fields_and_vtable,
                (false, false) => views::blueprint::print_fields,
            };
            launch::run(Invocation { describe: Some(report), ..java.parse()? })
        }
        Command::Config { json, java } => print_settings(&java.parse()?, json),
        Command::Experiment(arguments) => lab::experiments::run(arguments),
        Command::Compare(arguments) => lab::compare::run(arguments),
        Command::Minheap(arguments) => lab::minheap::run(arguments),
        Command::Sweep(arguments) => lab::sweep::run(arguments),
        Command::Report(arguments) => lab::report::run(arguments),
        Command::Rerun(arguments) => lab::rerun::run(arguments),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn main() -> ExitCode {
    dispatch().inspect_err(|error| eprintln!("heapsmith: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
