//! A study: programs by configurations by heap sizes by settings. It finds what faults it can before any run does.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::measure::Bench;
use super::trial::{Configuration, Trial};
use super::units::{MEBIBYTE, in_mebibytes};
use crate::config::{self, Assignment};
use crate::launch::{Invocation, NO_PROGRAM};

pub const DEFAULT_REPEATS: u32 = 5;
pub const DEFAULT_TIME_LIMIT: u32 = 600;
const MAX_TRIALS: usize = 1_000_000;

pub struct Study {
    pub bench: Bench,
    pub repeats: u32,
    pub warm: Option<String>,
    /// One size for every run, or else these multiples of each program's smallest heap, or else neither.
    pub heap: Option<usize>,
    pub heap_multiples: Vec<f64>,
    pub programs: IndexMap<String, Vec<String>>,
    pub min_heap: IndexMap<String, usize>,
    pub configurations: Vec<Configuration>,
    /// The values that each setting takes.
    pub settings: IndexMap<String, Vec<String>>,
}

impl Study {
    pub fn new(title: &str) -> Study {
        let bench = Bench { study: title.into(), time_limit: Duration::from_secs(DEFAULT_TIME_LIMIT.into()) };
        let (warm, heap, heap_multiples, programs, min_heap, configurations, settings) = Default::default();
        Study {
            bench,
            repeats: DEFAULT_REPEATS,
            warm,
            heap,
            heap_multiples,
            programs,
            min_heap,
            configurations,
            settings,
        }
    }

    pub fn add_program(&mut self, name: &str, command: Vec<String>) -> Result<()> {
        let invocation = Invocation::parse(&command)?;
        ensure!(invocation.program.is_some(), NO_PROGRAM);
        invocation.configuration()?;
        ensure!(self.programs.insert(name.into(), command).is_none(), "two programs are named `{name}`");
        Ok(())
    }

    /// After the programs.
    pub fn add_configuration(&mut self, configuration: Configuration) -> Result<()> {
        let name = &configuration.name;
        ensure!(self.configurations.iter().all(|other| other.name != *name), "two configurations are named `{name}`");
        if configuration.java.is_none() {
            let invocation = Invocation::parse(&configuration.options)?;
            if let Some(program) = &invocation.program {
                anyhow::bail!("a configuration holds only options, and `{}` is none", program.words().join(" "));
            }
            invocation.configuration()?;
            invocation.assignments.iter().try_for_each(|assignment| self.refuse_own_heap(assignment))?;
            self.refuse_overriding_flags(&configuration)?;
        } else {
            let understood = configuration.options.chunks(1).flat_map(Invocation::parse);
            understood
                .flat_map(|option| option.assignments)
                .try_for_each(|assignment| self.refuse_own_heap(&assignment))?;
        }
        self.configurations.push(configuration);
        Ok(())
    }

    /// A program's flags apply after a configuration's presets and files. They may change what those leave at its default,
    /// but not what sets the configuration apart, whose name the results would still bear.
    pub fn refuse_overriding_flags(&self, Configuration { name, options, .. }: &Configuration) -> Result<()> {
        let own = Invocation::parse(options)?;
        let intended = own.configuration()?;
        for command in self.programs.values() {
            let flags = Invocation::parse(command)?.assignments;
            let found = config::Configuration::load(&own.configs, &[&flags[..], &own.assignments].concat())?;
            if let Some(flag) = flags.iter().rfind(|flag| found.undoes(&intended, &flag.key)) {
                let advice = "put it in the configurations that should have it";
                return Err(flag.refuse(&format!("this would override the configuration `{name}`; {advice}")));
            }
        }
        Ok(())
    }

    /// The results would otherwise bear the name of a size that no run had.
    pub fn refuse_own_heap(&self, assignment: &Assignment) -> Result<()> {
        let sizes_the_heap = self.heap.is_some() || !self.heap_multiples.is_empty();
        if sizes_the_heap && matches!(assignment.key.as_str(), "heap.initial" | "heap.max") {
            return Err(assignment.refuse("the study's `heap` or `heap_multiples` would override it; keep one of them"));
        }
        Ok(())
    }

    /// It has a program by now.
    pub fn finish(mut self) -> Result<Study> {
        if self.configurations.is_empty() {
            self.configurations.push(Configuration::parse("")?);
        }
        ensure!(self.heap.is_none() || self.heap_multiples.is_empty(), "give either `heap` or `heap_multiples`");
        let axes = [self.programs.len(), self.configurations.len(), self.heap_multiples.len().max(1)];
        let count = self.settings.values().map(Vec::len).chain(axes).fold(self.repeats as usize, usize::saturating_mul);
        ensure!(count <= MAX_TRIALS, "the study has {count} runs; it must have between 1 and {MAX_TRIALS}");
        let mut ids = HashSet::new();
        let mut trials = self.programs.keys().take(1).flat_map(|program| self.trials_of(program, Some(1)));
        ensure!(trials.all(|trial| ids.insert(trial.id())), "a heap multiple or a setting's value is there twice");
        drop(trials);
        Ok(self)
    }

    /// Another VM runs once for each heap size, with no settings.
    pub fn trials_of<'s>(&'s self, program: &'s str, min_heap: Option<usize>) -> impl Iterator<Item = Trial> + 's {
        let mut heaps = Vec::from_iter(self.heap_multiples.iter().zip(min_heap.into_iter().cycle()).map(
            |(&multiple, smallest)| {
                (Some(in_mebibytes(smallest as f64 * multiple).ceil() as usize * MEBIBYTE), Some(multiple))
            },
        ));
        if heaps.is_empty() {
            heaps.push((self.heap, None));
        }
        self.configurations.iter().flat_map(move |configuration| {
            let mut variants = vec![IndexMap::new()];
            for (key, values) in self.settings.iter().filter(|_| configuration.java.is_none()) {
                let with = |variant: &IndexMap<_, _>, value: &String| {
                    IndexMap::from_iter(variant.clone().into_iter().chain([(key.clone(), value.clone())]))
                };
                variants =
                    variants.iter().flat_map(|variant| values.iter().map(|value| with(variant, value))).collect();
            }
            let points = Vec::from_iter(
                variants.iter().flat_map(|settings| heaps.iter().map(move |&heap| (settings.clone(), heap))),
            );
            points.into_iter().flat_map(move |(settings, (heap, heap_multiple))| {
                let (command, warm) = (self.programs[program].clone(), self.warm.clone());
                let trial = Trial {
                    program: program.into(),
                    command,
                    configuration: configuration.clone(),
                    settings,
                    heap,
                    heap_multiple,
                    warm,
                    repeat: 0,
                };
                (1..=self.repeats).map(move |repeat| Trial { repeat, ..trial.clone() })
            })
        })
    }

    /// In the order of the file.
    pub fn trials(&self) -> Vec<Trial> {
        self.programs.keys().flat_map(|program| self.trials_of(program, self.min_heap.get(program).copied())).collect()
    }
}

/// Every first repeat comes before any second one, and within a round the order is random.
pub fn shuffle(trials: &mut [Trial]) {
    fastrand::shuffle(trials);
    trials.sort_by_key(|trial| trial.repeat);
}
