//! The compiler's passes do what they say, and keep the answers right.
//!
//! In `tests/programs/compiler`, a comment `// TEXT: N` before a method says that N lines of its final graph and its
//! escape verdicts hold the text. `, or M without SETTING` says how many do when that setting is off.

mod support;

use std::collections::BTreeSet;

use support::{ASM, PROMPT, compiler_classes};

/// Gives what the compiled run wrote to standard error.
#[track_caller]
fn agrees_with_the_interpreter(options: &str, program: &str) -> String {
    let compiled = support::run(&compiler_classes(), &format!("{PROMPT} {options} {program}"));
    let stderr = compiled.stderr.clone();
    assert_eq!(
        compiled.success(),
        support::run(&compiler_classes(), &format!("-Xint {program}")).success(),
        "{options}"
    );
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
fn loops_over_arrays_are_vectorised_where_no_trip_depends_on_another() {
    check_graphs("Vectors");
}

#[test]
fn intrinsics_agree_with_the_library() {
    for options in ["", "-Xcomp", "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers"] {
        agrees_with_the_interpreter(options, "Driver Library");
    }
}

#[test]
#[ignore = "needs JDK 21 and 25, in JDK21_HOME and JDK25_HOME"]
fn intrinsics_agree_with_later_libraries() {
    for home in support::later_jdks() {
        agrees_with_the_interpreter("", &format!("--jdk {home} Driver Library"));
    }
}

#[test]
#[ignore = "needs JDK 25, in JDK25_HOME"]
fn compiled_code_sees_each_binding_of_a_scoped_value() {
    let ([_, jdk], mut command) = (support::later_jdks(), support::heapsmith());
    command.args(["run", "--jdk", &jdk]).args(PROMPT.split(' ')).arg(support::programs("jdk25/ScopedValues.java"));
    assert_eq!(support::Outcome::from(command.output().unwrap()).success(), "20000900000 false\n20001700000 false\n");
}

#[test]
fn what_a_check_has_shown_is_used_only_behind_it() {
    for options in ["", "--set jit.value_numbering=false"] {
        agrees_with_the_interpreter(options, "Driver Hazards");
    }
}

#[test]
fn an_argument_may_be_wider_than_its_parameter() {
    for options in ["", "--set jit.inlining=false"] {
        agrees_with_the_interpreter(options, &format!("{ASM} WideArguments"));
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
    let outcome = support::run(&compiler_classes(), &format!("{PROMPT} -Xmx16m Exhaustion"));
    assert_eq!(outcome.success(), "caught\n".repeat(3));
}
