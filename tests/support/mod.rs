//! Compiling the Java programs in `tests/programs`, and running the VM on them.
#![allow(dead_code, reason = "each test file uses its own part")]

pub mod cases;
pub mod desk;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Only a hang takes this long.
pub const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The JDK that the VM uses by default.
pub fn jdk_home() -> PathBuf {
    let on_path = || Some(which::which("javac").ok()?.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
    std::env::var_os("JAVA_HOME")
        .map(PathBuf::from)
        .or_else(on_path)
        .expect("the tests need a JDK, in JAVA_HOME or on PATH")
}

pub fn jdk_tool(name: &str) -> Command {
    Command::new(jdk_home().join("bin").join(name))
}

pub fn programs(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(folder)
}

/// The Java files in a folder and below it, sorted.
pub fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension() == Some("java".as_ref())).collect()
}

/// The folder with the classes of all the sources in a folder of `tests/programs`.
pub fn classes(folder: &str) -> PathBuf {
    compile(&sources_in(&programs(folder)), &[])
}

/// The folder with the classes of these sources, which is kept for as long as they and the options stay the same.
pub fn compile(sources: &[PathBuf], options: &[&str]) -> PathBuf {
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut hasher = DefaultHasher::new();
    (options, Vec::from_iter(sources.iter().map(|source| std::fs::read(source).unwrap()))).hash(&mut hasher);
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("classes-{:016x}", hasher.finish()));
    if !classes.exists() {
        let scratch = scratch();
        let mut javac = jdk_tool("javac");
        javac.args(["-encoding", "UTF-8", "-proc:none", "-source", "17", "-target", "17", "-d"]).arg(scratch.path());
        let output = javac.args(options).args(sources).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // Another test process may have been quicker.
        assert!(std::fs::rename(scratch.path(), &classes).is_ok() || classes.exists());
    }
    classes
}

/// Lets the programs in `tests/programs/compiler` write class files.
pub const ASM: &str = "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED";
/// For those programs. Reflection stays native, so that the methods under test are compiled on their own.
pub const PROMPT: &str = "-Dsun.reflect.inflationThreshold=1000000 --set jit.background=false --set jit.verify=true --set jit.compile_threshold=500 --set jit.tiers=optimising";

pub fn compiler_classes() -> PathBuf {
    compile(&sources_in(&programs("compiler")), &[ASM])
}

/// An empty folder that is removed with the value.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// The `heapsmith` command, which is killed if it hangs.
pub fn heapsmith() -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_heapsmith"));
    command.timeout(TIME_LIMIT);
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Outcome {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { stdout: text(&output.stdout), stderr: text(&output.stderr), code: output.status.code() }
    }
}

impl Outcome {
    /// The standard output of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

/// `heapsmith`, with the words of `line`, split at spaces.
pub fn command(line: &str) -> Outcome {
    heapsmith().args(line.split_whitespace()).output().unwrap().into()
}

/// `heapsmith run`, with the options, the main class and its arguments in `line`, split at spaces.
pub fn run(classes: &Path, line: &str) -> Outcome {
    heapsmith().args(["run", "-cp"]).arg(classes).args(line.split_whitespace()).output().unwrap().into()
}

/// Runs each program in a folder of `tests/programs` that has a `NAME.out` beside it, and compares its standard
/// output and exit code with that file.
#[track_caller]
pub fn assert_expected_outputs(folder: &str, options: &str) {
    cases::assert_all_pass(&cases::Case::all_in(folder), options);
}

/// The seeds in `HEAPSMITH_SEEDS`, which is `FIRST..END` or one number, or else the usual ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("HEAPSMITH_SEEDS") else { return usual };
    let number = |text: &str| text.parse::<u64>().expect("HEAPSMITH_SEEDS is FIRST..END, or one number");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(first, end)| number(first)..number(end))
}

/// The homes of JDK 21 and 25.
pub fn later_jdks() -> [String; 2] {
    ["JDK21_HOME", "JDK25_HOME"].map(|variable| std::env::var(variable).expect(variable))
}

/// The files through which the JDK's tools reach a VM.
pub fn files_for_tools(pid: u32) -> Vec<PathBuf> {
    let folders = Path::new("/tmp").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let counters = folders.filter(|folder| folder.to_string_lossy().starts_with("/tmp/hsperfdata_"));
    let all = counters.map(|folder| folder.join(pid.to_string())).chain([format!("/tmp/.java_pid{pid}").into()]);
    all.filter(|path| path.exists()).collect()
}
