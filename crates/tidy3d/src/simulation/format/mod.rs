//! The simulation format: which fields exist, what each may hold, and what it holds by default.

mod node;
mod rules;
mod scalar;
mod table;
mod text;

use serde_json::{Map, Value};

pub(crate) use node::{Node, Path};
use table::{Kind, Object, TABLE};
pub(crate) use text::{MAX_TEXT_BYTES, parse};

use super::notes::Notes;

/// Checks every value on its own and within its object. The result is whole only without errors.
pub(crate) fn conform(simulation: &Value, notes: &mut Notes) -> Node {
    read(&Kind::Object("Simulation"), simulation, &Path::Root, notes)
}

/// An optical medium on its own, if it has no error.
pub(crate) fn conform_medium(medium: &Value) -> Option<Node> {
    let mut notes = Notes::default();
    let node = read(
        TABLE.aliases.get("background")?,
        medium,
        &Path::Root,
        &mut notes,
    );
    (notes.error_count() == 0).then_some(node)
}

/// Calls `visit` wherever the JSON holds the name of an array in place of its values.
pub(crate) fn find_arrays(value: &Value, path: &Path<'_>, visit: &mut impl FnMut(&Path<'_>)) {
    match value {
        Value::String(text) if names_an_array(text) => visit(path),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_arrays(item, &path.item(index), visit);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                if !["attrs", "name"].contains(&name.as_str()) {
                    find_arrays(member, &path.field(name), visit);
                }
            }
        }
        _ => {}
    }
}

fn names_an_array(text: &str) -> bool {
    text.ends_with("DataArray")
}

fn read(kind: &Kind, value: &Value, path: &Path<'_>, notes: &mut Notes) -> Node {
    fitting(kind, value, path, notes).unwrap_or_else(|| {
        let (expected, found) = (scalar::expected(kind), scalar::shown(value));
        notes.error(path, format!("must be {expected}, but it is: {found}"));
        Node::Null
    })
}

/// `None` if the value is not of this kind at all. Faults in its parts go to `notes`.
fn fitting(kind: &Kind, value: &Value, path: &Path<'_>, notes: &mut Notes) -> Option<Node> {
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
        (Kind::Nullable(inner), _) => fitting(inner, value, path, notes),
        (Kind::Either(first, second), _) => {
            fitting(first, value, path, notes).or_else(|| fitting(second, value, path, notes))
        }
        (Kind::Unchecked, Value::Object(_)) => Some(Node::Text(value.to_string())),
        (Kind::Object(name), Value::Object(members)) => Some(object(name, members, path, notes)),
        (Kind::Tagged(names), Value::Object(members)) => Some(tagged(names, members, path, notes)),
        _ => scalar::read(kind, value),
    }
}

fn tagged(
    names: &[&'static str],
    members: &Map<String, Value>,
    path: &Path<'_>,
    notes: &mut Notes,
) -> Node {
    let tag = members.get("type");
    if let Some(name) = names
        .iter()
        .find(|name| tag.is_some_and(|tag| tag == **name))
    {
        return object(name, members, path, notes);
    }
    let common = names[..names.len().min(12)].join("`, `");
    let found = tag.map_or("missing".to_owned(), scalar::shown);
    let message = format!("must name a type such as `{common}`, but it is: {found}");
    notes.error(path.field("type"), message);
    Node::Null
}

fn object(
    name: &'static str,
    members: &Map<String, Value>,
    path: &Path<'_>,
    notes: &mut Notes,
) -> Node {
    let undeclared = Object {
        fields: Vec::new(),
        partial: true,
    };
    let object = TABLE.objects.get(name).unwrap_or(&undeclared);
    let errors_before = notes.error_count();
    let mut fields = vec![("type", Node::Text(name.to_owned()))];
    for field in &object.fields {
        let path = path.field(field.name);
        match members.get(field.name).or(field.default.as_ref()) {
            Some(value) => fields.push((field.name, read(&field.kind, value, &path, notes))),
            None => {
                let expected = scalar::expected(&field.kind);
                notes.error(path, format!("is missing; give {expected}"));
            }
        }
    }
    // What is not read still tells two media apart.
    let mut unread = String::new();
    for (key, value) in members {
        let path = path.field(key);
        match key.as_str() {
            _ if object.fields.iter().any(|field| field.name == key) => {}
            "type" if value == name => {}
            "type" => {
                let found = scalar::shown(value);
                notes.error(path, format!("must be `{name}`, but it is: {found}"));
            }
            "attrs" if !value.is_object() => notes.error(path, "must be an object"),
            "attrs" if value.as_object().is_some_and(Map::is_empty) => {}
            _ if object.partial || key == "attrs" => unread += &format!("{key}{value}"),
            _ => {
                let known: Vec<_> = object.fields.iter().map(|field| field.name).collect();
                let known = known.join(", ");
                notes.error(path, format!("is no field of `{name}`, which has: {known}"));
            }
        }
    }
    fields.push(("unread", Node::Text(unread)));
    if object.partial {
        notes.unchecked(path, format!("the fields and rules particular to `{name}`"));
    }
    let node = Node::Object(fields);
    if notes.error_count() == errors_before
        && let Err((field, message)) = rules::check(&node)
    {
        notes.error(path.field(field), message);
    }
    node
}
