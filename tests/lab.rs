//! The lab's commands, as a user types them.

mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use support::desk::Desk;
use support::{Outcome, jdk_home, programs};

/// Markup, a formula, a shell's substitution and a quote, in one name.
const AWKWARD: &str = "=<b id=\"bold\">$(touch touched)'é</b>";

impl Desk {
    fn with_workload() -> Desk {
        let desk = Desk::new();
        desk.write("Workload.java", std::fs::read(programs("lab/Workload.java")).unwrap());
        desk
    }

    fn results(&self, folder: &str) -> Vec<PathBuf> {
        let files = self.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        files.filter(|file| file.file_name().unwrap().to_string_lossy().starts_with("run-")).collect()
    }

    /// Eight runs, in a file saved with a byte-order mark and CRLF.
    fn write_study(&self) {
        let name = serde_json::to_string(AWKWARD).unwrap();
        let study = format!(
            "\u{feff}title = {name}\nrepeats = 1\nheap_multiples = [2, 4]\n[programs]\n{name} = 'Workload.java 4'\n\
             [configurations]\n{name} = 'serial'\nwhole = ['--config', 'mark-compact']\n[settings]\nescape.analysis = [true, false]\n"
        );
        std::fs::create_dir(self.path("my études")).unwrap();
        std::fs::rename(self.path("Workload.java"), self.path("my études/Workload.java")).unwrap();
        std::fs::write(self.path("my études/study.toml"), study.replace('\n', "\r\n")).unwrap();
    }
}

