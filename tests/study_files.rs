//! Study files, as people type them.

mod support;

use support::desk::Desk;

#[test]
fn keys_may_be_in_any_case_numbers_in_quotes_and_paths_relative_to_the_file() {
    let desk = Desk::new();
    desk.write("mes études/Workload.java", std::fs::read(support::programs("lab/Workload.java")).unwrap());
    desk.write("mes études/whole heap.TOML", "gc.generational = false");
    desk.write("mes études/options", "-Dword=other");
    let study = "Title = 2027\nREPEATS = '2'\nTime-Limit = 600.0\nheap_multiples = '1.5'\n\
                 [Programs]\nWork.4 = ['@options', 'Workload.java', 4]\n[min-heap]\n'work.4' = '32 MiB'\n\
                 [CONFIGURATIONS]\nwhole = 'whole heap.TOML'\n[Settings]\ngc.collector = 'Mark_Sweep'";
    desk.write("mes études/study.toml", study);
    let runs = desk.json("sweep 'mes études/study.toml' --json");
    assert_eq!(runs.as_array().unwrap().len(), 2);
    let (run, trial) = (&runs[1], &runs[1]["trial"]);
    assert_eq!((&run["study"], &run["outcome"]), (&"2027".into(), &"ok".into()));
    assert_eq!((&trial["program"], &trial["heap"]), (&"Work.4".into(), &(48 << 20).into()));

    let jobs = desk.succeed("sweep 'mes études/study.toml' --jobs");
    assert!(jobs.stdout.is_empty() && jobs.stderr.contains("mes études/study.results has all 2 results"));
}

#[test]
fn a_wrong_study_is_refused_with_the_line_and_the_likely_intent() {
    let desk = Desk::new();
    for (before, after, line, message) in [
        ("repeat = 3", "", 1, "did you mean `repeats`?"),
        ("repeats = 0", "", 1, "a whole number from 1"),
        ("heap = 256", "", 1, "256 bytes is no heap"),
        ("heap_multiples = ['1,5']", "", 1, "such as 1.5"),
        ("warm = 'ms'", "", 1, "needs one group"),
        ("", "b = Main 4", 4, "did you mean `b = \"Main 4\"`?"),
        ("", "b = '-Xmx1g'", 4, "name a class"),
        ("", "b = '--config none.toml Main'", 4, "cannot read none.toml"),
        ("", "heap = '64m'", 4, "move `heap` to the top"),
        ("", "[configuration]\nb = 'serial'", 5, "did you mean `configurations`?"),
        ("", "[configurations]\nb = '--config seriall'", 5, "did you mean `serial`?"),
        ("", "[configurations]\nb = 'marksweep'", 5, "did you mean `mark-sweep`?"),
        ("", "[min_heap]\napps = '8m'", 5, "did you mean `app`?"),
        ("", "[settings]\nescape.analysys = [true]", 5, "did you mean `escape.analysis`?"),
        ("", "[settings]\ngc.collector = ['imix', 'cms']", 5, "did you mean `immix`?"),
        ("", "[settings]\ngc.threads = []", 5, "nothing to run"),
        ("heap = '64m'", "[settings]\nheap.max = ['1g', '2g']", 5, "would override it"),
        ("heap_multiples = [2]", "[configurations]\nb = './java -XX:+UseG1GC -Xmx1g'", 5, "would override it"),
    ] {
        desk.write("study.toml", format!("{before}\n[programs]\napp = 'Main'\n{after}"));
        desk.refuse("sweep study.toml", &[&format!("study.toml:{line}: "), message]);
    }
}

#[test]
fn a_study_with_no_runs_or_too_many_says_why() {
    let desk = Desk::new();
    for (study, message) in [
        ("", "has no program"),
        ("repeats = 2\n[programs]\n", "has no program"),
        ("repeats = 4000000\n[programs]\na = 'Main'", "between 1 and 1000000"),
    ] {
        desk.write("study.toml", study);
        desk.refuse("sweep study.toml --jobs", &["study.toml", message]);
    }
}

#[test]
fn a_failed_run_is_shown_and_is_kept_until_it_is_retried_or_corrected() {
    let desk = Desk::new();
    let outcome = |options: &str| desk.json(&format!("sweep study.toml --json {options}"))[0]["outcome"].clone();
    desk.write("study.toml", "repeats = 1\n[programs]\napp = '-cp classes Workloud 1'");
    assert!(desk.succeed("sweep study.toml").stdout.contains("ClassNotFoundException: Workloud"));
    desk.write("study.toml", "repeats = 1\n[programs]\napp = '-cp classes Workload 1'");
    assert!(desk.succeed("sweep study.toml").stdout.contains("ClassNotFoundException: Workload"));
    std::os::unix::fs::symlink(support::classes("lab"), desk.path("classes")).unwrap();
    assert_eq!([outcome(""), outcome("--retry")], ["failure", "ok"]);
    assert_eq!(desk.succeed("sweep study.toml --retry --jobs").stdout, "");
}
