//! JSON schemas reduced to the forms that every client and model accepts.
//!
//! Clients have failed on `$ref`, type arrays in inputs, integer formats, tuples, boolean schemas
//! and `oneOf`, all of which schemars writes by default.

use schemars::generate::SchemaSettings;
use schemars::transform::{Transform, transform_subschemas};
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// The schema of a tool's arguments. It has `properties` even if there are none.
pub(crate) fn input<T: JsonSchema>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_deserialize(), drop_null);
    schema["properties"] = schema
        .get("properties")
        .cloned()
        .unwrap_or_else(|| json!({}));
    schema
}

/// The schema of a tool's result.
pub(crate) fn output<T: JsonSchema>() -> Value {
    generate::<T>(
        SchemaSettings::draft2020_12().for_serialize(),
        allow_null_number,
    )
}

/// A result's schema, reduced to the names and types of the fields that every result has.
pub(crate) fn outline(schema: &Value) -> Value {
    let required = schema["required"].as_array().into_iter().flatten();
    let fields = required.filter_map(Value::as_str).map(|name| {
        let outline = match &schema["properties"][name]["type"] {
            Value::Null => json!({}),
            kind if kind == "array" => json!({ "type": kind, "items": {} }),
            kind => json!({ "type": kind }),
        };
        (name, outline)
    });
    json!({ "type": "object", "properties": Value::from_iter(fields) })
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings, finish: fn(&mut Object)) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    Simplify { finish }.transform(&mut schema);
    // The root's doc comment is for programmers; the tool has its own description.
    schema.remove("description");
    schema.insert("type".to_owned(), "object".into());
    schema.to_value()
}

/// Rewrites a schema and all its subschemas.
struct Simplify {
    /// The last step for each of them, which differs between inputs and outputs.
    finish: fn(&mut Object),
}

impl Transform for Simplify {
    fn transform(&mut self, schema: &mut Schema) {
        // The harness refuses unknown arguments itself, so `false` is not needed; `true` says
        // nothing.
        if schema
            .get("additionalProperties")
            .is_some_and(Value::is_boolean)
        {
            schema.remove("additionalProperties");
        }
        transform_subschemas(self, schema);
        let schema = schema.ensure_object();
        // One pass over a schema's few keywords is faster than a hashed look-up of each.
        let (mut constant, mut tuple_items, mut choices) = (None, None, None);
        schema.retain(|keyword, value| {
            match (keyword.as_str(), value) {
                ("format" | "title", _) => {}
                ("const", value) => constant = Some(value.take()),
                ("prefixItems", value) => tuple_items = Some(value.take()),
                ("oneOf", value) => choices = Some(value.take()),
                ("description", Value::String(text)) if text.contains('\n') => {
                    *text = text.replace('\n', " ");
                    return true;
                }
                _ => return true,
            }
            false
        });
        if let Some(constant) = constant {
            schema.insert("enum".to_owned(), json!([constant]));
        }
        if let Some(items) = tuple_items {
            schema.insert("items".to_owned(), json!({ "anyOf": items }));
        }
        if let Some(Value::Array(choices)) = choices {
            merge_choices(schema, choices);
        }
        (self.finish)(schema);
    }
}

/// Replaces `oneOf`. A documented enum becomes a plain one, whose description also describes its
/// values. Any other choice becomes `anyOf`.
fn merge_choices(schema: &mut Object, choices: Vec<Value>) {
    if !choices
        .iter()
        .all(|choice| choice["type"] == "string" && choice["enum"].is_array())
    {
        schema.insert("anyOf".to_owned(), choices.into());
        return;
    }
    let values: Vec<_> = choices
        .iter()
        .filter_map(|choice| choice["enum"].as_array())
        .flatten()
        .cloned()
        .collect();
    let notes = choices.iter().filter_map(|choice| {
        Some(format!(
            "{}: {}",
            choice["enum"][0].as_str()?,
            choice["description"].as_str()?
        ))
    });
    let own = schema
        .get("description")
        .and_then(Value::as_str)
        .map(str::to_owned);
    let description = own.into_iter().chain(notes).collect::<Vec<_>>().join(" ");
    schema.insert("type".to_owned(), "string".into());
    schema.insert("enum".to_owned(), values.into());
    if !description.is_empty() {
        schema.insert("description".to_owned(), description.into());
    }
}

/// Removes null from an input schema. An optional argument is shown as one that may be left out,
/// although null is still accepted for it.
fn drop_null(schema: &mut Object) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    let choices = match (schema.get("type"), schema.get("anyOf")) {
        (Some(Value::Array(types)), _) => {
            let choices = types.iter().map(|name| json!({ "type": name })).collect();
            schema.shift_remove("type");
            choices
        }
        (_, Some(Value::Array(choices))) => choices.clone(),
        _ => return,
    };
    schema.shift_remove("anyOf");
    let choices: Vec<Value> = choices
        .into_iter()
        .filter(|choice| choice["type"] != "null")
        .collect();
    // A single remaining choice is merged into the schema itself.
    if let [Value::Object(only)] = choices.as_slice() {
        for (keyword, value) in only {
            match (schema.get_mut(keyword), value) {
                (Some(Value::String(outer)), Value::String(inner)) if keyword == "description" => {
                    *outer += &format!(" {inner}")
                }
                (Some(_), _) => {}
                (None, _) => {
                    schema.insert(keyword.clone(), value.clone());
                }
            }
        }
    } else {
        schema.insert("anyOf".to_owned(), choices.into());
    }
}

/// Allows null for a number, because NaN and infinity are written as null and a client would
/// otherwise reject the result.
fn allow_null_number(schema: &mut Object) {
    if schema.get("type").is_some_and(|name| name == "number") {
        schema.insert("type".to_owned(), json!(["number", "null"]));
    }
}
