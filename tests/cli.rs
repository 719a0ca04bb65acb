//! The command line: settings, finding the JDK, source files, the views at exit, and experiments.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use support::Outcome;
use support::desk::Desk;

#[track_caller]
fn assert_lines(text: &str, expected: &[&str]) {
    assert!(expected.iter().all(|line| text.lines().any(|found| found == *line)), "{text} lacks one of {expected:?}");
}

#[test]
fn files_apply_in_order_and_then_flags_from_left_to_right() {
    let desk = Desk::new();
    desk.write("mine.toml", "[heap]\nmax = '1g'\ninitial = 4194304\n[gc]\ngenerational = true\n");
    let line = "config -Xmx128m --set heap.max=96m --config mark-sweep --config mine.toml -XX:-DoEscapeAnalysis -Xint";
    let expected = ["max = \"96m\"", "initial = \"4m\"", "collector = \"mark-sweep\"", "generational = true"];
    let printed = desk.succeed(line).stdout;
    assert_lines(&printed, &expected);
    assert_lines(&printed, &["analysis = false", "mode = \"interpreted\""]);

    desk.write("again.toml", &printed);
    assert_eq!(desk.succeed("config --config again.toml").stdout, printed);
}

#[test]
fn every_file_in_configs_is_a_preset_and_serial_is_the_default() {
    let desk = Desk::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs")).expect("the folder exists") {
        let path = file.expect("an entry").path();
        let by_name = desk.succeed(&format!("config --config {}", path.file_stem().expect("a name").display()));
        desk.write("copy.toml", fs::read(path).expect("a file"));
        assert_eq!(by_name.stdout, desk.succeed("config --config copy.toml").stdout);
    }
    assert_eq!(desk.succeed("config").stdout, desk.succeed("config --config serial").stdout);
}

