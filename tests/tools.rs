//! The JDK's own tools, on a VM that the test has started.

mod support;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use support::{Outcome, classes, jdk_tool, scratch};

struct Subject {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Subject {
    fn start(options: &[&str]) -> Subject {
        let mut command = Command::new(env!("CARGO_BIN_EXE_heapsmith"));
        command.args(["run", "-Xmx64m"]).args(options).arg("-cp").arg(classes("tools")).arg("Subject");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        Subject { child, output }
    }

    /// Runs a tool, with the process id in place of `PID`.
    fn ask(&self, line: &str) -> String {
        let line = line.replace("PID", &self.child.id().to_string());
        let mut words = line.split(' ');
        Outcome::from(jdk_tool(words.next().unwrap()).args(words).output().unwrap()).success()
    }

    fn files(&self) -> Vec<PathBuf> {
        support::files_for_tools(self.child.id())
    }

    /// The exit code, and the rest of the output.
    fn finish(&mut self) -> (Option<i32>, String) {
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        (self.child.wait().unwrap().code(), rest)
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}

#[test]
fn jps_jmap_jstack_jcmd_and_jstat_work_on_a_running_vm() {
    let subject = Subject::start(&[]);
    assert!(subject.ask("jps").lines().any(|line| line == format!("{} Subject", subject.child.id())));

    let histogram = subject.ask("jmap -histo:live PID");
    let row = histogram.lines().find(|line| line.ends_with(" Subject$Marker")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace().skip(1).take(2)), ["1234", "29616"]);

    let stacks = subject.ask("jstack PID");
    assert!(
        stacks.contains("\"main\"") && stacks.contains("at Subject.await(Subject.java:") && stacks.contains("- locked"),
        "{stacks}"
    );

    subject.ask("jcmd PID GC.run");
    let full_collections = || {
        let table = subject.ask("jstat -gc PID");
        let mut rows = table.lines().map(str::split_whitespace);
        rows.next().unwrap().zip(rows.next().unwrap()).find(|column| column.0 == "FGC").unwrap().1.to_owned()
    };
    // The counters are sampled.
    assert!((0..50).any(|_| full_collections() == "2"));
    assert!(subject.files().iter().all(|file| file.metadata().unwrap().mode() & 0o777 == 0o600));
}

#[test]
fn an_interrupt_runs_the_shutdown_hooks_and_leaves_no_files() {
    let mut subject = Subject::start(&[]);
    subject.ask("jcmd PID VM.version");
    assert_eq!(subject.files().len(), 2);
    let pid = rustix::process::Pid::from_child(&subject.child);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert_eq!(subject.finish(), (Some(143), "hook\n".into()));
    assert_eq!(subject.files(), [] as [PathBuf; 0]);
}

#[test]
fn with_attach_off_no_tool_can_see_the_vm() {
    assert_eq!(Subject::start(&["--set", "runtime.attach=false"]).files(), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs Debian's visualvm"]
fn an_independent_reader_opens_heap_dumps_that_only_the_owner_can_read() {
    const READER: &str = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar";
    let folder = scratch();
    let [asked, forced] = ["asked.hprof", "forced.hprof"].map(|name| folder.path().join(name));
    Subject::start(&[]).ask(&format!("jmap -dump:live,file={} PID", asked.display()));
    let options = format!("-Xmx64m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath={}", forced.display());
    assert!(
        support::run(&classes("tools"), &format!("{options} Subject overflow"))
            .stdout
            .contains("Heap dump file created")
    );
    for dump in [asked, forced] {
        assert_eq!(dump.metadata().unwrap().mode() & 0o777, 0o600);
        let read =
            jdk_tool("java").args(["-cp", READER]).arg(support::programs("hprof/ReadDump.java")).arg(dump).output();
        assert_eq!(Outcome::from(read.unwrap()).success(), "1234 760761 1234 java.lang.String true true 998001\n");
    }
}
