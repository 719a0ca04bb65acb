//! The JNI function table, through a C library of our own, and the symbols that the JDK's libraries import.

mod support;

use std::path::Path;
use std::process::Command;

use support::{classes, jdk_home, programs, scratch};

#[test]
fn c_code_sees_what_it_sees_on_hotspot_while_objects_move() {
    let (folder, include) = (scratch(), jdk_home().join("include"));
    let library = folder.path().join("libnatives.so");
    // Rust links through the same command.
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-Wall", "-Werror", "-pthread", "-I"])
        .arg(&include)
        .arg("-I")
        .arg(include.join("linux"));
    assert!(compiler.arg(programs("jni/natives.c")).arg("-o").arg(&library).status().unwrap().success());
    let expected = std::fs::read_to_string(programs("jni/Natives.out")).unwrap();
    for options in ["", "--config semispace --set gc.verify=true", "-Xcomp"] {
        let mut command = support::heapsmith();
        command
            .args(["run", "-Xmx64m", "-cp"])
            .arg(classes("jni"))
            .args(options.split_whitespace())
            .arg("Natives")
            .arg(&library);
        assert_eq!(support::Outcome::from(command.output().unwrap()).success(), expected, "with `{options}`");
    }

    let outcome = support::run(&classes("jni"), &format!("Natives {} overflow", library.display()));
    let parts = ["at Natives.overflowInC(Native Method)", "The cause: SIGSEGV: the native stack is used up"];
    assert!(outcome.code.is_none() && parts.iter().all(|part| outcome.stderr.contains(part)), "{outcome:?}");
}

#[test]
fn every_library_of_the_jdk_finds_the_symbols_that_it_imports_from_the_vm() {
    let symbols = |file: &Path, which: &str| {
        let output = Command::new("nm").args(["-D", which, "--format=just-symbols"]).arg(file).output().unwrap();
        let names = String::from_utf8(output.stdout).unwrap();
        let names = names
            .lines()
            .filter_map(|line| line.split('@').next())
            .filter(|name| name.starts_with("JVM_") || name.starts_with("jio_"));
        Vec::from_iter(names.map(String::from))
    };
    let exported = symbols(env!("CARGO_BIN_EXE_heapsmith").as_ref(), "--defined-only");
    let libraries = jdk_home().join("lib").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut imported = Vec::from_iter(
        libraries
            .filter(|path| path.extension() == Some("so".as_ref()))
            .flat_map(|path| symbols(&path, "--undefined-only")),
    );
    assert!(imported.len() > 100);
    imported.retain(|name| !exported.contains(name));
    assert_eq!(imported, [""; 0]);
}
