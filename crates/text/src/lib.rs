//! Decoding text, splitting commands, and shortening lists and logs for messages.

pub mod table;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_QUOTED_LINES: usize = 3;
const MAX_QUOTED_CHARACTERS: usize = 400;

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Bytes that are not text become U+FFFD, so
/// damage stays visible.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text
}

/// Like [`decode`], but gives `None` if any byte is not text.
pub fn decode_strictly(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _encoding, had_errors) = encoding_rs::UTF_8.decode(bytes);
    (!had_errors).then_some(text)
}

/// [`decode`] for a stream. The reader gives valid UTF-8.
pub fn decoding_reader(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(source)
}

/// The lines of a text, whether they end as on Unix, on Windows or on old Macs.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Splits a command into words by a POSIX shell's quoting rules. Nothing is expanded.
pub fn split_command(command: &str) -> Result<Vec<String>> {
    shlex::split(command).with_context(|| {
        format!(
            "a quotation mark is not closed, or a backslash ends the text; mend it: {command:?}"
        )
    })
}

/// The first `limit` items with commas between them, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = impl Display>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(limit).map(|item| item.to_string());
    let shown = shown.collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A clause for an error message that quotes the end of a program's output.
pub fn last_lines(output: &str) -> String {
    let lines = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut last: Vec<_> = lines.rev().take(MAX_QUOTED_LINES).collect();
    if last.is_empty() {
        return "it printed nothing".to_owned();
    }
    last.reverse();
    let quoted = last.join(" / ");
    format!("its output ended with: {quoted:.MAX_QUOTED_CHARACTERS$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_and_streams_decode_alike() {
        let cases: [(&[u8], &str); 5] = [
            (b"a \xc3\x85", "a Å"),
            (b"\xef\xbb\xbfa", "a"),
            (b"\xff\xfea\x00\xc5\x00", "aÅ"),
            (b"\xfe\xff\x00a\x00\xc5", "aÅ"),
            (b"1.\xff\x005", "1.\u{fffd}\u{0}5"),
        ];
        for (bytes, text) in cases {
            assert_eq!(decode(bytes), text);
            assert_eq!(
                std::io::read_to_string(decoding_reader(bytes)).unwrap(),
                text
            );
            assert_eq!(decode_strictly(bytes).is_none(), text.contains('\u{fffd}'));
        }
    }

    #[test]
    fn a_quoted_path_is_one_word() {
        let words = split_command(r#"mpirun -np {cores} "/opt/my qe/pw.x" $HOME"#).unwrap();
        assert_eq!(
            words,
            ["mpirun", "-np", "{cores}", "/opt/my qe/pw.x", "$HOME"]
        );
        assert!(split_command("'open").is_err());
    }

    #[test]
    fn long_lists_and_logs_are_shortened() {
        assert_eq!(listed(1..=2, 2), "1, 2");
        assert_eq!(listed(1..=5, 2), "1, 2 and 3 more");
        assert_eq!(
            last_lines("a\nb\n\n c\nd\n"),
            "its output ended with: b / c / d"
        );
        assert_eq!(last_lines(" \n"), "it printed nothing");
    }
}
