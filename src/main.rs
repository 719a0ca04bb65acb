//! The `heapsmith` command.
#![forbid(unsafe_code)]

mod config;
mod lab;
mod launch;
mod views;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Parser};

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
        override_usage = "heapsmith explain [--json] [OPTIONS] (Main | App.java | -jar app.jar | -m module/Main) [ARGS]",
        after_help = help("heapsmith explain App.java"),
    )]
    Explain {
        /// Report every site, as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        java: JavaStyle,
    },
    /// Show the header, fields and padding of a class's instances
    #[command(
        override_usage = "heapsmith layout [--vtable] [OPTIONS] CLASS",
        after_help = help("heapsmith layout -XX:+UseCompactObjectHeaders java.util.HashMap"),
    )]
    Layout {
        /// List the virtual methods too
        #[arg(long)]
        vtable: bool,
        #[command(flatten)]
        java: JavaStyle,
    },
    /// Print the settings that a run with these options would have, as TOML
    #[command(
        override_usage = "heapsmith config [OPTIONS]",
        after_help = help("heapsmith config --config semispace -Xmx1g > mine.toml"),
    )]
    Config(JavaStyle),
    /// List the built-in experiments, or run one
    #[command(
        override_usage = "heapsmith experiment [NAME] [OPTIONS]",
        after_help = help("heapsmith experiment heap-count --set layout.compressed_class_pointers=false"),
    )]
    Experiment(JavaStyle),
}

/// Words in the syntax of `java`, which `Invocation` parses.
#[derive(Args)]
struct JavaStyle {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

fn help(example: &str) -> String {
    format!("{}\nExample:\n  {example}", launch::options_help())
}

fn print_settings(words: &[String]) -> Result<()> {
    let invocation = Invocation::parse_with_environment(words)?;
    ensure!(invocation.program.is_none(), "`heapsmith config` takes options and no program");
    let (settings, _) = invocation.configuration()?.resolve()?;
    Ok(write!(std::io::stdout(), "{}", toml::to_string(&settings)?)?)
}

/// Called through a link named `java`, the command is `heapsmith run`.
fn arguments() -> Vec<OsString> {
    let mut arguments = Vec::from_iter(std::env::args_os());
    if arguments.first().is_some_and(|program| Path::new(program).ends_with("java")) {
        arguments.splice(..1, ["heapsmith".into(), "run".into()]);
    }
    arguments
}

fn main() -> ExitCode {
    let outcome = match Command::parse_from(arguments()) {
        Command::Run(JavaStyle { words }) => Invocation::parse_with_environment(&words).and_then(launch::run),
        Command::Explain { json, java } => Invocation::parse_with_environment(&java.words).and_then(|invocation| {
            launch::run(Invocation { explain: Some(if json { Format::Json } else { Format::Text }), ..invocation })
        }),
        Command::Layout { vtable, java } => Invocation::parse_with_environment(&java.words).and_then(|invocation| {
            let report =
                if vtable { views::blueprint::print_fields_and_vtable } else { views::blueprint::print_fields };
            launch::run(Invocation { describe: Some(report), ..invocation })
        }),
        Command::Config(JavaStyle { words }) => print_settings(&words),
        Command::Experiment(JavaStyle { words }) => lab::experiment(&words),
    };
    outcome.inspect_err(|error| eprintln!("heapsmith: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
