//! Checks the tables of flags, and that their page of the manual is what they generate.

use super::hotspot_flags::{FLAGS, Meaning};
use super::options::{Action, OPTIONS};
use super::{Invocation, unified_logging};

const INTRODUCTION: &str = "# HotSpot's flags

<!-- Generated from the tables in src/launch/ by `UPDATE_EXPECT=1 cargo test --release --bin heapsmith`. -->

A HotSpot flag is another spelling of a [setting](settings.md). One that is neither on this page nor among the
[options](settings.md#commands) is refused by name.

| Flag | Meaning |
|---|---|
";

fn page() -> String {
    let options = OPTIONS.iter().filter_map(|&(names, form, _, action)| match action {
        Action::Set(key) => Some((form.usage(names[0]), format!("`{key}`"))),
        Action::Fix(key, value) => Some((names.join("`, `"), format!("`{key} = {value}`"))),
        Action::Do(_) | Action::Try(_) => None,
    });
    let logs =
        unified_logging::SELECTORS.iter().map(|(tags, key)| (format!("-Xlog:{tags}[:OUTPUT]"), format!("`{key}`")));
    let flags = FLAGS.iter().map(|&(name, meaning)| {
        let text = match meaning {
            Meaning::Switch(key) | Meaning::Number(key) => format!("`{key}`"),
            Meaning::Choice(key, [on, off]) => format!("`{key} = {on}` or `{off}`"),
            Meaning::Preset(preset) => format!("the preset `{preset}`"),
            Meaning::Property(property) => format!("the system property `{property}`"),
            Meaning::Launcher(_) => "as in HotSpot, for the flags on this page".to_owned(),
        };
        (meaning.spelling(name).replace(&format!("+{name} or -XX:-"), "±"), text)
    });
    options
        .chain(logs)
        .chain(flags)
        .fold(INTRODUCTION.to_owned(), |page, (flag, text)| page + &format!("| `{flag}` | {text} |\n"))
}

#[test]
fn the_manual_lists_every_flag() {
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/hotspot-flags.md")].assert_eq(&page());
}

#[test]
fn every_flag_gives_a_valid_value_to_a_setting_that_exists() {
    let flags = FLAGS.iter().flat_map(|(name, meaning)| {
        Vec::from_iter(meaning.spelling(name).split(" or ").map(|flag| flag.replace("VALUE", "8")))
    });
    let options = OPTIONS.iter().filter_map(|&(names, _, _, action)| match action {
        Action::Set(_) => Some(format!("{}8", names[0])),
        Action::Fix(..) => Some(names[0].to_owned()),
        Action::Do(_) | Action::Try(_) => None,
    });
    let logs = unified_logging::SELECTORS.iter().map(|(tags, _)| format!("-Xlog:{tags}"));
    let run = Invocation::parse(&Vec::from_iter(flags.chain(options).chain(logs))).expect("every flag parses");
    run.configuration().expect("every flag fits its setting");
}
