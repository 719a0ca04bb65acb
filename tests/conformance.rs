//! Whole programs, whose expected output is HotSpot's with `-Xint`.

mod support;

use support::assert_expected_outputs;

macro_rules! areas {
    ($($area:ident = $folder:literal,)*) => {$(
        mod $area {
            use super::*;

            #[test]
            fn programs_behave_as_on_hotspot() {
                assert_expected_outputs($folder, "");
            }

            #[test]
            fn programs_behave_as_on_hotspot_when_interpreted() {
                assert_expected_outputs($folder, "-Xint");
            }

            #[test]
            fn programs_behave_as_on_hotspot_when_all_is_compiled() {
                assert_expected_outputs($folder, "-Xcomp");
            }

            #[test]
            fn programs_meet_the_assertions_of_the_class_library() {
                assert_expected_outputs($folder, "-esa");
            }

            #[test]
            fn programs_behave_as_on_hotspot_under_mark_sweep_with_nothing_compressed() {
                let layout = "--set layout.compressed_oops=false --set layout.compressed_class_pointers=false";
                assert_expected_outputs($folder, &format!("--config mark-sweep {layout}"));
            }

            #[test]
            #[ignore = "needs JDK 21 and 25, in JDK21_HOME and JDK25_HOME"]
            fn programs_behave_the_same_on_later_class_libraries() {
                for home in support::later_jdks() {
                    assert_expected_outputs($folder, &format!("--jdk {home}"));
                }
            }
        }
    )*};
}

areas! {
    bytecode = "conformance/bytecode",
    classes = "conformance/classes",
    escape = "conformance/escape",
    gc = "conformance/gc",
    invoke = "conformance/invoke",
    references = "conformance/refs",
    system = "conformance/system",
    threads = "conformance/threads",
    machine = "machine",
}
