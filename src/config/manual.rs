//! Generates the tables of docs/settings.md, and checks that the page has them.
//!
//! A setting's description is the doc comment of its field, which is read from the source so that the binary carries
//! none of it. If its default depends on the machine or on other settings, the comment ends in `Default: WORDS.`

use std::collections::HashMap;

use heck::ToUpperCamelCase;
use syn::{Expr, ExprLit, Field, Item, Lit};
use walkdir::WalkDir;

use super::{Settings, dotted};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const START: &str = "<!-- The rest is generated from the settings' doc comments by `UPDATE_EXPECT=1 cargo test --release --bin heapsmith`. -->\n";

/// What stands before each table of the page, and the tables of settings that it covers.
const SECTIONS: [(&str, &[&str]); 4] = [
    (
        "### Memory\n\n[Collectors](collectors.md) explains these.",
        &["", "heap", "gc", "allocation", "layout", "threads"],
    ),
    ("### The runtime", &["runtime"]),
    ("### The compiler", &["jit", "escape"]),
    (
        "### Logs\n\n\
         Their lines have the formats of HotSpot's `-Xlog`. Unlike HotSpot's, those of collections go to standard error by default.",
        &["log"],
    ),
];

fn doc_comment(field: &Field) -> String {
    let attributes = field.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = attributes.filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    });
    Vec::from_iter(lines).join(" ")
}

/// By `Struct.field`, from the files that declare settings.
fn doc_comments() -> HashMap<String, String> {
    let files = ["src", "gc", "vm"].into_iter().flat_map(|folder| WalkDir::new(format!("{ROOT}/{folder}")));
    let files = files.map(|entry| entry.unwrap().into_path()).filter(|file| file.extension() == Some("rs".as_ref()));
    let sources = files.map(|file| std::fs::read_to_string(file).unwrap()).filter(|text| text.contains("Settings {"));
    let mut comments = HashMap::new();
    for item in sources.flat_map(|text| syn::parse_file(&text).unwrap().items) {
        if let Item::Struct(item) = item {
            let name = |field: &Field| Some(format!("{}.{}", item.ident, field.ident.as_ref()?));
            comments.extend(item.fields.iter().filter_map(|field| Some((name(field)?, doc_comment(field)))));
        }
    }
    comments
}

fn tables() -> String {
    let (comments, defaults) = (doc_comments(), serde_json::to_value(Settings::default()).unwrap());
    let mut rows = SECTIONS.map(|_| String::new());
    for (key, default) in dotted(&defaults) {
        let (table, name) = key.split_once('.').unwrap_or(("", &key));
        let comment = &comments[&format!("{}Settings.{name}", table.to_upper_camel_case())];
        let (meaning, default) = match (comment.split_once(" Default: "), default.is_null()) {
            (Some((meaning, words)), true) => (meaning, words.trim_end_matches('.').to_owned()),
            (None, true) => (comment.as_str(), "none".to_owned()),
            (None, false) => (comment.as_str(), format!("`{default}`")),
            (Some(_), false) => panic!("the comment of {key} repeats its default"),
        };
        assert!(!meaning.is_empty(), "{key} needs a doc comment");
        let section = SECTIONS.iter().position(|section| section.1.contains(&table)).expect("its table has a section");
        rows[section] += &format!("| `{key}` | {default} | {meaning} |\n");
    }
    let section = |((heading, _), rows)| format!("\n{heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n{rows}");
    SECTIONS.into_iter().zip(rows).map(section).collect()
}

#[test]
fn the_manual_has_every_setting_as_the_code_describes_it() {
    let path = format!("{ROOT}/docs/settings.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (introduction, _) = page.split_once(START).expect("the page says where its tables start");
    expect_test::expect_file![path].assert_eq(&format!("{introduction}{START}{}", tables()));
}
