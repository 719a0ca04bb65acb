//! The options of `heapsmith run`, in the syntax of `java`. One table parses them and writes their help.

use anyhow::{Context, Result, anyhow};
use heapsmith_runtime::AssertionScope;

use self::Action::{Do, Fix, Set, Try};
use self::Form::{Attached, Bare, Scoped, Separate};
use super::{Invocation, Program, hotspot_flags};
use crate::config::{Assignment, did_you_mean};

/// How an option's value is written, and what the help calls it.
#[derive(Clone, Copy)]
enum Form {
    Bare,
    /// In the next word, or after `=`.
    Separate(&'static str),
    Attached(&'static str),
    /// Perhaps, after a colon.
    Scoped,
}

#[derive(Clone, Copy)]
enum Action {
    /// Gives the value to a setting.
    Set(&'static str),
    /// Gives a fixed value to a setting.
    Fix(&'static str, &'static str),
    Do(fn(&mut Invocation, &str)),
    Try(fn(&mut Invocation, &str) -> Result<()>),
}

#[rustfmt::skip]
const OPTIONS: &[(&[&str], Form, &str, Action)] = &[
    (&["--config"], Separate("PRESET|FILE"), "settings from a preset or a TOML file; later ones win", Do(|run, name| run.configs.push(name.into()))),
    (&["--set"], Separate("KEY=VALUE"), "one setting", Try(set)),
    (&["--jdk"], Separate("DIR"), "the JDK to use; else JAVA_HOME, else the java on PATH", Do(|run, home| run.jdk = Some(home.into()))),
    (&["--summary"], Bare, "pauses and allocation, at exit", Do(|run, _| run.summary = true)),
    (&["--histo"], Bare, "a class histogram at exit, with no collection first", Do(|run, _| run.histo = true)),
    (&["-cp", "-classpath", "--class-path"], Separate("PATH"), "folders, jars and DIR/*, separated by colons", Do(|run, path| run.class_path = Some(path.into()))),
    (&["-jar"], Separate("FILE"), "run a jar", Do(|run, jar| run.program = Some(Program::Jar(jar.into())))),
    (&["-m", "--module"], Separate("MODULE[/CLASS]"), "run a module", Do(|run, name| run.program = Some(Program::Module(name.into())))),
    (&["-p", "--module-path"], Separate("PATH"), "where modules are", Do(|run, path| run.define("jdk.module.path", path))),
    (&["--add-modules"], Separate("MODULES"), "more root modules", Do(|run, value| run.define_next("jdk.module.addmods.", value))),
    (&["--add-exports"], Separate("M/PACKAGE=M"), "export a package", Do(|run, value| run.define_next("jdk.module.addexports.", value))),
    (&["--add-opens"], Separate("M/PACKAGE=M"), "open a package", Do(|run, value| run.define_next("jdk.module.addopens.", value))),
    (&["--add-reads"], Separate("M=M"), "let a module read another", Do(|run, value| run.define_next("jdk.module.addreads.", value))),
    (&["-D"], Attached("NAME=VALUE"), "a system property", Do(property)),
    (&["-ea", "-enableassertions"], Scoped, "enable assertions", Do(|run, scope| run.assert(scope, true))),
    (&["-da", "-disableassertions"], Scoped, "disable assertions", Do(|run, scope| run.assert(scope, false))),
    (&["-esa", "-enablesystemassertions"], Bare, "enable the JDK's assertions", Do(|run, _| run.assertions.push((AssertionScope::System, true)))),
    (&["-dsa", "-disablesystemassertions"], Bare, "disable the JDK's assertions", Do(|run, _| run.assertions.push((AssertionScope::System, false)))),
    (&["-Xms"], Attached("SIZE"), "the heap's initial size", Set("heap.initial")),
    (&["-Xmx"], Attached("SIZE"), "the heap's largest size", Set("heap.max")),
    (&["-Xmn"], Attached("SIZE"), "a fixed size for eden", Set("heap.nursery")),
    (&["-Xss"], Attached("SIZE"), "each thread's stack", Set("threads.stack")),
    (&["-Xint"], Bare, "only interpret", Fix("jit.mode", "interpreted")),
    (&["-Xcomp"], Bare, "compile each method before its first call", Fix("jit.mode", "compiled")),
    (&["-Xmixed"], Bare, "compile hot methods", Fix("jit.mode", "mixed")),
    (&["-XX:"], Attached("FLAG"), "a HotSpot flag, such as -XX:-DoEscapeAnalysis", Try(hotspot_flags::apply)),
];

fn set(run: &mut Invocation, text: &str) -> Result<()> {
    let (key, value) =
        text.split_once('=').with_context(|| format!("--set {text}: write KEY=VALUE, as in heap.max=1g"))?;
    run.assignments.push(Assignment::from_flag(key, value, &format!("--set {text}")));
    Ok(())
}

fn property(run: &mut Invocation, text: &str) {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    run.define(name, value);
}

impl Invocation {
    /// Options end at the program. All words after that are the program's own.
    pub fn parse(words: &[String]) -> Result<Invocation> {
        let (mut run, mut rest) = (Invocation::default(), words.iter());
        while run.program.is_none() {
            run.options = words[..words.len() - rest.len()].to_vec();
            match rest.next() {
                None => break,
                Some(word) if word.starts_with('-') => run.apply(word, &mut rest)?,
                Some(word) if word.ends_with(".java") => run.program = Some(Program::Source(word.clone())),
                Some(word) => run.program = Some(Program::Class(word.clone())),
            }
        }
        run.arguments = rest.cloned().collect();
        Ok(run)
    }

    fn apply(&mut self, word: &str, rest: &mut std::slice::Iter<String>) -> Result<()> {
        let spellings =
            || OPTIONS.iter().flat_map(|option| option.0.iter().map(move |name| (*name, option.1, option.3)));
        for (name, form, action) in spellings() {
            let value = match (form, word.strip_prefix(name)) {
                (Separate(what), Some("")) => rest.next().with_context(|| format!("{name} needs a {what} after it"))?,
                (Separate(_), Some(tail)) if tail.starts_with('=') => &tail[1..],
                (Attached(what), Some("")) => return Err(anyhow!("write {name}{what}, with no space")),
                (Attached(_), Some(tail)) | (Bare | Scoped, Some(tail @ "")) => tail,
                (Scoped, Some(tail)) if tail.starts_with(':') => tail,
                _ => continue,
            };
            match action {
                Set(key) => self.assignments.push(Assignment::from_flag(key, value, word)),
                Fix(key, value) => self.assignments.push(Assignment::from_flag(key, value, word)),
                Do(act) => act(self, value),
                Try(act) => act(self, value)?,
            }
            return Ok(());
        }
        let advice = did_you_mean(word, spellings().map(|(name, ..)| name));
        Err(anyhow!(
            "unknown option `{word}`{}",
            advice.as_deref().unwrap_or("; `heapsmith run --help` lists the options")
        ))
    }
}

pub fn options_help() -> String {
    let line = |&(names, form, help, _): &(&[&str], Form, &str, Action)| {
        let usage = match form {
            Bare => names[0].to_owned(),
            Separate(what) => format!("{} {what}", names[0]),
            Attached(what) => format!("{}{what}", names[0]),
            Scoped => format!("{}[:CLASS|:PACKAGE...]", names[0]),
        };
        let aliases = if names.len() > 1 { format!(" (also {})", names[1..].join(", ")) } else { String::new() };
        format!("  {usage:<28}{help}{aliases}\n")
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
