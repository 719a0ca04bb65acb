//! The programs whose output is known.

use std::path::{Path, PathBuf};

use super::{Outcome, classes, compile, programs, run, sources_in};

pub struct Case {
    /// Also the main class.
    pub name: String,
    pub source: PathBuf,
    pub class_path: PathBuf,
    /// The program's own options, which go after any others.
    pub flags: String,
    pub arguments: &'static str,
    /// The standard output, and then `[exit CODE]`.
    pub expected: String,
}

impl Case {
    /// Each program in a folder of `tests/programs` that has a `NAME.out` beside it. A first line `// flags: ...` gives
    /// its own options.
    pub fn all_in(folder: &str) -> Vec<Case> {
        let class_path = classes(folder.split('/').next().unwrap());
        let case = |source: PathBuf| {
            let expected = std::fs::read_to_string(source.with_extension("out")).ok()?;
            let text = std::fs::read_to_string(&source).unwrap();
            let flags = text.lines().next().and_then(|line| line.strip_prefix("// flags:")).unwrap_or_default();
            let (name, flags) = (source.file_stem()?.to_str()?.into(), flags.trim().into());
            Some(Case { name, source, class_path: class_path.clone(), flags, arguments: "", expected })
        };
        let cases = Vec::from_iter(sources_in(&programs(folder)).into_iter().filter_map(case));
        assert!(!cases.is_empty(), "{folder} has no programs");
        cases
    }

    /// The benchmark kernels, each with a hundredth of its work.
    pub fn kernels() -> Vec<Case> {
        let mut sources = sources_in(&programs("benchmarks"));
        sources.retain(|source| !source.starts_with(programs("benchmarks/apps")));
        let class_path = compile(&sources, &[]);
        let rows = manifest().into_iter().filter(|row| !row.is_application);
        Vec::from_iter(rows.map(|row| row.case(class_path.clone(), "3 0.01", &row.expected_small)))
    }

    /// They need Debian's jars, and JDK 17.
    pub fn applications() -> Vec<Case> {
        let case = |row: Row| {
            let names = [&row.name, "AppHarness", "AppText"];
            let sources = names.map(|source| programs(&format!("benchmarks/apps/{source}.java")));
            let classes = compile(&sources, &["-cp", &row.jars.join(":")]);
            let path = std::env::join_paths([&*classes].into_iter().chain(row.jars.iter().map(Path::new))).unwrap();
            row.case(path.into(), "1", &row.expected)
        };
        manifest().into_iter().filter(|row| row.is_application).map(case).collect()
    }

    /// What is wrong with the outcome of a run, if anything.
    pub fn fault_in(&self, outcome: &Outcome) -> Option<String> {
        let found = format!("{}[exit {}]\n", outcome.stdout, outcome.code.unwrap_or(-1));
        let Case { name, expected, .. } = self;
        (found != *expected).then(|| format!("{name} gave\n{found}{}instead of\n{expected}", outcome.stderr))
    }
}

#[track_caller]
pub fn assert_all_pass(cases: &[Case], options: &str) {
    let fault = |case: &Case| {
        case.fault_in(&run(&case.class_path, &format!("{options} {} {} {}", case.flags, case.name, case.arguments)))
    };
    let faults = Vec::from_iter(cases.iter().filter_map(fault));
    assert!(faults.is_empty(), "with `{options}`:\n{}", faults.join("\n"));
}

pub fn application_jars() -> Vec<String> {
    manifest().into_iter().flat_map(|row| row.jars).collect()
}

/// A line of `benchmarks/manifest.tsv`.
struct Row {
    is_application: bool,
    name: String,
    heap: String,
    expected: String,
    expected_small: String,
    jars: Vec<String>,
}

impl Row {
    fn case(&self, class_path: PathBuf, arguments: &'static str, checksum: &str) -> Case {
        let is_it = |source: &PathBuf| source.file_stem() == Some(self.name.as_ref());
        Case {
            name: self.name.clone(),
            source: sources_in(&programs("benchmarks")).into_iter().find(is_it).unwrap(),
            class_path,
            flags: format!("-Xms{0} -Xmx{0}", self.heap),
            arguments,
            expected: format!("{checksum}\n[exit 0]\n"),
        }
    }
}

fn manifest() -> Vec<Row> {
    let manifest = std::fs::read_to_string(programs("benchmarks/manifest.tsv")).unwrap();
    let row = |cells: Vec<&str>| Row {
        is_application: cells[0] == "apps",
        name: cells[1].into(),
        heap: cells[2].into(),
        expected: cells[4].into(),
        expected_small: cells[5].into(),
        jars: cells[7].split(':').filter(|&jar| jar != "-").map(String::from).collect(),
    };
    manifest.lines().skip(1).map(|line| row(line.split('\t').collect())).collect()
}
