//! The soak: programs whose output is known, under random combinations of settings.
//!
//! A seed stands for one program and its settings. `HEAPSMITH_SEEDS=0..2000` runs those, and `HEAPSMITH_SEEDS=17` repeats
//! one. A failure is reported at once, with its seed and its command, and the soak goes on.

mod settings;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::time::Instant;

use fastrand::Rng;
use support::cases::Case;

/// Programs that are drawn equally often.
struct Group {
    cases: Vec<Case>,
    /// How often one of them is drawn.
    weight: usize,
    /// About how many megabytes one allocates, unless `settings` knows better.
    megabytes: usize,
    /// Whether they run too long for the interpreter alone.
    needs_compiler: bool,
    /// The JDKs on which they give their expected output, beside the default one.
    other_jdks: Vec<String>,
}

fn programs_of_the_repository(other_jdks: &[String]) -> Vec<Group> {
    let group = |cases, weight, megabytes| Group {
        cases,
        weight,
        megabytes,
        needs_compiler: false,
        other_jdks: other_jdks.into(),
    };
    vec![
        group(Case::all_in("conformance"), 122, 8),
        group(Case::all_in("machine"), 20, 8),
        group(Case::all_in("compiled"), 14, 8),
        group(Case::all_in("failures"), 8, 64),
        group(Case::kernels(), 34, 128),
    ]
}

fn soak(groups: &[Group], seeds: Range<u64>) {
    // A copy, so that the VM can be rebuilt while a long soak runs.
    let folder = support::scratch();
    let binary = folder.path().join("heapsmith");
    std::fs::copy(env!("CARGO_BIN_EXE_heapsmith"), &binary).unwrap();

    let tickets = Vec::from_iter(groups.iter().flat_map(|group| std::iter::repeat_n(group, group.weight)));
    let fails = |&seed: &u64| {
        let random = &mut Rng::with_seed(seed);
        let group = random.choice(&tickets).unwrap();
        let case = random.choice(&group.cases).unwrap();
        let mut words = vec!["run".into(), "-cp".into(), case.class_path.display().to_string()];
        words.extend(settings::draw(random, &binary, group, case));
        words.push(case.name.clone());
        words.extend(case.arguments.split_whitespace().map(String::from));

        let start = Instant::now();
        let output = assert_cmd::Command::new(&binary).timeout(support::TIME_LIMIT).args(&words).output().unwrap();
        let fault = case.fault_in(&output.into());
        let (verdict, seconds) = (if fault.is_some() { "FAILED" } else { "ok" }, start.elapsed().as_secs_f64());
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap();
        println!("seed {seed} {verdict} in {seconds:.2} s: heapsmith {command}");
        fault.inspect(|fault| println!("{fault}")).is_some()
    };
    let failed = Vec::from_iter(seeds.filter(fails));
    assert!(failed.is_empty(), "these seeds failed, and HEAPSMITH_SEEDS=SEED repeats one: {failed:?}");
}

#[test]
fn programs_survive_random_settings() {
    soak(&programs_of_the_repository(&[]), support::seeds(0..24));
}

#[test]
#[ignore = "needs Debian's jars, JDK 17 by default, and JDK 21 and 25 in JDK21_HOME and JDK25_HOME"]
fn programs_and_applications_survive_random_settings_on_every_jdk() {
    let mut groups = programs_of_the_repository(&support::later_jdks());
    let cases = Case::applications();
    groups.push(Group { cases, weight: 2, megabytes: 1024, needs_compiler: true, other_jdks: Vec::new() });
    soak(&groups, support::seeds(24..48));
}
