//! The keys of a `model.json` that mean nothing to the server, such as a misspelt `tan_delta`.

use serde_json::{Map, Value, json};
use simgate_antenna::model::Model;
use simgate_verifier::Finding;

use crate::check::ProjectCheck;

const MAX_NAMED_KEYS: usize = 10;
/// A key that begins with this is the user's own note.
const NOTE_PREFIX: char = '_';
/// The keys that a saved model leaves out while they are empty.
const OPTIONAL_KEYS: [&str; 13] = [
    "elements",
    "line",
    "reference_mm",
    "method",
    "priority",
    "walls_mm",
    "symmetry",
    "refined_regions",
    "directions",
    "weights",
    "co_polar_deg",
    "holes",
    "pads",
];

/// A file's JSON, reduced to its unknown keys.
#[derive(Debug, Default)]
pub(super) struct UnknownKeys {
    /// The unknown keys of this object, with their values.
    own: Map<String, Value>,
    /// Those further down, by the key or by the name of the list's item that holds them.
    inner: Vec<(String, Self)>,
}

impl UnknownKeys {
    /// The keys of `file` that reading it as `model` has passed over.
    pub(super) fn of(file: &Value, model: &Model) -> Self {
        Self::between(file, &json!(model))
    }

    /// The model as JSON, with each unknown key where it was, as long as that place exists.
    pub(super) fn added_to(&self, model: &Model) -> Value {
        let mut file = json!(model);
        self.add_to(&mut file);
        file
    }

    pub(super) fn finding(&self) -> Option<Finding> {
        let paths = self.paths();
        let named = simgate_text::listed(
            paths.iter().map(|path| format!("`{path:.100}`")),
            MAX_NAMED_KEYS,
        );
        let detail = format!("`model.json` has unknown keys, which have no effect: {named}");
        let fix = "correct or remove them in the file, or begin a note's key with `_`; `oems_query_setup` shows what is in effect";
        (!paths.is_empty()).then(|| Finding::warn(ProjectCheck::UnknownKeys, detail).with_fix(fix))
    }

    fn between(file: &Value, known: &Value) -> Self {
        let mut keys = Self::default();
        for (key, value) in file.as_object().into_iter().flatten() {
            let is_empty = value.is_null() || *value == json!({}) || *value == json!([]);
            if known.get(key).is_none() && !(is_empty && OPTIONAL_KEYS.contains(&key.as_str())) {
                keys.own.insert(key.clone(), value.clone());
            }
        }
        let parts: Vec<_> = match (file, known) {
            (Value::Object(members), _) => members
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), value, known.get(key)?)))
                .collect(),
            (Value::Array(items), Value::Array(known_items)) => (items.iter().zip(known_items))
                .filter_map(|(item, known)| Some((name_of(known)?, item, known)))
                .collect(),
            _ => Vec::new(),
        };
        for (name, value, known) in parts {
            let inner = Self::between(value, known);
            if !inner.own.is_empty() || !inner.inner.is_empty() {
                keys.inner.push((name, inner));
            }
        }
        keys
    }

    fn add_to(&self, file: &mut Value) {
        for (name, inner) in &self.inner {
            let part = match file {
                Value::Array(items) => items
                    .iter_mut()
                    .find(|item| name_of(item).as_ref() == Some(name)),
                _ => file.get_mut(name),
            };
            part.into_iter().for_each(|part| inner.add_to(part));
        }
        if let Value::Object(members) = file {
            for (key, value) in &self.own {
                members.entry(key).or_insert_with(|| value.clone());
            }
        }
    }

    fn paths(&self) -> Vec<String> {
        let own = self.own.keys().filter(|key| !key.starts_with(NOTE_PREFIX));
        let inner = self.inner.iter().flat_map(|(name, inner)| {
            (inner.paths().into_iter()).map(move |path| format!("{name}.{path}"))
        });
        own.cloned().chain(inner).collect()
    }
}

/// A primitive's name or a port's number.
fn name_of(item: &Value) -> Option<String> {
    let name = item["name"].as_str().map(str::to_owned);
    name.or_else(|| item.get("number").map(Value::to_string))
}
