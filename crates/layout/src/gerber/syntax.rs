//! Splits a Gerber file into its commands.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub(super) enum Command<'a> {
    /// The text before a `*`.
    Word(&'a str),
    /// The text between two `%`, in which each statement ends with a `*`.
    Extended(&'a str),
}

impl<'a> Command<'a> {
    /// Takes the first command off `text`, unless no whole one is left.
    pub(super) fn take(text: &mut &'a str) -> Option<Self> {
        let start = text.trim_start();
        let (command, rest) = match start.strip_prefix('%') {
            Some(inside) => {
                let (content, rest) = inside.split_once('%')?;
                (Self::Extended(content.trim()), rest)
            }
            None => {
                let (content, rest) = start.split_once('*')?;
                (Self::Word(content.trim()), rest)
            }
        };
        *text = rest;
        Some(command)
    }
}

impl fmt::Display for Command<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Word(text) | Self::Extended(text)) = self;
        let printable = text.chars().filter(|c| !c.is_control());
        formatter.write_str(&printable.take(60).collect::<String>())
    }
}

/// A statement in capitals and with no white space, which has no meaning outside comments and names.
pub(super) fn plain(statement: &str) -> String {
    let visible = statement.chars().filter(|c| !c.is_whitespace());
    visible.map(|c| c.to_ascii_uppercase()).collect()
}
