//! A static HTML page of facts, tables and figures.
//!
//! The page has no script and loads nothing from the network. All text is escaped, and every link
//! is a path relative to the page.

use std::fmt::Write;

use anyhow::Result;
use askama::Template;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::text::{Text, in_words};

/// A page, built from top to bottom. An empty section is left out.
///
/// ```
/// use simgate_report::{Cell, Page};
///
/// let html = Page::new("Runs")
///     .table("Latest", &["Run", "Verdict"], [vec![Cell::link("Si", "si.html"), Cell::status("pass")]])
///     .html()?;
/// assert!(html.contains(r#"<a href="./si.html">Si</a>"#));
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug, Template)]
#[template(path = "page.html")]
#[must_use]
pub struct Page {
    title: String,
    byline: Vec<Cell>,
    sections: Vec<Section>,
}

/// A short piece of text in a table, a list of facts or a byline.
#[derive(Clone, Debug, Template)]
#[template(path = "cell.html")]
pub struct Cell {
    text: String,
    role: Role,
}

/// A PNG with its caption.
#[derive(Clone, Debug)]
pub struct Picture {
    caption: String,
    url: String,
    /// Only a file gets a link, since browsers do not follow a link to an embedded picture.
    is_file: bool,
}

#[derive(Clone, Debug)]
enum Role {
    Text,
    Number,
    /// A link to this relative URL.
    Link(String),
    /// A status word, with the CSS class that colours it.
    Status(&'static str),
}

#[derive(Clone, Debug)]
struct Section {
    heading: String,
    body: Body,
}

#[derive(Clone, Debug)]
enum Body {
    Notice(Text),
    List(Vec<Text>),
    Facts(Vec<(String, Cell)>),
    Pictures(Vec<Picture>),
    Table(Table),
}

#[derive(Clone, Debug)]
struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
    is_folded: bool,
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            byline: Vec::new(),
            sections: Vec::new(),
        }
    }

    /// Adds an item to the line under the title.
    pub fn byline(mut self, cell: impl Into<Cell>) -> Self {
        self.byline.push(cell.into());
        self
    }

    /// Adds a highlighted paragraph.
    pub fn notice(self, heading: &str, text: &str) -> Self {
        self.section(heading, text.is_empty(), Body::Notice(Text::new(text)))
    }

    /// Adds a list of sentences.
    pub fn list(self, heading: &str, items: impl IntoIterator<Item = String>) -> Self {
        let items = Vec::from_iter(items.into_iter().map(|item| Text::new(&item)));
        self.section(heading, items.is_empty(), Body::List(items))
    }

    /// Adds a list of named values.
    pub fn facts(
        self,
        heading: &str,
        facts: impl IntoIterator<Item = (impl Into<String>, Cell)>,
    ) -> Self {
        let facts: Vec<_> = facts
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .collect();
        self.section(heading, facts.is_empty(), Body::Facts(facts))
    }

    pub fn pictures(self, heading: &str, pictures: impl IntoIterator<Item = Picture>) -> Self {
        let pictures = Vec::from_iter(pictures);
        self.section(heading, pictures.is_empty(), Body::Pictures(pictures))
    }

    pub fn table(
        self,
        heading: &str,
        columns: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        self.add_table(heading, columns, Vec::from_iter(rows), false)
    }

    /// Adds a table that is collapsed until the reader clicks its heading.
    pub fn collapsed_table(
        self,
        heading: &str,
        columns: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        self.add_table(heading, columns, Vec::from_iter(rows), true)
    }

    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }

    fn add_table(
        self,
        heading: &str,
        columns: &[&str],
        rows: Vec<Vec<Cell>>,
        is_folded: bool,
    ) -> Self {
        let columns = columns.iter().map(|&column| column.to_owned()).collect();
        self.section(
            heading,
            rows.is_empty(),
            Body::Table(Table {
                columns,
                rows,
                is_folded,
            }),
        )
    }

    fn section(mut self, heading: &str, is_empty: bool, body: Body) -> Self {
        if !is_empty {
            self.sections.push(Section {
                heading: heading.to_owned(),
                body,
            });
        }
        self
    }
}

impl Cell {
    /// A number with its unit, which is kept on one line.
    pub fn number(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            role: Role::Number,
        }
    }

    /// A link to `path`, which is relative to the page's folder and has `/` between its parts.
    pub fn link(text: impl Into<String>, path: &str) -> Self {
        Self {
            text: text.into(),
            role: Role::Link(url(path)),
        }
    }

    /// A verdict or status such as `pass_with_warnings`, coloured by its meaning.
    pub fn status(word: impl Into<String>) -> Self {
        let text = word.into();
        let class = match text.as_str() {
            "pass" | "final" => "good",
            "warn" | "pass_with_warnings" | "provisional" | "interrupted" => "doubtful",
            "fail" | "failed" | "error" | "damaged" => "bad",
            other if other.starts_with("rejected") => "bad",
            _ => "neutral",
        };
        Self {
            text: in_words(&text),
            role: Role::Status(class),
        }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            role: Role::Text,
        }
    }
}

impl Picture {
    /// A picture in a file. `path` is relative to the page's folder.
    pub fn file(caption: impl Into<String>, path: &str) -> Self {
        Self {
            caption: caption.into(),
            url: url(path),
            is_file: true,
        }
    }

    /// A picture embedded in the page as a data URL.
    pub fn embedded(caption: impl Into<String>, png: &[u8]) -> Self {
        Self {
            caption: caption.into(),
            url: format!("data:image/png;base64,{}", STANDARD.encode(png)),
            is_file: false,
        }
    }
}

/// Percent-encodes `path`, so that no part of it can act as a scheme, host, query or fragment.
fn url(path: &str) -> String {
    let mut url = "./".to_owned();
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            url.push(byte.into());
        } else {
            let _ = write!(url, "%{byte:02X}");
        }
    }
    url
}
