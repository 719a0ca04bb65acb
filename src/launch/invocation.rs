//! What a command line asks for.

use std::path::PathBuf;

use anyhow::Result;
use heapsmith_runtime::{AssertionScope, Blueprint};

use crate::config::{Assignment, Configuration};

#[derive(Debug, PartialEq, Eq)]
pub enum Program {
    Class(String),
    Source(String),
    Jar(String),
    Module(String),
    Version,
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub configs: Vec<String>,
    pub assignments: Vec<Assignment>,
    pub jdk: Option<PathBuf>,
    pub summary: bool,
    pub histo: bool,
    /// Reports on the allocation sites at exit.
    pub explain: Option<crate::views::allocation_sites::Format>,
    pub counting: heapsmith_jit::Counting,
    /// Reports the layout of the main class, in place of running it.
    pub describe: Option<fn(&Blueprint)>,
    pub record: Option<PathBuf>,
    pub show_version: bool,
    pub enable_preview: bool,
    pub print_set_flags: bool,
    pub print_all_flags: bool,
    pub ignore_unknown: bool,
    /// A message for each of HotSpot's flags that heapsmith lacks.
    pub unknown: Vec<String>,
    pub class_path: Option<String>,
    pub properties: Vec<(String, String)>,
    pub assertions: Vec<(AssertionScope, bool)>,
    /// The words before the program.
    pub options: Vec<String>,
    pub program: Option<Program>,
    /// The words after it.
    pub arguments: Vec<String>,
}

impl Program {
    /// As it is written on a command line.
    pub fn words(&self) -> Vec<String> {
        match self {
            Program::Class(name) | Program::Source(name) => vec![name.clone()],
            Program::Jar(file) => vec!["-jar".into(), file.clone()],
            Program::Module(name) => vec!["-m".into(), name.clone()],
            Program::Version => vec!["-version".into()],
        }
    }
}

impl Invocation {
    /// Those of its options that also matter for compiling a source file.
    pub fn javac_options(&self) -> Vec<String> {
        const SHARED: [(&str, &str); 3] = [
            ("jdk.module.path", "--module-path"),
            ("jdk.module.addmods.", "--add-modules"),
            ("jdk.module.addexports.", "--add-exports"),
        ];
        let option = |(name, value): &(String, String)| {
            Some(format!("{}={value}", SHARED.iter().find(|shared| name.starts_with(shared.0))?.1))
        };
        self.properties
            .iter()
            .filter_map(option)
            .chain(self.enable_preview.then(|| "--enable-preview".into()))
            .collect()
    }

    /// By an option or else by `CLASSPATH`, with its wildcards expanded.
    pub fn given_class_path(&self) -> Option<String> {
        self.class_path.clone().or_else(|| std::env::var("CLASSPATH").ok()).map(|path| super::class_path::expand(&path))
    }

    pub fn set(&mut self, key: &str, value: &str, flag: &str) {
        self.assignments.push(Assignment::from_flag(key, value, flag));
    }

    pub fn configuration(&self) -> Result<Configuration> {
        Configuration::load(&self.configs, &self.assignments)
    }

    pub fn define(&mut self, name: &str, value: &str) {
        match name {
            "java.class.path" => self.class_path = Some(value.to_owned()),
            _ => self.properties.push((name.to_owned(), value.to_owned())),
        }
    }

    /// The class library reads the values of a repeated option from properties numbered from zero.
    pub fn define_next(&mut self, prefix: &str, value: &str) {
        let count = self.properties.iter().filter(|(name, _)| name.starts_with(prefix)).count();
        self.define(&format!("{prefix}{count}"), value);
    }

    /// `scope` is empty, or a colon and then a class, or a package followed by `...`.
    pub fn assert(&mut self, scope: &str, enabled: bool) {
        let scope = match scope.strip_prefix(':').map(|name| (name, name.strip_suffix("..."))) {
            None => AssertionScope::Application,
            Some((_, Some(package))) => AssertionScope::Package(package.to_owned()),
            Some((class, None)) => AssertionScope::Class(class.to_owned()),
        };
        self.assertions.push((scope, enabled));
    }
}