#[test]
fn a_file_means_the_same_however_it_was_saved_or_typed() {
    let desk = Desk::new();
    let expected = desk.succeed("config -Xmx256m -XX:-UseTLAB -XX:-UseCompressedOops --config mark-sweep").stdout;
    let text = "\u{feff}[Heap]\r\nMAX = \"256 MiB\"\r\n[allocation]\r\nstrategy = \"CAS\"\r\n\
                [layout]\r\ncompressed-oops = \"False\"\r\n[gc]\r\ncollector = \"Mark-Sweep\"\r\ngenerational = false";
    desk.write("utf-8.toml", text);
    desk.write("utf-16.toml", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    for file in ["utf-8.toml", "utf-16.toml"] {
        assert_eq!(desk.succeed(&format!("config --config {file}")).stdout, expected);
    }
}

#[test]
fn a_path_in_a_file_is_relative_to_that_file() {
    let desk = Desk::new();
    desk.write(
        "mes réglages/log.toml",
        "log.gc = true\nlog.output = 'journal é.log'\nruntime.heap_dump_path = '/dumps'",
    );
    desk.succeed("run --config 'mes réglages/log.toml' -version");
    assert!(desk.read("mes réglages/journal é.log").contains("Using Serial"));
    assert_eq!(desk.json("config --config 'mes réglages/log.toml' --json")["runtime"]["heap_dump_path"], "/dumps");

    desk.write("mes réglages/stream.toml", "log.gc = true\nlog.output = 'STDOUT'");
    assert!(desk.succeed("run --config 'mes réglages/stream.toml' -version").stdout.contains("Using Serial"));
}

#[test]
fn text_in_another_encoding_is_refused_unless_it_is_a_comment() {
    let desk = Desk::new();
    desk.write("latin.toml", b"# r\xe9glages\nheap.max = '32m' # \xe9\n");
    desk.write("latin.args", b"# r\xe9glages\r--config latin.toml\r");
    assert_eq!(desk.json("config @latin.args --json")["heap"]["max"], "32m");
    desk.write("latin.toml", b"\nlog.output = '\xe9.log'\n");
    desk.refuse("config --config latin.toml", &["latin.toml:2", "not UTF-8"]);
    desk.write("latin.args", b"-Dname=\xe9");
    desk.refuse("config @latin.args", &["latin.args:1", "not UTF-8"]);

    desk.write("App.java", b"class App { /* \xe9 */ public static void main(String[] a) {} }");
    desk.succeed("run App.java");
    desk.write("App.java", b"class App { public static void main(String[] a) { System.out.print(\"\xe9\"); } }");
    desk.refuse("run App.java", &["App.java has text that is not UTF-8"]);
}

#[test]
fn a_subcommands_own_options_mix_with_those_of_java() {
    let desk = Desk::new();
    desk.write("App.java", GREETER);
    desk.write("arguments", "App.java");
    for program in ["App.java", "@arguments"] {
        let outcome = desk.succeed(&format!("explain -cp . --json -Dname=x {program} --json --help"));
        assert_eq!(outcome.stdout, "GREETING x --json,--help false\n");
        assert!(serde_json::from_str::<serde_json::Value>(&outcome.stderr).is_ok());
    }
    assert!(desk.json("layout -Xint java.lang.Integer --json").is_object());
    assert!(desk.succeed("run -Xint --help").stdout.contains("Options of a run"));
    desk.refuse("experiment tenuring --write", &["--write needs a value"]);
    desk.refuse("compare --repeat 3 App.java", &["did you mean `--repeats`?"]);
}

#[test]
fn layout_finds_a_class_in_a_source_file_that_has_no_main_method() {
    let desk = Desk::new();
    desk.write("Shapes.java", "class Shapes { record Point(int x, long y) {} }");
    assert!(desk.succeed("layout Shapes.java Shapes$Point").stdout.starts_with("Shapes$Point: 24 bytes"));
    assert_eq!(desk.json("layout --json Shapes.java Shapes[]")["class"], "[LShapes;");
    desk.refuse("layout Shapes.java Point", &["name it in full"]);
    desk.refuse("layout java.lang.Integer java.lang.Long", &["takes one class"]);
}

#[test]
fn a_fault_in_a_file_names_the_line_and_the_nearest_choice() {
    let desk = Desk::new();
    for (text, expected) in [
        ("[gc]\n\ncolector = 'epsilon'", ["bad.toml:3", "did you mean `gc.collector`?"]),
        ("[heap]\ncollector = 'epsilon'", ["bad.toml:2", "did you mean `gc.collector`?"]),
        ("[gc]\ncollector = 'marksweep'", ["bad.toml:2", "did you mean `mark-sweep`?"]),
        ("allocation.strategy = 'tlb'", ["bad.toml:1", "did you mean `tlab`?"]),
        ("[gc]\nverify = 'yes'", ["bad.toml:2", "expected true or false"]),
        ("[heap]\nmax = 256m", ["bad.toml:2", "did you mean `max = \"256m\"`?"]),
        ("[heap]\nmax = 256", ["bad.toml:2", "did you mean \"256m\"?"]),
        ("[heap]\nnursery = '8k'", ["bad.toml:2", "8k is too little; did you mean \"8m\" or"]),
        ("[heap]\ninitial = '64'", ["bad.toml:2", "did you mean \"64m\"?"]),
        ("[jit]\ncode_cache = '2g'", ["bad.toml:2", "must be between"]),
        ("[escape]\nexclude = ['App.main:7', 'App.work']", ["bad.toml:2", "`App.work` is no site"]),
        ("[heap]\nmax = '1g'\nMAX = '2g'", ["bad.toml:3", "set at bad.toml:2 too"]),
        ("[heap]\nmax = '8m'\ninitial = '9m'", ["bad.toml:3", "more than heap.max"]),
        ("[gc]\ncollector = 'epsilon'\ngenerational = true", ["bad.toml:3", "epsilon takes no nursery"]),
    ] {
        desk.write("bad.toml", text);
        desk.refuse("run --config bad.toml Main", &expected);
    }
}

#[test]
fn a_fault_on_the_command_line_is_named() {
    let desk = Desk::new();
    desk.refuse("run --config seral Main", &["did you mean `serial`?"]);
    desk.refuse("run --config none.toml Main", &["cannot read none.toml"]);
    desk.refuse("run -Xmx1q Main", &["-Xmx1q", "not a size"]);
    desk.refuse("run -Xss1k Main", &["-Xss1k", "between"]);
    desk.refuse("run -XX:-DoEscapeAnalisis Main", &["did you mean `DoEscapeAnalysis`?"]);
    desk.refuse("run -XX:DoEscapeAnalysis=false Main", &["write -XX:+DoEscapeAnalysis or"]);
    desk.refuse("run --sumary Main", &["did you mean `--summary`?"]);
    desk.refuse("run --set heap.max Main", &["KEY=VALUE"]);
    desk.refuse("run -cp", &["-cp needs a PATH"]);
    desk.refuse("run", &["name a class"]);
    desk.refuse("App.java", &["`heapsmith run App.java ...`"]);
    desk.refuse("run -XX:+UseG1GC Main", &["--config chooses a collector"]);
    desk.write("app.jar", "precious");
    desk.refuse("run app.jar", &["write -jar app.jar"]);
    desk.refuse("run --record app.jar 3", &["--record needs a FILE"]);
    assert_eq!(desk.read("app.jar"), "precious");
    desk.refuse("run Missing", &["Missing"]);
    desk.refuse("run Missing.java", &["cannot read Missing.java"]);
    desk.refuse("experiment heapcount", &["did you mean `heap-count`?"]);
}

#[test]
fn a_missing_or_unsupported_jdk_gets_advice() {
    let desk = Desk::new();
    desk.write("jdk11/release", "JAVA_VERSION=\"11.0.2\"\n");
    desk.write("jdk17/release", "JAVA_VERSION=\"17\"\n");
    desk.refuse("run --jdk jdk11 Main", &["is JDK 11.0.2", "only JDK 17, 21 or 25", "JAVA_HOME"]);
    desk.refuse("run --jdk jdk17 Main", &["no lib/modules"]);
    desk.refuse("run --jdk . Main", &["is not a JDK"]);
    for (home, expected) in [("gone", ["gone (JAVA_HOME) does not exist", "--jdk"]), ("", ["found no JDK", "--jdk"])] {
        let mut command = desk.command("run Main");
        command.env("JAVA_HOME", home).env("PATH", "");
        Desk::finish(command).assert_refused(&expected);
    }
}

const GREETER: &str = r#"
    package demo;
    class Greeter {
        public static void main(String[] args) {
            boolean asserts = false;
            assert asserts = true;
            System.out.println("GREETING " + System.getProperty("name") + " " + String.join(",", args) + " " + asserts);
        }
    }"#;

#[test]
fn a_source_file_is_compiled_once_until_it_changes() {
    let desk = Desk::new();
    let entries = || fs::read_dir(desk.path("cache/heapsmith")).expect("the cache exists").count();
    desk.write("App.java", format!("\u{feff}{}", GREETER.replace("GREETING", "hello")));
    assert_eq!(desk.succeed("run -Dname=you -ea App.java a --histo").stdout, "hello you a,--histo true\n");
    assert_eq!(desk.succeed("run App.java -- -h").stdout, "hello null --,-h false\n");
    assert_eq!(entries(), 1);
    desk.write("App.java", GREETER.replace("GREETING", "bye"));
    assert_eq!(desk.succeed("run App.java").stdout, "bye null  false\n");

    desk.write("App.java", "class App { int wrong = \"\"; }");
    desk.refuse("run App.java", &["App.java:1: error", "does not compile"]);
    assert_eq!(entries(), 2);
}

#[test]
fn a_cache_that_others_can_write_to_is_not_used() {
    let desk = Desk::new();
    desk.write("App.java", GREETER);
    let planted = desk.write("cache/heapsmith/planted", "");
    fs::set_permissions(planted.parent().expect("a folder"), fs::Permissions::from_mode(0o777)).expect("it is ours");
    desk.refuse("run App.java", &["other users can write"]);
}

#[test]
fn a_cache_that_the_locale_cannot_spell_gets_advice() {
    let desk = Desk::new();
    desk.write("App.java", GREETER);
    let mut command = desk.command("run App.java");
    command.env("LC_ALL", "C");
    Desk::finish(command).assert_refused(&["set LC_ALL=C.UTF-8"]);
}

#[test]
fn the_summary_and_the_histogram_go_to_standard_error() {
    let desk = Desk::new();
    let source = "class Keep {
        static Keep[] kept = new Keep[1000];
        public static void main(String[] args) {
            System.gc();
            for (int i = 0; i < kept.length; i++) kept[i] = new Keep();
            System.gc();
        }
    }";
    desk.write("Keep.java", source);
    let Outcome { stdout, stderr, .. } = desk.succeed("run --summary --histo Keep.java");
    let has_row = |row: &[&str]| {
        stderr.lines().any(|line| Vec::from_iter(line.split_whitespace()).windows(row.len()).any(|words| words == row))
    };
    assert!(
        has_row(&["1000", "16000", "Keep"]) && has_row(&["1", "4016", "[LKeep;"]) && has_row(&["full", "2"]),
        "{stderr}"
    );
    assert_eq!((stdout.as_str(), stderr.lines().last()), ("", Some("Collections: 2")));
}

