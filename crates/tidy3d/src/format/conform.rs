//! Checks JSON against the table of types, and builds the checked tree.

use serde_json::{Map, Value};

use super::node::{Node, Object};
use super::path::Path;
use super::table::{self, Field, Kind};
use super::{rules, scalar};
use crate::notes::Notes;

/// The maximum number of type names that an error message suggests.
const MAX_OFFERED_TYPES: usize = 12;

/// Checks each value and the rules within each object. Returns `None` if an error was noted.
pub(crate) fn simulation(json: &Value, notes: &mut Notes) -> Option<Object> {
    match read(&Kind::Object("Simulation"), json, &Path::Root, notes) {
        Node::Object(object) if notes.error_count() == 0 => Some(*object),
        _ => None,
    }
}

/// Reads a field's value, or its default if `given` is `None`.
pub(super) fn read_field(
    field: &Field,
    given: Option<&Value>,
    parent: &Path<'_>,
    notes: &mut Notes,
) -> Node {
    let path = parent.field(field.name);
    let Some(value) = given.or(field.default.as_ref()) else {
        let expected = scalar::expected(&field.kind);
        notes.error(path, format!("is missing; give {expected}"));
        return Node::Invalid;
    };
    read(&field.kind, value, &path, notes)
}

pub(super) fn read(kind: &Kind, value: &Value, path: &Path<'_>, notes: &mut Notes) -> Node {
    try_read(kind, value, path, notes).unwrap_or_else(|| {
        let expected = scalar::expected(kind);
        let found = scalar::abbreviated(value);
        notes.error(path, format!("must be {expected}, but it is: {found}"));
        // Bounds differ between client releases, so a number out of bounds is kept for `Lenient`.
        match (kind, value.as_f64()) {
            (Kind::Number(_) | Kind::Integer(_), Some(number)) => Node::Number(number),
            _ => Node::Invalid,
        }
    })
}

/// Returns `None` if the value is not of this kind at all. Errors in its parts go to `notes`.
fn try_read(kind: &Kind, value: &Value, path: &Path<'_>, notes: &mut Notes) -> Option<Node> {
    let mut list = |kinds: &mut dyn Iterator<Item = &Kind>, items: &[Value]| {
        let items = kinds.zip(items).enumerate();
        let items = items.map(|(index, (kind, item))| read(kind, item, &path.item(index), notes));
        Some(Node::List(items.collect()))
    };
    match (kind, value) {
        (Kind::Nullable(_) | Kind::Unchecked, Value::Null) | (Kind::Ignored, _) => Some(Node::Null),
        (Kind::List(item), Value::Array(items)) => list(&mut std::iter::repeat(&**item), items),
        (Kind::Tuple(kinds), Value::Array(items)) if kinds.len() == items.len() => {
            list(&mut kinds.iter(), items)
        }
        (Kind::Nullable(inner), _) => try_read(inner, value, path, notes),
        (Kind::Either(first, second), _) => {
            try_read(first, value, path, notes).or_else(|| try_read(second, value, path, notes))
        }
        (Kind::Unchecked, Value::Object(_)) => Some(Node::Unchecked(Box::new(value.clone()))),
        (Kind::Object(name), Value::Object(members)) => Some(object(name, members, path, notes)),
        (Kind::Tagged(names), Value::Object(members)) => Some(tagged(names, members, path, notes)),
        _ => scalar::read(kind, value),
    }
}

fn tagged(
    names: &[&str],
    members: &Map<String, Value>,
    path: &Path<'_>,
    notes: &mut Notes,
) -> Node {
    let tag = members.get("type");
    if let Some(name) = tag
        .and_then(Value::as_str)
        .filter(|name| names.contains(name))
    {
        return object(name, members, path, notes);
    }
    let offered = names[..names.len().min(MAX_OFFERED_TYPES)].join("`, `");
    let found = tag.map_or("missing".to_owned(), scalar::abbreviated);
    let message = format!("must name a type such as `{offered}`, but it is: {found}");
    notes.error(path.field("type"), message);
    Node::Invalid
}

fn object(name: &str, members: &Map<String, Value>, path: &Path<'_>, notes: &mut Notes) -> Node {
    let declaration = match table::declaration(name) {
        Ok(declaration) => declaration,
        Err(misread) => {
            notes.internal_error(path, misread);
            return Node::Invalid;
        }
    };
    let errors_before = notes.error_count();
    let fields = &declaration.fields;
    let values = fields
        .iter()
        .map(|field| read_field(field, members.get(field.name), path, notes))
        .collect();
    let mut unchecked = Value::Null;
    for (key, value) in members {
        let path = path.field(key);
        match key.as_str() {
            _ if fields.iter().any(|field| field.name == key) => {}
            "type" if value == name => {}
            "type" => {
                let found = scalar::abbreviated(value);
                notes.error(path, format!("must be `{name}`, but it is: {found}"));
            }
            "attrs" if !value.is_object() => notes.error(path, "must be an object"),
            "attrs" if value.as_object().is_some_and(Map::is_empty) => {}
            // Unchecked members are kept because they still tell two media apart.
            _ if declaration.is_partial || key == "attrs" || notes.allows_unknown_fields => {
                unchecked[key] = value.clone()
            }
            _ => {
                let known: Vec<_> = fields.iter().map(|field| field.name).collect();
                let known = known.join(", ");
                notes.error(path, format!("is no field of `{name}`, which has: {known}"));
            }
        }
    }
    if declaration.is_partial {
        notes.unchecked(path, format!("the fields and rules particular to `{name}`"));
    }
    let object = Object {
        declaration,
        values,
        unchecked,
    };
    if notes.error_count() == errors_before {
        rules::apply(&object, path, notes);
    }
    Node::Object(Box::new(object))
}
