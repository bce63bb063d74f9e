//! The operator's command for an engine, and what it printed last.

use std::path::Path;

/// The words of `command`, which no shell ever sees; `None` if the first names no program.
pub(super) fn given_command(command: &str) -> Option<Vec<String>> {
    let mut words: Vec<_> = if Path::new(command).is_file() {
        vec![command.to_owned()]
    } else {
        command.split_whitespace().map(str::to_owned).collect()
    };
    // The engine starts in another folder, where a relative path would lead elsewhere.
    let program = std::path::absolute(which::which(words.first()?).ok()?).ok()?;
    words[0] = program.to_str()?.to_owned();
    Some(words)
}

pub(super) fn last_words(log: &str) -> String {
    let words: Vec<_> = log.split_whitespace().collect();
    words[words.len().saturating_sub(40)..].join(" ")
}
