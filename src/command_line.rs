//! The words of the process's command line, put in the order that the parser of subcommands needs.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::config::did_you_mean;
use crate::launch::{Role, is_option, role_of};

/// The subcommands whose options go on after the word that stands where a run has its program.
const WITHOUT_ARGUMENTS: [&str; 2] = ["layout", "experiment"];

/// Called through a link named `java`, the command is `heapsmith run`.
pub fn arrange(mut words: Vec<OsString>, parser: impl FnOnce() -> clap::Command) -> Result<Vec<OsString>> {
    if words.first().is_some_and(|program| Path::new(program).ends_with("java")) {
        words.splice(..1, ["heapsmith".into(), "run".into()]);
        return Ok(words);
    }
    let first = words.get(1).map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
    let is_for_java = first.ends_with(".java") || first.starts_with('-') && first != "--version" && is_option(&first);
    ensure!(!is_for_java, "a subcommand comes first, as in `heapsmith run {first} ...`");
    if let Some(subcommand) = parser().find_subcommand(first)
        && subcommand.get_positionals().any(clap::Arg::is_trailing_var_arg_set)
    {
        let rest = own_options_first(subcommand, words.split_off(2))?;
        words.extend(rest);
    }
    Ok(words)
}

/// The parser leaves all words to `java`'s syntax from the first that it does not know, and users mix the two kinds.
fn own_options_first(subcommand: &clap::Command, words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut own, mut others, mut words) = (Vec::new(), Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|option| option.split('=').next());
        let option = subcommand.get_arguments().find(|option| name.is_some() && option.get_long() == name);
        if option.is_some() || text == "--help" {
            let takes_next = option.is_some_and(|option| option.get_action().takes_values()) && !text.contains('=');
            ensure!(!takes_next || words.len() > 0, "{text} needs a value after it");
            own.extend([word].into_iter().chain(words.by_ref().take(takes_next.into())));
            continue;
        }
        if let Some(name) = name.filter(|_| !is_option(&text)) {
            let known = Vec::from_iter(
                subcommand.get_arguments().filter_map(|option| Some(format!("--{}", option.get_long()?))),
            );
            if let Some(advice) = did_you_mean(&format!("--{name}"), known.iter().map(String::as_str)) {
                bail!("unknown option `--{name}`{advice}");
            }
        }
        let role = role_of(&text);
        others.extend([word].into_iter().chain(words.by_ref().take((role == Role::OptionBeforeValue).into())));
        if role == Role::Program && !WITHOUT_ARGUMENTS.contains(&subcommand.get_name()) {
            break;
        }
    }
    Ok(own.into_iter().chain(others).chain(words).collect())
}
