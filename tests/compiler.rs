//! The compiler's passes do what they say, and keep the answers right.
//!
//! In `tests/programs/compiler`, a comment `// TEXT: N` before a method says that N lines of its final graph and its
//! escape verdicts hold the text. `, or M without SETTING` says how many do when that setting is off.

mod support;

use std::collections::BTreeSet;
use std::path::PathBuf;

const ASM: &str = "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED";
/// Reflection stays native, so that the methods under test are compiled on their own.
const PROMPT: &str = "-Dsun.reflect.inflationThreshold=1000000 --set jit.background=false --set jit.verify=true --set jit.compile_threshold=500 --set jit.tiers=optimising";

fn classes() -> PathBuf {
    support::compile(&support::sources_in(&support::programs("compiler")), &[ASM])
}

/// Gives what the compiled run wrote to standard error.
#[track_caller]
fn agrees_with_the_interpreter(options: &str, program: &str) -> String {
    let compiled = support::run(&classes(), &format!("{PROMPT} {options} {program}"));
    let stderr = compiled.stderr.clone();
    assert_eq!(compiled.success(), support::run(&classes(), &format!("-Xint {program}")).success(), "{options}");
    stderr
}

struct Expectation {
    method: String,
    text: String,
    count: usize,
    /// Empty for the default settings.
    without: String,
}

fn expectations(class: &str) -> Vec<Expectation> {
    let source = std::fs::read_to_string(support::programs("compiler").join(class).with_extension("java")).unwrap();
    let lines = Vec::from_iter(source.lines().map(str::trim));
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((text, counts)) = line.strip_prefix("// ").and_then(|comment| comment.rsplit_once(": ")) else {
            continue;
        };
        let header = lines[index..].iter().find(|line| line.starts_with("public")).unwrap();
        let method = header.split('(').next().unwrap().rsplit(' ').next().unwrap();
        for case in counts.split(", or ") {
            let (count, without) = case.split_once(" without ").unwrap_or((case, ""));
            found.push(Expectation {
                method: method.into(),
                text: text.into(),
                count: count.parse().unwrap(),
                without: without.into(),
            });
        }
    }
    found
}

