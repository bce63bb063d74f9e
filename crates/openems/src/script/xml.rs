//! An XML document as a tree, which is how the structure that a script exports is read.

use anyhow::{Context, Result, bail, ensure};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

/// CSXCAD nests six deep.
const MAX_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Element {
    pub(super) name: String,
    attributes: Vec<(String, String)>,
    pub(super) children: Vec<Element>,
    pub(super) text: String,
}

impl Element {
    /// The root of a document.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut reader = quick_xml::Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<Self> = Vec::new();
        loop {
            match reader.read_event()? {
                Event::Start(tag) => {
                    ensure!(
                        open.len() < MAX_DEPTH,
                        "it is nested more than {MAX_DEPTH} deep"
                    );
                    open.push(Self::opened_by(&tag)?);
                }
                Event::End(_) => match (open.pop(), open.last_mut()) {
                    (Some(element), Some(parent)) => parent.children.push(element),
                    (root, _) => return root.context("it closes an element that is not open"),
                },
                Event::Text(text) => {
                    if let Some(element) = open.last_mut() {
                        element.text += &text.xml10_content();
                    }
                }
                Event::Eof => bail!("it ends too soon"),
                _ => {}
            }
        }
    }

    fn opened_by(tag: &BytesStart<'_>) -> Result<Self> {
        let mut element = Self {
            name: tag.name().0.to_owned(),
            ..Self::default()
        };
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            element
                .attributes
                .push((attribute.key.0.to_owned(), value.into_owned()));
        }
        Ok(element)
    }

    pub(super) fn child(&self, name: &str) -> Result<&Self> {
        let child = self.children.iter().find(|child| child.name == name);
        child.with_context(|| format!("`{}` has no `{name}`", self.name))
    }

    /// Empty if it is absent.
    pub(super) fn attribute(&self, name: &str) -> &str {
        let attribute = self.attributes.iter().find(|attribute| attribute.0 == name);
        attribute.map_or("", |attribute| &attribute.1)
    }

    /// An attribute's number, or the first of its list.
    pub(super) fn number(&self, name: &str) -> Result<f64> {
        let first = self.attribute(name).split(',').next().unwrap_or_default();
        finite(first).with_context(|| format!("bad `{name}` in `{}`", self.name))
    }
}

pub(super) fn finite(text: &str) -> Result<f64> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite());
    number.with_context(|| format!("it is not a finite number: `{text:.40}`"))
}