#[test]
fn compare_gives_ratios_for_heapsmith_and_hotspot_and_flags_other_output() {
    let (desk, java) = (Desk::with_workload(), jdk_home().join("bin/java"));
    let rows = format!("--with serial --with 'hotspot={} -XX:+UseSerialGC' --with odd=-Dword=other", java.display());
    let result = desk
        .json(&format!("compare --json --repeats 2 --warm 'took (\\d+) ms' {rows} -Xms32m -Xmx32m Workload.java 4"));
    let row = |metric: &str, name: &str| {
        result["rows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["metric"] == metric && row["configuration"] == name)
            .unwrap()
    };
    assert!((row("warm time", "serial")["mean"]["value"].as_f64().unwrap() - 0.030).abs() < 1e-9);
    assert_eq!(
        (&row("warm time", "hotspot")["ratio"]["value"], &row("warm time", "hotspot")["within_noise"]),
        (&1.0.into(), &true.into())
    );
    assert!(row("collections", "hotspot")["mean"]["value"].as_f64() >= Some(2.0));
    assert!(row("peak memory", "serial")["mean"]["value"].as_f64() > Some(8e6));
    assert_eq!(
        result["warnings"],
        serde_json::json!(["odd: the output of 2 of 2 runs differs from that of the first run of serial"])
    );
}

#[test]
fn peak_memory_is_the_runs_own_whatever_the_lab_has_read_before() {
    let desk = Desk::new();
    let source = "class Loud {
        public static void main(String[] args) {
            for (int i = 0; i < Integer.getInteger(\"megabytes\", 0); i++) System.out.writeBytes(new byte[1 << 20]);
        }
    }";
    desk.write("Loud.java", source);
    let result = desk.json("compare --json --repeats 2 --with quiet= --with loud=-Dmegabytes=100 -Xmx8m Loud.java");
    let peaks =
        Vec::from_iter(result["runs"].as_array().unwrap().iter().map(|run| run["peak_memory"].as_u64().unwrap()));
    assert!(peaks.iter().all(|&peak| peak < 100 << 20), "{peaks:?}");
}

#[test]
fn a_shared_flag_may_not_undo_what_sets_a_row_apart() {
    let desk = Desk::with_workload();
    desk.write("small.toml", "heap.max = '32m'");
    for (line, key, row) in [
        ("--with serial --with immix -XX:+UseSerialGC", "gc.collector", "`immix`"),
        ("--with serial --with parallel --set gc.threads=2", "gc.threads", "`parallel`"),
        ("--with serial --with small.toml -Xmx64m", "heap.max", "`small.toml`"),
    ] {
        desk.refuse(&format!("compare {line} Workload.java 1"), &[key, "would override", row]);
    }
    desk.refuse("experiment collectors -XX:+UseSerialGC", &["would override", "`parallel`"]);
    desk.succeed("compare --repeats 1 --with immix --with small.toml --set gc.threads=2 -Xmx32M Workload.java 1");
    desk.refuse("compare --with ./no-java --with serial Workload.java 1", &["cannot start \"./no-java\""]);
}

#[test]
fn the_smallest_heap_is_measured_again_for_another_command() {
    let desk = Desk::with_workload();
    let smallest = |live: u32| {
        desk.write("study.toml", format!("repeats = 1\nheap_multiples = [2]\n[programs]\nw = 'Workload.java {live}'"));
        let job = desk.succeed("sweep study.toml --jobs").stdout;
        job.split(' ').skip_while(|&word| word != "--min-heaps").nth(1).unwrap().parse::<u64>().unwrap() >> 20
    };
    assert!(smallest(1) < 10 && smallest(20) >= 20);
    let stored = desk.path("study.results").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(stored, (77 << 20).to_string()).unwrap();
    assert_eq!(smallest(20), 77);
}

#[test]
fn minheap_finds_that_semispace_needs_twice_the_room() {
    let result = Desk::with_workload().json("minheap --json --with mark-compact --with semispace Workload.java 20");
    let mebibytes = |row: usize| result[row]["smallest"].as_u64().unwrap() >> 20;
    assert!((20..=23).contains(&mebibytes(0)) && (40..=46).contains(&mebibytes(1)), "{result}");
}

#[test]
fn minheap_tells_out_of_memory_time_out_crash_and_failure_apart() {
    let desk = Desk::with_workload();
    for (arguments, outcome) in
        [("100", "out-of-memory"), ("1 hang", "time-out"), ("1 crash", "crash"), ("1 fail", "failure")]
    {
        let limit = if outcome == "time-out" { 1 } else { 60 };
        let result = desk.json(&format!("minheap --json --max 64m --time-limit {limit} Workload.java {arguments}"));
        assert_eq!((&result[0]["smallest"], &result[0]["probes"][0][1]), (&Value::Null, &outcome.into()));
    }
}

#[test]
fn a_sweep_resumes_with_nothing_lost_or_repeated_and_its_report_keeps_names_as_text() {
    let desk = Desk::with_workload();
    desk.write_study();
    let first = desk.json("sweep 'my études/study.toml' --out results --json");
    let files = desk.results("results");
    assert_eq!(files.len(), 8);
    files[..3].iter().for_each(|file| std::fs::remove_file(file).unwrap());
    let second = desk.json("sweep 'my études/study.toml' --out results --json");
    assert_eq!(
        first
            .as_array()
            .unwrap()
            .iter()
            .zip(second.as_array().unwrap())
            .filter(|(first, second)| first == second)
            .count(),
        5
    );

    desk.run("report results results --export figures").success();
    let (page, chart, table) =
        (desk.read("results.html"), desk.read("figures/time-1.svg"), desk.read("figures/runs.csv"));
    assert!(
        page.contains("lower-bound overhead in CPU time") && page.contains("&lt;b id=") && !page.contains("<b id=")
    );
    assert!(chart.contains("&lt;b id=") && !chart.contains("<b id="));
    assert_eq!(table.lines().filter(|line| line.starts_with("\"'=<b")).count(), 8, "{table}");

    let changed = desk.read("my études/study.toml").replace("Workload.java 4", "Workload.java 5");
    desk.write("my études/study.toml", changed);
    assert!(desk.run("sweep 'my études/study.toml' --out results").stderr.contains("before the study changed"));
}

#[test]
fn a_sweep_without_heap_multiples_is_plotted_against_a_setting_or_by_configuration() {
    let desk = Desk::with_workload();
    for (values, expected) in [
        ("heap.max = ['128m', '32m']", ["series,\"heap.max, MiB\"", "default,32,", "default,128,"]),
        ("gc.threads = [2, 1]", ["series,gc.threads", "default,1,", "default,2,"]),
        (
            "gc.verify = [false]\nlog.gc = [false, true]",
            ["series,\"configuration", "log.gc=false\",1,", "log.gc=true\",2,"],
        ),
    ] {
        desk.write("study.toml", format!("repeats = 1\n[programs]\nw = 'Workload.java 1'\n[settings]\n{values}"));
        desk.succeed("sweep study.toml");
        desk.succeed("report study.results --export figures");
        let table = desk.read("figures/time-1.csv");
        assert!(
            table.lines().count() == 3 && table.lines().zip(expected).all(|(line, part)| line.contains(part)),
            "{table}"
        );
        std::fs::remove_dir_all(desk.path("study.results")).unwrap();
    }
}

#[test]
fn a_row_with_a_record_of_its_own_gets_it_and_keeps_its_figures() {
    let desk = Desk::with_workload();
    let result =
        desk.json("compare -Xmx32m --with serial --with 'kept=--record mine.jsonl' --repeats 1 --json Workload.java 4");
    let kept = result["runs"].as_array().unwrap().iter().find(|run| run["trial"]["configuration"]["name"] == "kept");
    let (kept, end) = (kept.unwrap(), lines_of(&desk.read("mine.jsonl")).pop().unwrap());
    assert!(end["collections"].as_u64() > Some(0));
    assert_eq!((&kept["allocated"], &kept["pauses"]["collections"]), (&end["allocated"], &end["collections"]));
}

#[test]
#[ignore = "needs GNU parallel"]
fn the_jobs_of_a_sweep_run_under_gnu_parallel_and_their_folders_merge() {
    let desk = Desk::with_workload();
    desk.write_study();
    for (folder, half) in [("first", 0), ("second", 1)] {
        let jobs = desk.run(&format!("sweep 'my études/study.toml' --out {folder} --jobs")).success();
        let mut jobs = Vec::from_iter(jobs.lines());
        jobs.sort_by_key(|job| job.rsplit(' ').next());
        let mut parallel = assert_cmd::Command::new("parallel");
        parallel.current_dir(desk.path("")).write_stdin(jobs[4 * half..][..4].join("\n") + "\n").assert().success();
        assert_eq!(desk.results(folder).len(), 4);
    }
    desk.run("report first second --export merged").success();
    assert_eq!(desk.read("merged/runs.csv").lines().count(), 1 + 8);
    assert!(!desk.path("touched").exists());
}

fn lines_of(record: &str) -> Vec<Value> {
    record.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_record_agrees_with_the_mxbeans_and_repeats_its_run() {
    let desk = Desk::with_workload();
    desk.write("mine.toml", "[heap]\nmax = '48m'\nnursery = '8m'");
    let output = desk.run("run --record run.jsonl --config mine.toml Workload.java 4 beans").success();
    let [collections, allocated] = [4, 5].map(|line| output.lines().nth(line).unwrap().parse::<u64>().unwrap());
    let lines = lines_of(&desk.read("run.jsonl"));
    let (end, pauses) = (lines.last().unwrap(), lines.iter().filter(|line| line["type"] == "pause").count() as u64);
    assert!(collections > 5 && (pauses, &end["collections"]) == (collections, &collections.into()), "{end}");
    // The other threads, and the last line of output, allocate a little.
    assert!((allocated..allocated + 50_000).contains(&end["allocated"].as_u64().unwrap()), "{allocated} {end}");

    desk.run("report run.jsonl --export figures --trace trace.json").success();
    assert!(desk.read("figures/sites.csv").lines().nth(1).unwrap().starts_with("Workload.main(Workload.java:12),[J,"));
    let trace: Value = serde_json::from_str(&desk.read("trace.json")).unwrap();
    assert_eq!(
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["name"] == "young" || event["name"] == "full")
            .count() as u64,
        pauses
    );

    std::fs::remove_file(desk.path("mine.toml")).unwrap();
    desk.run("rerun run.jsonl --record again.jsonl").success();
    assert_eq!(lines_of(&desk.read("again.jsonl"))[0]["settings"], lines[0]["settings"]);
}

#[test]
fn a_record_that_a_kill_has_cut_short_still_opens() {
    let desk = Desk::with_workload();
    let mut command = Command::new(env!("CARGO_BIN_EXE_heapsmith"));
    command
        .args(["run", "--set", "runtime.attach=false", "-Xmx32m", "--record"])
        .arg(desk.path("run.jsonl"))
        .arg("-cp")
        .arg(support::classes("lab"));
    let mut child = command.args(["Workload", "4", "hang"]).stdout(Stdio::null()).spawn().unwrap();
    while !std::fs::read_to_string(desk.path("run.jsonl")).is_ok_and(|record| record.matches("\"pause\"").count() > 1) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let record = desk.read("run.jsonl");
    desk.write("run.jsonl", &record[..record.len() - 20]);
    desk.run("report run.jsonl").success();
    assert!(desk.read("run.html").contains("cut short") && desk.read("run.html").contains("Pause percentiles"));

    desk.write("run.jsonl", record.replacen("\"format\":1", "\"format\":99", 1));
    assert!(desk.run("report run.jsonl").stderr.contains("it has format 99"));
}

#[test]
fn a_record_and_results_of_format_1_open() {
    let (desk, stored) = (Desk::with_workload(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1"));
    for (input, table, row) in
        [("run.jsonl", "percentiles", "young,"), ("results", "summary", "workload,serial,32m,2,")]
    {
        desk.run(&format!(
            "report {} --out page.html --export figures",
            shlex::try_quote(stored.join(input).to_str().unwrap()).unwrap()
        ))
        .success();
        assert!(desk.read(&format!("figures/{table}.csv")).lines().any(|line| line.starts_with(row)));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_loads_in_a_browser_with_every_chart_drawn() {
    let desk = Desk::with_workload();
    let name = shlex::try_quote(AWKWARD).unwrap();
    desk.run(&format!("run --record run.jsonl -Xmx32m Workload.java 4 {name}")).success();
    desk.run("report run.jsonl").success();
    // The page forbids scripts, so a frame around it counts what was drawn.
    let counter = "<iframe src=run.html onload='const page = this.contentDocument; document.body.append(`drawn ${[...page.images]\
                   .filter(image => image.naturalWidth > 0).length} of ${page.images.length}, bold ${!!page.getElementById(\"bold\")}`)'></iframe>";
    desk.write("counter.html", counter);
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    chromium
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .arg(format!("--user-data-dir={}", desk.path("profile").display()));
    let dom = Outcome::from(chromium.arg(desk.path("counter.html")).output().unwrap()).success();
    assert!(dom.contains("drawn 7 of 7, bold false"), "{dom}");
}

#[test]
fn every_experiment_shows_its_effect() {
    let desk = Desk::with_workload();
    // A row, and a column whose cell there is known. Times are never checked.
    let expectations = [
        ("heap-count", 0, 1, "1,000,000"),
        ("lock-elision", 1, 0, "locks kept"),
        ("allocation", 5, 0, "free list, lock"),
        ("collectors", 4, 6, "0"),
        ("tenuring", 4, 4, "-"),
        ("out-of-memory", 2, 3, "OutOfMemoryError: Metaspace"),
        ("compressed-oops", 4, 2, "16"),
        ("locks", 6, 5, "fat"),
        ("slot-reuse", 1, 1, "kept"),
        ("frames", 3, 2, "[6]"),
        ("class-loading", 0, 0, "OnlyInAnArray"),
        ("tiers", 1, 3, "5"),
        ("dispatch", 3, 0, "megamorphic"),
        ("false-sharing", 1, 1, "136"),
        ("reordering", 1, 2, "0"),
    ];
    assert!(
        desk.json("experiment --json")
            .as_object()
            .unwrap()
            .keys()
            .eq(expectations.iter().map(|expectation| expectation.0))
    );
    for (name, row, column, cell) in expectations {
        assert_eq!(desk.json(&format!("experiment {name} --json"))["rows"][row][column], cell, "{name}");
    }
}

#[test]
fn an_experiment_writes_itself_out_as_a_study_that_runs() {
    let desk = Desk::with_workload();
    desk.run("experiment heap-count --write mine").success();
    assert!(
        desk.json("sweep mine/heap-count.toml --json").as_array().unwrap().iter().all(|run| run["outcome"] == "ok")
    );
    assert!(desk.run("experiment heap-count --write mine").stderr.contains("exists already"));
}

#[test]
fn every_subcommand_has_an_example_and_a_completion() {
    let desk = Desk::with_workload();
    let (help, completions) = (desk.run("--help").success(), desk.run("completions bash").success());
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let commands = Vec::from_iter(commands.filter(|&command| command != "help"));
    assert!(commands.len() >= 9);
    for command in commands {
        assert!(
            desk.run(&format!("{command} --help")).success().contains(&format!("Example:\n  heapsmith {command}")),
            "{command}"
        );
        assert!(completions.contains(command));
    }
}
