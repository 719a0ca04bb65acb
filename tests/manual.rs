//! The manual's commands run, and its links lead somewhere.
//!
//! Each line of a fenced block that starts with `heapsmith ` runs in a shell, page by page, among the example files. A
//! block that is opened like ```` ```java App.java ```` is such a file. One that is opened with `text` is not run.

mod support;

use std::path::{Path, PathBuf};

use regex_lite::Regex;
use support::desk::Desk;
use walkdir::WalkDir;

/// The README, CONTRIBUTING and the pages in `docs`, each with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = WalkDir::new(root).max_depth(1).into_iter().chain(WalkDir::new(root.join("docs")));
    let pages = files.map(|entry| entry.unwrap().into_path()).filter(|file| file.extension() == Some("md".as_ref()));
    pages.map(|page| (page.clone(), std::fs::read_to_string(page).unwrap())).collect()
}

/// What follows each opening fence, and the block's text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

#[test]
fn every_command_in_the_manual_succeeds() {
    let (pages, cache, mut count) = (pages(), support::scratch(), 0);
    let binaries = Path::new(env!("CARGO_BIN_EXE_heapsmith")).parent().unwrap();
    let path =
        format!("{}:{}/bin:{}", binaries.display(), support::jdk_home().display(), std::env::var("PATH").unwrap());
    for (page, text) in &pages {
        let desk = Desk::new();
        for (opening, contents) in pages.iter().flat_map(|(_, text)| blocks(text)) {
            opening.split_once(' ').map(|(_, name)| desk.write(name, contents));
        }
        let scripts = blocks(text).filter(|(opening, _)| ["", "sh"].contains(opening));
        // The studies in `benches` take minutes, and need Debian's jars.
        let is_quick = |line: &&str| line.starts_with("heapsmith ") && !line.contains(" target/");
        for line in scripts.flat_map(|(_, script)| script.lines()).filter(is_quick) {
            let mut shell = desk.command_through(Path::new("bash"), "-o pipefail -c");
            shell.arg(line).env("PATH", &path).env("XDG_CACHE_HOME", cache.path());
            let outcome = Desk::finish(shell);
            assert_eq!(outcome.code, Some(0), "{}: {line}\n{}", page.display(), outcome.stderr);
            count += 1;
        }
    }
    assert!(count >= 30, "only {count} commands were found");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let heading = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        heading.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let file = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex_lite::Match| {
                let text = std::fs::read_to_string(&file).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(file.exists() && found.get(2).is_none_or(has_heading), "{}: {}", page.display(), &found[0]);
        }
    }
}
