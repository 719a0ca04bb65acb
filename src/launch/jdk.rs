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
        let from_path = || Some(which::which("java").ok()?.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
        let named = option.map(|home| (home, "--jdk")).or_else(|| Some((from_variable()?, "JAVA_HOME")));
        let found = named.or_else(|| Some((from_path()?, "the java on PATH")));
        let found = found.context("found no JDK: JAVA_HOME is not set and there is no java on PATH");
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
        let feature = version.split(|character: char| !character.is_ascii_digit()).next();
        let is_supported = SUPPORTED_RELEASES.iter().any(|release| feature == Some(&release.to_string()));
        ensure!(is_supported, "is JDK {version}, and heapsmith supports only JDK {}", supported());
        ensure!(home.join("lib/modules").is_file(), "is not a whole JDK: it has no lib/modules");
        Ok(Jdk { home, version: version.to_owned() })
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
