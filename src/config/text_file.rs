//! The files that users write, as text.

use std::path::Path;

use anyhow::{Context, Result, bail};

/// Follows a byte-order mark, to UTF-16 too. Text in any other encoding than UTF-8 is harmless only after a `#`.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    let is_lost = |line: &str| {
        line.split_once(char::REPLACEMENT_CHARACTER)
            .is_some_and(|(before, _)| !before.starts_with('#') && !before.contains(" #") && !before.contains("\t#"))
    };
    if let Some(index) = text.lines().position(|line| is_damaged && is_lost(line)) {
        bail!("{}:{}: the line is not UTF-8; save the file in that encoding", path.display(), index + 1);
    }
    Ok(text.into_owned())
}
