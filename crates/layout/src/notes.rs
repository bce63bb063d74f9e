//! What a reader or a writer changed, left out or doubts.

use serde::Serialize;

/// Sentences for the user, by kind.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Notes {
    pub merged: Vec<String>,
    pub simplified: Vec<String>,
    pub left_out: Vec<String>,
    /// What may make the result differ from the real board.
    pub warnings: Vec<String>,
}

impl Notes {
    /// Adds the notes on one file, each under that file's name.
    pub fn add_about(&mut self, file_name: &str, other: Self) {
        for (own, others) in [
            (&mut self.merged, other.merged),
            (&mut self.simplified, other.simplified),
            (&mut self.left_out, other.left_out),
            (&mut self.warnings, other.warnings),
        ] {
            own.extend(others.iter().map(|note| format!("`{file_name}`: {note}")));
        }
    }
}

/// "1 hole" or "2 holes".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}
