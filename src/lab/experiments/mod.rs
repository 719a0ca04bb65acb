//! The built-in experiments. Each is a Java source and a study file, and a function that reads what their runs gave.

mod collection;
mod compilation;
mod machine;
mod objects;
mod outcome;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::outcome::{Answer, Runs};
use crate::config::one_of;
use crate::launch::{Invocation, Program};

struct Experiment {
    name: &'static str,
    /// The name and text of the Java source.
    source: (&'static str, &'static str),
    study: &'static str,
    read: fn(&Runs) -> Result<Answer>,
}

macro_rules! experiments {
    ($($name:literal, $source:literal, $read:path;)*) => {
        &[$(Experiment {
            name: $name,
            source: ($source, include_str!(concat!("files/", $source))),
            study: include_str!(concat!("files/", $name, ".toml")),
            read: $read,
        }),*]
    };
}

const EXPERIMENTS: &[Experiment] = experiments! {
    "heap-count", "HeapCount.java", compilation::heap_count;
    "lock-elision", "LockElision.java", compilation::lock_elision;
    "allocation", "Allocation.java", collection::allocation;
    "collectors", "Collectors.java", collection::collectors;
    "tenuring", "Tenuring.java", collection::tenuring;
    "out-of-memory", "OutOfMemory.java", collection::out_of_memory;
    "compressed-oops", "CompressedOops.java", objects::compressed_oops;
    "locks", "Locks.java", objects::locks;
    "slot-reuse", "SlotReuse.java", machine::slot_reuse;
    "frames", "Frames.java", machine::frames;
    "class-loading", "ClassLoading.java", machine::class_loading;
    "tiers", "Tiers.java", compilation::tiers;
    "dispatch", "Dispatch.java", compilation::dispatch;
    "false-sharing", "FalseSharing.java", objects::false_sharing;
    "reordering", "Reordering.java", machine::reordering;
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the experiment's Java source and study file into this folder, instead of running it
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The experiment's name, and options for all its runs, as for `heapsmith run`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "NAME")]
    words: Vec<String>,
}

impl Experiment {
    fn question(&self) -> Result<String> {
        Ok(self.study.parse::<toml::Table>()?["title"].as_str().unwrap_or_default().into())
    }

    /// Gives the study's path. Overwrites nothing.
    fn write_into(&self, folder: &Path) -> Result<PathBuf> {
        let (source, study) = (folder.join(self.source.0), folder.join(self.name).with_extension("toml"));
        ensure!(
            !source.exists() && !study.exists(),
            "{} or {} exists already; name another folder",
            source.display(),
            study.display()
        );
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(source, self.source.1))
            .and_then(|()| std::fs::write(&study, self.study));
        written.map(|()| study).with_context(|| format!("cannot write into {}", folder.display()))
    }

    /// `options` go after the program's own, and before those that the experiment varies.
    fn conduct(&self, options: Invocation) -> Result<Answer> {
        let folder = crate::launch::private_cache()?.join("experiments");
        let source = folder.join(super::trial::digest(self.source.1)).join(self.source.0);
        if !source.exists() {
            super::results::write_whole(&source, self.source.1.as_bytes())?;
        }
        // The runs start where the user is, so that paths among the options mean what they say.
        let mut study = super::study_file::parse(self.study, self.name, self.name)?;
        let configuration = options.configuration()?;
        study.heap =
            study.heap.filter(|_| ["heap.initial", "heap.max"].iter().all(|key| configuration.written(key).is_none()));
        for command in study.programs.values_mut() {
            let place =
                command.iter().position(|word| word == self.source.0).context("the study does not run its source")?;
            command.splice(place..=place, options.options.iter().cloned().chain([source.to_string_lossy().into()]));
        }
        study.configurations.iter().try_for_each(|configuration| study.refuse_overriding_flags(configuration))?;
        let mut trials = study.trials();
        trials.sort_by_key(|trial| trial.repeat);
        let bar = super::progress_bar(trials.len());
        let runs = bar.wrap_iter(trials.iter()).map(|trial| study.bench.run(trial)?.checked());
        (self.read)(&Runs(runs.collect::<Result<_>>()?))
    }
}

pub fn run(Arguments { write, json, words }: Arguments) -> Result<()> {
    if words.is_empty() {
        let list = EXPERIMENTS.iter().map(|experiment| Ok((experiment.name, experiment.question()?)));
        let list: indexmap::IndexMap<_, _> = list.collect::<Result<_>>()?;
        return super::print(json, &list, || {
            list.iter().map(|(name, question)| format!("{name:<17}{question}\n")).collect()
        });
    }
    let names = Vec::from_iter(EXPERIMENTS.iter().map(|experiment| experiment.name));
    // The name stands where a run has its program, so options may come before it as well as after.
    let before = Invocation::parse(&words)?;
    let Some(Program::Class(name)) = &before.program else { bail!("name an experiment{}", one_of("", &names)) };
    let experiment = EXPERIMENTS.iter().find(|experiment| experiment.name.eq_ignore_ascii_case(name));
    let experiment = experiment.with_context(|| format!("unknown experiment `{name}`{}", one_of(name, &names)))?;
    let options = Invocation::parse(&[before.options, before.arguments].concat())?;
    ensure!(options.program.is_none(), "an experiment takes options and no program");
    if let Some(folder) = write {
        ensure!(
            options.options.is_empty(),
            "--write takes no options for the runs; add them to the study that it writes"
        );
        let study = experiment.write_into(&folder)?;
        return Ok(writeln!(
            std::io::stdout(),
            "Wrote {} and its Java source. `heapsmith sweep` runs it.",
            study.display()
        )?);
    }
    let (answer, question) = (experiment.conduct(options)?, experiment.question()?);
    super::print(json, &answer, || format!("{question}\n\n{answer}"))
}