fn check_graphs(class: &str) {
    let expectations = expectations(class);
    let mut faults = Vec::new();
    for without in BTreeSet::from_iter(expectations.iter().map(|expectation| &expectation.without)) {
        let switch = if without.is_empty() { String::new() } else { format!("--set {without}=false") };
        let dump =
            agrees_with_the_interpreter(&format!("--set jit.dump={class}. {switch}"), &format!("Driver {class}"));
        for Expectation { method, text, count, .. } in expectations.iter().filter(|other| other.without == *without) {
            let (_, latest) = dump.rsplit_once(&format!("=== {class}.{method}\n")).expect(method);
            let graph = latest.split_once("--- final\n").unwrap().1.split("\n==").next().unwrap();
            let found = graph.lines().filter(|line| line.contains(text)).count();
            if found != *count {
                faults.push(format!("{method} {switch} has `{text}` {found} times, not {count}:\n{graph}"));
            }
        }
    }
    assert!(!expectations.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_pass_changes_the_graph() {
    check_graphs("Passes");
}

#[test]
fn each_allocation_gets_its_fate() {
    check_graphs("Escapes");
}

#[test]
fn intrinsics_agree_with_the_library() {
    for options in ["", "-Xcomp", "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers"] {
        agrees_with_the_interpreter(options, "Driver Library");
    }
}

#[test]
fn irreducible_loops_are_compiled_and_entered_while_they_run() {
    let log = agrees_with_the_interpreter("--set jit.log=true", &format!("{ASM} Tangles"));
    let compiled = Vec::from_iter(log.lines().filter(|line| line.contains("] compiled Tangled.")));
    assert!(compiled.iter().filter(|line| line.contains(" from ")).count() >= 40 && compiled.len() >= 80, "{log}");
    assert!(!log.contains("cannot compile"), "{log}");
}

#[test]
fn objects_in_frames_are_traced_and_survive_deoptimization() {
    let layouts = ["--set layout.compressed_oops=false", "--set layout.compact_headers=true"];
    for options in
        ["--config serial", "--config mark-compact", "--config mark-sweep", "--config parallel"].iter().chain(&layouts)
    {
        let options =
            format!("{options} -Xmx16m --set gc.verify=true --set jit.log=true --set jit.dump=StackObjects.work");
        let log = agrees_with_the_interpreter(&options, "StackObjects");
        assert!(log.contains("Stack: StackObjects$Holder") && log.contains("Stack: [Ljava/lang/Object;"), "{options}");
        assert!(
            log.lines().any(|line| line.contains("deoptimized StackObjects.") && line.contains("in StackObjects.work"))
        );
    }
}

#[test]
fn a_moved_allocation_that_fails_reaches_its_handler() {
    let outcome = support::run(&classes(), &format!("{PROMPT} -Xmx16m Exhaustion"));
    assert_eq!(outcome.success(), "caught\n".repeat(3));
}

/// The rows of `heapsmith explain --json` for the sites in one method of `Escapes`.
fn explain(options: &str, method: &str) -> Vec<serde_json::Value> {
    let words = format!("explain --json {PROMPT} {options} -cp {} Driver Escapes", classes().display());
    let outcome = support::Outcome::from(support::heapsmith().args(words.split_whitespace()).output().unwrap());
    let mut rows: Vec<serde_json::Value> = serde_json::from_str(&outcome.stderr).unwrap();
    rows.retain(|row| row["site"].as_str().unwrap().starts_with(&format!("Escapes.{method}:")));
    rows
}

fn total(rows: &[serde_json::Value], column: &str) -> u64 {
    rows.iter().map(|row| row[column].as_u64().unwrap()).sum()
}

#[test]
fn explain_accounts_for_every_object() {
    let rows = explain("", "aLocalLockIsElided");
    let (heap, removed) = (total(&rows, "heap"), total(&rows, "removed"));
    assert!(removed > 2000, "{rows:?}");
    assert_eq!((heap + removed, total(&rows, "heap_bytes"), total(&rows, "locks_elided")), (3000, 24 * heap, removed));

    let rows = explain("", "anObjectIsMadeOnlyWhereItEscapes");
    let sunk = rows.iter().find(|row| row["fate"] == "sunk").unwrap();
    let line = |key: &str| sunk[key].as_str().unwrap().rsplit(':').next().unwrap().parse::<u32>().unwrap();
    assert_eq!((sunk["reason"].as_str(), line("at")), (Some("stored in a static"), line("site") + 1));
    let interpreted = total(&rows, "heap") - sunk["heap"].as_u64().unwrap();
    assert_eq!(sunk["heap"], (interpreted..3000).filter(|x| x % 64 == 0).count());

    let rows = explain("", "aKeptObjectDoesNot");
    assert!(
        total(&rows, "heap") == 3000 && rows.iter().any(|row| row["reason"] == "passed to Escapes.keep"),
        "{rows:?}"
    );
}

#[test]
fn each_switch_moves_objects_to_another_column() {
    let method = "aTemporaryIsItsFields";
    let site = explain("", method)[0]["site"].as_str().unwrap().to_owned();
    let cases = [
        ("".to_owned(), "removed"),
        ("--set escape.scalar_replacement=false --set escape.partial=false".to_owned(), "stack"),
        ("--set escape.scalar_replacement=false --set escape.stack_allocation=false".to_owned(), "heap"),
        ("--set escape.analysis=false".to_owned(), "heap"),
        (format!("--set escape.exclude=[\"{site}\"]"), "heap"),
    ];
    for (options, column) in cases {
        let rows = explain(&options, method);
        assert!(total(&rows, column) > 2000, "{options}: {rows:?}");
    }
}