#[test]
fn a_link_named_java_reads_argument_files_and_the_environment() {
    let desk = Desk::new();
    desk.write("App.java", GREETER);
    desk.write("arguments", "# for a test\r\n-ea \"-Dname=a b\"\r\nApp.java first");
    let link = desk.path("java");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_heapsmith"), &link).expect("a link");
    let path = format!("{}:{}", desk.path("").display(), std::env::var("PATH").expect("PATH is set"));
    let java = |line: &str| {
        let mut command = desk.command_through(&link, line);
        command
            .env("PATH", &path)
            .env("JAVA_TOOL_OPTIONS", "-Dname=early -XX:+Nothing -XX:+IgnoreUnrecognizedVMOptions");
        Desk::finish(command)
    };
    let outcome = java("-Xnothing @arguments @second");
    assert_eq!(outcome.stdout, "GREETING a b first,@second true\n", "{outcome:?}");
    assert!(outcome.stderr.starts_with("Picked up JAVA_TOOL_OPTIONS: -Dname=early"));
    let outcome = java("-version");
    assert!(outcome.code == Some(0) && outcome.stderr.contains(" version \""), "{outcome:?}");
    desk.refuse("run @missing Main", &["@missing: cannot read missing"]);
}

#[test]
#[ignore = "needs JDK 25, in JDK25_HOME"]
fn the_option_for_unsafe_memory_access_reaches_the_class_library() {
    let (desk, [_, jdk]) = (Desk::new(), support::later_jdks());
    desk.write("Locks.java", include_str!("../src/lab/experiments/files/Locks.java"));
    let outcome = desk.run(&format!("run --jdk {jdk} --sun-misc-unsafe-memory-access=deny Locks.java"));
    outcome.assert_refused(&["UnsupportedOperationException: getLong"]);
}

