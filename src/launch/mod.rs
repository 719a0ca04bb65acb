//! From a command line to a running VM.

mod class_path;
mod hotspot_flags;
mod invocation;
mod jdk;
mod options;
mod source;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use heapsmith_runtime::{Ending, Main, Options};
pub use invocation::{Invocation, Program};
pub use jdk::Jdk;
pub use options::options_help;
pub use source::{Compiled, compile};

use crate::config::Configuration;
use crate::views::{Summary, histogram};

/// Returns only if the VM cannot start.
pub fn run(invocation: Invocation) -> Result<()> {
    let Invocation { mut properties, histo, .. } = invocation;
    let program = invocation.program.context("name a class, an App.java, `-jar FILE` or `-m MODULE` to run")?;
    let (settings, heap) = Configuration::load(&invocation.configs, invocation.assignments)?.resolve()?;
    let jdk = Jdk::find(invocation.jdk)?;

    let given = invocation.class_path.or_else(|| std::env::var("CLASSPATH").ok()).map(|path| class_path::expand(&path));
    let (main, class_path) = match program {
        Program::Class(name) => (Main::Class(name), given.unwrap_or_else(|| ".".to_owned())),
        Program::Jar(jar) => (Main::Jar(jar), String::new()),
        Program::Module(name) => (Main::Module(name), given.unwrap_or_default()),
        Program::Source(file) => {
            let text = std::fs::read(&file).with_context(|| format!("cannot read {file}"))?;
            let compiled = compile(&jdk, Path::new(&file), &text, given.as_deref())?;
            let entries: Vec<String> = [compiled.classes].into_iter().chain(given).collect();
            (Main::Class(compiled.main_class), entries.join(":"))
        }
    };
    properties.push(("java.class.path".to_owned(), class_path));

    let summary = invocation.summary.then(|| Summary::subscribe(&heap));
    let at_exit = move |ending: &mut dyn Ending| {
        let mut text = summary.as_ref().map(|summary| summary.render(ending)).unwrap_or_default();
        if histo {
            text += &histogram::render(&ending.histogram(), ending.heap().collections());
        }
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
        enable_preview: false,
        show_version: false,
        runtime: settings.runtime,
        jit: settings.jit,
        escape: settings.escape,
        at_exit: Box::new(at_exit),
    };
    match heapsmith_runtime::run(options, heap)? {}
}
