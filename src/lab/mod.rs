//! The built-in experiments. Each row of an experiment's table comes from a fresh process of this same executable.

mod heap_count;
mod subject;

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use self::subject::Subject;
use crate::config::one_of;
use crate::launch::{Invocation, Program};

struct Experiment {
    name: &'static str,
    question: &'static str,
    /// The name and text of a Java source file.
    source: (&'static str, &'static str),
    /// Returns a table, and how to read it.
    conduct: fn(&Subject) -> Result<String>,
}

const EXPERIMENTS: &[Experiment] = &[heap_count::EXPERIMENT];

/// `words` are an experiment's name and options for all its runs, or nothing for the list.
pub fn experiment(words: &[String]) -> Result<()> {
    let mut out = std::io::stdout();
    if words.is_empty() {
        return Ok(EXPERIMENTS.iter().try_for_each(|each| writeln!(out, "{:<14}{}", each.name, each.question))?);
    }
    let names: Vec<&str> = EXPERIMENTS.iter().map(|experiment| experiment.name).collect();
    // The name stands where a run has its program, so options may come before it as well as after.
    let before = Invocation::parse(words)?;
    let Some(Program::Class(name)) = &before.program else { bail!("name an experiment{}", one_of("", &names)) };
    let experiment = EXPERIMENTS.iter().find(|experiment| experiment.name.eq_ignore_ascii_case(name));
    let experiment = experiment.with_context(|| format!("unknown experiment `{name}`{}", one_of(name, &names)))?;
    let invocation = Invocation::parse(&[before.options, before.arguments].concat())?;
    ensure!(invocation.program.is_none(), "an experiment takes options and no program");

    let subject = Subject::prepare(experiment.source, invocation)?;
    writeln!(out, "{}\n", experiment.question)?;
    Ok(write!(out, "{}", (experiment.conduct)(&subject)?)?)
}
