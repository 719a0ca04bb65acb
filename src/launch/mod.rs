//! From a command line to a running VM.

mod cache;
mod class_path;
mod crash_notes;
#[cfg(test)]
mod flag_manual;
mod flag_values;
mod hotspot_flags;
mod invocation;
mod jdk;
mod options;
#[cfg(test)]
mod settings_manual;
mod source;
mod unified_logging;
mod words;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
pub use cache::private_cache;
use heapsmith_classfile::descriptor::binary_name;
use heapsmith_runtime::{Ending, Histogram, Main, Options};
pub use invocation::{Invocation, Program};
pub use jdk::Jdk;
pub use options::{Role, is_option, options_help, role_of};
pub use source::compile;

use crate::config::Settings;
use crate::record::{FORMAT, JdkInfo, Machine, Recorder, Start};
use crate::views::{Summary, allocation_sites, gc_log, histogram};

pub const NO_PROGRAM: &str = "name a class, an App.java, `-jar FILE` or `-m MODULE` to run";

/// Returns only if the VM cannot start.
pub fn run(mut invocation: Invocation) -> Result<()> {
    let program = invocation.program.take().context(NO_PROGRAM)?;
    let configuration = invocation.configuration()?;
    let (settings, heap) = configuration.resolve()?;
    std::io::stdout().write_all(flag_values::report(&mut invocation, &settings, &configuration)?.as_bytes())?;
    let program_words = [program.words(), invocation.arguments.clone()].concat();
    let jdk = Jdk::find(invocation.jdk.take())?;
    let start =
        invocation.record.is_some().then(|| start_of(&invocation, &program_words, &settings, &jdk)).transpose()?;
    let (main, class_path) = entry_point(program, &jdk, &invocation)?;
    let crash_notes = crash_notes::on_demand(settings.clone(), invocation.options.clone(), program_words);
    let Invocation { mut properties, histo, explain, enable_preview, show_version, .. } = invocation;

    properties.push(("java.class.path".to_owned(), class_path));

    let [gc_output, class_output] = settings.log.open(settings.runtime.verbose_class)?;
    if let Some(output) = gc_output {
        gc_log::subscribe(&heap, settings.log, output);
    }
    let summary = invocation.summary.then(|| Summary::subscribe(&heap));
    let recorder =
        invocation.record.zip(start).map(|(file, start)| Recorder::start(&file, start, &heap)).transpose()?;
    let observer = recorder.clone().map(Recorder::observer);
    let at_exit = move |ending: &mut dyn Ending| {
        recorder.iter().for_each(|recorder| recorder.finish(ending));
        let mut text = summary.as_ref().map(|summary| summary.render(ending)).unwrap_or_default();
        if histo {
            text += &histogram::render(&Histogram(ending.histogram()), ending.heap().collections());
        }
        explain.into_iter().for_each(|format| text += &allocation_sites::render(&ending.allocation_sites(), format));
        // A closed standard error is no reason to change the program's exit code.
        _ = std::io::stderr().write_all(text.as_bytes());
    };
    let options = Options {
        jdk: jdk.home,
        main,
        arguments: invocation.arguments,
        properties,
        assertions: invocation.assertions,
        vm_arguments: invocation.options,
        stack_size: settings.threads.stack.0,
        enable_preview,
        show_version,
        counting: invocation.counting,
        deterministic: settings.deterministic,
        runtime: settings.runtime,
        jit: settings.jit,
        escape: settings.escape,
        observer,
        class_log: Box::new(move |line| class_output.iter().for_each(|output| output.write(line))),
        at_exit: Box::new(at_exit),
        crash_notes: Box::new(crash_notes),
    };
    match heapsmith_runtime::run(options, heap)? {}
}

/// The first line of a record, which has all that it takes to repeat the run.
fn start_of(invocation: &Invocation, program: &[String], settings: &Settings, jdk: &Jdk) -> Result<Start> {
    let from_variable = std::env::var("CLASSPATH").ok().filter(|_| invocation.class_path.is_none());
    let class_path = from_variable.map(|path| format!("--class-path={path}"));
    Ok(Start {
        format: FORMAT,
        heapsmith: env!("CARGO_PKG_VERSION").into(),
        unix_time: std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        directory: std::env::current_dir()?,
        options: invocation.options.iter().cloned().chain(class_path).collect(),
        program: program.to_vec(),
        settings: serde_json::to_value(settings)?,
        jdk: JdkInfo { home: jdk.home.clone(), version: jdk.version.clone() },
        machine: Machine::this_one(),
    })
}

/// What the VM is to run, and its class path.
fn entry_point(program: Program, jdk: &Jdk, invocation: &Invocation) -> Result<(Main, String)> {
    let given = invocation.given_class_path();
    // `layout App.java Inner` describes another class of the source file than its main one.
    let chosen = invocation.arguments.first().filter(|_| invocation.describe.is_some());
    let has_room = invocation.arguments.len() <= usize::from(matches!(program, Program::Source(_)));
    ensure!(chosen.is_none() || has_room, "`heapsmith layout` takes one class, after the options for the VM");
    let (main, class_path) = match program {
        Program::Class(name) if name.ends_with(".jar") && Path::new(&name).is_file() => bail!("write -jar {name}"),
        Program::Class(name) if name.ends_with(".class") && Path::new(&name).is_file() => {
            bail!("name the class and not its file {name}, and use -cp to say where it is")
        }
        Program::Class(name) => (Main::Class(name), given.unwrap_or_else(|| ".".to_owned())),
        Program::Jar(jar) => (Main::Jar(jar), String::new()),
        Program::Module(name) => (Main::Module(name), given.unwrap_or_default()),
        Program::Version => (Main::Version, String::new()),
        Program::Source(file) => {
            let compiled = compile(jdk, &file, invocation)?;
            (Main::Class(chosen.cloned().map_or_else(|| compiled.main_class(), Ok)?), compiled.class_path)
        }
    };
    match (main, invocation.describe) {
        (main, None) => Ok((main, class_path)),
        (Main::Class(name), Some(report)) => Ok((Main::Describe(binary_name(&name), report), class_path)),
        (_, Some(_)) => bail!("name a class, such as java.lang.String, and use -cp to say where it is"),
    }
}
