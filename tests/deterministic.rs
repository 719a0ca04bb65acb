//! With `deterministic = true`, a single-threaded program allocates and collects in the same way on every run.

mod support;

/// Gives what the program printed.
#[track_caller]
fn assert_repeats(command: &str, program: &str) -> String {
    let line = format!("{command} --set deterministic=true --histo {program}");
    let runs =
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(|| support::command(&line))).map(|run| run.join()));
    let [first, others @ ..] = runs.map(Result::unwrap);
    let collections = first.stderr.lines().find_map(|line| line.strip_prefix("Collections: "));
    assert!(collections.is_some_and(|count| count != "0"), "{line}: {}", first.stderr);
    for other in others {
        assert_eq!(other.stdout, first.stdout, "{line}");
        let pieces = other.stderr.split(['\n', '{']).zip(first.stderr.split(['\n', '{']));
        pieces.for_each(|(other, first)| assert_eq!(other, first, "{line}"));
    }
    first.success()
}

#[track_caller]
fn assert_varied_repeats(command: &str) {
    let printed =
        assert_repeats(command, &format!("-Xmx12m -cp {} Varied", support::classes("deterministic").display()));
    assert!(printed.ends_with("finalized true, cleaned true\n"), "{printed}");
}

#[test]
fn hashes_salts_and_reference_threads_leave_no_trace() {
    for preset in ["serial", "cms", "immix", "mark-sweep"] {
        assert_varied_repeats(&format!("run --config {preset}"));
    }
}

#[test]
fn explain_gives_the_same_counts() {
    assert_varied_repeats("explain --json");
}

#[test]
#[ignore = "needs JDK21_HOME and JDK25_HOME"]
fn later_class_libraries_are_seeded_too() {
    for jdk in support::later_jdks() {
        assert_varied_repeats(&format!("run --jdk {jdk}"));
    }
}

#[test]
fn a_run_of_javac_repeats() {
    let (source, folder) = (support::programs("deterministic").join("Varied.java"), support::scratch());
    // It writes nothing, so that no run finds another's files.
    let options = format!("-proc:none -Xlint:all -XDshould-stop.ifNoError=FLOW -d {}", folder.path().display());
    assert_repeats("run -Xmx24m", &format!("-m jdk.compiler/com.sun.tools.javac.Main {options} {}", source.display()));
}

#[test]
fn settings_that_follow_the_clock_or_race_are_refused() {
    let contradictions = [
        ("--set jit.background=true", "jit.background"),
        ("--set jit.hot_spots=samples", "jit.hot_spots"),
        ("--set jit.half_life=5", "jit.half_life"),
        ("--config parallel", "gc.threads"),
        ("--config cms --set gc.pacing=thread", "gc.pacing"),
    ];
    for (options, key) in contradictions {
        let outcome = support::command(&format!("config --set deterministic=true {options}"));
        assert!(outcome.code == Some(1) && outcome.stderr.contains(&format!("{key}: must be")), "{outcome:?}");
    }
    let settings = support::command("config --config cms --set deterministic=true").success();
    for line in ["deterministic = true", "background = false", "pacing = \"allocation\""] {
        assert!(settings.lines().any(|found| found == line), "{settings}");
    }
}
