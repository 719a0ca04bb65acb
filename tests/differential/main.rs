//! Generated programs give the same checksums compiled as interpreted.
//!
//! A failure names the folder that holds their sources and classes.

mod generator;
mod grammar;
mod loops;
mod objects;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::ops::Range;

const EAGER: &str =
    "--set jit.background=false --set jit.verify=true --set jit.compile_threshold=64 --set jit.osr_threshold=300";

const BATCH: usize = 250;

/// Each leaves every optimisation on, and is tried on all of the first programs.
const SETTINGS: [&str; 5] = [
    "",
    "--set jit.quick_threshold=64 --set jit.compile_threshold=256",
    "-Xcomp",
    "-Xmx32m --set gc.stress=256k",
    "--set jit.deoptimize_every=997",
];

/// Each is tried on a quarter of them.
const SWITCHES: [&str; 14] = [
    "escape.stack_allocation",
    "escape.analysis",
    "escape.scalar_replacement",
    "escape.partial",
    "escape.lock_elision",
    "escape.returned_fields",
    "jit.inlining",
    "jit.intrinsics",
    "jit.value_numbering",
    "jit.load_elimination",
    "jit.loop_unrolling",
    "jit.loop_invariant_motion",
    "jit.range_check_elimination",
    "jit.vectorisation",
];

/// Programs that are compiled by one call of `javac`, and run by one VM.
struct Batch {
    folder: tempfile::TempDir,
    names: Vec<String>,
    /// The line that the interpreter prints for each.
    expected: Vec<String>,
}

impl Batch {
    fn new(seeds: Range<u64>) -> Batch {
        let folder = support::scratch();
        let mut sources = support::sources_in(&support::programs("differential"));
        let names = Vec::from_iter(seeds.clone().map(|seed| format!("Program{seed}")));
        for (seed, name) in seeds.zip(&names) {
            let source = sources.push_mut(folder.path().join(name).with_extension("java"));
            std::fs::write(source, generator::program(seed)).unwrap();
        }
        let mut javac = support::jdk_tool("javac");
        javac.args(["-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-d"]);
        support::Outcome::from(javac.arg(folder.path()).args(sources).output().unwrap()).success();
        let interpreted = support::run(folder.path(), &format!("-Xint Fixture {}", names.join(" ")));
        let expected = Vec::from_iter(interpreted.success().lines().map(String::from));
        assert_eq!(expected.len(), names.len());
        Batch { folder, names, expected }
    }

    /// Runs some of the programs with a command and its options, and gives what that wrote to standard error.
    fn compare(&mut self, command: &str, options: &str, range: Range<usize>) -> String {
        let line = format!("{command} {EAGER} {options} -cp {} Fixture", self.folder.path().display());
        let output = support::heapsmith().args(line.split_whitespace()).args(&self.names[range.clone()]).output();
        let outcome = support::Outcome::from(output.unwrap());
        let is_missing = |line: &&String| !outcome.stdout.lines().any(|found| found == *line);
        let wrong = Vec::from_iter(self.expected[range].iter().filter(is_missing));
        self.folder.disable_cleanup(!wrong.is_empty());
        let complaints = Vec::from_iter(outcome.stderr.lines().filter(|line| !line.starts_with("[jit")));
        assert!(wrong.is_empty(), "`{line}` did not print {wrong:?}\n{}", complaints.join("\n"));
        outcome.stderr
    }

    /// Agreement would mean little if the programs stayed in the interpreter, or never left compiled code.
    fn compare_all(&mut self, options: &str) {
        let log = self.compare("run", &format!("--set jit.log=true {options}"), 0..self.names.len());
        let classes = |event: &str| {
            BTreeSet::from_iter(
                log.lines().filter_map(|line| line.split_once(event)?.1.split_once(".m")).map(|found| found.0),
            )
        };
        let (compiled, deoptimized) = (classes("] compiled "), classes("] deoptimized "));
        assert_eq!(log.lines().find(|line| line.contains("cannot compile")), None);
        assert_eq!(self.names.iter().find(|name| !compiled.contains(name.as_str())), None);
        assert!(self.names.iter().filter(|name| deoptimized.contains(name.as_str())).count() >= self.names.len() / 2);
    }
}

#[test]
fn generated_programs_agree_with_the_interpreter() {
    let mut batch = Batch::new(0..200);
    SETTINGS.iter().for_each(|options| batch.compare_all(options));
    for (turn, switch) in SWITCHES.iter().enumerate() {
        batch.compare("run", &format!("--set {switch}=false"), turn % 4 * 50..turn % 4 * 50 + 50);
    }

    let report = batch.compare("explain --json --oracle", "", 0..50);
    let mut rows: Vec<serde_json::Value> = serde_json::from_str(&report).unwrap();
    let count = |row: &serde_json::Value, column: &str| row[column].as_u64().unwrap();
    assert_eq!(rows.iter().find(|row| count(row, "outlived") > count(row, "heap") + count(row, "rebuilt")), None);
    rows.retain(|row| row["tier"] == "optimising" && row["site"].as_str().unwrap().starts_with("Program"));
    for column in ["heap", "outlived", "stack", "removed", "rebuilt", "locks_elided"] {
        assert!(rows.iter().any(|row| count(row, column) > 0), "no site has any objects in the column {column}");
    }
}

/// Tries the programs that `HEAPSMITH_SEEDS` names. The batches take turns at the settings and the switches.
#[test]
fn more_programs_agree_with_the_interpreter() {
    let seeds = support::seeds(200..250);
    for start in seeds.clone().step_by(BATCH) {
        let (seeds, turn) = (start..(start + BATCH as u64).min(seeds.end), start as usize / BATCH);
        let (options, switch) = (SETTINGS[turn % SETTINGS.len()], SWITCHES[turn % SWITCHES.len()]);
        let mut batch = Batch::new(seeds.clone());
        batch.compare_all(options);
        batch.compare("run", &format!("--set {switch}=false"), 0..batch.names.len().div_ceil(10));
        eprintln!("{seeds:?} agree with `{options}`, and a tenth of them without {switch}");
    }
}
