//! Whole programs, whose expected output is HotSpot's with `-Xint`.

mod support;

use support::assert_expected_outputs;

macro_rules! areas {
    ($($area:ident)*) => {$(
        mod $area {
            use super::*;

            const FOLDER: &str = concat!("conformance/", stringify!($area));

            #[test]
            fn programs_behave_as_on_hotspot() {
                assert_expected_outputs(FOLDER, "");
            }

            #[test]
            fn programs_behave_as_on_hotspot_when_interpreted() {
                assert_expected_outputs(FOLDER, "-Xint");
            }

            #[test]
            fn programs_behave_as_on_hotspot_under_mark_sweep_with_nothing_compressed() {
                let layout = "--set layout.compressed_oops=false --set layout.compressed_class_pointers=false";
                assert_expected_outputs(FOLDER, &format!("--config mark-sweep {layout}"));
            }
        }
    )*};
}

areas!(bytecode escape gc invoke refs system threads);
