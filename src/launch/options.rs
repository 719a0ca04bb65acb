//! The options of `heapsmith run`, in the syntax of `java`. One table parses them and writes their help.

use anyhow::{Context, Result, anyhow, ensure};
use heapsmith_runtime::AssertionScope;

use self::Action::{Do, Fix, Set, Try};
use self::Form::{Attached, Bare, Scoped, Separate};
use super::words::{self, Words};
use super::{Invocation, Program, hotspot_flags, unified_logging};
use crate::config::did_you_mean;

/// How an option's value is written, and what the help calls it.
#[derive(Clone, Copy)]
pub enum Form {
    Bare,
    /// In the next word, or after `=`.
    Separate(&'static str),
    Attached(&'static str),
    /// Perhaps, after a colon.
    Scoped,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Gives the value to a setting.
    Set(&'static str),
    /// Gives a fixed value to a setting.
    Fix(&'static str, &'static str),
    Do(fn(&mut Invocation, &str)),
    Try(fn(&mut Invocation, &str) -> Result<()>),
}

#[rustfmt::skip]
pub const OPTIONS: &[(&[&str], Form, &str, Action)] = &[
    (&["--config"], Separate("PRESET|FILE"), "settings from a preset or a TOML file; later ones win", Do(|run, name| run.configs.push(name.into()))),
    (&["--set"], Separate("KEY=VALUE"), "one setting", Try(set)),
    (&["--jdk"], Separate("DIR"), "the JDK to use; else JAVA_HOME, else the java on PATH", Do(|run, home| run.jdk = Some(home.into()))),
    (&["--summary"], Bare, "pauses and allocation, at exit", Do(|run, _| run.summary = true)),
    (&["--histo"], Bare, "a class histogram at exit, with no collection first", Do(|run, _| run.histo = true)),
    (&["--record"], Separate("FILE"), "the run's events, as JSON Lines", Try(record)),
    (&["-cp", "-classpath", "--class-path"], Separate("PATH"), "folders, jars and DIR/*, separated by colons", Do(|run, path| run.class_path = Some(path.into()))),
    (&["-jar"], Separate("FILE"), "run a jar", Do(|run, jar| run.program = Some(Program::Jar(jar.into())))),
    (&["-m", "--module"], Separate("MODULE[/CLASS]"), "run a module", Do(|run, name| run.program = Some(Program::Module(name.into())))),
    (&["-p", "--module-path"], Separate("PATH"), "where modules are", Do(|run, path| run.define("jdk.module.path", path))),
    (&["--add-modules"], Separate("MODULES"), "more root modules", Do(|run, value| run.define_next("jdk.module.addmods.", value))),
    (&["--add-exports"], Separate("M/PACKAGE=M"), "export a package", Do(|run, value| run.define_next("jdk.module.addexports.", value))),
    (&["--add-opens"], Separate("M/PACKAGE=M"), "open a package", Do(|run, value| run.define_next("jdk.module.addopens.", value))),
    (&["--add-reads"], Separate("M=M"), "let a module read another", Do(|run, value| run.define_next("jdk.module.addreads.", value))),
    (&["--patch-module"], Separate("M=PATH"), "add classes to a module", Do(|run, value| run.define_next("jdk.module.patch.", value))),
    (&["--limit-modules"], Separate("MODULES"), "the only modules to observe", Do(|run, value| run.define("jdk.module.limitmods", value))),
    (&["--upgrade-module-path"], Separate("PATH"), "modules that replace the JDK's", Do(|run, path| run.define("jdk.module.upgrade.path", path))),
    (&["--enable-native-access"], Separate("MODULES"), "let modules call native code", Do(|run, value| run.define_next("jdk.module.enable.native.access.", value))),
    (&["--sun-misc-unsafe-memory-access"], Separate("MODE"), "on JDK 25: allow, warn, debug or deny", Do(|run, mode| run.define("sun.misc.unsafe.memory.access", mode))),
    (&["--enable-preview"], Bare, "allow the JDK's preview features", Do(|run, _| run.enable_preview = true)),
    (&["-version", "--version"], Bare, "print the version and end", Do(|run, _| run.program = Some(Program::Version))),
    (&["-showversion", "--show-version"], Bare, "print the version and go on", Do(|run, _| run.show_version = true)),
    (&["-D"], Attached("NAME=VALUE"), "a system property", Do(property)),
    (&["-ea", "-enableassertions"], Scoped, "enable assertions", Do(|run, scope| run.assert(scope, true))),
    (&["-da", "-disableassertions"], Scoped, "disable assertions", Do(|run, scope| run.assert(scope, false))),
    (&["-esa", "-enablesystemassertions"], Bare, "enable the JDK's assertions", Do(|run, _| run.assertions.push((AssertionScope::System, true)))),
    (&["-dsa", "-disablesystemassertions"], Bare, "disable the JDK's assertions", Do(|run, _| run.assertions.push((AssertionScope::System, false)))),
    (&["-Xms"], Attached("SIZE"), "the heap's initial size", Set("heap.initial")),
    (&["-Xmx"], Attached("SIZE"), "the heap's largest size", Set("heap.max")),
    (&["-Xmn"], Attached("SIZE"), "a fixed size for the nursery", Set("heap.nursery")),
    (&["-Xss"], Attached("SIZE"), "each thread's stack", Set("threads.stack")),
    (&["-Xbootclasspath/a:"], Attached("PATH"), "more classes for the boot loader", Do(|run, path| run.define("jdk.boot.class.path.append", path))),
    (&["-Xint"], Bare, "only interpret", Fix("jit.mode", "interpreted")),
    (&["-Xcomp"], Bare, "compile each method before its first call", Fix("jit.mode", "compiled")),
    (&["-Xmixed"], Bare, "compile hot methods", Fix("jit.mode", "mixed")),
    (&["-client"], Bare, "the preset `client`, below all other settings", Do(|run, _| choose_machine(run, "client"))),
    (&["-server"], Bare, "the preset `server`, below all other settings", Do(|run, _| choose_machine(run, "server"))),
    (&["-Xverify:none", "-noverify"], Bare, "verify no bytecode", Fix("runtime.verify", "false")),
    (&["-Xverify:all"], Bare, "verify the JDK's bytecode too", Fix("runtime.verify_boot_classes", "true")),
    (&["-verbose:class", "-verbose"], Bare, "a line for each class loaded", Fix("runtime.verbose_class", "true")),
    (&["-verbose:gc"], Bare, "a line for each collection", Fix("log.gc", "true")),
    (&["-Xlog:"], Attached("WHAT[:OUTPUT]"), "logs, such as -Xlog:gc*:file=gc.log", Try(unified_logging::apply)),
    (&["-Xloggc:"], Attached("FILE"), "the same as -Xlog:gc:FILE", Try(|run, file| unified_logging::apply(run, &format!("gc:file={file}")))),
    (&["-XX:"], Attached("FLAG"), "a HotSpot flag, such as -XX:-DoEscapeAnalysis", Try(hotspot_flags::apply)),
];

/// What a word before the program's arguments is.
#[derive(PartialEq, Eq)]
pub enum Role {
    Option,
    OptionBeforeValue,
    /// Or the option that names it.
    Program,
}

/// Whether the word is meant as one of these options, whatever its value.
pub fn is_option(word: &str) -> bool {
    let name = word.split(['=', ':']).next().unwrap_or_default();
    word.starts_with("-X") || word.starts_with("-D") || OPTIONS.iter().any(|option| option.0.contains(&name))
}

pub fn role_of(word: &str) -> Role {
    let has_value =
        |&(names, form, ..): &(&[&str], Form, &str, Action)| matches!(form, Separate(_)) && names.contains(&word);
    match word.split('=').next() {
        Some("-jar" | "-m" | "--module" | "--") => Role::Program,
        _ if OPTIONS.iter().any(has_value) => Role::OptionBeforeValue,
        _ if word.starts_with('-') || word.starts_with('@') && !names_program(word) => Role::Option,
        _ => Role::Program,
    }
}

/// Whether an argument file does. A pipe can be read only once, and is taken to hold options.
fn names_program(word: &str) -> bool {
    std::path::Path::new(&word[1..]).is_file()
        && Invocation::default().extended(&[word.into()]).is_ok_and(|run| run.program.is_some())
}

fn choose_machine(run: &mut Invocation, preset: &str) {
    run.configs.retain(|name| name != "client" && name != "server");
    run.configs.insert(0, preset.into());
}

fn set(run: &mut Invocation, text: &str) -> Result<()> {
    let (key, value) =
        text.split_once('=').with_context(|| format!("--set {text}: write KEY=VALUE, as in heap.max=1g"))?;
    run.set(key, value, &format!("--set {text}"));
    Ok(())
}

/// With its FILE forgotten, the option would overwrite the program.
fn record(run: &mut Invocation, file: &str) -> Result<()> {
    let is_input = [".java", ".class", ".jar", ".toml"].iter().any(|ending| file.ends_with(ending));
    ensure!(!is_input, "--record needs a FILE to write, such as run.jsonl, before {file}");
    run.record = Some(file.into());
    Ok(())
}

fn property(run: &mut Invocation, text: &str) {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    run.define(name, value);
}

impl Invocation {
    /// Options end at the program. All words after that are the program's own.
    pub fn parse(words: &[String]) -> Result<Invocation> {
        Invocation::default().extended(words)?.checked()
    }

    /// The same, after the options in the environment's variables.
    pub fn parse_with_environment(words: &[String]) -> Result<Invocation> {
        let mut run = Invocation::default();
        for (variable, words) in words::from_environment() {
            run = run.extended(&words).context(variable)?;
            ensure!(run.program.is_none(), "{variable} may hold only options, and no program");
        }
        run.extended(words)?.checked()
    }

    fn extended(mut self, words: &[String]) -> Result<Invocation> {
        let mut words = Words::new(words);
        while self.program.is_none() {
            self.options.append(&mut words.taken);
            match words.next()? {
                None => break,
                Some(word) if word.starts_with('-') => self.apply(&word, &mut words)?,
                Some(word) if word.ends_with(".java") => self.program = Some(Program::Source(word)),
                Some(word) => self.program = Some(Program::Class(word)),
            }
        }
        self.arguments = words.rest();
        Ok(self)
    }

    fn checked(self) -> Result<Invocation> {
        match self.unknown.first().filter(|_| !self.ignore_unknown) {
            Some(message) => Err(anyhow!("{message}")),
            None => Ok(self),
        }
    }

    fn apply(&mut self, word: &str, rest: &mut Words) -> Result<()> {
        let spellings =
            || OPTIONS.iter().flat_map(|option| option.0.iter().map(move |name| (*name, option.1, option.3)));
        for (name, form, action) in spellings() {
            let value = match (form, word.strip_prefix(name)) {
                (Separate(what), Some("")) => {
                    &rest.next()?.with_context(|| format!("{name} needs a {what} after it"))?
                }
                (Separate(_), Some(tail)) if tail.starts_with('=') => &tail[1..],
                (Attached(what), Some("")) => return Err(anyhow!("write {name}{what}, with no space")),
                (Attached(_), Some(tail)) | (Bare | Scoped, Some(tail @ "")) => tail,
                (Scoped, Some(tail)) if tail.starts_with(':') => tail,
                _ => continue,
            };
            match action {
                Set(key) => self.set(key, value, word),
                Fix(key, value) => self.set(key, value, word),
                Do(act) => act(self, value),
                Try(act) => act(self, value)?,
            }
            return Ok(());
        }
        let advice = did_you_mean(word, spellings().map(|(name, ..)| name));
        let advice = advice.as_deref().unwrap_or("; `heapsmith run --help` lists the options");
        let message = format!("unknown option `{word}`{advice}");
        ensure!(word.starts_with("-X"), "{message}");
        self.unknown.push(message);
        Ok(())
    }
}

impl Form {
    pub fn usage(self, name: &str) -> String {
        match self {
            Bare => name.to_owned(),
            Separate(what) => format!("{name} {what}"),
            Attached(what) => format!("{name}{what}"),
            Scoped => format!("{name}[:CLASS|:PACKAGE...]"),
        }
    }
}

pub fn options_help() -> String {
    let line = |&(names, form, help, _): &(&[&str], Form, &str, Action)| {
        let usage = form.usage(names[0]);
        let aliases = if names.len() > 1 { format!(" (also {})", names[1..].join(", ")) } else { String::new() };
        format!("  {usage:<31} {help}{aliases}\n")
    };
    format!("Options of a run:\n{}", String::from_iter(OPTIONS.iter().map(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&Vec::from_iter(line.split(' ').map(str::to_owned))).expect("the line is valid")
    }

    #[test]
    fn words_after_the_program_belong_to_it() {
        let run = parse("--class-path=lib -Xint -jar app.jar -Xmx1g --summary");
        assert_eq!(run.program, Some(Program::Jar("app.jar".into())));
        assert_eq!(run.options, ["--class-path=lib", "-Xint"]);
        assert_eq!(run.arguments, ["-Xmx1g", "--summary"]);
        assert_eq!((run.class_path.as_deref(), run.assignments.len(), run.summary), (Some("lib"), 1, false));
    }

    #[test]
    fn module_options_become_the_properties_that_the_library_reads() {
        let run = parse("-Dempty -Da=b=c --add-opens a/b=c --add-opens=d/e=f -m app/Main");
        let properties: Vec<String> = run.properties.iter().map(|(name, value)| format!("{name} {value}")).collect();
        let opens = ["jdk.module.addopens.0 a/b=c", "jdk.module.addopens.1 d/e=f"];
        assert_eq!(properties, ["empty ", "a b=c", opens[0], opens[1]]);
    }

    #[test]
    fn an_assertion_option_names_everything_a_package_or_a_class() {
        let scopes = [
            (AssertionScope::Application, true),
            (AssertionScope::Package("a.b".into()), false),
            (AssertionScope::Class("a.b.C".into()), true),
        ];
        assert_eq!(parse("-ea -da:a.b... -enableassertions:a.b.C Main").assertions, scopes);
    }
}
