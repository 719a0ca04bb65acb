//! `-Xbootclasspath/a` and `--patch-module`, with folders and with jars.

mod support;

use std::path::PathBuf;

use support::{Outcome, classes, compile, jdk_tool, programs, run, scratch, sources_in};

/// A folder of classes, and a jar with the same in `place`.
fn folder_and_jar(folder: PathBuf, place: &tempfile::TempDir) -> [String; 2] {
    let jar = place.path().join("classes.jar");
    Outcome::from(jdk_tool("jar").arg("cf").arg(&jar).arg("-C").arg(&folder).arg(".").output().unwrap()).success();
    [folder, jar].map(|path| path.display().to_string())
}

fn origins(options: &str) -> String {
    run(&classes("boot_path/main"), &format!("{options} Origins")).success()
}

#[test]
fn the_boot_loader_finds_appended_classes_and_resources_in_its_unnamed_module() {
    assert_eq!(origins(""), "extra.Appended: missing\njava.util.Added: missing\nresource: false\nreplaced: false\n");
    let place = scratch();
    for entry in folder_and_jar(classes("boot_path/appended"), &place) {
        let expected = "extra.Appended: loader null, module null, package extra, appended\njava.util.Added: missing\n";
        let found = origins(&format!("-Xbootclasspath/a:/missing:{entry}"));
        assert_eq!(found, format!("{expected}resource: true\nreplaced: false\n"));
    }
}

#[test]
fn a_patch_adds_classes_to_a_module_and_replaces_its_own() {
    let (sources, place) = (programs("boot_path/patch"), scratch());
    let patch = compile(&sources_in(&sources), &["--patch-module", &format!("java.base={}", sources.display())]);
    for entry in folder_and_jar(patch, &place) {
        let expected =
            "extra.Appended: missing\njava.util.Added: loader null, module java.base, package java.util, added\n";
        let found = origins(&format!("--patch-module java.base={entry}"));
        assert_eq!(found, format!("{expected}resource: false\nreplaced: true\n"));
    }
}
