//! The words of a command line, with those of `@argfiles` and of the environment's variables put in.

use std::collections::VecDeque;

use anyhow::{Context, Result};

use crate::config::read_text;

/// The variables that hold options, in the order in which they apply, and how `java` says that it has read each.
const VARIABLES: [(&str, &str); 2] = [("JAVA_TOOL_OPTIONS", "Picked up"), ("JDK_JAVA_OPTIONS", "NOTE: Picked up")];

pub struct Words<'a> {
    /// The rest of an argfile, in which `@` has no meaning.
    from_file: VecDeque<String>,
    given: std::slice::Iter<'a, String>,
    /// All that [`Words::next`] has returned.
    pub taken: Vec<String>,
}

impl<'a> Words<'a> {
    pub fn new(given: &'a [String]) -> Words<'a> {
        Words { from_file: VecDeque::new(), given: given.iter(), taken: Vec::new() }
    }

    pub fn next(&mut self) -> Result<Option<String>> {
        while self.from_file.is_empty() {
            let Some(word) = self.given.next() else { return Ok(None) };
            match word.strip_prefix('@') {
                Some(file) if !file.starts_with('@') => {
                    self.from_file = split(&read_text(file.as_ref()).with_context(|| word.clone())?).into();
                }
                escaped => self.from_file.push_back(escaped.unwrap_or(word).to_owned()),
            }
        }
        Ok(self.from_file.pop_front().inspect(|word| self.taken.push(word.clone())))
    }

    /// As they are written.
    pub fn rest(self) -> Vec<String> {
        self.from_file.into_iter().chain(self.given.cloned()).collect()
    }
}

/// The name and the words of each variable that is set. Says on standard error that it was read.
pub fn from_environment() -> impl Iterator<Item = (&'static str, Vec<String>)> {
    VARIABLES.into_iter().filter_map(|(name, notice)| {
        let text = std::env::var(name).ok().filter(|text| !text.trim().is_empty())?;
        eprintln!("{notice} {name}: {text}");
        Some((name, split(&text)))
    })
}

/// Splits at white space, as `java` does. `#` starts a comment. Quotes last until the end of the line at most, and
/// only inside them is a backslash an escape, which can also continue the line.
fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let literal = match (quote, character) {
            (None, '#') if word.is_none() => {
                characters.find(|&character| matches!(character, '\n' | '\r'));
                continue;
            }
            (_, '\n' | '\r') | (None, ' ' | '\t' | '\x0c') => {
                words.extend(word.take());
                quote = None;
                continue;
            }
            (None, '"' | '\'') => quote.replace(character),
            (Some(open), _) if character == open => quote.take().and(None),
            (Some(_), '\\') => match characters.next() {
                Some('\n' | '\r') => {
                    std::iter::from_fn(|| characters.next_if(char::is_ascii_whitespace)).last().and(None)
                }
                Some('n') => Some('\n'),
                Some('r') => Some('\r'),
                Some('t') => Some('\t'),
                Some('f') => Some('\x0c'),
                other => other,
            },
            _ => Some(character),
        };
        word.get_or_insert_default().extend(literal);
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_escapes_comments_and_continued_lines_are_read_as_java_reads_them() {
        let text = "# note\r\n-cp \"a b:\\\r\n    c\" -Dx='1\\t\"2\"' # more\nC:\\d '' \"open\nlast";
        assert_eq!(super::split(text), ["-cp", "a b:c", "-Dx=1\t\"2\"", "C:\\d", "", "open", "last"]);
    }
}
