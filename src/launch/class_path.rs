//! Class paths, in which `DIR/*` stands for the jars in a folder.

use std::path::Path;

pub fn expand(class_path: &str) -> String {
    let entries = class_path.split(':').flat_map(|entry| match entry.strip_suffix('*') {
        Some(folder) if folder.is_empty() || folder.ends_with('/') => jars_in(folder),
        _ => vec![entry.to_owned()],
    });
    entries.collect::<Vec<_>>().join(":")
}

/// `folder` is empty or ends in a slash. One that cannot be read has no jars, as for `java`.
fn jars_in(folder: &str) -> Vec<String> {
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut jars: Vec<String> = names
        .filter(|name| name.ends_with(".jar") || name.ends_with(".JAR"))
        .map(|name| format!("{folder}{name}"))
        .collect();
    jars.sort();
    jars
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wildcard_stands_for_the_jars_in_its_folder() {
        let folder = tempfile::tempdir().expect("a temporary folder");
        for name in ["b.jar", "a.jar", "C.class"] {
            std::fs::write(folder.path().join(name), "").expect("a file");
        }
        let lib = folder.path().display();
        assert_eq!(super::expand(&format!("x:{lib}/*:{lib}/none/*:y*")), format!("x:{lib}/a.jar:{lib}/b.jar:y*"));
    }
}
