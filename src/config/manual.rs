//! Keeps the tables of docs/settings.md to the code: a row for each setting and no other, with its default.

use super::{Settings, keys};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md");

/// The key, default and meaning of a row.
fn cells(line: &str) -> Option<(&str, &str, &str)> {
    let (key, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
    let (default, meaning) = rest.split_once(" | ")?;
    Some((key, default, meaning))
}

/// A default that depends on the machine or on other settings is described in words.
#[test]
fn the_manual_has_every_setting_with_its_default() {
    let (page, defaults) = (std::fs::read_to_string(PAGE).unwrap(), serde_json::to_value(Settings::default()).unwrap());
    let (mut described, mut keys) = (Vec::from_iter(page.lines().filter_map(|line| Some(cells(line)?.0))), keys());
    described.sort();
    keys.sort();
    assert_eq!(described, keys);

    let generate = |line: &str| {
        let (key, _, meaning) = cells(line)?;
        let default = defaults.pointer(&format!(".{key}").replace('.', "/")).filter(|value| !value.is_null())?;
        Some(format!("| `{key}` | `{default}` | {meaning}"))
    };
    let generated = String::from_iter(page.lines().map(|line| generate(line).unwrap_or_else(|| line.into()) + "\n"));
    expect_test::expect_file![PAGE].assert_eq(&generated);
}
