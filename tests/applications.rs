//! Real applications and the benchmark kernels give HotSpot's checksums, and the verifier accepts real classes.

mod support;

use support::cases::{Case, application_jars, assert_all_pass};
use support::{classes, run};

#[test]
fn kernels_give_their_checksums() {
    assert_all_pass(&Case::kernels(), "");
}

#[test]
fn kernels_give_their_checksums_under_mark_compact_with_wide_references() {
    assert_all_pass(&Case::kernels(), "--config mark-compact --set layout.compressed_oops=false");
}

#[test]
#[ignore = "needs Debian's jars, and JDK 17"]
fn applications_give_their_checksums() {
    assert_all_pass(&Case::applications(), "");
}

#[test]
#[ignore = "needs Debian's jars, and JDK 17"]
fn applications_give_their_checksums_under_mark_sweep() {
    assert_all_pass(&Case::applications(), "--config mark-sweep");
}

/// Nothing is rejected, and at least this many classes are linked.
#[track_caller]
fn assert_all_link(line: &str, at_least: u32) {
    let output = run(&classes("verifier"), line).success();
    assert!(output.trim().parse().is_ok_and(|linked: u32| linked >= at_least), "{output}");
}

#[test]
fn the_verifier_accepts_every_class_of_the_jdk() {
    assert_all_link("--set runtime.verify_boot_classes=true --add-modules ALL-SYSTEM LinkAll", 20_000);
}

#[test]
#[ignore = "needs Debian's jars"]
fn the_verifier_accepts_every_class_of_the_applications() {
    assert_all_link(&format!("LinkAll {}", application_jars().join(" ")), 8000);
}
