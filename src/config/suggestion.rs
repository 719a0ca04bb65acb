//! The ends of messages about a name that is not known.

/// Names less alike than this are not near misses.
const LEAST_SIMILARITY: f64 = 0.6;

fn nearest<'a>(choices: impl IntoIterator<Item = &'a str>, similarity: impl Fn(&str) -> f64) -> Option<String> {
    let scored = choices.into_iter().map(|choice| (similarity(choice), choice));
    let (_, best) = scored.filter(|&(score, _)| score >= LEAST_SIMILARITY).min_by(|a, b| b.0.total_cmp(&a.0))?;
    Some(format!("; did you mean `{best}`?"))
}

fn similarity(written: &str, choice: &str) -> f64 {
    let (written, choice) = (written.to_lowercase(), choice.to_lowercase());
    let is_abbreviation =
        written.len().min(choice.len()) > 2 && (choice.starts_with(&written) || written.starts_with(&choice));
    strsim::normalized_damerau_levenshtein(&written, &choice).max(if is_abbreviation { LEAST_SIMILARITY } else { 0.0 })
}

/// `None` if no choice is near.
pub fn did_you_mean<'a>(written: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(choices, |choice| similarity(written, choice))
}

/// Lists a few choices, if there are any, and points to the nearest.
pub fn one_of(written: &str, choices: &[&str]) -> String {
    if choices.is_empty() {
        return String::new();
    }
    format!(
        " (the choices are {}){}",
        choices.join(", "),
        did_you_mean(written, choices.iter().copied()).unwrap_or_default()
    )
}

/// A key is also near if it is right but for its table.
pub fn for_key(written: &str, keys: &[String]) -> String {
    fn split(key: &str) -> (&str, &str) {
        key.rsplit_once('.').unwrap_or(("", key))
    }
    let (table, name) = split(written);
    let score = |key: &str| similarity(name, split(key).1) + similarity(table, split(key).0) / 100.0;
    nearest(keys.iter().map(String::as_str), score).unwrap_or_else(|| "; `heapsmith config` prints the settings".into())
}
