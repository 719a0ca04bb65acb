//! A user's folder, in which the `heapsmith` command is typed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Outcome, TIME_LIMIT};

/// Its name has a space and an accent, and it has a cache of its own.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Desk {
        Desk(tempfile::Builder::new().prefix("desk é ").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, contents)).unwrap();
        path
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        self.command_through(Path::new(env!("CARGO_BIN_EXE_heapsmith")), line)
    }

    pub fn command_through(&self, program: &Path, line: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("XDG_CACHE_HOME", self.path("cache")).env("LC_ALL", "C.UTF-8");
        command.env_remove("CLASSPATH").env_remove("JAVA_TOOL_OPTIONS").env_remove("JDK_JAVA_OPTIONS");
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Kills the command if it hangs.
    pub fn finish(command: Command) -> Outcome {
        assert_cmd::Command::from_std(command).timeout(TIME_LIMIT).output().unwrap().into()
    }

    pub fn run(&self, line: &str) -> Outcome {
        Desk::finish(self.command(line))
    }

    #[track_caller]
    pub fn succeed(&self, line: &str) -> Outcome {
        let outcome = self.run(line);
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
        outcome
    }

    #[track_caller]
    pub fn refuse(&self, line: &str, expected: &[&str]) {
        self.run(line).assert_refused(expected);
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        let outcome = self.run(line);
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"))
    }
}

impl Outcome {
    /// With a message that has all of these in it.
    #[track_caller]
    pub fn assert_refused(&self, expected: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(1), ""), "{self:?}");
        assert!(expected.iter().all(|part| self.stderr.contains(part)), "{self:?} lacks one of {expected:?}");
    }
}
