//! The table of types in `types.txt`, whose head explains the notation.

use std::collections::HashMap;
use std::ops::Bound;
use std::sync::LazyLock;

use serde_json::Value;

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| Table::read(include_str!("types.txt")));

#[derive(Default)]
pub(super) struct Table {
    pub(super) aliases: HashMap<&'static str, Kind>,
    pub(super) objects: HashMap<&'static str, Object>,
}

#[derive(Clone, Default)]
pub(super) struct Object {
    pub(super) fields: Vec<Field>,
    /// Whether it has further fields, which are not checked.
    pub(super) partial: bool,
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) default: Option<Value>,
}

pub(super) type Range = (Bound<f64>, Bound<f64>);

#[derive(Clone)]
pub(super) enum Kind {
    Number(Range),
    Integer(Range),
    Boolean,
    Text,
    Name,
    Complex,
    Data,
    Unchecked,
    /// The official client overwrites this field, whatever it holds.
    Ignored,
    Choice(Vec<&'static str>),
    List(Box<Kind>),
    Tuple(Vec<Kind>),
    Nullable(Box<Kind>),
    Either(Box<Kind>, Box<Kind>),
    Tagged(Vec<&'static str>),
    Object(&'static str),
}

impl Table {
    fn read(text: &'static str) -> Self {
        let mut table = Self::default();
        for declaration in declarations(text) {
            let (head, body) = declaration.split_once('\n').unwrap_or((declaration, ""));
            if let Some(head) = head.trim_end().strip_suffix(':') {
                table.declare_object(head, body);
            } else if let Some((alias, kind)) = declaration.split_once(" = ") {
                table.aliases.insert(alias, table.kind(kind));
            }
        }
        table
    }

    fn declare_object(&mut self, head: &'static str, body: &'static str) {
        let mut words = head.split_whitespace();
        let name = words.next().unwrap_or_default();
        let mut object = Object::default();
        let mut fields = Vec::new();
        for base in words {
            match self.objects.get(base) {
                Some(base) => fields.extend(base.fields.iter().cloned()),
                None => object.partial = true,
            }
        }
        fields.extend(body.split(['\n', ';']).filter_map(|text| self.field(text)));
        for field in fields {
            object.fields.retain(|earlier| earlier.name != field.name);
            object.fields.push(field);
        }
        self.objects.insert(name, object);
    }

    fn field(&self, text: &'static str) -> Option<Field> {
        let (name, rest) = text.trim().split_once(' ')?;
        let (kind, default) = match rest.split_once(" = ") {
            Some((kind, default)) => (kind, serde_json::from_str(default).ok()),
            None => (rest, rest.ends_with('?').then_some(Value::Null)),
        };
        Some(Field {
            name,
            kind: self.kind(kind),
            default,
        })
    }

    fn kind(&self, text: &'static str) -> Kind {
        let text = text.trim();
        let within = |start: &str, end: char| text.strip_prefix(start)?.strip_suffix(end);
        let boxed = |text| Box::new(self.kind(text));
        if let Some(inner) = text.strip_suffix('?') {
            Kind::Nullable(boxed(inner))
        } else if let Some((first, second)) = text.split_once('|') {
            Kind::Either(boxed(first), boxed(second))
        } else if let Some(item) = within("[", ']') {
            Kind::List(boxed(item))
        } else if let Some(items) = within("(", ')') {
            Kind::Tuple(items.split(',').map(|item| self.kind(item)).collect())
        } else if let Some(choices) = within("{", '}') {
            Kind::Choice(choices.split_whitespace().collect())
        } else if let Some(members) = within("tagged(", ')') {
            let expanded = |member| match self.aliases.get(member) {
                Some(Kind::Tagged(members)) => members.clone(),
                _ => vec![member],
            };
            Kind::Tagged(members.split_whitespace().flat_map(expanded).collect())
        } else if let Some(alias) = self.aliases.get(text) {
            alias.clone()
        } else if let Some(bounds) = text.strip_prefix("number") {
            Kind::Number(range(bounds))
        } else if let Some(bounds) = text.strip_prefix("integer") {
            Kind::Integer(range(bounds))
        } else {
            match text {
                "boolean" => Kind::Boolean,
                "text" => Kind::Text,
                "name" => Kind::Name,
                "complex" => Kind::Complex,
                "data" => Kind::Data,
                "unchecked" => Kind::Unchecked,
                "ignored" => Kind::Ignored,
                object => Kind::Object(object),
            }
        }
    }
}

/// Each line that starts in the first column, with the indented lines under it. Aliases come
/// first, so that an object may use one that is declared further down.
fn declarations(text: &'static str) -> Vec<&'static str> {
    let mut starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    starts.retain(|&at| !text[at..].starts_with(' '));
    let mut all: Vec<_> = starts
        .windows(2)
        .map(|pair| text[pair[0]..pair[1]].trim())
        .filter(|declaration| !declaration.is_empty() && !declaration.starts_with('#'))
        .collect();
    all.sort_by_key(|declaration| declaration.starts_with(char::is_uppercase));
    all
}

/// Reads bounds such as `>=1.2<2`.
fn range(text: &str) -> Range {
    let (lower, upper) = text.split_once('<').unwrap_or((text, ""));
    let bound = |text: &str| match text.strip_prefix('=') {
        Some(limit) => limit.parse().map_or(Bound::Unbounded, Bound::Included),
        None => text.parse().map_or(Bound::Unbounded, Bound::Excluded),
    };
    (bound(lower.trim_start_matches('>')), bound(upper))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named_objects(kind: &Kind) -> Vec<&'static str> {
        match kind {
            Kind::Object(name) => vec![name],
            Kind::List(inner) | Kind::Nullable(inner) => named_objects(inner),
            Kind::Either(first, second) => [named_objects(first), named_objects(second)].concat(),
            Kind::Tuple(items) => items.iter().flat_map(named_objects).collect(),
            _ => Vec::new(),
        }
    }

    #[test]
    fn every_kind_in_the_table_is_declared() {
        let fields = TABLE.objects.values().flat_map(|object| &object.fields);
        for name in fields.flat_map(|field| named_objects(&field.kind)) {
            assert!(TABLE.objects.contains_key(name), "{name}");
        }
    }
}
