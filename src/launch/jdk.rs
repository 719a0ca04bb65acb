//! Finding the JDK whose class library the VM runs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use heapsmith_runtime::SUPPORTED_RELEASES;

/// Where Linux distributions install JDKs.
const INSTALLED: &str = "/usr/lib/jvm";

pub struct Jdk {
    /// Absolute, with no links.
    pub home: PathBuf,
    pub version: String,
}

impl Jdk {
    /// The one that `--jdk` names, else `JAVA_HOME`, else the one whose `java` is on `PATH`.
    pub fn find(option: Option<PathBuf>) -> Result<Jdk> {
        let from_variable = || std::env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        // A link named `java` may lead to this very program.
        let is_other = |java: &PathBuf| std::env::current_exe().is_ok_and(|this| this != *java);
        let from_path = || {
            let java = which::which_all("java").ok()?.filter_map(|java| java.canonicalize().ok()).find(is_other)?;
            java.ancestors().nth(2).map(Path::to_owned)
        };
        let named = option.map(|home| (home, "--jdk")).or_else(|| Some((from_variable()?, "JAVA_HOME")));
        let found = named.or_else(|| Some((from_path()?, "the java on PATH")));
        let found = found.context("found no JDK: JAVA_HOME is not set and no JDK's java is on PATH");
        found
            .and_then(|(home, source)| Jdk::at(&home).map_err(|fault| anyhow!("{} ({source}) {fault}", home.display())))
            .map_err(|fault| anyhow!("{fault}; {}", advice()))
    }

    /// The error completes a sentence about `home`.
    fn at(home: &Path) -> Result<Jdk> {
        let home = home.canonicalize().context("does not exist")?;
        let release = std::fs::read_to_string(home.join("release")).unwrap_or_default();
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="));
        let version =
            version.context("is not a JDK: it has no `release` file with a version")?.trim().trim_matches('"');
        let jdk = Jdk { home, version: version.to_owned() };
        let is_supported = SUPPORTED_RELEASES.iter().any(|release| jdk.release() == release.to_string());
        ensure!(is_supported, "is JDK {version}, and heapsmith supports only JDK {}", supported());
        ensure!(jdk.home.join("lib/modules").is_file(), "is not a whole JDK: it has no lib/modules");
        Ok(jdk)
    }

    /// The first number of the version.
    pub fn release(&self) -> &str {
        self.version.split(|character: char| !character.is_ascii_digit()).next().unwrap_or_default()
    }
}

fn supported() -> String {
    let [first, second, last] = SUPPORTED_RELEASES;
    format!("{first}, {second} or {last}")
}

fn advice() -> String {
    let mut installed = Path::new(INSTALLED).read_dir().into_iter().flatten().flatten();
    match installed.find_map(|entry| Jdk::at(&entry.path()).ok()) {
        Some(jdk) => format!("pass --jdk {}, or set JAVA_HOME to that", jdk.home.display()),
        None => format!(
            "install JDK {} (on Debian and Ubuntu, openjdk-{}-jdk-headless), \
             and name its folder with --jdk or JAVA_HOME",
            supported(),
            SUPPORTED_RELEASES[0]
        ),
    }
}
