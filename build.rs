//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries are linked against.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let versions = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it")).join("libjvm.map");
    std::fs::write(&versions, "SUNWprivate_1.1 { global: JVM_*; jio_*; };\n")?;
    let version_script = format!("--version-script={}", versions.display());
    for argument in
        ["-soname=libjvm.so", "--export-dynamic-symbol=JVM_*", "--export-dynamic-symbol=jio_*", &version_script]
    {
        // `-Wl` would split a path at its commas.
        println!("cargo::rustc-link-arg-bins=-Xlinker");
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
