//! Text for a page, in which what stands between backticks is shown as code.

use askama::Template;

#[derive(Clone, Debug, Template)]
#[template(path = "text.html")]
pub(crate) struct Text {
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Words(String),
    Code(String),
}

impl Text {
    /// A backtick without a partner stays as it is.
    pub(crate) fn new(text: &str) -> Self {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((words, after)) = rest.split_once('`')
            && let Some((code, after)) = after.split_once('`')
        {
            parts.extend([Part::Words(words.to_owned()), Part::Code(code.to_owned())]);
            rest = after;
        }
        parts.push(Part::Words(rest.to_owned()));
        Self { parts }
    }
}

/// A name such as `pass_with_warnings` as words.
pub fn in_words(name: &str) -> String {
    name.replace('_', " ")
}
