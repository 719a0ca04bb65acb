//! Folders form layers: no chain of imports leads from a folder to one of its neighbours and back.
//!
//! Files side by side may need each other, as the parts of one type do. Imports by tests do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex_lite::Regex;

const CRATES: [&str; 6] = ["", "heap-layout", "gc", "vm/classfile", "vm/jit", "vm/runtime"];

/// From the crate's root.
type ModulePath = Vec<String>;

struct Module {
    is_folder: bool,
    /// Of the items and modules that it names.
    paths: Vec<ModulePath>,
}

/// The paths in `a::{b, c::{d, e}}`.
fn unfold(tree: &str) -> Vec<String> {
    let Some(close) = tree.find('}') else { return tree.split(',').map(|path| path.trim().to_owned()).collect() };
    let open = tree[..close].rfind('{').unwrap();
    let start = tree[..open].rfind(['{', ',']).map_or(0, |before| before + 1);
    let paths = tree[open + 1..close].split(',').map(|name| format!("{}{}", tree[start..open].trim(), name.trim()));
    unfold(&format!("{}{}{}", &tree[..start], Vec::from_iter(paths).join(","), &tree[close + 1..]))
}

fn absolute(module: &[String], path: &str) -> ModulePath {
    let mut names = module.to_vec();
    for name in path.split(' ').next().unwrap().split("::") {
        match name {
            "crate" => names.clear(),
            "super" => _ = names.pop(),
            "self" => {}
            _ => names.push(name.into()),
        }
    }
    names
}

fn modules_in(source: &Path) -> BTreeMap<ModulePath, Module> {
    let mention = Regex::new(r"(?m)//.*|^ *(?:pub\S* )?use ([^;]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
    let files = walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(source).unwrap().to_str()?.strip_suffix(".rs")?;
        let mut names = Vec::from_iter(name.split('/').map(String::from));
        let is_folder = names.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str())).is_some();
        let text = std::fs::read_to_string(&file).unwrap();
        let mentions = mention.captures_iter(text.split("#[cfg(test)]\nmod tests {").next()?);
        let trees = mentions.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        let paths = trees.flat_map(unfold).map(|path| absolute(&names, &path)).collect();
        (!names.contains(&"tests".into())).then_some((names, Module { is_folder, paths }))
    };
    files.filter_map(read).collect()
}

/// The module that declares an item, which its parent may export.
fn home<'a>(modules: &'a BTreeMap<ModulePath, Module>, path: &'a [String]) -> &'a [String] {
    let depth = (0..=path.len()).rfind(|&depth| modules.contains_key(&path[..depth])).unwrap();
    let is_export = |other: &&ModulePath| {
        other.last() == path.get(depth)
            && other.starts_with(&path[..depth])
            && other.get(..depth + 1).is_some_and(|child| modules.contains_key(child))
    };
    modules[&path[..depth]].paths.iter().find(is_export).map_or(&path[..depth], |export| home(modules, export))
}

/// Each folder that is on a cycle, with the cycle.
fn cycles(modules: &BTreeMap<ModulePath, Module>) -> Vec<String> {
    let mut imports = BTreeSet::new();
    for (user, module) in modules {
        for used in module.paths.iter().map(|path| home(modules, path)) {
            let fork = user.iter().zip(used).position(|(one, other)| one != other);
            imports.extend(fork.map(|fork| (&user[..=fork], &used[..=fork])));
        }
    }
    let cycle_through = |folder: &[String]| {
        let (mut work, mut seen) = (vec![(folder, folder.join("/"))], BTreeSet::new());
        while let Some((user, chain)) = work.pop() {
            for &(_, used) in imports.iter().filter(|import| import.0 == user && seen.insert(import.1)) {
                let chain = format!("{chain} -> {}", used.join("/"));
                if used == folder {
                    return Some(chain);
                }
                work.push((used, chain));
            }
        }
        None
    };
    modules.iter().filter(|(_, module)| module.is_folder).filter_map(|(folder, _)| cycle_through(folder)).collect()
}

#[test]
fn no_folder_is_on_a_cycle_of_imports() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let found = CRATES.map(|folder| cycles(&modules_in(&root.join(folder).join("src")))).concat();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_cycle_is_found_through_groups_and_exports() {
    let source = tempfile::tempdir().unwrap();
    std::fs::create_dir(source.path().join("low")).unwrap();
    for (file, text) in [
        ("lib.rs", "pub use high::{First, Second};"),
        ("high.rs", "fn call() { super::low::work() }"),
        ("low/mod.rs", ""),
        ("low/part.rs", "use crate::{low::{self}, Second};"),
    ] {
        std::fs::write(source.path().join(file), text).unwrap();
    }
    assert_eq!(cycles(&modules_in(source.path())), ["low -> high -> low"]);
}