#[test]
fn flags_are_printed_with_their_final_values() {
    let line = "run -Xmx32m --set allocation.strategy=cas -XX:+PrintCommandLineFlags -XX:+PrintFlagsFinal -version";
    let printed = Desk::new().succeed(line).stdout;
    let first = "-XX:InitialHeapSize=33554432 -XX:MaxHeapSize=33554432 -XX:+PrintCommandLineFlags -XX:+PrintFlagsFinal \
                 -XX:+UseSerialGC -XX:-UseTLAB ";
    assert_lines(&printed, &[first, "[Global flags]"]);
    let row = ["bool", "DoEscapeAnalysis", "=", "true", "{product}", "{default}"];
    assert!(printed.lines().any(|line| line.split_whitespace().eq(row)), "{printed}");
}

#[test]
fn the_log_shows_a_textbook_nursery_collection_in_hotspots_lines() {
    let desk = Desk::new();
    let source = "class Minor {
        public static void main(String[] args) {
            byte[][] kept = {new byte[2 << 20], new byte[2 << 20], new byte[2 << 20], new byte[4 << 20]};
            System.gc();
            System.out.println(kept.length);
        }
    }";
    desk.write("Minor.java", source);
    let flags = "-Xint -Xms20m -Xmx20m -Xmn10m -XX:SurvivorRatio=8 -Xlog:gc*,gc+age=trace:file=gc.log";
    assert_eq!(desk.succeed(&format!("run {flags} Minor.java")).stderr, "");
    let log = desk.read("gc.log");
    for part in [
        "s][info][gc] Using Serial\n",
        "s][debug][gc,age] GC(0) Desired survivor size 524288 bytes",
        "s][info][gc,heap] GC(0) Tenured: 0K(11264K)->6",
        "K(8192K)->0K(8192K) From: 0K(1024K)->",
        "s][info][gc] GC(0) Pause Young (Allocation Failure) ",
        "s][info][gc] GC(1) Pause Full (System.gc()) 10M->10M(20M) ",
    ] {
        assert!(log.contains(part), "{log} lacks {part}");
    }
    desk.refuse("run -Xlog:jit Minor.java", &["there is no log of `jit`"]);
}

#[test]
fn each_log_goes_to_its_own_output_and_two_can_share_a_file() {
    let desk = Desk::new();
    let holds = |text: &str| ["Using Serial", "[class,load] java.lang.Object "].map(|part| text.contains(part));
    let outcome = desk.succeed("run -Xlog:gc -Xlog:class+load:file=classes.log -version");
    assert_eq!((outcome.stdout.as_str(), holds(&outcome.stderr)), ("", [true, false]));
    assert_eq!(holds(&desk.read("classes.log")), [false, true]);
    desk.succeed("run -Xlog:gc,class+load:both.log -version");
    assert_eq!(holds(&desk.read("both.log")), [true, true]);
}

#[test]
fn heap_count_finds_a_million_objects_without_the_analysis() {
    let desk = Desk::new();
    assert!(desk.succeed("experiment").stdout.starts_with("heap-count"));
    let table = desk.succeed("experiment heap-count").stdout;
    let row =
        |name| table.lines().map(|line| Vec::from_iter(line.split_whitespace())).find(|row| row.first() == Some(&name));
    assert_eq!(row("off").expect("a row")[1..4], ["1,000,000", "16,000,000", "0"]);
    assert!(row("on").is_some());
    assert!(desk.succeed("experiment -Xmx8m heap-count").stdout.contains("A collection has removed"));
}
