//! Generated programs give the same checksums compiled as interpreted.
//!
//! `HEAPSMITH_SEEDS=FIRST..END` tries other programs. A failure names the folder that holds their sources.

mod generator;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;

const EAGER: &str =
    "--set jit.background=false --set jit.verify=true --set jit.compile_threshold=64 --set jit.osr_threshold=300";

/// Each is tried on all the programs.
const SETTINGS: [&str; 5] = [
    "",
    "--set jit.quick_threshold=64 --set jit.compile_threshold=256",
    "-Xcomp",
    "-Xmx32m --set gc.stress=256k",
    "--set jit.deoptimize_every=997",
];

/// Each is tried on a share of the programs.
const SWITCHES: [&str; 12] = [
    "escape.stack_allocation",
    "escape.analysis",
    "escape.scalar_replacement",
    "escape.partial",
    "escape.lock_elision",
    "jit.inlining",
    "jit.intrinsics",
    "jit.value_numbering",
    "jit.load_elimination",
    "jit.loop_unrolling",
    "jit.loop_invariant_motion",
    "jit.range_check_elimination",
];

fn compare(seeds: Range<u64>) {
    let mut folder = support::scratch();
    let mut sources = support::sources_in(&support::programs("differential"));
    let names = Vec::from_iter(seeds.clone().map(|seed| format!("Program{seed}")));
    for (seed, name) in seeds.zip(&names) {
        sources.push(folder.path().join(name).with_extension("java"));
        std::fs::write(sources.last().unwrap(), generator::program(seed)).unwrap();
    }
    folder.disable_cleanup(true);
    let classes = support::compile(&sources, &["-nowarn"]);
    let run =
        |options: &str, names: &[String]| support::run(&classes, &format!("{options} Fixture {}", names.join(" ")));
    let expected = Vec::from_iter(run("-Xint", &names).success().lines().map(String::from));
    assert_eq!(expected.len(), names.len());

    let share = names.len().div_ceil(4);
    let everywhere = SETTINGS.iter().map(|options| (options.to_string(), 0..names.len()));
    let in_turn = (0..).zip(SWITCHES).map(|(turn, switch)| {
        let first = turn % 4 * (names.len() - share) / 3;
        (format!("--set {switch}=false"), first..first + share)
    });
    for (options, range) in everywhere.chain(in_turn) {
        let outcome = run(&format!("{EAGER} {options}"), &names[range.clone()]);
        let wrong =
            Vec::from_iter(expected[range].iter().filter(|line| !outcome.stdout.lines().any(|found| found == *line)));
        let (folder, classes) = (folder.path().display(), classes.display());
        assert!(wrong.is_empty(), "with `{options}`, in {folder} and {classes}, not {wrong:?}\n{}", outcome.stderr);
    }
    folder.disable_cleanup(false);
}

#[test]
fn generated_programs_agree_with_the_interpreter() {
    let Range { start: first, end } = support::seeds(0..200);
    (first..end).step_by(200).for_each(|first: u64| compare(first..(first + 200).min(end)));
}
