//! The operator's command for an engine.

use std::path::Path;

use anyhow::{Context, Result};
use simgate_variables::expand_home;

/// Splits `command` into words, with the program's full path first. No shell is involved.
pub(super) fn resolve(command: &str) -> Result<Vec<String>> {
    let words = simgate_text::split_command(command)?;
    let mut words = rejoin_paths(&Vec::from_iter(words.iter().map(|word| expand_home(word))));
    let program = words.first_mut().context("the command is empty")?;
    let found = which::which(&*program)
        .ok()
        .with_context(|| format!("no such program: {program}"))?;
    // The engine starts in another folder, where a relative path would lead elsewhere.
    *program = std::path::absolute(found)?.display().to_string();
    Ok(words)
}

/// Joins the words that together name a file, as a path with spaces and no quotes does.
fn rejoin_paths(mut rest: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    while !rest.is_empty() {
        let names_file = |count: &usize| Path::new(&rest[..*count].join(" ")).is_file();
        let count = (2..=rest.len()).find(names_file).unwrap_or(1);
        let (word, after) = rest.split_at(count);
        words.push(word.join(" "));
        rest = after;
    }
    words
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn a_path_with_spaces_is_one_word() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("my pw.x");
        simgate_testkit::write_program(&file, "exit 0").unwrap();
        let program = file.to_str().unwrap();
        assert_eq!(super::resolve(program).unwrap(), [program]);
        assert_eq!(
            super::resolve(&format!("'{program}' -nk 4")).unwrap(),
            [program, "-nk", "4"]
        );
        let launched = super::resolve(&format!("env {program} -nk 4")).unwrap();
        assert_eq!(launched[1..], [program, "-nk", "4"]);
    }
}
