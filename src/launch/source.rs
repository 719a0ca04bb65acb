//! Running `App.java`: the JDK's `javac` compiles it in a process of its own, so that the compiler's garbage stays out of
//! the heap under study.
//!
//! The classes are kept in the user's cache, under a digest of all that they depend on. An entry appears by one
//! rename, so a reader never sees half of it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use heapsmith_classfile::ClassFile;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Invocation, Jdk, private_cache};

pub struct Compiled {
    /// The folder of its classes, and then the class path that was given.
    pub class_path: String,
    classes: PathBuf,
    source: PathBuf,
}

pub fn compile(jdk: &Jdk, file: &str, invocation: &Invocation) -> Result<Compiled> {
    let text = &std::fs::read(file).with_context(|| format!("cannot read {file}"))?;
    let (file, given, options) = (Path::new(file), invocation.given_class_path(), invocation.javac_options());
    let (cache, name) = (private_cache()?, Path::new(file.file_name().context("a source file needs a name")?));
    let (class_path, mut options) = (given.as_deref(), Vec::from_iter(options.iter().map(String::as_str)));
    if options.contains(&"--enable-preview") {
        options.extend(["-source", jdk.release()]);
    }
    let entry = cache.join(digest(jdk, &format!("{name:?} {options:?}"), text, class_path));
    if !entry.is_dir() {
        // Dropped after the scratch folder, so that Ctrl-C does not leave that behind.
        let _interrupts = heapsmith_runtime::DeferredInterrupts::begin()?;
        let scratch = tempfile::tempdir_in(&cache).with_context(|| format!("cannot write to {}", cache.display()))?;
        // This follows a byte-order mark, which javac would refuse.
        let (source, classes) = (scratch.path().join(name), scratch.path().join("classes"));
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(text);
        std::fs::write(&source, &*text)?;
        run_javac(jdk, &options, &source, file, &classes, class_path)?;
        // Another encoding is harmless in comments.
        let has_lost_text = |class: &Path| std::fs::read(class).is_ok_and(|bytes| has_replacement_character(&bytes));
        let is_misread =
            is_damaged && WalkDir::new(&classes).into_iter().flatten().any(|class| has_lost_text(class.path()));
        ensure!(!is_misread, "{} has text that is not UTF-8; save it in that encoding", file.display());
        // Another process may have got there first, with the same classes.
        let moved = std::fs::rename(&classes, &entry);
        if !entry.is_dir() {
            moved.with_context(|| format!("cannot write {}; delete it and try again", entry.display()))?;
        }
    }
    let classes = entry.to_str().filter(|path| !path.contains(':'));
    let classes =
        classes.with_context(|| format!("{} cannot be on a class path; set XDG_CACHE_HOME", entry.display()))?;
    let class_path = Vec::from_iter([classes].into_iter().chain(class_path)).join(":");
    Ok(Compiled { class_path, source: file.into(), classes: entry })
}

fn digest(jdk: &Jdk, request: &str, text: &[u8], class_path: Option<&str>) -> String {
    let mut digest = Sha256::new().chain_update(format!("{:?} {} {request} {}\n", jdk.home, jdk.version, text.len()));
    digest.update(text);
    // javac copies constants from the classes that it compiles against.
    for entry in class_path.into_iter().flat_map(|path| path.split(':')) {
        let files =
            WalkDir::new(Path::new(".").join(entry)).follow_links(true).sort_by_file_name().into_iter().flatten();
        for file in
            files.filter(|file| file.depth() == 0 || file.path().extension().is_some_and(|kind| kind == "class"))
        {
            let state = file.metadata().ok().filter(|state| state.is_file());
            let state = state.map(|state| (state.ino(), state.len(), state.mtime(), state.mtime_nsec()));
            digest.update(format!("{:?} {state:?}\n", file.path()));
        }
    }
    hex::encode(&digest.finalize()[..16])
}

/// The compiler's messages go to standard error, with `shown` as the file's name.
fn run_javac(
    jdk: &Jdk,
    options: &[&str],
    source: &Path,
    shown: &Path,
    classes: &Path,
    class_path: Option<&str>,
) -> Result<()> {
    std::fs::create_dir(classes)?;
    let javac = jdk.home.join("bin/javac");
    let mut command = Command::new(&javac);
    command.env_remove("JAVA_TOOL_OPTIONS").args(options);
    // A short compilation ends sooner without HotSpot's second compiler and its concurrent collector.
    command.args([
        "-J-XX:TieredStopAtLevel=1",
        "-J-XX:+UseSerialGC",
        "-g",
        "-proc:none",
        "-XDignore.symbol.file",
        "-encoding",
        "UTF-8",
    ]);
    command
        .arg("-sourcepath")
        .arg(classes)
        .arg("-d")
        .arg(classes)
        .arg("-cp")
        .arg(class_path.map_or(classes, Path::new));
    let output = command.arg(source).stdin(Stdio::null()).output().with_context(|| {
        format!("running {} needs a JDK with a compiler, and {} does not start", shown.display(), javac.display())
    })?;
    eprint!(
        "{}",
        String::from_utf8_lossy(&output.stderr).replace(&*source.to_string_lossy(), &shown.to_string_lossy())
    );
    ensure!(output.status.success(), "{} does not compile", shown.display());
    Ok(())
}

impl Compiled {
    /// The class that is named like the file and has a `main` method, or else the only class that has one.
    pub fn main_class(&self) -> Result<String> {
        let Compiled { classes, source, .. } = self;
        let mut candidates = Vec::new();
        for file in
            WalkDir::new(classes).sort_by_file_name().into_iter().flatten().filter(|file| file.file_type().is_file())
        {
            if has_main(&std::fs::read(file.path())?) {
                let name = file.path().strip_prefix(classes)?.with_extension("").to_string_lossy().replace('/', ".");
                if file.path().file_stem() == source.file_stem() {
                    return Ok(name);
                }
                candidates.push(name);
            }
        }
        match &candidates[..] {
            [only] => Ok(only.clone()),
            [] => bail!("no class in {} has a method `public static void main(String[])`", source.display()),
            _ => bail!(
                "{} all have a main method; name {} after the one to run",
                candidates.join(", "),
                source.display()
            ),
        }
    }
}

fn has_replacement_character(bytes: &[u8]) -> bool {
    ClassFile::parse(bytes).is_ok_and(|ClassFile { pool, .. }| {
        (1..pool.count() as u16)
            .flat_map(|index| pool.utf8(index))
            .any(|text| text.contains(char::REPLACEMENT_CHARACTER))
    })
}

fn has_main(bytes: &[u8]) -> bool {
    ClassFile::parse(bytes).is_ok_and(|class| {
        class.methods.iter().any(|method| {
            // The JDK's launcher says which of these its release allows.
            class.pool.utf8(method.name) == Ok("main")
                && matches!(class.pool.utf8(method.descriptor), Ok("([Ljava/lang/String;)V" | "()V"))
        })
    })
}
