//! The syntax of CIF 1.1: blocks of tagged values and loops.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

/// An unquoted value with spaces is at most this long. Any space group's name fits.
const MAX_UNQUOTED_BYTES: usize = 200;

/// One `data_` block. A single value is stored as a column with one row.
#[derive(Default)]
pub(super) struct Block<'a> {
    /// What follows `data_`.
    pub(super) name: &'a str,
    /// The keys are tags in lower case, with underscores for hyphens and for the dots of newer CIF
    /// dictionaries.
    columns: BTreeMap<String, Vec<&'a str>>,
}

enum Token<'a> {
    Block(&'a str),
    Loop,
    Tag(&'a str),
    Value(&'a str),
}

struct Tokens<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Block<'a> {
    /// The column of the first of `tags` that has a given value.
    pub(super) fn column(&self, tags: &[&str]) -> Option<&[&'a str]> {
        let mut columns = tags.iter().filter_map(|&tag| self.columns.get(tag));
        columns
            .find(|column| column.iter().any(|value| is_given(value)))
            .map(Vec::as_slice)
    }

    /// The first tag with a given value for which `is_wanted` holds.
    pub(super) fn find_tag(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
        let mut tags = self.columns.keys().map(String::as_str);
        tags.find(|tag| is_wanted(tag) && self.column(&[tag]).is_some())
    }

    pub(super) fn value(&self, tags: &[&str]) -> Option<&'a str> {
        self.column(tags)?.first().copied()
    }
}

/// False for an empty value and for CIF's placeholders: `?` (unknown) and `.` (not applicable).
pub(super) fn is_given(value: &str) -> bool {
    !matches!(value.trim(), "?" | "." | "")
}

/// The blocks that give a value for the tag `wanted`.
pub(super) fn blocks<'a>(text: &'a str, wanted: &str) -> Result<Vec<Block<'a>>> {
    let mut tokens = Tokens { text, offset: 0 };
    let (mut blocks, mut block) = (Vec::new(), Block::default());
    let mut token = tokens.next()?;
    loop {
        match token {
            None | Some(Token::Block(_)) => {
                let ended = std::mem::take(&mut block);
                if ended.column(&[wanted]).is_some() {
                    blocks.push(ended);
                }
                let Some(Token::Block(name)) = token else {
                    return Ok(blocks);
                };
                block.name = name;
                token = tokens.next()?;
            }
            Some(Token::Value(_)) => token = tokens.next()?,
            Some(Token::Loop) => token = read_loop(&mut tokens, &mut block)?,
            Some(Token::Tag(tag)) => {
                // Some programs leave out the quotes around names such as `P 1`.
                let rest_of_line = tokens.rest_of_line();
                token = tokens.next()?;
                if let Some(Token::Value(value)) = token {
                    let is_unquoted = !value.is_empty()
                        && rest_of_line.starts_with(value)
                        && !rest_of_line.contains('_');
                    block.columns.insert(
                        normalized(tag),
                        vec![if is_unquoted { rest_of_line } else { value }],
                    );
                }
            }
        }
    }
}

/// Reads the tags and values that follow `loop_` into `block`, and returns the next token.
fn read_loop<'a>(tokens: &mut Tokens<'a>, block: &mut Block<'a>) -> Result<Option<Token<'a>>> {
    let mut token = tokens.next()?;
    let mut columns = Vec::new();
    while let Some(Token::Tag(tag)) = token {
        columns.push((normalized(tag), Vec::new()));
        token = tokens.next()?;
    }
    let (width, mut count) = (columns.len().max(1), 0);
    while let Some(Token::Value(value)) = token {
        if let Some((_, column)) = columns.get_mut(count % width) {
            column.push(value);
        }
        count += 1;
        token = tokens.next()?;
    }
    // An incomplete row is tolerated in other loops, such as those of authors or reflections.
    let defines_structure = columns
        .iter()
        .any(|(tag, _)| tag == "_atom_site_fract_x" || tag.ends_with("_xyz"));
    ensure!(
        count % width == 0 || !defines_structure,
        "the loop of `{}` has {count} values, which do not fill rows of {width}; the file may be cut off",
        columns.first().map_or("", |(tag, _)| tag)
    );
    block.columns.extend(columns);
    Ok(token)
}

fn normalized(tag: &str) -> String {
    tag.trim_end_matches('_')
        .to_lowercase()
        .replace(['.', '-'], "_")
}

impl<'a> Tokens<'a> {
    /// The rest of the line, without a comment. Empty if the line does not end within
    /// [`MAX_UNQUOTED_BYTES`].
    fn rest_of_line(&self) -> &'a str {
        let rest = &self.text[self.offset..];
        let end = rest
            .bytes()
            .take(MAX_UNQUOTED_BYTES)
            .position(|byte| matches!(byte, b'\n' | b'#'));
        let end_of_text = (rest.len() < MAX_UNQUOTED_BYTES).then_some(rest.len());
        end.or(end_of_text).map_or("", |end| rest[..end].trim())
    }

    fn next(&mut self) -> Result<Option<Token<'a>>> {
        let mut rest = self.text[self.offset..].trim_start();
        while rest.starts_with('#') {
            rest = rest
                .split_once('\n')
                .map_or("", |(_, after)| after.trim_start());
        }
        let before = &self.text[..self.text.len() - rest.len()];
        let unclosed = |what| {
            format!(
                "the {what} that opens on line {} is not closed",
                before.matches('\n').count() + 1
            )
        };
        let (token, length) = match rest.chars().next() {
            None => return Ok(None),
            Some(';') if before.ends_with('\n') => {
                let end = rest.find("\n;").with_context(|| unclosed("text field"))?;
                (Token::Value(rest[1..end].trim()), end + 2)
            }
            Some(quote @ ('\'' | '"')) => {
                // A quote closes only before white space, so that `'O'Neil'` is one value.
                let ends_word = |at: usize| {
                    rest[at + 1..]
                        .chars()
                        .next()
                        .is_none_or(char::is_whitespace)
                };
                let mut line = rest
                    .char_indices()
                    .skip(1)
                    .take_while(|&(_, character)| character != '\n');
                let (end, _) = line
                    .find(|&(at, character)| character == quote && ends_word(at))
                    .with_context(|| unclosed("quote"))?;
                (Token::Value(&rest[1..end]), end + 1)
            }
            Some(_) => {
                let word = rest.split(char::is_whitespace).next().unwrap_or(rest);
                let token = match word.get(..5) {
                    _ if word.starts_with('_') => Token::Tag(word),
                    Some(start) if start.eq_ignore_ascii_case("data_") => Token::Block(&word[5..]),
                    Some(start) if start.eq_ignore_ascii_case("loop_") => Token::Loop,
                    _ => Token::Value(word),
                };
                (token, word.len())
            }
        };
        self.offset = before.len() + length;
        Ok(Some(token))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unquoted_name_is_whole_with_or_without_a_final_line_end() {
        for ending in ["", "\n", "\r\n", " # comment"] {
            let text = format!("data_x\n_space_group P 21/c{ending}");
            let blocks = blocks(&text, "_space_group").unwrap();
            assert_eq!(blocks[0].value(&["_space_group"]), Some("P 21/c"));
        }
    }
}
