//! `heapsmith explain` counts what becomes of every object, and its oracle which ones outlive their frame.

mod support;

use std::collections::BTreeSet;

use serde_json::Value;

/// What `heapsmith explain` writes to standard error for a class of `tests/programs/compiler`.
fn report(options: &str, class: &str) -> String {
    let classes = support::compiler_classes();
    let words = format!("explain {options} {} -cp {} Driver {class}", support::PROMPT, classes.display());
    let outcome = support::command(&words);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    outcome.stderr
}

fn rows(options: &str, class: &str) -> Vec<Value> {
    serde_json::from_str(&report(&format!("--json {options}"), class)).unwrap()
}

/// Those of the sites in one `Class.method`.
fn within(rows: &[Value], method: &str) -> Vec<Value> {
    Vec::from_iter(rows.iter().filter(|row| row["site"].as_str().unwrap().starts_with(&format!("{method}:"))).cloned())
}

fn explain(options: &str, method: &str) -> Vec<Value> {
    within(&rows(options, "Escapes"), &format!("Escapes.{method}"))
}

fn total(rows: &[Value], column: &str) -> u64 {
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

#[test]
fn the_switches_for_sinking_locks_and_results_change_their_counts() {
    let cases = [
        ("escape.partial", "anObjectIsMadeOnlyWhereItEscapes", "removed"),
        ("escape.lock_elision", "aLocalLockIsElided", "locks_elided"),
        ("escape.returned_fields", "bounds", "removed"),
    ];
    for (switch, method, column) in cases {
        let [on, off] = [true, false].map(|value| total(&explain(&format!("--set {switch}={value}"), method), column));
        assert!(on > off + 2000, "{switch}: {on} and {off}");
    }
}

#[test]
fn a_result_that_is_handed_over_counts_once() {
    for options in ["", "--set jit.deoptimize_every=101"] {
        let rows = explain(options, "bounds");
        let [heap, removed, rebuilt] = ["heap", "removed", "rebuilt"].map(|column| total(&rows, column));
        assert!(removed > 10 * heap || rebuilt > 0, "{rows:?}");
        // A frame that deoptimizes may run a `new` again.
        assert!(heap + removed + rebuilt == 3000 * 31 || !options.is_empty(), "{rows:?}");
    }
}

#[test]
fn the_oracle_counts_the_objects_that_outlive_their_frame() {
    let shares = [("none", 0), ("all", 3000), ("aTenth", 300)];
    for options in
        ["-Xint", "", "--config cms", "--set jit.deoptimize_every=53", "--config semispace -XX:-UseCompressedOops"]
    {
        let mut rows = rows(&format!("--oracle -Xmx16m --set gc.stress=1m {options}"), "Lifetimes");
        rows.retain(|row| row["class"] == "Lifetimes$Box");
        let methods =
            BTreeSet::from_iter(rows.iter().map(|row| row["site"].as_str().unwrap().split(':').next().unwrap()));
        assert_eq!(methods.len(), 10);
        for method in methods {
            let (_, expected) = shares.iter().find(|share| method["Lifetimes.".len()..].starts_with(share.0)).unwrap();
            assert_eq!(total(&within(&rows, method), "outlived"), *expected, "{method} with `{options}`");
        }
    }
}

#[test]
fn only_a_run_with_the_oracle_shows_its_column() {
    for (options, has_column) in [("--oracle", true), ("", false)] {
        assert_eq!(report(options, "Escapes").lines().next().unwrap().contains("Outlived"), has_column);
        assert_eq!(rows(options, "Escapes")[0].get("outlived").is_some(), has_column);
    }
}

#[test]
fn an_object_that_is_published_is_reachable_by_another_thread() {
    let rows = within(&rows("", "Lifetimes"), "Lifetimes.allThatAreSwappedIn");
    assert!(rows.iter().any(|row| row["reason"] == "reachable by another thread"), "{rows:?}");
}

#[test]
fn the_sites_add_up_to_the_whole_heap() {
    let text = report("--json --histo --config epsilon -Xmx256m", "Lifetimes");
    let (histogram, rows) = text.split_once("Collections: 0\n").unwrap();
    let rows: Vec<Value> = serde_json::from_str(rows).unwrap();
    let sums = Vec::from_iter(
        histogram.lines().last().unwrap().split_whitespace().skip(1).map(|sum| sum.parse::<u64>().unwrap()),
    );
    assert_eq!(total(&rows, "heap_bytes"), sums[1]);

    let mut cubes = within(&rows, "Lifetimes.madeByTheVm");
    cubes.retain(|row| row["class"] == "[[I");
    assert_eq!(total(&cubes, "heap"), 1500 * (2 + 4));
    let natives = "made by the native method java.lang.reflect.Array.multiNewArray";
    assert!(rows.iter().any(|row| row["reason"] == natives && row["class"] == "[S" && row["heap"] == 6000));
}

#[test]
fn counting_leaves_the_compilers_decisions_as_they_are() {
    let decisions = |command: &str| {
        let options = "--set deterministic=true --set jit.dump=. -Xmx64m";
        let words = format!("{command} {options} -cp {} Varied", support::classes("deterministic").display());
        let dump = support::command(&words).stderr;
        let is_decision = |line: &&str| {
            ["=== ", "@", "Scalar: ", "Stack: ", "Sunk: ", "Heap: "]
                .iter()
                .any(|start| line.trim_start().starts_with(start))
        };
        Vec::from_iter(
            dump.lines()
                .filter(is_decision)
                .map(|line| line.split([',', '/']).next().unwrap().split("0x").next().unwrap().to_owned()),
        )
    };
    let (plain, counted) = (decisions("run"), decisions("explain --json"));
    assert!(plain.len() > 500);
    counted.iter().zip(&plain).for_each(|(counted, plain)| assert_eq!(counted, plain));
    assert_eq!(counted.len(), plain.len());
}

#[test]
fn a_class_that_takes_the_memory_of_an_unloaded_one_has_rows_of_its_own() {
    let classes = support::classes("machine");
    let outcome = support::command(&format!("explain --json -cp {} Scale succession 40", classes.display()));
    let mut rows: Vec<Value> = serde_json::from_str(&outcome.stderr).unwrap();
    rows.retain(|row| row["class"].as_str().unwrap().starts_with("Passing"));
    assert_eq!((rows.len(), total(&rows, "heap")), (40, 40));
}
