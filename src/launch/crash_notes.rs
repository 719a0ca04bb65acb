//! What a crash report says of the command and its settings.

use heapsmith_runtime::CrashNotes;

use crate::config::Settings;

/// They come after the user's options, and so win.
const VERIFICATION: [&str; 4] = ["--set", "gc.verify=true", "--set", "jit.verify=true"];

/// `program` has the words that name the program, and its arguments.
pub fn on_demand(settings: Settings, options: Vec<String>, program: Vec<String>) -> impl Fn() -> CrashNotes {
    move || {
        let tables = toml::Table::try_from(&settings).unwrap_or_default();
        let words = ["heapsmith", "run"].into_iter().chain(options.iter().map(String::as_str));
        let words = words.chain(VERIFICATION).chain(program.iter().map(String::as_str));
        CrashNotes {
            settings: tables.iter().map(|(name, table)| format!("{name} = {table}")).collect(),
            command_with_verification: shlex::try_join(words).unwrap_or_default(),
        }
    }
}
